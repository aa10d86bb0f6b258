"""The base class of every kernel."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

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


def recorded_if_changed(default: Any, **constraints: Any) -> Any:
    """Declare a setting that enters a kernel's key only if it is changed.

    A setting that a released kind gains must be declared so, or stored work would lose its keys.
    """
    return Field(default=default, exclude_if=lambda value: value == default, **constraints)


class Kernel(Settings):
    """The base class of graph kernels. Subclass it to add a kind of your own.

    A kernel is a frozen, picklable value. It encodes each graph as a row of features, and compares
    two tables of such rows. Its fields are its settings, which pydantic validates. A subclass sets
    `kind` and defines `encode` and `compare`. Configs can name it once its package registers it
    under the entry point ``graphgram.kernels``.

    Two laws let a Gram matrix be computed in tiles: a graph's features do not depend on its batch,
    and a block equals that slice of the whole matrix.

    One kernel can give several matrices, called its members, from the same features. Most have one.

    Parameters
    ----------
    **settings
        A value for any of the fields that the subclass declares.

    Attributes
    ----------
    kind : str
        The name by which a config asks for this class.
    version : int, default=1
        Raise it whenever features or values change, so that stored ones are not reused.
    swept : str or None, default=None
        The name of a setting that holds a tuple of values which share work. Each value makes a
        member.
    list_valued : tuple of str, default=()
        The settings for which a list is one value, and not a request for several members.
    locations : tuple of str, default=()
        The settings that only say where a file is. They are left out of `key`, so a digest of the
        file's content belongs in `state`.
    by_id : bool, default=False
        Whether features depend on the graphs' ids.
    by_structure : bool, default=False
        Whether features depend on the molecules' `smiles` or `atom_codes`, in which graphs with
        equal digests may differ.
    runs_on_gpu : bool, default=False
        Whether `compare` can use a GPU, so that its tiles should go to workers that have one.
    state : dict
        What `fit` learned, as JSON values. Unlike the attributes above, it is not set on the class.

    Examples
    --------
    This kernel finds graphs similar when they have about as many nodes.

    >>> import networkx as nx
    >>> import numpy as np
    >>> import pyarrow as pa
    >>> import graphgram
    >>> class NodeCount(graphgram.Kernel):
    ...     kind = "node-count"
    ...     base: float = 2.0
    ...
    ...     def encode(self, graphs):
    ...         return pa.table({"nodes": graphs.node_counts})
    ...
    ...     def compare(self, a, b, device="cpu"):
    ...         gaps = np.abs(a["nodes"].to_numpy()[:, None] - b["nodes"].to_numpy())
    ...         return np.array([self.base**-gaps], np.float32)
    >>> graphs = graphgram.as_graphs([nx.path_graph(3), nx.cycle_graph(4), nx.path_graph(5)])
    >>> kernel = NodeCount().fit([graphs])
    >>> features = kernel.encode(graphs)
    >>> kernel.compare(features, features)[0].tolist()
    [[1.0, 0.5, 0.25], [0.5, 1.0, 0.5], [0.25, 0.5, 1.0]]
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    swept: ClassVar[str | None] = None
    list_valued: ClassVar[tuple[str, ...]] = ()
    locations: ClassVar[tuple[str, ...]] = ()
    by_id: ClassVar[bool] = False
    by_structure: ClassVar[bool] = False
    runs_on_gpu: ClassVar[bool] = False

    state: dict[str, Any] = Field(default_factory=dict, exclude=True, repr=False)

    def fit(self, batches: Iterable[Graphs]) -> Self:
        """Learn whatever the kernel needs to know about a collection. By default that is nothing.

        Parameters
        ----------
        batches : iterable of Graphs
            The collection, a batch at a time.

        Returns
        -------
        Kernel
            The kernel ready for this collection. Use `with_state` to keep what was learned.

        Raises
        ------
        InputError
            If the kernel cannot serve this collection.
        """
        return self

    def check(self, graphs: Graphs) -> None:
        """Refuse graphs that the fitted kernel cannot encode. This runs before any work starts.

        Parameters
        ----------
        graphs : Graphs
            A batch that is about to be encoded.

        Raises
        ------
        InputError
            If a graph is beyond the kernel's limits. By default none is.
        """

    @abstractmethod
    def encode(self, graphs: Graphs) -> pa.Table:
        """Compute each graph's features, which must not depend on the rest of the batch.

        Parameters
        ----------
        graphs : Graphs
            The batch to encode.

        Returns
        -------
        pyarrow.Table
            One row for each graph. The same rows must serve any selection of the members.
        """

    @abstractmethod
    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        """Compute the similarity of every row of `a` to every row of `b`.

        Parameters
        ----------
        a, b : pyarrow.Table
            Features from `encode`. For a block on the matrix's diagonal, ``a is b``.
        device : {"auto", "cpu", "cuda"}, default="cpu"
            Where to compute. A kernel that cannot use a GPU ignores this.

        Returns
        -------
        ndarray of float32, shape (n_members, len(a), len(b))
            A block of each member's Gram matrix.
        """

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        """Compute the similarity of each row of `a` to the same row of `b`.

        By default this takes the diagonals of small blocks. Override it where there is a quicker
        way, since finding neighbours in low-rank mode relies on it.

        Parameters
        ----------
        a, b : pyarrow.Table
            Features from `encode`, with equally many rows.

        Returns
        -------
        ndarray of float32, shape (n_members, len(a))
            Each pair's similarity under each member.
        """
        blocks = (self.compare(a[rows], b[rows]) for rows in spans(len(a), _PAIRS_PER_BLOCK))
        return np.hstack([np.diagonal(block, axis1=1, axis2=2) for block in blocks])

    def diagonal(self, features: pa.Table) -> Floats:
        """Compute each graph's similarity to itself.

        Parameters
        ----------
        features : pyarrow.Table
            Features from `encode`.

        Returns
        -------
        ndarray of float32, shape (n_members, len(features))
            The diagonal of each member's Gram matrix.
        """
        return self.compare_pairs(features, features)

    @property
    def is_structural(self) -> bool:
        """Whether the kernel ignores all labels and attributes. `structure_weight` scales those."""
        return False

    @property
    def uses_weights(self) -> bool:
        """Whether features depend on `edge_weights`. A kernel that reads them must say so."""
        return False

    @property
    def uses_direction(self) -> bool:
        """Whether features depend on the edges' direction. A kernel that reads it must say so."""
        return False

    @property
    def by_details(self) -> bool:
        """Whether features depend on anything in which graphs with equal digests may differ."""
        return self.by_structure or self.uses_weights or self.uses_direction

    @property
    def key(self) -> str:
        """A digest of everything but the graphs that decides this kernel's values."""
        settings = self.model_dump(mode="json", exclude=set(self.locations))
        return digest(self.kind, self.version, settings, self.state)

    def with_state(self, **state: Any) -> Self:
        """Return a copy of this kernel that holds what `fit` learned.

        Parameters
        ----------
        **state
            JSON values. They are stored with the results, and read back as ``self.state[name]``.

        Returns
        -------
        Kernel
            The copy, in which these values replace any earlier state.
        """
        return self.model_copy(update={"state": state})

    def members(self) -> list[Self]:
        """Split this kernel into its members.

        Returns
        -------
        list of Kernel
            A kernel for each value of the swept setting, or this kernel alone if none is swept.
        """
        count = len(getattr(self, self.swept)) if self.swept else 1
        return [self.select([position]) for position in range(count)]

    def select(self, positions: Sequence[int]) -> Self:
        """Return this kernel with only some of its members.

        Parameters
        ----------
        positions : sequence of int
            The members to keep, by their positions in `members`.

        Returns
        -------
        Kernel
            A kernel whose `compare` gives those members' blocks, in that order.
        """
        if self.swept is None:
            return self
        values = getattr(self, self.swept)
        chosen = tuple(values[position] for position in positions)
        return self.model_copy(update={self.swept: chosen})


