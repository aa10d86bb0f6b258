"""The kinds of kernel, and the members that an entry of the `kernels` setting makes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from itertools import product
from pkgutil import resolve_name
from typing import Any, NamedTuple

from graphgram.errors import InputError, suggest
from graphgram.kernels.base import Kernel

ENTRY_POINTS = "graphgram.kernels"
KINDS = {
    "mmd": "kernels.mmd.kernel:MMD",
    "deep-mmd": "learn.deep.kernel:DeepMMD",
    "vertex": "kernels.labels:VertexHistogram",
    "edge": "kernels.labels:EdgeHistogram",
    "wl": "kernels.wl:WeisfeilerLehman",
    "wl-oa": "kernels.wl:OptimalAssignment",
    "minmax": "kernels.wl:MinMax",
    "tanimoto": "kernels.wl:Tanimoto",
    "shortest-path": "kernels.shortest_path:ShortestPath",
    "graphlet": "kernels.graphlet:Graphlet",
    "random-walk": "kernels.random_walk:RandomWalk",
    "wwl": "kernels.wwl:WassersteinWL",
    "pyramid-match": "kernels.pyramid_match:PyramidMatch",
    "precomputed": "kernels.external.precomputed:Precomputed",
    "vectors": "kernels.external.vectors:Embeddings",
}

# Names that a store uses for its other arrays and tables.
_RESERVED = (
    "combined",
    "factor",
    "clusters",
    "neighbors",
    "embedding",
    "representatives",
    "rejects",
    "id",
    "other_id",
)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,199}")


class NamedKernel(NamedTuple):
    """A kernel, with a name for each of its members."""

    names: tuple[str, ...]
    kernel: Kernel


def kernel_class(kind: str, where: str = "kind") -> type[Kernel]:
    """One of ours, or else one that another package has registered."""
    if kind in KINDS:
        return resolve_name(f"graphgram.{KINDS[kind]}")
    plugins = entry_points(group=ENTRY_POINTS)
    if kind not in plugins.names:
        raise InputError(
            f"{where}: there is no kernel '{kind}'. {suggest(kind, [*KINDS, *plugins.names])}"
        )
    problem = f"{where}: the kernel '{kind}' is registered as {plugins[kind].value}, which"
    try:
        found = plugins[kind].load()
    except Exception as error:
        raise InputError(
            f"{problem} fails to load ({error!r}). Repair or reinstall its package."
        ) from None
    if not (
        isinstance(found, type)
        and issubclass(found, Kernel)
        and getattr(found, "kind", None) == kind
    ):
        raise InputError(
            f"{problem} is no subclass of graphgram.Kernel with kind = '{kind}'. Make it one."
        )
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"{problem} lacks {' and '.join(missing)}. Define that.")
    return found


def expand(entries: Sequence[Mapping[str, Any] | str]) -> list[NamedKernel]:
    """The kernels of a stack: one for each combination of the listed values that share no work."""
    stack = [
        named for index, entry in enumerate(entries) for named in _expand(entry, f"kernels.{index}")
    ]
    # Folded, since names become folders and some file systems ignore case.
    uses = Counter(name.casefold() for named in stack for name in named.names)
    for name, count in uses.items():
        if count > 1:
            raise InputError(
                f"kernels: the name '{name}' is used twice. Give each entry its own 'name', and list no value twice."
            )
    return stack


def _expand(entry: Mapping[str, Any] | str, where: str) -> list[NamedKernel]:
    if not isinstance(entry, Mapping | str):
        raise InputError(
            f"{where}: got {entry!r}, but it should be a kind, or a mapping of settings with one."
        )
    settings = {"kind": entry} if isinstance(entry, str) else dict(entry)
    if "kind" not in settings:
        raise InputError(
            f"{where}.kind: this setting is required, but the entry has only {list(settings)}."
        )
    kind = kernel_class(str(settings.pop("kind")), f"{where}.kind")
    stem = str(settings.pop("name", None) or kind.kind)
    listed = [
        key
        for key, value in settings.items()
        if isinstance(value, list | tuple) and key not in kind.list_valued
    ]
    if empty := [key for key in listed if not settings[key]]:
        raise InputError(f"{where}.{empty[0]}: the list is empty. Give at least one value.")

    def name(choice: Mapping[str, Any]) -> str:
        return _checked(
            "_".join([stem, *(f"{key}-{str(choice[key]).lower()}" for key in listed)]), where
        )

    swept = kind.swept and (kind.model_fields[kind.swept].alias or kind.swept)
    apart = [key for key in listed if key != swept]
    kernels = []
    for values in product(*(settings[key] for key in apart)):
        chosen = settings | dict(zip(apart, values, strict=True))
        kernel = kind.parse(chosen, where)
        sweep = [{key: value} for key in listed if key == swept for value in chosen[key]] or [{}]
        kernels.append(NamedKernel(tuple(name(chosen | member) for member in sweep), kernel))
    return kernels


def _checked(name: str, where: str) -> str:
    if name.casefold() in (*_RESERVED, "zarr.json"):
        raise InputError(
            f"{where}.name: '{name}' is reserved, as are {', '.join(_RESERVED)}. Choose another."
        )
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{where}.name: '{name}' cannot name an array. Start with a letter or digit, and use at most "
            "200 letters, digits and '_', '.', '+' or '-'."
        )
    return name
