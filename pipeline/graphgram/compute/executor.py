"""Map over work items on Dask workers, through a window that follows their number."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from graphgram.compute.admission import Admission
from graphgram.compute.gpus import GPU, examine_devices, require_gpu
from graphgram.compute.settings import ComputeSettings
from graphgram.errors import GraphgramError, InputError
from graphgram.kernels.devices import gpus_for_workers
from graphgram.support.executors import Executor, Item, Result, never
from graphgram.support.usage import Usage, measuring, note_task

if TYPE_CHECKING:
    from distributed import Client, Future

log = logging.getLogger(__name__)

_TASKS_PER_THREAD = 4
_SECONDS_BETWEEN_COUNTS = 1.0

lent_client = ContextVar["Client | None"]("lent_client", default=None)
"""A caller's own client of `compute.scheduler`, which is used as it is and left open."""


class _Capacity(NamedTuple):
    threads: int
    gpus: int


class _Finished(NamedTuple):
    result: Any
    usage: Usage
    seconds: float


class DaskExecutor(Executor):
    """Works on a Dask cluster. A local one starts when the first work arrives."""

    def __init__(self, settings: ComputeSettings, admission: Admission | None = None) -> None:
        self._settings = settings
        self._admission = admission
        self._resources = ExitStack()
        self._capacity = _Capacity(threads=0, gpus=0)
        self._counted_at = 0.0

    @cached_property
    def has_gpus(self) -> bool:
        """The workers try their GPUs when this is first asked."""
        device = self._settings.device
        if device == "cpu" or not (self._settings.is_remote or gpus_for_workers(device)):
            return False
        with self._explaining_lost_scheduler():
            return examine_devices(self._client, device)

    def examine_workers(self) -> None:
        """Before any work, wait for a first worker, and refuse a cluster that will not do."""
        device = self._settings.device
        capacity = self._await_workers(needs_gpu=False)
        if device == "cuda" and not capacity.gpus:
            raise InputError(
                "compute.device is 'cuda', but no worker offers a GPU. Start those that have one "
                "with '--resources GPU=1' (or set compute.slurm.gpu), or use the device 'auto' or "
                "'cpu'."
            )
        if self._admission:
            with self._explaining_lost_scheduler():
                self._admission.examine_all(self._client)
        noun = "threads" if capacity.threads > 1 else "thread"
        gpus = f"of which {capacity.gpus} offer a GPU" if self.has_gpus else "and no GPU"
        log.info("the cluster has %d worker %s, %s", capacity.threads, noun, gpus)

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
        with suppress(OSError):  # The scheduler may have gone.
            self._resources.close()

    def _stream(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        on_gpu: Callable[[Item], bool],
        ordered: bool,
    ) -> Iterator[tuple[int, Result]]:
        """Yield positions and results, keeping a few tasks in flight for each worker thread."""
        waiting: Iterator[tuple[int, Item]] = enumerate(items)
        first = next(waiting, None)
        if first is None:  # No cluster is started for nothing.
            return
        waiting = chain([first], waiting)
        needs_gpu = False
        in_flight: dict[Future[_Finished], int] = {}  # Positions, in order of submission.
        arrivals: SimpleQueue[Future[_Finished]] = SimpleQueue()  # Dask's thread fills this.
        finished: dict[Future[_Finished], None] = {}  # A set, in order of arrival.
        try:
            while True:
                window = _TASKS_PER_THREAD * self._await_workers(needs_gpu).threads
                for position, item in islice(waiting, max(0, window - len(in_flight))):
                    use_gpu = self.has_gpus and on_gpu(item)
                    needs_gpu = needs_gpu or use_gpu
                    future = self._submit(function, item, use_gpu)
                    in_flight[future] = position
                    future.add_done_callback(arrivals.put)
                if not in_flight:
                    return

                candidates = finished if finished and not ordered else in_flight
                future = next(iter(candidates))
                if future in finished:
                    del finished[future]
                    result, usage, seconds = self._result(future)
                    note_task(usage, seconds)
                    yield in_flight.pop(future), result
                else:
                    # The wait is short, so that workers which come or go are noticed.
                    with suppress(Empty):
                        finished[arrivals.get(timeout=_SECONDS_BETWEEN_COUNTS)] = None
        finally:
            if in_flight and self._client.status == "running":
                with suppress(OSError):
                    self._client.cancel(list(in_flight))

    def _submit(
        self, function: Callable[[Item], Result], item: Item, use_gpu: bool
    ) -> "Future[_Finished]":
        call = _SealedCall(function, item, self._admission, use_gpu)
        with self._explaining_lost_scheduler():
            return self._client.submit(call, pure=False, resources={GPU: 1} if use_gpu else None)

    def _result(self, future: "Future[_Finished]") -> _Finished:
        from distributed import KilledWorker

        try:
            if future.status == "error":  # The task's own OSError is no sign of a lost scheduler.
                return future.result()
            with self._explaining_lost_scheduler():
                return future.result()
        except KilledWorker:
            raise GraphgramError(
                "Workers died repeatedly on the same task, most likely for lack of memory. "
                "Finished work is kept. Run again with fewer workers (compute.workers) or smaller "
                "tiles (gram.tile)."
            ) from None

    def _await_workers(self, needs_gpu: bool) -> _Capacity:
        """Return the cluster's capacity, as soon as it has a worker of the kind that is needed."""
        client = self._client  # Starting the cluster does not count towards the wait.
        started = time.monotonic()
        wanted = "worker with a GPU" if needs_gpu else "worker"
        announced = False
        while True:
            if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
                self._capacity = self._count_workers(client)
                self._counted_at = time.monotonic()
            available = self._capacity.gpus if needs_gpu else self._capacity.threads
            if available:
                return self._capacity
            if time.monotonic() - started > self._settings.seconds_to_wait:
                raise GraphgramError(
                    f"The cluster has had no {wanted} for {self._settings.seconds_to_wait:g} s. "
                    "Start one, or raise compute.wait, then run again: finished work is kept."
                )
            if not announced:
                log.info("waiting for a %s", wanted)
                announced = True
            time.sleep(_SECONDS_BETWEEN_COUNTS / 4)

    def _count_workers(self, client: "Client") -> _Capacity:
        with self._explaining_lost_scheduler():
            if client.scheduler is None:
                raise ConnectionError
            identity = client.sync(client.scheduler.identity, n_workers=-1)
        workers = identity["workers"].values()
        return _Capacity(
            threads=sum(worker["nthreads"] for worker in workers),
            gpus=sum(worker["resources"].get(GPU, 0) >= 1 for worker in workers),
        )

    @contextmanager
    def _explaining_lost_scheduler(self) -> Iterator[None]:
        """Turn the various errors that follow from a lost scheduler into one with a remedy."""
        client = self._client
        try:
            yield
        except GraphgramError:
            raise
        except Exception as error:
            if client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            address = self._settings.scheduler
            where = f" at {address}" if address else ""
            raise GraphgramError(
                f"Lost the Dask scheduler{where}. "
                "When it is back, run again: finished work is kept."
            ) from None

    @cached_property
    def _client(self) -> "Client":
        from graphgram.compute.clusters import connect

        return connect(self._settings, self._resources)


class _SealedCall:
    """A function with its argument inside, where Dask does not search it for tasks of its own."""

    def __init__(
        self, function: Callable[[Any], Any], item: Any, admission: Admission | None, use_gpu: bool
    ) -> None:
        self.function = function
        self.item = item
        self.admission = admission
        self.use_gpu = use_gpu
        # Dask names the task after this. A `partial` keeps the named function in `func`.
        self.__name__ = getattr(function, "func", function).__name__.strip("_")

    def __call__(self) -> _Finished:
        if self.admission:
            self.admission.examine_here()
        if self.use_gpu:
            require_gpu()
        started = time.perf_counter()
        with measuring() as usage:
            result = self.function(self.item)
        return _Finished(result, usage, time.perf_counter() - started)
