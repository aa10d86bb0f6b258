"""How fast this machine does each part of a job, measured on a sample of its graphs, on one thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.kernels.trainable import Trainable
from graphgram.learn.weights.combine import LearningInputs, learn_weights
from graphgram.matrix import Dense
from graphgram.planning.sizing import Job
from graphgram.store.features import as_parquet
from graphgram.support.arrays import Floats

_LONG_ENOUGH = 0.25  # Seconds.
_FEWEST_GRAPHS, _MOST_WEIGHED = 16, 512
_Result = TypeVar("_Result")


class KernelRates(NamedTuple):
    """Seconds, or bytes, for each unit."""

    training: float  # The whole of it.
    graph: float  # To encode one.
    entry: float  # Of a tile, for all members.
    pair: float  # Outside a tile.
    feature_bytes: float  # For a graph, on disk.
    matrices: Floats  # Each member's, among the sample's first graphs.


@dataclass(frozen=True)
class Rates:
    kernels: list[KernelRates]
    weights: dict[str, float]  # A guess, which tells the kernels that will cost nothing further.
    weighing: float  # Seconds for an entry of the sample.
    product: float  # Seconds for a multiplication and addition in float32.

    @classmethod
    def measure(cls, job: Job, sample: Graphs) -> "Rates":
        with threadpool_limits(1):
            kernels = [_kernel_rates(kernel, job, sample) for _, kernel in job.stack]
            side = min(_MOST_WEIGHED, job.sample, *(rates.matrices.shape[1] for rates in kernels))
            stack = {
                name: Dense(matrix[:side, :side].copy())
                for (names, _), rates in zip(job.stack, kernels, strict=True)
                for name, matrix in zip(names, rates.matrices, strict=True)
            }
            settings = job.config.combine.model_copy(update={"sample": side})
            context = LearningInputs(np.arange(side), job.config.seed, job.config.cluster)
            learn_weights(
                stack, settings.model_copy(update={"steps": 0, "method": "average"}), context
            )
            seconds, learned = _timed(lambda: learn_weights(stack, settings, context))
            square = np.ones((1024, 1024), np.float32)
            product = (
                min(_timed(lambda: square @ square[::-1].copy())[0] for _ in range(2)) / 1024**3
            )
        return cls(kernels, learned.weights, seconds / side**2, product)


def _kernel_rates(kernel: Kernel, job: Job, sample: Graphs) -> KernelRates:
    """On ever larger blocks, up to a tile, until one takes long enough to time."""
    kernel, training, device = kernel.fit([sample]), 0.0, job.config.compute.device
    device = "auto" if device == "cuda" else device  # The GPUs may be the workers' alone.
    kernel.check(sample)
    if isinstance(kernel, Trainable):
        visits = kernel.epochs * kernel.graphs_per_epoch(job.graphs)
        training = visits * _training_rate(kernel, sample, device)
        kernel = kernel.with_checkpoint(kernel.first_checkpoint())
    side, most = min(_FEWEST_GRAPHS, len(sample)), min(job.tile, len(sample))
    while True:
        encoding, rows = _timed(partial(kernel.encode, sample[:side]), twice=side <= _FEWEST_GRAPHS)
        comparing, matrices = _timed(
            partial(compare_checked, kernel, rows, rows[:], device), twice=True
        )
        if side >= most or encoding + comparing > _LONG_ENOUGH:
            break
        side = min(2 * side, most)
    shifted = rows.take(np.roll(np.arange(side), 1))
    pairing = _timed(lambda: kernel.compare_pairs(rows.take(np.arange(side)), shifted), twice=True)[
        0
    ]
    # The block's graphs may be larger or smaller than the rest.
    scale = job.nodes / job.graphs / sample[:side].node_counts.mean()
    graph, entry, pair, stored = (
        scale / side * np.array([encoding, comparing / side, pairing, len(as_parquet(rows))])
    )
    return KernelRates(training, graph, entry, pair, stored, matrices)


def _training_rate(kernel: Trainable, sample: Graphs, device: Device) -> float:
    """Return the seconds that an epoch spends on each graph."""
    trial = kernel.trial_job(sample)
    seconds, _ = _timed(partial(trial.train_in_memory, sample, device), twice=True)
    return seconds / len(trial.positions)


def _timed(work: Callable[[], _Result], twice: bool = False) -> tuple[float, _Result]:
    """`twice` leaves out whatever the first call compiles or loads."""
    if twice:
        work()
    started, result = time.perf_counter(), work()
    return time.perf_counter() - started, result
