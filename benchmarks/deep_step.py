"""A training step of Deep MMD-GK on 128 PROTEINS graphs, beside a torch loop over graph pairs.

Fails below 50x, or above 2 GB.
"""

import sys
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import torch

import graphgram
from graphgram.learn.deep.kernel import DeepMMD
from graphgram.learn.deep.losses import batch_loss
from graphgram.learn.deep.network import node_vectors
from graphgram.learn.deep.training import backpropagate
from graphgram.support.arrays import Floats
from harness import dataset, peak_megabytes, race

BATCH, TARGET, MOST_MEGABYTES = 128, 50, 2000


def layers_of(kernel: DeepMMD) -> list[torch.Tensor]:
    return [
        torch.tensor(layer, requires_grad=True)
        for layer in kernel.with_checkpoint(kernel.first_checkpoint()).layers()
    ]


def ours(kernel: DeepMMD, graphs: "graphgram.Graphs") -> Floats:
    layers = layers_of(kernel)
    backpropagate(kernel, layers, graphs, None)
    return layers[0].grad.numpy()


def pair_loop(kernel: DeepMMD, graphs: "graphgram.Graphs") -> Floats:
    """In float32, with each pair once and all bandwidths at a time."""
    layers = layers_of(kernel)
    clouds = (
        node_vectors(kernel, layers, graphs, on_host=True)
        .float()
        .split(graphs.node_counts.tolist())
    )
    rates, count = -1 / torch.tensor(kernel.bandwidths)[:, None, None], len(graphs)
    means = {}
    for i, j in combinations_with_replacement(range(count), 2):
        distances = torch.cdist(clouds[i], clouds[j]).square()
        means[i, j] = means[j, i] = (distances * rates).clamp(min=-40).exp().mean(dim=(1, 2))
    cross = torch.stack([means[i, j] for i in range(count) for j in range(count)]).T.reshape(
        -1, count, count
    )
    own = cross.diagonal(dim1=1, dim2=2)
    d2 = (own[:, :, None] + own[:, None] - 2 * cross).max(dim=0).values
    batch_loss(kernel, -kernel.gamma[0] * d2, None).backward()
    return layers[0].grad.numpy()


def main() -> None:
    torch.set_num_threads(1)
    cases = {}
    for name in ("PROTEINS", "PROTEINS_full"):
        graphs = graphgram.read_graphs(dataset(f"tu/{name}.zip"))
        kernel = DeepMMD(features="both", standardize=True, loss="kl").fit([graphs])
        cases[name] = kernel, graphs[np.random.default_rng(0).permutation(len(graphs))[:BATCH]]
        ours(*cases[name])
    peak = peak_megabytes()  # Before the peer has run.
    print(f"{peak:,.0f} MB at most, imports included (target {MOST_MEGABYTES:,} MB)")

    missed = peak > MOST_MEGABYTES
    for name, (kernel, batch) in cases.items():
        timings = race(
            {step.__name__: partial(step, kernel, batch) for step in (ours, pair_loop)}, rounds=5
        )
        seconds, gradients = (
            {name: timing[part] for name, timing in timings.items()} for part in (0, 2)
        )
        error = np.linalg.norm(gradients["ours"] - gradients["pair_loop"]) / np.linalg.norm(
            gradients["ours"]
        )
        ratio = seconds["pair_loop"] / seconds["ours"]
        print(
            f"{name:<14}{batch.node_offsets[-1]:,} nodes, width {kernel.shapes()[0][1]}: "
            f"{seconds['ours']:.3f} s against {seconds['pair_loop']:.2f} s, {ratio:.0f}x (target {TARGET}x); "
            f"gradients differ by {error:.0e}"
        )
        missed |= ratio < TARGET or error > 1e-2
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
