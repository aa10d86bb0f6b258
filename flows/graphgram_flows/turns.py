"""One deployed run at a time for each store.

The others wait for their turn, where the store's lease would have failed them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from prefect.client.orchestration import get_client
from prefect.concurrency.sync import concurrency
from prefect.exceptions import ObjectAlreadyExists, PrefectHTTPStatusError
from prefect.runtime import deployment

from graphgram.store.objects import Objects
from graphgram.support.hashing import digest


def limit_name(store: str) -> str:
    """Return the name of the store's concurrency limit in Prefect."""
    return f"graphgram-store-{digest(str(Objects.at(store).root))[:16]}"


@contextmanager
def turn_at(store: str) -> Iterator[None]:
    """Wait until no other deployed run has the store, and keep it for this one.

    A run that was started by hand does not wait, because its caller is there to be told.
    """
    if deployment.id is None:
        yield
        return
    with get_client(sync_client=True) as client:
        try:
            client.upsert_global_concurrency_limit_by_name(limit_name(store), limit=1)
        except (ObjectAlreadyExists, PrefectHTTPStatusError):
            # Another run may have just created the limit. If not, this fails too.
            client.read_global_concurrency_limit_by_name(limit_name(store))
    with concurrency(limit_name(store), strict=True):
        yield
