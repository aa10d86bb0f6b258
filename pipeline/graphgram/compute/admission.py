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

_admitted: set[str] = set()  # The keys of the admissions that this process has passed.


@dataclass(frozen=True)
class Admission:
    """The checks on a worker. They go with every task, so one that joins later is examined too."""

    reach_store: Callable[[], None]
    version: str = _version.__version__
    key: str = field(default_factory=lambda: uuid4().hex)

    def examine_all(self, client: "Client") -> None:
        """Examine the workers that the cluster has now."""

        def version() -> str:
            # A nested function is sent whole, so it runs even where there is no graphgram.
            try:
                return str(import_module("graphgram").__version__)
            except ImportError:
                return "none"

        for worker, its_version in client.run(version).items():
            self._check_version(worker, its_version)
        client.run(self.examine_here)

    def examine_here(self) -> None:
        """Examine the worker that runs this, unless it has already passed."""
        if self.key in _admitted:
            return
        host = socket.gethostname()
        self._check_version(f"on {host}", _version.__version__)
        try:
            self.reach_store()
        except GraphgramError as error:
            raise InputError(
                f"The worker on {host} cannot use the store. Every worker needs the same folder at "
                f"the same path, or credentials for the same bucket. {error}"
            ) from None
        _admitted.add(self.key)

    def _check_version(self, worker: str, its_version: str) -> None:
        if its_version != self.version:
            installed = "no graphgram" if its_version == "none" else f"graphgram {its_version}"
            raise InputError(
                f"The worker {worker} has {installed}, and this is {self.version}. "
                "Install the same on both."
            )
