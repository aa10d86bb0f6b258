"""One deployed run at a time for each store. The others wait for their turn.

The store's own lease decides. A concurrency limit in Prefect would not do: its slot is lost when
the server restarts, and a failure to renew it ends a healthy run.
"""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from prefect.runtime import deployment

from graphgram.errors import StoreBusyError
from graphgram.store import lease
from graphgram.store.objects import Objects

log = logging.getLogger("graphgram")

_MOST_HOURS = 24
_Result = TypeVar("_Result")


def in_turn(store: str, work: Callable[[], _Result]) -> _Result:
    """Do some work that takes the store, as soon as no other run has it.

    A run that was started by hand does not wait, because its caller is there to be told.
    """
    if deployment.id is None:
        return work()
    deadline = time.monotonic() + 3600 * _MOST_HOURS
    while True:
        try:
            return work()
        except lease.StoreInUseError:
            log.info("waiting for the run that has %s", store)
        _wait_until_free(Objects.at(store), deadline)


def _wait_until_free(store: Objects, deadline: float) -> None:
    while time.monotonic() < deadline:
        time.sleep(lease.SECONDS_BETWEEN_BEATS)
        is_running, _ = lease.status(store)
        if not is_running:
            return
    raise StoreBusyError(
        f"{store.root} has been in use by other runs for {_MOST_HOURS} hours, so this one has "
        "stopped waiting. 'graphgram inspect' shows which run has it."
    )
