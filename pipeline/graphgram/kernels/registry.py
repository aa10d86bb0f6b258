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
    "infograph": "learn.contrastive.kernels:InfoGraph",
    "graphcl": "learn.contrastive.kernels:GraphCL",
    "vertex": "kernels.labels:VertexHistogram",
    "edge": "kernels.labels:EdgeHistogram",
    "wl": "kernels.wl:WeisfeilerLehman",
    "wl-oa": "kernels.wl:OptimalAssignment",
    "minmax": "kernels.wl:MinMax",
    "tanimoto": "kernels.wl:Tanimoto",
    "ecfp": "kernels.fingerprints.ecfp:ECFP",
    "atom-pairs": "kernels.fingerprints.paths:AtomPairs",
    "torsions": "kernels.fingerprints.paths:Torsions",
    "shortest-path": "kernels.shortest_path:ShortestPath",
    "graphlet": "kernels.graphlet:Graphlet",
    "random-walk": "kernels.random_walk.unlabelled:RandomWalk",
    "wwl": "kernels.wwl:WassersteinWL",
    "pyramid-match": "kernels.pyramid_match:PyramidMatch",
    "propagation": "kernels.propagation:Propagation",
    "nspd": "kernels.nspd:NSPD",
    "neighborhood-hash": "kernels.neighborhood_hash:NeighborhoodHash",
    "graph-hopper": "kernels.graph_hopper.kernel:GraphHopper",
    "core": "kernels.frameworks.core:CoreFramework",
    "gntk": "kernels.gntk:GNTK",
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


def structural_members(stack: Sequence[NamedKernel]) -> frozenset[str]:
    """Return the names of the members that see no labels and no attributes."""
    return frozenset(name for names, kernel in stack if kernel.is_structural for name in names)


def kernel_class(kind: str, where: str = "kind") -> type[Kernel]:
    """Return the class of a built-in kind, or else of one that another package has registered.

    `where` names the setting that asked for it, for error messages.
    """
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
    is_kernel = isinstance(found, type) and issubclass(found, Kernel)
    if not is_kernel or getattr(found, "kind", None) != kind:
        raise InputError(
            f"{problem} is no subclass of graphgram.Kernel with kind = '{kind}'. Make it one."
        )
    missing = sorted(found.__abstractmethods__)
    if missing:
        raise InputError(f"{problem} lacks {' and '.join(missing)}. Define that.")
    return found


def expand(entries: Sequence[Mapping[str, Any] | str]) -> list[NamedKernel]:
    """Return the kernels that the entries of the `kernels` setting ask for.

    An entry makes a member for each combination of the values that it lists. Members that differ
    only in the swept setting share work, and so belong to one kernel.
    """
    stack = []
    for index, entry in enumerate(entries):
        stack.extend(_expand_entry(entry, f"kernels.{index}"))
    # Names become folders, and some file systems ignore case.
    uses = Counter(name.casefold() for named in stack for name in named.names)
    for name, count in uses.items():
        if count > 1:
            raise InputError(
                f"kernels: the name '{name}' is used twice. Give each entry its own 'name', and "
                "list no value twice."
            )
    return stack


def _expand_entry(entry: Mapping[str, Any] | str, where: str) -> list[NamedKernel]:
    if not isinstance(entry, Mapping | str):
        raise InputError(
            f"{where}: got {entry!r}, but it should be a kind, or a mapping of settings with one."
        )
    settings = {"kind": entry} if isinstance(entry, str) else dict(entry)
    if "kind" not in settings:
        raise InputError(
            f"{where}.kind: this setting is required, but the entry has only {list(settings)}."
        )
    cls = kernel_class(str(settings.pop("kind")), f"{where}.kind")
    stem = str(settings.pop("name", None) or cls.kind)
    listed = [
        key
        for key, value in settings.items()
        if isinstance(value, list | tuple) and key not in cls.list_valued
    ]
    for key in listed:
        if not settings[key]:
            raise InputError(f"{where}.{key}: the list is empty. Give at least one value.")

    swept = _swept_key(cls)
    unshared = [key for key in listed if key != swept]
    kernels = []
    for values in product(*(settings[key] for key in unshared)):
        chosen = settings | dict(zip(unshared, values, strict=True))
        kernel = cls.parse(chosen, where)
        members = [chosen]
        if swept is not None and swept in listed:
            members = [chosen | {swept: value} for value in chosen[swept]]
        names = tuple(_member_name(stem, listed, member) for member in members)
        for name in names:
            _check_name(name, where)
        kernels.append(NamedKernel(names, kernel))
    return kernels


def _swept_key(cls: type[Kernel]) -> str | None:
    """Return the swept setting as a config spells it, such as `lambda` for the field `lambda_`."""
    if cls.swept is None:
        return None
    return cls.model_fields[cls.swept].alias or cls.swept


def _member_name(stem: str, listed: Sequence[str], settings: Mapping[str, Any]) -> str:
    """Return a name such as `wl_iterations-2`, which gives the value of each listed setting."""
    parts = [f"{key}-{str(settings[key]).lower()}" for key in listed]
    return "_".join([stem, *parts])


def _check_name(name: str, where: str) -> None:
    if name.casefold() in (*_RESERVED, "zarr.json"):
        raise InputError(
            f"{where}.name: '{name}' is reserved, as are {', '.join(_RESERVED)}. Choose another."
        )
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{where}.name: '{name}' cannot name an array. Start with a letter or digit, and use "
            "at most 200 letters, digits and '_', '.', '+' or '-'."
        )
