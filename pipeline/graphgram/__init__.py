"""Gram matrices, learned kernel weights and clusters for large graph collections.

The names in `__all__` are the public interface. Everything in the submodules is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphgram._version import __version__
from graphgram.errors import GraphgramError, GraphgramWarning, InputError, StoreBusyError, StoreError

if TYPE_CHECKING:
    from graphgram.collection import Collection, open
    from graphgram.estimators import UMKLG, MMDKernel, WeisfeilerLehmanKernel
    from graphgram.graphs import Graphs
    from graphgram.readers import read_graphs

__all__ = [
    "UMKLG",
    "Collection",
    "GraphgramError",
    "GraphgramWarning",
    "Graphs",
    "InputError",
    "MMDKernel",
    "StoreBusyError",
    "StoreError",
    "WeisfeilerLehmanKernel",
    "__version__",
    "open",
    "read_graphs",
]

# Loaded on first use, so that `import graphgram` and `graphgram --help` stay quick.
_HOMES = {"Collection": "collection", "open": "collection", "Graphs": "graphs", "read_graphs": "readers"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'graphgram' has no attribute {name!r}")
    return getattr(import_module(f"graphgram.{_HOMES.get(name, 'estimators')}"), name)


def __dir__() -> list[str]:
    return __all__
