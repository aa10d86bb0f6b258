"""The maximum mean discrepancy graph kernel (Sun and Fan 2024)."""

from graphgram.kernels.mmd.kernel import MMD

__all__ = ["MMD"]
