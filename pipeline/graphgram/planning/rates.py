"""Measuring how fast this machine does each part of a run, on a sample and on one thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.trainable import Trainable
from graphgram.learn.weights.combine import LearningInputs, learn_weights
from graphgram.matrix import Dense
from graphgram.modes.cost import Cost
from graphgram.modes.rates import KernelRates, Rates
from graphgram.store.features import as_parquet
from graphgram.support.arrays import Floats

_SECONDS_LONG_ENOUGH = 0.25
_FEWEST_GRAPHS = 16
_MOST_GRAPHS_WEIGHED = 512
_PRODUCT_SIDE = 1024

_Result = TypeVar("_Result")


def measure_rates(cost: Cost, sample: Graphs) -> Rates:
    with threadpool_limits(1):
        kernels: list[KernelRates] = []
        matrices: dict[str, Floats] = {}
        for names, kernel in cost.kernels:
            rates, blocks = _kernel_rates(kernel, cost, sample)
            kernels.append(rates)
            matrices.update(zip(names, blocks, strict=True))
        weighing, weights = _weighing_rate(cost, matrices)
        product = _product_rate()
    # The sample's weights are a guess at which kernels the later stages will need.
    for number, (names, _) in enumerate(cost.kernels):
        weighted = sum(weights[name] > 0 for name in names)
        kernels[number] = kernels[number]._replace(weighted_members=weighted)
    return Rates(kernels, weighing, product)


def _kernel_rates(unfitted: Kernel, cost: Cost, sample: Graphs) -> tuple[KernelRates, Floats]:
    """Time ever larger blocks, up to a tile, until one takes long enough. Return the last too."""
    # The GPUs may be the workers' alone.
    device: Device = "cpu" if cost.config.compute.device == "cpu" else "auto"
    kernel = unfitted.fit([sample])
    kernel.check(sample)
    training = 0.0
    if isinstance(kernel, Trainable):
        visits = kernel.epochs * kernel.graphs_per_epoch(cost.graphs)
        training = visits * _training_rate(kernel, sample, device)
        kernel = kernel.with_checkpoint(kernel.first_checkpoint())

    side = min(_FEWEST_GRAPHS, len(sample))
    largest = min(cost.tile, len(sample))
    while True:
        encode = partial(kernel.encode, sample[:side])
        encoding, rows = _timed(encode, warm_up=side <= _FEWEST_GRAPHS)
        compare = partial(compare_checked, kernel, rows, rows[:], device)
        comparing, blocks = _timed(compare, warm_up=True)
        if side >= largest or encoding + comparing > _SECONDS_LONG_ENOUGH:
            break
        side = min(2 * side, largest)
    shifted = rows.take(np.roll(np.arange(side), 1))
    pairing, _ = _timed(lambda: kernel.compare_pairs(rows.take(np.arange(side)), shifted), True)

    # The block's graphs may be larger or smaller than the rest.
    per_graph = cost.nodes / cost.graphs / sample[:side].node_counts.sum()
    # An embedding is as long for a large graph as for a small one.
    per_row = 1 / side if isinstance(kernel, MMD) and kernel.embedding else per_graph
    rates = KernelRates(
        training=training,
        graph=per_graph * encoding,
        entry=per_row * comparing / side,
        pair=per_row * pairing,
        feature_bytes=per_row * len(as_parquet(rows)),
    )
    return rates, blocks


def _training_rate(kernel: Trainable, sample: Graphs, device: Device) -> float:
    """Return the seconds that an epoch spends on each graph."""
    trial = kernel.trial_job(sample)
    seconds, _ = _timed(partial(trial.train_in_memory, sample, device), warm_up=True)
    return seconds / len(trial.positions)


def _weighing_rate(cost: Cost, matrices: dict[str, Floats]) -> tuple[float, dict[str, float]]:
    """Learn weights on small matrices. Return the seconds for each entry, and the weights."""
    side = min(_MOST_GRAPHS_WEIGHED, cost.sample, *map(len, matrices.values()))
    stack = {name: Dense(matrix[:side, :side].copy()) for name, matrix in matrices.items()}
    settings = cost.config.combine.model_copy(update={"sample": side})
    inputs = LearningInputs(np.arange(side), cost.config.seed, cost.config.cluster)
    warm_up = settings.model_copy(update={"steps": 0, "method": "average"})
    learn_weights(stack, warm_up, inputs)
    seconds, learned = _timed(lambda: learn_weights(stack, settings, inputs))
    return seconds / side**2, learned.weights


def _product_rate() -> float:
    square = np.ones((_PRODUCT_SIDE, _PRODUCT_SIDE), np.float32)
    seconds = min(_timed(lambda: square @ square[::-1].copy())[0] for _ in range(2))
    return seconds / _PRODUCT_SIDE**3


def _timed(work: Callable[[], _Result], warm_up: bool = False) -> tuple[float, _Result]:
    """Return the seconds and the result. `warm_up` leaves out what a first call compiles."""
    if warm_up:
        work()
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result
