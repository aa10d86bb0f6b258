"""The workers of a call from Python: the caller's own Dask client, or local ones."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from typing import Any

from graphgram.compute.executor import lent_client
from graphgram.config import Config
from graphgram.errors import InputError

_OTHER_WORKERS = {"workers", "memory", "dashboard", "scheduler", "slurm", "tls"}


@contextmanager
def working_on(client: Any, config: Config) -> Iterator[dict[str, Any]]:
    """Yield the settings to add to `compute`, so that the work goes to the right client."""
    named = sorted(_OTHER_WORKERS & config.compute.model_dump(exclude_defaults=True).keys())
    if client is None and not named:
        client = _active_client()
    if client is None:
        with _without_importing_main():
            yield {}
        return

    if named:
        raise InputError(
            f"compute.{named[0]} describes other workers than those of the client. Give only one."
        )
    if not hasattr(client, "submit") or not hasattr(client, "asynchronous"):
        raise InputError(f"client: got {client!r:.80}, but it should be a distributed.Client.")
    if client.asynchronous or client.status != "running":
        raise InputError("client: it is closed or asynchronous. Make a new distributed.Client.")
    token = lent_client.set(client)
    try:
        yield {"scheduler": client.scheduler.address}
    finally:
        lent_client.reset(token)


def _active_client() -> Any:
    if "distributed" in sys.modules:  # Otherwise there is none, and importing it takes a while.
        from distributed import default_client

        with suppress(ValueError):
            return default_client()
    return None


@contextmanager
def _without_importing_main() -> Iterator[None]:
    """Keep new worker processes from running the caller's script, of which they need nothing.

    `multiprocessing` skips that step if the main module says that its name is `__main__`.
    """
    main = sys.modules["__main__"]
    original = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = original
