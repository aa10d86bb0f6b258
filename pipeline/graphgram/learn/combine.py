"""Learning the weights of a stack of kernels without labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from graphgram.arrays import Array, Floats, Ints
from graphgram.execute import IN_PROCESS, Executor
from graphgram.learn import screen
from graphgram.learn.simplex import projected_adam
from graphgram.learn.umklg_loss import Strip, loss_and_gradient, strips_of
from graphgram.matrix import Calibrated, Dense, KernelMatrix, WeightedSum
from graphgram.settings import Settings

DEFAULT_SAMPLE = 2048


class CombineSettings(Settings):
    method: Literal["umkl-g"] = "umkl-g"
    power: int = Field(default=2, ge=2, le=4)
    calibrate: bool = True
    steps: NonNegativeInt = 500
    sample: Annotated[int, Field(ge=2)] | Literal["all"] = DEFAULT_SAMPLE


@dataclass(frozen=True)
class Combination:
    weights: dict[str, float]
    scales: dict[str, float] | None  # Each kernel's median squared distance, if calibrated.
    loss: float  # Over every graph, even when the steps saw a sample.
    loss_curve: list[float]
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
    shuffled: Ints,
    executor: Executor = IN_PROCESS,
    threads: Executor = IN_PROCESS,
) -> Combination:
    """UMKL-G, where a sample is the start of `shuffled`, a seeded order of the graphs.

    Passes over `stack` run on `executor`, and passes over the sample, held here, on `threads`.
    """
    chosen = shuffled[: DEFAULT_SAMPLE if settings.sample == "all" else settings.sample]
    samples = {name: matrix.take(chosen, chosen, executor) for name, matrix in stack.items()}
    scales, faults = _examine(samples)
    # With nothing to prefer them to, faulty kernels are all there is.
    set_aside = list(faults) if settings.calibrate and len(faults) < len(stack) else []
    kept = [name for name in stack if name not in set_aside]
    calibration = scales if settings.calibrate else None

    whole = strips_of(_views({name: stack[name] for name in kept}, calibration, executor))
    strips: list[Strip] = whole
    learned_on = len(shuffled) if settings.sample == "all" else len(chosen)
    if settings.sample != "all":
        sampled = _views({name: Dense(samples[name]) for name in kept}, calibration, IN_PROCESS)
        strips = [list(strip) for strip in strips_of(sampled)]

    def objective(weights: Floats) -> tuple[float, Floats]:
        return loss_and_gradient(strips, weights, settings.power, executor if strips is whole else threads)

    steps = settings.steps if len(kept) > 1 else 0
    weights, curve = projected_adam(objective, np.full(len(kept), 1 / len(kept)), steps)
    sampled_only = learned_on < len(shuffled)
    return Combination(
        weights=dict.fromkeys(stack, 0.0) | dict(zip(kept, weights.tolist(), strict=True)),
        scales=calibration,
        loss=loss_and_gradient(whole, weights, settings.power, executor)[0] if sampled_only else curve[-1],
        loss_curve=curve,
        learned_on=learned_on,
        set_aside=set_aside,
        warnings=_warnings(faults, bool(set_aside), len(stack)),
    )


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
            calibrated[name] = Calibrated.of(Dense(sample), sample.diagonal(), scale).block(part, part)
    return scales, faults | screen.structureless(calibrated)


def _views(
    stack: Mapping[str, KernelMatrix], scales: Mapping[str, float] | None, executor: Executor
) -> Mapping[str, KernelMatrix]:
    if scales is None:
        return stack
    return {name: Calibrated.of(base, base.diagonal(executor), scales[name]) for name, base in stack.items()}


def _warnings(faults: Mapping[str, str], set_aside: bool, kernels: int) -> list[str]:
    if set_aside:
        consequence = "It was set aside, and has no weight."
    elif len(faults) == kernels:
        consequence = "No kernel in the stack is better, so try other kernels."
    else:
        consequence = "Uncalibrated UMKL-G favours such kernels, so remove it or turn calibration on."
    return [f"Kernel '{name}' {fault}. {consequence}" for name, fault in faults.items()]
