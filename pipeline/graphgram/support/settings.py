"""The base of every group of settings, and validation errors in plain words."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from graphgram.errors import InputError, suggest


class Settings(BaseModel):
    """A frozen, picklable group of settings that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate `values`, or raise an `InputError` that names each bad key below `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(_explain(error, where)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        fields = cls.model_fields
        known = [field.alias or name for name, field in fields.items() if not field.exclude]
        for key in values:
            if key not in known:
                raise UnknownKey(str(key), cls._keys_in_sections(str(key)) or known)
        return values

    @classmethod
    def _keys_in_sections(cls, key: str) -> list[str]:
        """Return the full key, such as `compute.workers`, in each section that has `key`."""
        return [
            f"{section}.{key}"
            for section, field in cls.model_fields.items()
            if key in getattr(type(field.default), "model_fields", ())
        ]

    @field_validator("*", mode="before")
    @classmethod
    def _plain_value(cls, value: Any, info: ValidationInfo) -> Any:
        """Convert NumPy's values, and refuse a boolean, which pydantic would take for a number."""
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        annotation = cls.model_fields[str(info.field_name)].annotation
        is_switch = annotation is bool or bool in get_args(annotation)
        entries = value if isinstance(value, list) else [value]
        if not is_switch and any(isinstance(entry, bool) for entry in entries):
            raise ValueError(
                f"got {value}, but this is no on/off setting. If you mean text, put it in quotes."
            )
        return value


def _parse_size(value: Any) -> Any:
    try:
        return TypeAdapter(ByteSize).validate_python(value)
    except ValidationError:
        raise ValueError(
            f"got {value!r}, but it should be a size, such as '2 GB' or '500 MiB'."
        ) from None


Bytes = Annotated[ByteSize, BeforeValidator(_parse_size)]


class UnknownKey(ValueError):
    """A key that no setting has. Pydantic's location omits it, so the error carries it."""

    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"no such setting. {suggest(key, known)}")
        self.key = key


def _explain(error: ValidationError, where: str) -> str:
    """Return one line for each setting that is wrong."""
    problems_by_key: dict[str, list[Any]] = {}
    for problem in error.errors():
        problems_by_key.setdefault(_full_key(problem, where), []).append(problem)
    lines = []
    for key, problems in problems_by_key.items():
        description = _describe(problems)
        lines.append(f"{key}: {description}" if key else description)
    return "\n".join(lines)


def _full_key(problem: Any, where: str) -> str:
    """Return the dotted key of the setting that a problem concerns."""
    keys = [where, *filter(_names_a_setting, problem["loc"])]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKey):
        keys.append(cause.key)
    return ".".join(key for key in keys if key)


def _names_a_setting(step: str | int) -> bool:
    # Pydantic also puts list positions and the branches of a union in a location.
    is_name = isinstance(step, str) and step.isidentifier()
    return is_name and step not in ("int", "float", "str", "bool")


def _describe(problems: list[Any]) -> str:
    """Say what is wrong with one setting. A union has a problem for each of its branches."""
    first = problems[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if first["type"] == "missing":
        return "this setting is required."
    if first["type"] == "model_type":
        return f"got {first['input']!r}, but it should be a mapping of settings."
    # An entry that fails also leaves its list too short, which is not worth saying.
    problems = [first, *(problem for problem in problems[1:] if problem["type"] != "too_short")]
    requirements = dict.fromkeys(_requirement(problem["msg"]) for problem in problems)
    description = f"got {first['input']!r}, but it should {' or '.join(requirements)}."
    if first["type"] == "literal_error" and len(problems) == 1:
        choices = first["ctx"]["expected"].split("'")[1::2]
        suggestion = suggest(str(first["input"]), choices)
        if suggestion.endswith("?"):  # Any other suggestion would only list the choices again.
            description += f" {suggestion}"
    return description


def _requirement(message: str) -> str:
    """Cut pydantic's "Input should be X, unable to ..." down to "be X"."""
    requirement = message.partition(" should ")[2].partition(", unable")[0]
    return requirement.replace(" after validation", "")
