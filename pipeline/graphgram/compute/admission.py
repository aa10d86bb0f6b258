"""Refusing a worker that has another graphgram, or cannot reach the store."""

import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING
from uuid import uuid4

from graphgram import _version
from graphgram.errors import GraphgramError, InputError

if TYPE_CHECKING:
    from distributed import Client

_admitted: set[str] = set()


@dataclass(frozen=True)
class Admission:
    """Goes with every task, so that a worker which joins later is examined too."""

    reach_store: Callable[[], None]
    version: str = _version.__version__
    key: str = field(default_factory=lambda: uuid4().hex)

    def examine_all(self, client: "Client") -> None:
        def version() -> str:
            # Nested, so that it is sent whole and runs where there is no graphgram.
            try:
                return str(import_module("graphgram").__version__)
            except ImportError:
                return "none"

        for worker, theirs in client.run(version).items():
            self._compare(worker, theirs)
        client.run(self.examine_here)

    def examine_here(self) -> None:
        if self.key in _admitted:
            return
        self._compare(f"on {socket.gethostname()}", _version.__version__)
        try:
            self.reach_store()
        except GraphgramError as error:
            raise InputError(
                f"The worker on {socket.gethostname()} cannot use the store. Every worker needs the same folder at "
                f"the same path, or credentials for the same bucket. {error}"
            ) from None
        _admitted.add(self.key)

    def _compare(self, worker: str, theirs: str) -> None:
        if theirs != self.version:
            has = "no graphgram" if theirs == "none" else f"graphgram {theirs}"
            raise InputError(
                f"The worker {worker} has {has}, and this is {self.version}. Install the same on both."
            )
