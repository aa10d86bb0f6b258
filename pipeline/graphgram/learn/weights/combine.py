"""Learning the weights of a stack of kernels without labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_if_any
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.weights import baselines, screen
from graphgram.learn.weights.simplex import Objective, minimise, projected_adam
from graphgram.learn.weights.starts import Start, starting_weights
from graphgram.learn.weights.umklg_loss import Strip, loss_and_gradient, strips_of
from graphgram.matrix import Calibrated, Dense, KernelMatrix, WeightedSum
from graphgram.matrix.views import calibrate
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import IN_PROCESS, Executor
from graphgram.support.settings import Settings

DEFAULT_SAMPLE = 2048

Method = Literal["umkl-g", "average", "umkl", "sparse-umkl"]


class CombineSettings(Settings):
    method: Method = "umkl-g"
    calibrate: bool = True
    sample: Annotated[int, Field(ge=2)] | Literal["all"] = DEFAULT_SAMPLE
    power: int = Field(default=2, ge=2, le=4)
    start: Start = "uniform"
    optimizer: Literal["published", "converging"] = "published"
    steps: NonNegativeInt = 500
    neighbors: PositiveInt = 10
    locality: NonNegativeFloat = 1.0
    sparsity: NonNegativeFloat = 0.001

    @model_validator(mode="after")
    def _can_stream(self) -> Self:
        if self.sample == "all" and self.method in ("umkl", "sparse-umkl"):
            raise ValueError(
                f"'{self.method}' holds its sample in memory, so 'sample' must be a number of graphs."
            )
        return self


@dataclass(frozen=True)
class LearningInputs:
    """What some methods need besides the kernels."""

    shuffled: Ints  # A seeded order of the graphs. A sample is its start.
    seed: int = 0
    clusters: ClusterSettings = field(default_factory=ClusterSettings)
    # The dot products of a vector for each of some graphs. By default, the kernels' average.
    products: Callable[[Ints], Floats] | None = None
    device: Device = "cpu"


@dataclass(frozen=True)
class Combination:
    weights: dict[str, float]
    scales: dict[str, float] | None  # Each kernel's median squared distance, if calibrated.
    values: dict[str, dict[str, float]]  # Each kernel's spread in the sample.
    loss: float  # UMKL-G's, whatever the method, and over every graph.
    loss_curve: list[float]  # The method's own objective, on what it learned from.
    learned_on: int
    set_aside: list[str]
    warnings: list[str]


def combined_matrix(
    stack: Mapping[str, KernelMatrix],
    weights: Mapping[str, float],
    scales: Mapping[str, float] | None,
    executor: Executor = IN_PROCESS,
) -> KernelMatrix:
    """The combined kernel, as a lazy view of `stack`."""
    used = _views({name: stack[name] for name in stack if weights[name]}, scales, executor)
    return WeightedSum(list(used.values()), [weights[name] for name in used])


def shuffle_by_content(digests: Array, seed: int) -> Ints:
    """A seeded order of the graphs that does not depend on the order in which they came."""
    return np.random.default_rng(seed).permutation(np.argsort(digests, kind="stable"))


def learn_weights(
    stack: Mapping[str, KernelMatrix],
    settings: CombineSettings,
    context: LearningInputs,
    executor: Executor = IN_PROCESS,
    threads: Executor = IN_PROCESS,
) -> Combination:
    """Passes over `stack` run on `executor`, and passes over the sample, held here, on `threads`."""
    chosen = context.shuffled[: DEFAULT_SAMPLE if settings.sample == "all" else settings.sample]
    samples = {name: matrix.take(chosen, chosen, executor) for name, matrix in stack.items()}
    scales, faults = _examine(samples)
    values = {name: screen.values_of(sample) for name, sample in samples.items()}
    # With nothing to prefer them to, faulty kernels are all there is.
    set_aside = list(faults) if settings.calibrate and len(faults) < len(stack) else []
    kept = [name for name in stack if name not in set_aside]
    calibration = scales if settings.calibrate else None

    whole = strips_of(_views({name: stack[name] for name in kept}, calibration, executor))
    for name in kept if calibration else ():
        diagonal = samples[name].diagonal()
        samples[name] = calibrate(samples[name], diagonal, diagonal, scales[name])
    kernels = [samples[name] for name in kept]

    if settings.method != "umkl-g":
        weights, curve = _baseline(kernels, chosen, settings, context)
    elif settings.sample == "all":
        weights, curve = _umklg(kernels, _over(whole, settings.power, executor), settings, context)
    else:
        held: list[Strip] = [
            list(strip) for strip in strips_of({name: Dense(samples[name]) for name in kept})
        ]
        objective = _over(held, settings.power, threads)
        if gpu := gpu_if_any(context.device, settings.steps * len(chosen) ** 2):
            from graphgram.learn.weights import umklg_gpu

            objective = umklg_gpu.Objective(kernels, settings.power, gpu)
        weights, curve = _umklg(kernels, objective, settings, context)
    return Combination(
        weights=dict.fromkeys(stack, 0.0) | dict(zip(kept, weights.tolist(), strict=True)),
        scales=calibration,
        values=values,
        loss=loss_and_gradient(whole, weights, settings.power, executor)[0],
        loss_curve=curve,
        learned_on=len(context.shuffled if settings.sample == "all" else chosen),
        set_aside=set_aside,
        warnings=_warnings(faults, bool(set_aside), len(stack)),
    )


def _over(strips: list[Strip], power: int, executor: Executor) -> Objective:
    return lambda weights: loss_and_gradient(strips, weights, power, executor)


def _umklg(
    kernels: list[Floats], objective: Objective, settings: CombineSettings, context: LearningInputs
) -> tuple[Floats, list[float]]:
    optimise = projected_adam if settings.optimizer == "published" else minimise
    return optimise(
        objective,
        starting_weights(settings.start, kernels, context.clusters, context.seed),
        settings.steps if len(kernels) > 1 else 0,
    )


def _baseline(
    kernels: list[Floats], chosen: Ints, settings: CombineSettings, context: LearningInputs
) -> tuple[Floats, list[float]]:
    if settings.method == "average":
        return np.full(len(kernels), 1 / len(kernels)), []
    if settings.method == "sparse-umkl":
        return baselines.sparse_umkl(kernels, settings.neighbors)
    products = (
        context.products(chosen) if context.products else np.mean(kernels, axis=0, dtype=float)
    )
    problem = baselines.LocalReconstruction(kernels, products, settings.locality, settings.sparsity)
    return problem.fit(settings.neighbors)


def _examine(samples: Mapping[str, Floats]) -> tuple[dict[str, float], dict[str, str]]:
    """Each kernel's distance scale, and the faults of those that have no structure."""
    scales, faults, calibrated = {}, {}, {}
    for name, sample in samples.items():
        scale = screen.distance_scale(sample)
        scales[name] = scale or 1.0
        if scale is None:
            faults[name] = screen.CONSTANT
        else:
            part = slice(0, min(len(sample), screen.SCREEN_SAMPLE))
            calibrated[name] = Calibrated.of(Dense(sample), sample.diagonal(), scale).block(
                part, part
            )
    return scales, faults | screen.structureless(calibrated)


def _views(
    stack: Mapping[str, KernelMatrix], scales: Mapping[str, float] | None, executor: Executor
) -> Mapping[str, KernelMatrix]:
    if scales is None:
        return stack
    return {
        name: Calibrated.of(base, base.diagonal(executor), scales[name])
        for name, base in stack.items()
    }


def _warnings(faults: Mapping[str, str], set_aside: bool, kernels: int) -> list[str]:
    if set_aside:
        consequence = "It was set aside, and has no weight."
    elif len(faults) == kernels:
        consequence = "No kernel in the stack is better, so try other kernels."
    else:
        consequence = (
            "Without calibration it can take the weight, so remove it or turn calibration on."
        )
    return [f"Kernel '{name}' {fault}. {consequence}" for name, fault in faults.items()]
