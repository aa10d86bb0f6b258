"""Deep MMD-GK's three losses, from the logarithms of a batch's similarities."""

import math

import torch
from torch import Tensor

from graphgram.learn.deep.kernel import DeepMMD


def batch_loss(kernel: DeepMMD, log_s: Tensor, classes: Tensor | None) -> Tensor:
    """Return the kernel's loss on a batch. `classes` is given only for the loss "scl"."""
    if kernel.loss == "kl":
        return _divergence(log_s, kernel.reverse_kl, kernel.fixed_target)
    if classes is None:
        positive, negative = _extreme_pairs(log_s, kernel.share, kernel.share_of)
    else:
        negative = classes[:, None] != classes
        positive = (~negative).fill_diagonal_(False)
    return _contrastive(log_s, positive, negative, kernel.alpha)


def _contrastive(log_s: Tensor, positive: Tensor, negative: Tensor, alpha: float) -> Tensor:
    """Return the sum over positive pairs of -log(s_ij / row i's weighted sum).

    In that sum a positive pair has the weight 1, and a negative pair the weight `alpha`.
    """
    has_positive = positive.any(dim=1)
    log_s = log_s[has_positive]
    positive = positive[has_positive]
    weights = positive + alpha * negative[has_positive].to(log_s.dtype)
    log_totals = (log_s + weights.log()).logsumexp(dim=1, keepdim=True)
    return (log_totals - log_s)[positive].sum()


def _extreme_pairs(log_s: Tensor, share: float, share_of: str) -> tuple[Tensor, Tensor]:
    """Return the most and the least similar pairs, as symmetric masks."""
    pairs = torch.triu_indices(len(log_s), len(log_s), offset=1, device=log_s.device)
    rising = log_s[pairs[0], pairs[1]].argsort(stable=True)
    ranked = pairs[:, rising]
    population = pairs.shape[1] if share_of == "pairs" else len(log_s)
    count = max(1, math.floor(share * population))

    def mask(chosen: Tensor) -> Tensor:
        upper = torch.zeros_like(log_s, dtype=torch.bool)
        upper[chosen[0], chosen[1]] = True
        return upper | upper.T

    return mask(ranked[:, -count:]), mask(ranked[:, :count])


def _divergence(log_s: Tensor, reverse: bool, fixed_target: bool) -> Tensor:
    """Return the sum over rows of KL(q || p), or of KL(p || q) if `reverse`.

    A row of q is proportional to s_ij, and a row of the target p to s_ij^2 over column j's sum.
    """
    log_q = log_s.log_softmax(dim=1)
    log_p = (2 * log_s - log_s.logsumexp(dim=0)).log_softmax(dim=1)
    if fixed_target:
        log_p = log_p.detach()
    if reverse:
        return (log_p.exp() * (log_p - log_q)).sum()
    return (log_q.exp() * (log_q - log_p)).sum()
