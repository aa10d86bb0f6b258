"""What every kernel is."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.support.arrays import Floats, spans
from graphgram.support.hashing import digest
from graphgram.support.settings import Settings

Device = Literal["auto", "cpu", "cuda"]
Depth = Annotated[int, Field(ge=0, le=1000)]

_PAIRS_PER_BLOCK = 32

_Value = TypeVar("_Value")
OneOrMore = Annotated[
    tuple[_Value, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]


class Kernel(Settings):
    """A frozen, picklable value that encodes graphs and compares their features.

    Two laws let it be tiled: a graph's features do not depend on its batch, and a block equals
    that slice of the whole matrix.
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    """Raised whenever features or values change, so that stored ones are not reused."""
    swept: ClassVar[str | None] = None
    """A `OneOrMore` setting whose values share work. Each value is a member of the stack."""
    list_valued: ClassVar[tuple[str, ...]] = ()
    """Settings for which a list is one value, rather than a request for several members."""

    locations: ClassVar[tuple[str, ...]] = ()
    """Settings that only say where a file is. Its content belongs in `state`."""
    by_id: ClassVar[bool] = False
    """Whether features depend on the graphs' ids."""
    runs_on_gpu: ClassVar[bool] = False
    """Whether `compare` can use one, so that its tiles should go to workers that have one."""

    state: dict[str, Any] = Field(default_factory=dict, exclude=True, repr=False)
    """What `fit` learned, as JSON values."""

    def fit(self, batches: Iterable[Graphs]) -> Self:
        """The kernel ready for this collection, or an `InputError` if it cannot serve it."""
        return self

    def check(self, graphs: Graphs) -> None:
        """Raise an `InputError` for a graph that the fitted kernel cannot encode. Runs before any work."""

    @abstractmethod
    def encode(self, graphs: Graphs) -> pa.Table:
        """Features, one row for each graph. They also serve any selection of the members."""

    @abstractmethod
    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        """Similarities, as float32 members x len(a) x len(b). `a is b` on the diagonal."""

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        """The similarity of each row of `a` to the same row of `b`, as members x rows."""
        blocks = (self.compare(a[rows], b[rows]) for rows in spans(len(a), _PAIRS_PER_BLOCK))
        return np.hstack([np.diagonal(block, axis1=1, axis2=2) for block in blocks])

    def diagonal(self, features: pa.Table) -> Floats:
        """Each graph's similarity to itself, as members x graphs."""
        return self.compare_pairs(features, features)

    @property
    def key(self) -> str:
        """Stands for everything but the graphs that decides this kernel's values."""
        return digest(
            self.kind,
            self.version,
            self.model_dump(mode="json", exclude=set(self.locations)),
            self.state,
        )

    def with_state(self, **state: Any) -> Self:
        """This kernel, with what `fit` learned."""
        return self.model_copy(update={"state": state})

    def members(self) -> list[Self]:
        count = len(getattr(self, self.swept)) if self.swept else 1
        return [self.select([position]) for position in range(count)]

    def select(self, positions: Sequence[int]) -> Self:
        """This kernel with only some of its members."""
        if self.swept is None:
            return self
        values = getattr(self, self.swept)
        return self.model_copy(
            update={self.swept: tuple(values[position] for position in positions)}
        )


class NormalisedKernel(Kernel):
    """One under which every graph has similarity 1 to itself."""

    def diagonal(self, features: pa.Table) -> Floats:
        return np.ones((len(self.members()), len(features)), np.float32)


def refuse_large(kernel: Kernel, graphs: Graphs, max_nodes: int, reason: str) -> None:
    largest = graphs.node_counts.argmax()
    if (nodes := graphs.node_counts[largest]) > max_nodes:
        raise InputError(
            f"{kernel.kind}: graph '{graphs.ids[largest]}' has {nodes:,} nodes, over the limit of "
            f"{max_nodes:,}, which is there because {reason}. Raise the kernel's max_nodes if you can afford that, "
            "or use a kernel of linear cost, such as wl."
        )
