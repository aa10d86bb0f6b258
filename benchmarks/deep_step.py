"""Time a training step of Deep MMD-GK on 128 PROTEINS graphs, beside a torch loop over pairs.

Fails if the speed-up has fallen, or above 2 GB.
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
from graphgram.learn.deep.state import TrainingState
from graphgram.learn.deep.training import backpropagate
from graphgram.support.arrays import Floats
from harness import Targets, peak_megabytes, race, read_tu

BATCH_SIZE = 128
LEAST_SPEEDUP = 50
REACHED = {"PROTEINS": 46, "PROTEINS_full": 32}
MOST_MEGABYTES = 2000
MOST_GRADIENT_ERROR = 1e-2


def starting_layers(kernel: DeepMMD) -> list[torch.Tensor]:
    layers = TrainingState.from_checkpoint(kernel.first_checkpoint()).layers
    return [torch.tensor(layer, requires_grad=True) for layer in layers]


def graphgram_gradient(kernel: DeepMMD, graphs: "graphgram.Graphs") -> Floats:
    """Return the first layer's gradient, as training computes it."""
    layers = starting_layers(kernel)
    backpropagate(kernel, layers, graphs, None)
    return layers[0].grad.numpy()


def pair_loop_gradient(kernel: DeepMMD, graphs: "graphgram.Graphs") -> Floats:
    """Return the same gradient from a float32 loop: each pair once, all bandwidths at a time."""
    layers = starting_layers(kernel)
    vectors = node_vectors(kernel, layers, graphs, on_host=True).float()
    clouds = vectors.split(graphs.node_counts.tolist())
    rates = -1 / torch.tensor(kernel.bandwidths)[:, None, None]
    count = len(graphs)
    means = {}
    for i, j in combinations_with_replacement(range(count), 2):
        distances = torch.cdist(clouds[i], clouds[j]).square()
        means[i, j] = means[j, i] = (distances * rates).clamp(min=-40).exp().mean(dim=(1, 2))
    by_pair = torch.stack([means[i, j] for i in range(count) for j in range(count)])
    cross = by_pair.T.reshape(-1, count, count)
    own = cross.diagonal(dim1=1, dim2=2)
    squared_mmd = (own[:, :, None] + own[:, None] - 2 * cross).max(dim=0).values
    batch_loss(kernel, -kernel.gamma[0] * squared_mmd, None).backward()
    return layers[0].grad.numpy()


def compare(name: str, kernel: DeepMMD, batch: "graphgram.Graphs", targets: Targets) -> None:
    contenders = {
        "graphgram": partial(graphgram_gradient, kernel, batch),
        "pair loop": partial(pair_loop_gradient, kernel, batch),
    }
    ours, peer = race(contenders, rounds=5).values()
    error = np.linalg.norm(ours.result - peer.result) / np.linalg.norm(ours.result)
    speedup = peer.seconds / ours.seconds
    print(
        f"{name:<14}{batch.node_offsets[-1]:,} nodes, width {kernel.layer_shapes()[0][1]}: "
        f"{ours.seconds:.3f} s against {peer.seconds:.2f} s"
    )
    targets.at_least("  Speed-up", speedup, LEAST_SPEEDUP, ".0f", reached=REACHED[name])
    targets.at_most("  Difference in the gradients", error, MOST_GRADIENT_ERROR, ".0e")


def main() -> bool:
    torch.set_num_threads(1)
    cases = {}
    for name in REACHED:
        graphs = read_tu(name)
        kernel = DeepMMD(features="both", standardize=True, loss="kl").fit([graphs])
        batch = graphs[np.random.default_rng(0).permutation(len(graphs))[:BATCH_SIZE]]
        graphgram_gradient(kernel, batch)
        cases[name] = kernel, batch
    peak = peak_megabytes()  # The peer has not run yet.
    targets = Targets()
    targets.at_most("MB, imports included", peak, MOST_MEGABYTES, ",.0f")
    for name, (kernel, batch) in cases.items():
        compare(name, kernel, batch, targets)
    return targets.failed


if __name__ == "__main__":
    sys.exit(main())
