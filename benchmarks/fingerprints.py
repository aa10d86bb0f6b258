"""Score each fingerprint, and some plain averages of them, in the search for analogues.

It prints the figures of the table in docs/kernels.md, and has no target.
"""

from functools import partial

import numpy as np
import pyarrow as pa
from scipy.stats import sem

import graphgram
from graphgram.kernels.registry import kernel_class
from graphgram.support.arrays import Floats, Ints
from harness import race
from panel_parts.screening import bedroc_by_target
from panel_parts.sets import SCREENING, Sample

KERNELS = {
    "`ecfp`": ("ecfp", {}),
    "`ecfp` of radius 1": ("ecfp", {"radius": 1}),
    "`ecfp` of radius 3": ("ecfp", {"radius": 3}),
    "`ecfp` with counts": ("ecfp", {"counts": True}),
    "`torsions`": ("torsions", {}),
    "`atom-pairs`": ("atom-pairs", {}),
}
AVERAGES = [
    ("`ecfp`", "`torsions`"),
    ("`ecfp`", "`atom-pairs`"),
    ("`ecfp`", "`torsions`", "`atom-pairs`"),
]


def search(encoded: list[tuple[graphgram.Kernel, pa.Table]], queries: Ints) -> Floats:
    similarities = [kernel.compare(table.take(queries), table)[0] for kernel, table in encoded]
    return np.mean(similarities, axis=0)


def main() -> None:
    sample = Sample.read(SCREENING, most_graphs=0)
    molecules = sample.whole
    kernels = {
        name: kernel_class(kind).parse(settings).fit([molecules])
        for name, (kind, settings) in KERNELS.items()
    }
    timings = race({name: partial(kernels[name].encode, molecules) for name in kernels}, rounds=5)

    def scores_of(names: tuple[str, ...]) -> Floats:
        encoded = [(kernels[name], timings[name].result) for name in names]
        return bedroc_by_target(sample, partial(search, encoded))

    plain = scores_of(("`ecfp`",))
    for names in [*((name,) for name in KERNELS), *AVERAGES]:
        scores = scores_of(names)
        microseconds = 1e6 * sum(timings[name].seconds for name in names) / len(molecules)
        size = sum(timings[name].result.nbytes for name in names) / len(molecules)
        print(
            f"| {' + '.join(names)} | {scores.mean():.3f} | {sem(scores - plain):.3f} "
            f"| {microseconds:.0f} | {size:,.0f} |"
        )


if __name__ == "__main__":
    main()
