"""Map over work items on Dask workers, through a window that follows their number."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from graphgram.compute.admission import Admission
from graphgram.compute.settings import ComputeSettings
from graphgram.errors import GraphgramError, InputError
from graphgram.support.executors import Executor, Item, Result, never

if TYPE_CHECKING:
    from distributed import Client, Future

log = logging.getLogger(__name__)

_TASKS_PER_THREAD = 4
_SECONDS_BETWEEN_COUNTS = 1.0
_GPU = "GPU"


class _Census(NamedTuple):
    threads: int
    gpus: int


class DaskExecutor(Executor):
    """A local cluster starts when the first work arrives."""

    def __init__(self, settings: ComputeSettings, admission: Admission | None = None) -> None:
        self._settings, self._admission, self._resources = settings, admission, ExitStack()
        self._census, self._counted, self._routes_to_gpus = _Census(0, 0), 0.0, False

    @property
    def has_gpus(self) -> bool:
        return self._routes_to_gpus

    def examine_workers(self) -> None:
        """Before any work, wait for a first worker, and refuse a cluster that will not do."""
        settings = self._settings
        census = self._await_workers(gpu=False)
        self._routes_to_gpus = settings.device != "cpu" and census.gpus > 0
        if settings.device == "cuda" and not census.gpus:
            raise InputError(
                "compute.device is 'cuda', but no worker offers a GPU. Start those that have one with "
                "'--resources GPU=1' (or set compute.slurm.gpu), or use the device 'auto' or 'cpu'."
            )
        if self._admission:
            with self._losing_the_scheduler_explained():
                self._admission.examine_all(self._client)
        gpus = f", of which {census.gpus} offer a GPU" if census.gpus else ", and no GPU"
        log.info(
            "the cluster has %d worker thread%s%s", census.threads, "s" * (census.threads > 1), gpus
        )

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool] = never,
    ) -> Iterator[tuple[int, Result]]:
        return self._stream(function, items, on_gpu, ordered=False)

    def in_order(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        return (result for _, result in self._stream(function, items, never, ordered=True))

    def close(self) -> None:
        with suppress(OSError):  # From a scheduler that has gone.
            self._resources.close()

    def _stream(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool],
        ordered: bool,
    ) -> Iterator[tuple[int, Result]]:
        waiting: Iterator[tuple[int, Item]] = enumerate(items)
        if not (first := list(islice(waiting, 1))):
            return
        waiting, needs_gpu = chain(first, waiting), False
        positions: dict[Future[Result], int] = {}
        finished, ready = SimpleQueue["Future[Result]"](), dict["Future[Result]", None]()
        try:
            while True:
                window = _TASKS_PER_THREAD * self._await_workers(needs_gpu).threads
                for position, item in islice(waiting, max(0, window - len(positions))):
                    needs_gpu |= (gpu := self._routes_to_gpus and on_gpu(item))
                    positions[future := self._submit(function, item, gpu)] = position
                    future.add_done_callback(finished.put)
                if not positions:
                    return
                if (future := next(iter(positions if ordered or not ready else ready))) in ready:
                    del ready[future]
                    yield positions.pop(future), self._result(future)
                else:
                    with suppress(Empty):
                        ready[finished.get(timeout=_SECONDS_BETWEEN_COUNTS)] = None
        finally:
            if positions and self._client.status == "running":
                with suppress(OSError):
                    self._client.cancel(list(positions))

    def _submit(
        self, function: Callable[[Item], Result], item: Item, gpu: bool
    ) -> "Future[Result]":
        # Sealed, since Dask would otherwise search the arguments for tasks of its own.
        with self._losing_the_scheduler_explained():
            call = _Call(function, item, self._admission)
            return self._client.submit(call, pure=False, resources={_GPU: 1} if gpu else None)

    def _result(self, future: "Future[Result]") -> Result:
        from distributed import KilledWorker

        try:
            if future.status == "error":
                return future.result()
            with self._losing_the_scheduler_explained():
                return future.result()
        except KilledWorker:
            raise GraphgramError(
                "Workers died repeatedly on the same task, most likely for lack of memory. Finished work is "
                "kept. Run again with fewer workers (compute.workers) or smaller tiles (gram.tile)."
            ) from None

    def _await_workers(self, gpu: bool) -> _Census:
        client, started, what = (
            self._client,
            time.monotonic(),
            "worker with a GPU" if gpu else "worker",
        )
        announced = False
        while True:
            if time.monotonic() - self._counted > _SECONDS_BETWEEN_COUNTS:
                with self._losing_the_scheduler_explained():
                    if client.scheduler is None:
                        raise ConnectionError
                    workers = client.sync(client.scheduler.identity, n_workers=-1)[
                        "workers"
                    ].values()
                gpus = sum(worker["resources"].get(_GPU, 0) >= 1 for worker in workers)
                self._census, self._counted = (
                    _Census(sum(w["nthreads"] for w in workers), gpus),
                    time.monotonic(),
                )
            if self._census.gpus if gpu else self._census.threads:
                return self._census
            if time.monotonic() - started > self._settings.seconds_to_wait:
                raise GraphgramError(
                    f"The cluster has had no {what} for {self._settings.seconds_to_wait:g} s. Start one, or raise "
                    "compute.wait, then run again: finished work is kept."
                )
            if not announced:
                log.info("waiting for a %s", what)
            announced = True
            time.sleep(_SECONDS_BETWEEN_COUNTS / 4)

    @contextmanager
    def _losing_the_scheduler_explained(self) -> Iterator[None]:
        client = self._client
        try:
            yield
        except GraphgramError:
            raise
        except Exception as error:
            if client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise GraphgramError(
                f"Lost the Dask scheduler{f' at {self._settings.scheduler}' * bool(self._settings.scheduler)}. "
                "When it is back, run again: finished work is kept."
            ) from None

    @cached_property
    def _client(self) -> "Client":
        from graphgram.compute.clusters import connect

        return connect(self._settings, self._resources)


class _Call:
    def __init__(
        self, function: Callable[[Any], Any], item: Any, admission: Admission | None
    ) -> None:
        self.function, self.item, self.admission = function, item, admission
        self.__name__ = getattr(function, "func", function).__name__.strip("_")

    def __call__(self) -> Any:
        if self.admission:
            self.admission.examine_here()
        return self.function(self.item)
