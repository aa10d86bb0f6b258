"""Learning the weights of a stack of kernels without labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpu_if_any
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.weights import baselines, equal_variance, screen
from graphgram.learn.weights.estimated import Estimated
from graphgram.learn.weights.simplex import Objective, minimise, projected_adam
from graphgram.learn.weights.starts import Start, starting_weights
from graphgram.learn.weights.umklg_loss import Strip, loss_and_gradient, strips_of
from graphgram.matrix import Calibrated, Dense, KernelMatrix, WeightedSum
from graphgram.matrix.views import calibrate
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.executors import IN_PROCESS, Executor
from graphgram.support.settings import Settings

DEFAULT_SAMPLE = 2048
_FEWEST_TO_ESTIMATE = 1024  # On a smaller sample, exact steps are quick enough.
_ROWS_FOR_EACH_USED = 32

Method = Literal["umkl-g", "average", "umkl", "sparse-umkl"]


class CombineSettings(Settings):
    method: Method = "umkl-g"
    calibrate: bool | Literal["variance"] = True
    structure_weight: PositiveFloat = 1.0
    sample: Annotated[int, Field(ge=2)] | Literal["all"] = DEFAULT_SAMPLE
    power: int = Field(default=2, ge=2, le=4)
    start: Start = "uniform"
    optimizer: Literal["published", "converging"] = "published"
    steps: NonNegativeInt = 500
    neighbors: PositiveInt = 10
    locality: NonNegativeFloat = 1.0
    sparsity: NonNegativeFloat = 0.001

    @model_validator(mode="after")
    def _check_sample(self) -> Self:
        if self.sample == "all" and self.method in ("umkl", "sparse-umkl"):
            raise ValueError(
                f"'{self.method}' holds its sample in memory, so 'sample' must be a number of "
                "graphs."
            )
        return self


@dataclass(frozen=True)
class LearningInputs:
    """What some methods need besides the kernels."""

    shuffled: Ints  # A seeded order of the graphs. A sample is the first of them.
    seed: int = 0
    clusters: ClusterSettings = field(default_factory=ClusterSettings)
    # Returns the dot products between the vectors of the graphs at some positions, for UMKL.
    # Without it, the average of the kernels stands in for them.
    products: Callable[[Ints], Floats] | None = None
    device: Device = "cpu"
    structural: frozenset[str] = frozenset()  # The kernels that see no labels or attributes.


@dataclass(frozen=True)
class Combination:
    """The learned weights, and what was found on the way. Mappings go by the kernels' names."""

    weights: dict[str, float]
    scales: dict[str, float] | None  # The median squared distance of each kernel that it rescales.
    values: dict[str, dict[str, float]]  # Each kernel's spread in the sample.
    loss: float  # UMKL-G's loss, whatever the method.
    loss_curve: list[float]  # The method's own objective, on what it learned from.
    learned_on: int  # The number of graphs.
    set_aside: list[str]  # The kernels that got no weight because they have no structure.
    warnings: list[str]


def combined_matrix(
    stack: Mapping[str, KernelMatrix],
    weights: Mapping[str, float],
    scales: Mapping[str, float] | None,
    executor: Executor = IN_PROCESS,
) -> KernelMatrix:
    """Return the combined kernel as a view of `stack`, which computes each block as it is read."""
    weighted = {name: matrix for name, matrix in stack.items() if weights[name]}
    parts = _calibrated_views(weighted, scales, executor)
    return WeightedSum(list(parts.values()), [weights[name] for name in parts])


def shuffle_by_content(digests: Array, seed: int) -> Ints:
    """Return a seeded order of the graphs that does not depend on the order in which they came."""
    return np.random.default_rng(seed).permutation(np.argsort(digests, kind="stable"))