class NormalisedKernel(Kernel):
    """A kernel under which every graph has similarity 1 to itself."""

    def diagonal(self, features: pa.Table) -> Floats:
        return np.ones((len(self.members()), len(features)), np.float32)


class CosineKernel(NormalisedKernel):
    """A kernel that is divided by sqrt(k_ii k_jj), unless `normalize` is false."""

    normalize: bool = recorded_if_changed(True)

    @model_validator(mode="after")
    def _check_normalize(self) -> Self:
        if not (self.normalize or self.can_be_raw):
            raise ValueError(
                f"{self.kind} is a ratio from 0 to 1, so it has no form that is not normalised. "
                "Remove the setting 'normalize'."
            )
        return self

    @property
    def can_be_raw(self) -> bool:
        """Whether `normalize` may be false."""
        return True

    def diagonal(self, features: pa.Table) -> Floats:
        if self.normalize:
            return super().diagonal(features)
        return self.compare_pairs(features, features)

    def _finish(self, values: Floats, own_a: Floats, own_b: Floats) -> Floats:
        """Return raw values as similarities, given each side's raw values with itself.

        A graph with no features has similarity 1 to others like it, and 0 to the rest.
        """
        # A value that overflows is refused later, by the names of its graphs.
        with np.errstate(over="ignore", invalid="ignore"):
            if self.normalize:
                scales_a, scales_b = (
                    np.where(own > 0, own, np.inf) ** -0.5 for own in (own_a, own_b)
                )
                values = values * (scales_a * scales_b)
                if not (own_a.all() or own_b.all()):
                    values[(own_a == 0) & (own_b == 0)] = 1
            return values.astype(np.float32)


def refuse_large(
    kernel: Kernel,
    graphs: Graphs,
    max_nodes: int,
    reason: str,
    alternative: str = "use a kernel of linear cost, such as wl",
) -> None:
    """Raise an `InputError` that names the largest graph, if it has over `max_nodes` nodes."""
    largest = graphs.node_counts.argmax()
    nodes = graphs.node_counts[largest]
    if nodes > max_nodes:
        raise InputError(
            f"{kernel.kind}: graph '{graphs.ids[largest]}' has {nodes:,} nodes, over the limit of "
            f"{max_nodes:,}, which is there because {reason}. Raise the kernel's max_nodes if you "
            f"can afford that, or {alternative}."
        )


def refuse_costly(
    kernel: Kernel, graphs: Graphs, steps: Floats, max_steps: float, alternative: str
) -> None:
    """Raise an `InputError` that names the costliest graph, if it takes over `max_steps` steps."""
    worst = steps.argmax()
    if steps[worst] > max_steps:
        raise InputError(
            f"{kernel.kind}: graph '{graphs.ids[worst]}' would take more steps than the limit of "
            f"{max_steps:.2g}. Raise the kernel's max_steps if you can afford that, or "
            f"{alternative}."
        )
