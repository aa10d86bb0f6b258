"""Deep MMD-GK's three losses, from the logarithms of a batch's similarities."""

import math

import torch
from torch import Tensor

from graphgram.learn.deep.kernel import DeepMMD


def batch_loss(kernel: DeepMMD, log_s: Tensor, classes: Tensor | None) -> Tensor:
    if kernel.loss == "kl":
        return _divergence(log_s, kernel.reverse_kl, kernel.fixed_target)
    if classes is None:
        positive, negative = _extreme_pairs(log_s, kernel.share, kernel.share_of)
    else:
        negative = classes[:, None] != classes
        positive = (~negative).fill_diagonal_(False)
    return _contrastive(log_s, positive, negative, kernel.alpha)


def _contrastive(log_s: Tensor, positive: Tensor, negative: Tensor, alpha: float) -> Tensor:
    anchors = positive.any(dim=1)
    log_s, positive, negative = log_s[anchors], positive[anchors], negative[anchors]
    weights = positive + alpha * negative.to(log_s.dtype)
    log_totals = (log_s + weights.log()).logsumexp(dim=1, keepdim=True)
    return (log_totals - log_s)[positive].sum()


def _extreme_pairs(log_s: Tensor, share: float, share_of: str) -> tuple[Tensor, Tensor]:
    """The most and the least similar pairs, as symmetric masks."""
    pairs = torch.triu_indices(len(log_s), len(log_s), offset=1, device=log_s.device)
    ranked = pairs[:, log_s[pairs[0], pairs[1]].argsort(stable=True)]
    count = max(1, math.floor(share * (pairs.shape[1] if share_of == "pairs" else len(log_s))))

    def mask(chosen: Tensor) -> Tensor:
        upper = torch.zeros_like(log_s, dtype=torch.bool)
        upper[chosen[0], chosen[1]] = True
        return upper | upper.T

    return mask(ranked[:, -count:]), mask(ranked[:, :count])


def _divergence(log_s: Tensor, reverse: bool, fixed_target: bool) -> Tensor:
    log_q = log_s.log_softmax(dim=1)
    log_p = (2 * log_s - log_s.logsumexp(dim=0)).log_softmax(dim=1)
    log_p = log_p.detach() if fixed_target else log_p
    first, second = (log_p, log_q) if reverse else (log_q, log_p)
    return (first.exp() * (first - second)).sum()
