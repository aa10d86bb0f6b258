"""Settings as people write them: a YAML file, and KEY=VALUE overrides."""

from collections.abc import Hashable
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from graphgram.errors import InputError
from graphgram.support.remote import Url


class _UniqueKeyLoader(yaml.SafeLoader):
    """Plain YAML keeps the last of two equal keys and says nothing."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is set twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_file(file: str) -> dict[str, Any]:
    try:
        url = Url.parse(file)
        values = _parse_yaml(
            url.read() if url else Path(file.removeprefix("file://")).read_bytes(), file
        )
    except OSError as error:
        raise InputError(
            f"{file}: cannot read the config ({error.strerror}). Check the path."
        ) from None
    if not isinstance(values, dict | None):
        raise InputError(f"{file}: a config is a mapping of settings, such as 'cluster: {{k: 2}}'.")
    return values or {}


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(
            f"{origin}: {str(error).splitlines()[0]}. It should be YAML, saved as UTF-8."
        ) from None


def split(override: str) -> tuple[str, Any]:
    key, equals, value = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"The override '{override}' should read KEY=VALUE, such as cluster.k=5.")
    return key.strip(), _parse_yaml(value, f"The override '{override}'")


def assign(values: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key, in which a number picks an entry of a list."""
    steps = key.split(".")
    holder: Any = values
    for depth, step in enumerate(steps):
        parent, place = ".".join(steps[:depth]), int(step) if step.isdecimal() else step
        if isinstance(place, int) and not (isinstance(holder, list) and place < len(holder)):
            raise InputError(
                f"{key}: '{parent}' has no entry {place}. Entries count from 0, and must be in the config."
            )
        if isinstance(place, str) and not isinstance(holder, dict):
            raise InputError(
                f"{key}: '{parent}' is {holder!r}, which has no setting '{step}'. Check its form."
            )
        if depth == len(steps) - 1:
            holder[place] = deepcopy(value)
        else:
            holder = holder[place] if isinstance(place, int) else holder.setdefault(place, {})
