"""The base of every group of settings, and validation errors in plain words."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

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
        known = [
            field.alias or name for name, field in cls.model_fields.items() if not field.exclude
        ]
        for key in values if isinstance(values, Mapping) else ():
            if key not in known:
                raise UnknownKey(str(key), cls._keys_in_sections(str(key)) or known)
        return values

    @classmethod
    def _keys_in_sections(cls, key: str) -> list[str]:
        sections = {name: field.default for name, field in cls.model_fields.items()}
        return [
            f"{name}.{key}"
            for name, part in sections.items()
            if key in getattr(type(part), "model_fields", ())
        ]

    @field_validator("*", mode="before")
    @classmethod
    def _plain_value(cls, value: Any, info: ValidationInfo) -> Any:
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        is_switch = cls.model_fields[str(info.field_name)].annotation is bool
        if not is_switch and any(
            isinstance(part, bool) for part in (value if isinstance(value, list) else [value])
        ):
            raise ValueError(
                f"got {value}, but this is no on/off setting. If you mean text, put it in quotes."
            )
        return value


def _with_unit(value: Any) -> Any:
    try:
        return TypeAdapter(ByteSize).validate_python(value)
    except ValidationError:
        raise ValueError(
            f"got {value!r}, but it should be a size, such as '2 GB' or '500 MiB'."
        ) from None


Bytes = Annotated[ByteSize, BeforeValidator(_with_unit)]


class UnknownKey(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"no such setting. {suggest(key, known)}")
        self.key = key


def _explain(error: ValidationError, where: str) -> str:
    problems: dict[str, list[Any]] = {}
    for problem in error.errors():
        cause = problem.get("ctx", {}).get("error")
        # Pydantic also puts list positions and the branches of a union in a location.
        keys = [key for key in problem["loc"] if isinstance(key, str) and _is_setting(key)]
        keys += [cause.key] if isinstance(cause, UnknownKey) else []
        problems.setdefault(".".join(filter(None, [where, *keys])), []).append(problem)
    return "\n".join(
        f"{key}: {_describe(found)}".removeprefix(": ") for key, found in problems.items()
    )


def _is_setting(key: str) -> bool:
    return key.isidentifier() and key not in ("int", "float", "str", "bool")


def _describe(problems: list[Any]) -> str:
    first = problems[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if first["type"] == "missing":
        return "this setting is required."
    if first["type"] == "model_type":
        return f"got {first['input']!r}, but it should be a mapping of settings."
    # An entry that fails also leaves its list too short, which is not worth saying.
    problems = [first, *(problem for problem in problems[1:] if problem["type"] != "too_short")]
    wanted = dict.fromkeys(
        p["msg"].partition(" should ")[2].partition(", unable")[0] for p in problems
    )
    advice = ""
    if first["type"] == "literal_error" and len(problems) == 1:
        offer = suggest(str(first["input"]), first["ctx"]["expected"].split("'")[1::2])
        advice = f" {offer}" if offer.endswith("?") else ""
    return f"got {first['input']!r}, but it should {' or '.join(wanted).replace(' after validation', '')}.{advice}"
