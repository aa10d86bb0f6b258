"""Deep MMD-GK a graph, a pair and a term at a time. It is float64 torch, for the gradients."""

from itertools import combinations

import numpy as np
import torch

import oracles


def similarities(graphs, layers, features, reduce="max", distance="squared", gamma=10):
    clouds = []
    for graph, inputs in zip(graphs, oracles.node_vectors(graphs, features, 0), strict=True):
        looped = oracles.adjacency(graph) + np.eye(len(inputs))
        step = torch.tensor(looped / np.sqrt(np.outer(looped.sum(axis=1), looped.sum(axis=1))))
        vectors = torch.tensor(inputs)
        for layer in layers:
            vectors = torch.nn.LeakyReLU()(step @ vectors @ layer)
        clouds.append(vectors)

    def means(a, b):
        squares = (a[:, None] - b).square().sum(dim=2)
        return torch.stack(
            [(-squares / bandwidth).exp().mean() for bandwidth in oracles.BANDWIDTHS]
        )

    s = torch.ones(len(clouds), len(clouds), dtype=torch.float64)
    for (i, a), (j, b) in combinations(enumerate(clouds), 2):
        d2 = getattr(torch, reduce)(means(a, a) + means(b, b) - 2 * means(a, b))
        s[i, j] = s[j, i] = (-gamma * (d2.sqrt() if distance == "root" else d2)).exp()
    return s


def contrastive(s, positive, negative, alpha):
    def total(i, pairs):
        return sum(s[i, k] for k in range(len(s)) if (min(i, k), max(i, k)) in pairs)

    ordered = [*positive, *((j, i) for i, j in positive)]
    return sum(
        -(s[i, j] / (total(i, positive) + alpha * total(i, negative))).log() for i, j in ordered
    )


def scl(s, classes, alpha=1):
    pairs = set(combinations(range(len(s)), 2))
    alike = {(i, j) for i, j in pairs if classes[i] == classes[j]}
    return contrastive(s, alike, pairs - alike, alpha)


def ucl(s, alpha=1, share=0.33, share_of="pairs"):
    pairs = sorted(combinations(range(len(s)), 2), key=lambda pair: s[pair].item())
    count = int(share * (len(pairs) if share_of == "pairs" else len(s)))
    return contrastive(s, set(pairs[-count:]), set(pairs[:count]), alpha)


def kl(s, reverse_kl=False, fixed_target=False):
    q, p = s / s.sum(dim=1, keepdim=True), s**2 / s.sum(dim=0)
    p = p / p.sum(dim=1, keepdim=True)
    p = p.detach() if fixed_target else p
    return (p * (p / q).log()).sum() if reverse_kl else (q * (q / p).log()).sum()
