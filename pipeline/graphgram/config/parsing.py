"""Settings as people write them: a YAML file, and KEY=VALUE overrides."""

from collections.abc import Hashable
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from graphgram.errors import InputError
from graphgram.support.remote import Url


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a key that is set twice. Plain YAML keeps the last and says nothing."""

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


def read_config_file(file: str) -> dict[str, Any]:
    """Return the settings in a local or remote YAML file, not yet checked."""
    try:
        url = Url.parse(file)
        text = url.read() if url else Path(file.removeprefix("file://")).read_bytes()
    except OSError as error:
        raise InputError(
            f"{file}: cannot read the config ({error.strerror}). Check the path."
        ) from None
    values = _parse_yaml(text, file)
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


def parse_override(override: str) -> tuple[str, Any]:
    """Return the key and the value of KEY=VALUE. The value is read as YAML."""
    key, equals, value = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"The override '{override}' should read KEY=VALUE, such as cluster.k=5.")
    return key.strip(), _parse_yaml(value, f"The override '{override}'")


def set_dotted(values: dict[str, Any], key: str, value: Any) -> None:
    """Set a key such as "kernels.0.name", in which a number picks an entry of a list."""
    steps = key.split(".")
    container: Any = values
    for depth, step in enumerate(steps):
        parent = ".".join(steps[:depth])
        index = int(step) if step.isdecimal() else step
        if isinstance(index, int):
            if not isinstance(container, list) or index >= len(container):
                raise InputError(
                    f"{key}: '{parent}' has no entry {index}. Entries count from 0, and must be in "
                    "the config."
                )
        elif not isinstance(container, dict):
            raise InputError(
                f"{key}: '{parent}' is {container!r}, which has no setting '{step}'. "
                "Check its form."
            )

        if depth == len(steps) - 1:
            container[index] = deepcopy(value)
        elif isinstance(index, int):
            container = container[index]
        else:
            container = container.setdefault(index, {})
