"""MMD with five bandwidths on BZR's attributes, beside batched torch. Fails below 4x."""

import sys
from functools import partial

import numpy as np
import torch

import graphgram
from graphgram.arrays import Floats, from_lists, spans
from graphgram.kernels.mmd.vectors import propagate
from harness import dataset, race

BANDWIDTHS, LEVELS, TARGET = (0.01, 0.1, 1.0, 10.0, 100.0), 2, 4
BLOCKS = (8, 16, 32)  # Graphs to a block. The peer is credited with its best.


def batched_torch(vectors: torch.Tensor, sizes: torch.Tensor, block: int) -> Floats:
    """cdist and exp on blocks of graphs, with no padding, no denormals and each pair of blocks once."""
    groups = list(spans(len(sizes), block))
    points = vectors.split([int(sizes[group].sum()) for group in groups])
    averages = [torch.eye(len(sizes[g])).repeat_interleave(sizes[g], dim=1) / sizes[g, None] for g in groups]
    means = torch.empty(len(BANDWIDTHS), len(sizes), len(sizes))
    for i, rows in enumerate(groups):
        for j, columns in list(enumerate(groups))[i:]:
            distances = torch.cdist(points[i], points[j]).square_()
            for plane, bandwidth in zip(means, BANDWIDTHS, strict=True):
                gaussians = (distances * (-1 / bandwidth)).clamp_(min=-40).exp_()
                plane[rows, columns] = averages[i] @ gaussians @ averages[j].T
                if i != j:
                    plane[columns, rows] = plane[rows, columns].T
    own = means.diagonal(dim1=1, dim2=2)
    return (own[:, :, None] + own[:, None] - 2 * means).amax(dim=0).neg().exp().numpy()


def main() -> None:
    torch.set_num_threads(1)
    graphs = graphgram.read_graphs(dataset("tu/BZR.zip"))
    # The peer is handed its node vectors. Our time includes computing them.
    flat = from_lists(propagate(graphs, None, graphs.node_attributes, LEVELS)["attributes"])[1]
    peer = partial(batched_torch, torch.tensor(flat).float().reshape(-1, 3), torch.tensor(graphs.node_counts))
    ours = graphgram.MMDKernel(features="attributes", levels=LEVELS, bandwidths=BANDWIDTHS, device="cpu")

    peers = {f"torch, blocks of {block}": partial(peer, block) for block in BLOCKS}
    seconds, results = race({"graphgram": partial(ours.fit_transform, graphs), **peers}, rounds=5)
    pairs = int(graphs.node_offsets[-1]) ** 2 / 2
    for name, taken in seconds.items():
        np.testing.assert_allclose(results[name], results["graphgram"], atol=1e-4)
        print(f"{name:<22}{taken:7.3f} s{pairs / taken / 1e6:7.0f} million node pairs a second")
    ratio = min(seconds[name] for name in peers) / seconds["graphgram"]
    print(f"{ratio:.1f}x the best batched torch (target {TARGET}x)")
    sys.exit(ratio < TARGET)


if __name__ == "__main__":
    main()
