"""The settings of the series over the walks' lengths, and the graphs on which it converges."""

from typing import ClassVar, Literal

from pydantic import Field, PositiveFloat

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import CosineKernel, recorded_if_changed
from graphgram.kernels.random_walk.counting import squared_radii


class WalkSeries(CosineKernel):
    """A sum over common walks, in which those of length t weigh lambda^t / t! or lambda^t."""

    kind = "random-walk"
    # A graph's own series grows as lambda * (spectral radius)^2, and these are the limits on that.
    # The nearer a graph is to its limit, the more terms it needs.
    _limits: ClassVar[dict[str, float]] = {"exponential": 1e6, "geometric": 0.999}

    series: Literal["exponential", "geometric"] = "exponential"
    lambda_: float = Field(default=0.1, gt=0, alias="lambda")
    node_labels: bool = recorded_if_changed(False)
    edge_labels: bool = recorded_if_changed(False)
    max_steps: PositiveFloat = recorded_if_changed(1e8)

    @property
    def is_structural(self) -> bool:
        return not (self.node_labels or self.edge_labels)

    def check(self, graphs: Graphs) -> None:
        limit = self._limits[self.series]
        squares = squared_radii(graphs, exact_above=limit / self.lambda_)
        worst = int(squares.argmax())
        squared_radius = squares[worst]
        if self.lambda_ * squared_radius > limit:
            problem = "overflow or need millions of terms"
            remedy = (
                f"Lower lambda from {self.lambda_:g} to under {0.995 * limit / squared_radius:.3g}"
            )
            if self.series == "geometric":
                problem = "diverge, or all but,"
                remedy += ", or use 'series: exponential'"
            raise InputError(
                f"random-walk: the {self.series} series would {problem} on graph "
                f"'{graphs.ids[worst]}', whose spectral radius is {squared_radius**0.5:.4g}: "
                f"lambda times its square must not exceed {limit:g}. {remedy}."
            )