def learn_weights(
    stack: Mapping[str, KernelMatrix],
    settings: CombineSettings,
    context: LearningInputs,
    executor: Executor = IN_PROCESS,
    threads: Executor = IN_PROCESS,
) -> Combination:
    """Screen and calibrate the kernels on a sample, and learn their weights.

    Passes over `stack` run on `executor`. The sample is held in this process, and passes over it
    run on `threads`.
    """
    sample_size = DEFAULT_SAMPLE if settings.sample == "all" else settings.sample
    sampled = context.shuffled[:sample_size]
    samples = {name: matrix.take(sampled, sampled, executor) for name, matrix in stack.items()}
    spreads = {name: screen.values_of(sample) for name, sample in samples.items()}
    measured_scales, faults = _scales_and_faults(samples)
    if settings.calibrate == "variance":
        # The screen needs some dozens of graphs, but a kernel with no variance is useless at once.
        unvarying = [name for name in samples if not equal_variance.varies(samples[name])]
        faults = dict.fromkeys(unvarying, screen.EQUIDISTANT) | faults

    # If every kernel is faulty, there is none to prefer, and all are kept.
    set_aside = list(faults) if settings.calibrate and len(faults) < len(stack) else []
    scales = _scales_to_apply(settings, measured_scales, samples)
    kept = {name: matrix for name, matrix in stack.items() if name not in set_aside}
    samples = {name: samples[name] for name in kept}
    for name in (scales or {}).keys() & samples.keys():
        diagonal = samples[name].diagonal()
        samples[name] = calibrate(samples[name], diagonal, diagonal, measured_scales[name])

    problem = _Problem(_calibrated_views(kept, scales, executor), samples, sampled)
    solve = _solve_at_equal_variance if settings.calibrate == "variance" else _solve
    weights, loss, loss_curve = solve(problem, settings, context, executor, threads)
    if settings.structure_weight != 1:
        is_structural = [name in context.structural for name in kept]
        weights = weights * np.where(is_structural, settings.structure_weight, 1)
        weights /= weights.sum()
    return Combination(
        weights=dict.fromkeys(stack, 0.0) | dict(zip(kept, weights.tolist(), strict=True)),
        scales=scales,
        values=spreads,
        loss=loss,
        loss_curve=loss_curve,
        learned_on=len(context.shuffled if settings.sample == "all" else sampled),
        set_aside=set_aside,
        warnings=_fault_warnings(faults, bool(set_aside), len(stack)),
    )


class _Problem(NamedTuple):
    """The kernels whose weights are to be learned."""

    matrices: Mapping[str, KernelMatrix]  # The loss that is reported is over these.
    samples: Mapping[str, Floats]  # These are their values among the sampled graphs.
    sampled: Ints


class _Solution(NamedTuple):
    weights: Floats
    loss: float
    loss_curve: list[float]


def _solve(
    problem: _Problem,
    settings: CombineSettings,
    context: LearningInputs,
    executor: Executor,
    threads: Executor,
) -> _Solution:
    all_strips = strips_of(problem.matrices)
    kernels = list(problem.samples.values())
    if settings.method == "umkl-g":
        if settings.sample == "all":
            objective = _objective_over(all_strips, settings.power, executor)
        else:
            objective = _objective_in_memory(problem.samples, settings, context.device, threads)
        weights, loss_curve = _optimise_umklg(kernels, objective, settings, context)
    else:
        weights, loss_curve = _fit_baseline(kernels, problem.sampled, settings, context)
    loss, _ = loss_and_gradient(all_strips, weights, settings.power, executor)
    return _Solution(weights, loss, loss_curve)


def _solve_at_equal_variance(
    problem: _Problem,
    settings: CombineSettings,
    context: LearningInputs,
    executor: Executor,
    threads: Executor,
) -> _Solution:
    """Learn each kernel's share of the variation, and return the weights that give it that."""
    factors = equal_variance.inverse_deviations(problem.samples)
    if settings.sample == "all":
        standardised = equal_variance.standardise(problem.matrices, factors, executor)
        objective = _objective_over(strips_of(standardised), settings.power, executor)
    else:
        samples = {name: Dense(sample) for name, sample in problem.samples.items()}
        everything = slice(0, len(problem.sampled))
        values = {
            name: matrix.block(everything, everything)
            for name, matrix in equal_variance.standardise(samples, factors, threads).items()
        }
        objective = _objective_in_memory(values, settings, context.device, threads)

    # The starts and the other methods need symmetric kernels, so theirs are only rescaled.
    needs_kernels = settings.method != "umkl-g" or "eigengap" in settings.start
    kernels = [
        sample * np.float32(factor) if needs_kernels else sample
        for sample, factor in zip(problem.samples.values(), factors, strict=True)
    ]
    if settings.method == "umkl-g":
        shares, loss_curve = _optimise_umklg(kernels, objective, settings, context)
    else:
        shares, loss_curve = _fit_baseline(kernels, problem.sampled, settings, context)
    loss, _ = objective(shares)
    return _Solution(equal_variance.as_weights(shares, factors), loss, loss_curve)


