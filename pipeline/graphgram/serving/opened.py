"""What all the methods of an opened store start from."""

import warnings
from collections.abc import Iterable
from os import PathLike
from typing import TypeVar

from graphgram.errors import GraphgramWarning
from graphgram.store import journal
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.support.arrays import Ints

_Manifest = TypeVar("_Manifest", bound=IngestedManifest)


class OpenedStore:
    """A store's files, and its manifest as it stood when it was opened."""

    def __init__(self, store: str | PathLike[str]) -> None:
        self._objects, self._manifest = journal.read(Objects.at(store))

    def positions(self, ids: Iterable[str]) -> Ints:
        """Return the rows that some graphs have in every matrix, `clusters` and `embedding`.

        Parameters
        ----------
        ids : iterable of str
            The graphs' ids. One that the store does not have raises `InputError`.

        Examples
        --------
        >>> import graphgram
        >>> graphgram.open("out").positions(["butanol", "ethanol"]).tolist()
        [2, 0]
        """
        from graphgram.report.lookup import positions_of

        return positions_of(self._objects, self._as(IngestedManifest), as_ids(ids))

    def _as(self, kind: type[_Manifest]) -> _Manifest:
        """Return the manifest as `kind`, or raise a `StoreError` if no run has got so far."""
        return kind.of(self._objects, self._manifest)


def as_ids(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def warn(messages: Iterable[str]) -> None:
    """Warn at the line that called a method of the store."""
    for message in messages:
        warnings.warn(message, GraphgramWarning, stacklevel=3)