def _scales_to_apply(
    settings: CombineSettings, scales: dict[str, float], samples: Mapping[str, Floats]
) -> dict[str, float] | None:
    """Return the scales of those kernels that are to be turned into exp(-distance / scale)."""
    if settings.calibrate != "variance":
        return scales if settings.calibrate else None
    # A kernel that is a similarity already keeps its own scale.
    others = [name for name in scales if not equal_variance.is_similarity(samples[name])]
    return {name: scales[name] for name in others} or None


def _objective_over(strips: list[Strip], power: int, executor: Executor) -> Objective:
    return lambda weights: loss_and_gradient(strips, weights, power, executor)


def _objective_in_memory(
    samples: Mapping[str, Floats], settings: CombineSettings, device: Device, threads: Executor
) -> Objective:
    """Return UMKL-G's objective on the sample, on a GPU if there is one and the work repays it."""
    matrices = {name: Dense(sample) for name, sample in samples.items()}
    # Each strip is read and checked once here, and not again at every step.
    strips: list[Strip] = [list(strip) for strip in strips_of(matrices)]
    kernels = list(samples.values())
    gpu = gpu_if_any(device, settings.steps * kernels[0].size)
    if gpu:
        from graphgram.learn.weights import umklg_gpu  # This imports torch.

        return umklg_gpu.DeviceLoss(kernels, settings.power, gpu)

    exact = _objective_over(strips, settings.power, threads)
    if settings.optimizer != "published" or len(kernels[0]) < _FEWEST_TO_ESTIMATE:
        return exact
    count = len(kernels[0]) // _ROWS_FOR_EACH_USED  # The sample is in a random order.
    few_rows = np.stack([kernel[:count] for kernel in kernels])
    return Estimated(exact, _objective_over([[few_rows]], settings.power, IN_PROCESS))


def _optimise_umklg(
    kernels: list[Floats], objective: Objective, settings: CombineSettings, context: LearningInputs
) -> tuple[Floats, list[float]]:
    """Return UMKL-G's weights and its loss curve."""
    optimise = projected_adam if settings.optimizer == "published" else minimise
    start = starting_weights(settings.start, kernels, context.clusters, context.seed)
    steps = settings.steps if len(kernels) > 1 else 0
    return optimise(objective, start, steps)


def _fit_baseline(
    kernels: list[Floats], sampled: Ints, settings: CombineSettings, context: LearningInputs
) -> tuple[Floats, list[float]]:
    """Return the weights and the loss curve of a method other than UMKL-G."""
    if settings.method == "average":
        return np.full(len(kernels), 1 / len(kernels)), []
    if settings.method == "sparse-umkl":
        return baselines.sparse_umkl(kernels, settings.neighbors)
    if context.products is None:
        products = np.mean(kernels, axis=0, dtype=float)
    else:
        products = context.products(sampled)
    problem = baselines.LocalReconstruction(kernels, products, settings.locality, settings.sparsity)
    return problem.fit(settings.neighbors)


def _scales_and_faults(samples: Mapping[str, Floats]) -> tuple[dict[str, float], dict[str, str]]:
    """Return each kernel's distance scale, and the faults of those that have no structure."""
    scales = {}
    faults = {}
    to_screen = {}
    for name, sample in samples.items():
        scale = screen.distance_scale(sample)
        if scale is None:
            scales[name] = 1.0
            faults[name] = screen.CONSTANT
        else:
            scales[name] = scale
            corner = sample[: screen.SCREEN_SAMPLE, : screen.SCREEN_SAMPLE]
            to_screen[name] = calibrate(corner, corner.diagonal(), corner.diagonal(), scale)
    return scales, faults | screen.structureless(to_screen)


def _calibrated_views(
    stack: Mapping[str, KernelMatrix], scales: Mapping[str, float] | None, executor: Executor
) -> Mapping[str, KernelMatrix]:
    """Return the matrices calibrated by `scales`. One that has no scale stays as it is."""
    if scales is None:
        return stack
    return {
        name: Calibrated.of(base, base.diagonal(executor), scales[name]) if name in scales else base
        for name, base in stack.items()
    }


def _fault_warnings(faults: Mapping[str, str], set_aside: bool, kernel_count: int) -> list[str]:
    if set_aside:
        consequence = "It was set aside, and has no weight."
    elif len(faults) == kernel_count:
        consequence = "No kernel in the stack is better, so try other kernels."
    else:
        consequence = (
            "Without calibration it can take most of the weight, so remove it or set "
            "combine.calibrate to true."
        )
    return [f"Kernel '{name}' {fault}. {consequence}" for name, fault in faults.items()]
