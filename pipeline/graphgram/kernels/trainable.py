"""The protocol of a kernel that must be trained before it can encode graphs."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import NonNegativeInt

from graphgram.errors import GraphgramError, InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.support.arrays import Array, Ints
from graphgram.support.hashing import digest, digest_bytes

FetchGraphs = Callable[[Ints], Graphs]
"""Returns the graphs at some positions in the collection."""


@dataclass(frozen=True)
class Checkpoint:
    """All that a `Trainable` kernel needs to go on training after an epoch, as plain arrays.

    Parameters
    ----------
    arrays : mapping of str to ndarray
        The model's weights and its optimiser's state, under any names but "loss_curve".
    loss_curve : sequence of float, default=()
        The loss in each finished epoch.

    Attributes
    ----------
    epochs : int
        The number of finished epochs.

    Examples
    --------
    >>> import numpy as np
    >>> import graphgram
    >>> checkpoint = graphgram.Checkpoint({"weights": np.ones(2)}, loss_curve=[0.9, 0.4])
    >>> restored = graphgram.Checkpoint.from_npz(checkpoint.to_npz())
    >>> restored.epochs, restored.arrays["weights"].tolist()
    (2, [1.0, 1.0])
    """

    arrays: Mapping[str, Array]
    loss_curve: Sequence[float] = ()

    def __post_init__(self) -> None:
        if "loss_curve" in self.arrays:
            raise GraphgramError("A checkpoint's array cannot be named 'loss_curve'. Rename it.")

    @property
    def epochs(self) -> int:
        return len(self.loss_curve)

    def to_npz(self) -> bytes:
        """Return the bytes of a NumPy ``.npz`` file that holds the arrays and "loss_curve"."""
        # The curve comes last, so that a file whose list of arrays is cut short fails to load.
        arrays: dict[str, Any] = {**self.arrays, "loss_curve": np.array(self.loss_curve, float)}
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_npz(cls, data: bytes) -> Self:
        """Return the checkpoint that `to_npz` wrote.

        Parameters
        ----------
        data : bytes
            The content of the file.
        """
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            arrays = dict(file)
        loss_curve = arrays.pop("loss_curve").tolist()
        return cls(arrays, loss_curve)


class Trainable(Kernel):
    """The base of a kernel that is trained, an epoch at a time, before it encodes graphs.

    A subclass defines `first_checkpoint`, `train_epochs` and `with_checkpoint`, besides `encode`
    and `compare`. Training comes after `fit`. The pipeline runs it on a worker, stores its
    checkpoints and resumes from the latest. Estimators run it in memory.

    Parameters
    ----------
    epochs : int
        The number of epochs to train for. A subclass usually gives it a default.

    Examples
    --------
    This kernel learns the typical size of a graph, by gradient descent.

    >>> import networkx as nx
    >>> import numpy as np
    >>> import pyarrow as pa
    >>> import graphgram
    >>> class RelativeSize(graphgram.Trainable):
    ...     kind = "relative-size"
    ...
    ...     def first_checkpoint(self):
    ...         return graphgram.Checkpoint({"size": np.array(1.0)})
    ...
    ...     def train_epochs(self, job, start, fetch, device):
    ...         size, losses = start.arrays["size"], list(start.loss_curve)
    ...         for _ in range(start.epochs, self.epochs):
    ...             errors = size - fetch(job.positions).node_counts
    ...             size = size - errors.mean() / 2
    ...             losses = [*losses, float(np.mean(errors**2))]
    ...             yield graphgram.Checkpoint({"size": size}, losses)
    ...
    ...     def with_checkpoint(self, checkpoint):
    ...         return self.with_state(size=float(checkpoint.arrays["size"]))
    ...
    ...     def encode(self, graphs):
    ...         return pa.table({"x": graphs.node_counts / self.state["size"]})
    ...
    ...     def compare(self, a, b, device="cpu"):
    ...         return np.exp(-abs(a["x"].to_numpy()[:, None] - b["x"].to_numpy()))[None]
    >>> graphs = graphgram.as_graphs([nx.path_graph(n) for n in (3, 5, 7)])
    >>> job = graphgram.TrainingJob.of(RelativeSize(epochs=2), graphs.ids, graphs.digests())
    >>> job.trained_kernel(job.train_in_memory(graphs)).state
    {'size': 4.0}
    """

    unsupervised_settings: ClassVar[str] = "settings that need none, or leave it out"
    """What to advise where a kernel that uses classes is refused. It follows "give KIND"."""

    epochs: NonNegativeInt

    @abstractmethod
    def first_checkpoint(self) -> Checkpoint:
        """Return the checkpoint before any training. It is the same at every call."""

    @abstractmethod
    def train_epochs(
        self, job: "TrainingJob", start: Checkpoint, fetch: FetchGraphs, device: Device
    ) -> Iterator[Checkpoint]:
        """Yield a checkpoint after each epoch that remains.

        Resuming from any checkpoint must give the same result as training without a break, so
        seed each epoch's random numbers by the epoch's number.

        Parameters
        ----------
        job : TrainingJob
            Which graphs to train on, and their classes.
        start : Checkpoint
            Where to go on from.
        fetch : callable
            Takes an array with some of ``job.positions``, and returns those graphs.
        device : {"auto", "cpu", "cuda"}
            Where the user asked for the work to be done.
        """

    @abstractmethod
    def with_checkpoint(self, checkpoint: Checkpoint) -> Self:
        """Return this kernel, ready to encode graphs with the checkpoint's weights.

        Put the weights, or a digest of them, in `state`, so that `key` depends on them.

        Parameters
        ----------
        checkpoint : Checkpoint
            The result of training.
        """

    @property
    def uses_classes(self) -> bool:
        """Whether training looks at classes. Scores leave out the graphs that it learned from."""
        return False

    def check_can_train(self) -> None:
        """Raise an `InputError` if this machine lacks something that training needs."""

    def choose_graphs(self, ids: Array, candidates: Ints, classes: Sequence[object]) -> Ints:
        """Return the positions of the graphs to train on. By default these are all candidates.

        Parameters
        ----------
        ids : ndarray of str
            The id of every graph in the collection.
        candidates : ndarray of int
            The positions to choose from, in order of content, which the result should keep.
            If the kernel uses classes, these are only the graphs that have one.
        classes : sequence
            Each graph's class, or None. All are None unless the kernel uses classes.
        """
        return candidates

    def graphs_per_epoch(self, count: int) -> int:
        """Return how many graphs an epoch visits, for the forecast of a run's time.

        Parameters
        ----------
        count : int
            The number of graphs in the collection.
        """
        return count

    def trial_job(self, sample: Graphs) -> "TrainingJob":
        """Return a job of one epoch that visits all its graphs, which the forecast times.

        Parameters
        ----------
        sample : Graphs
            Some graphs of the collection, to which the job's positions refer.
        """
        positions = np.arange(len(sample))
        made_up_classes = positions % 2 if self.uses_classes else None
        one_epoch = self.model_copy(update={"epochs": 1})
        return TrainingJob(one_epoch, positions, made_up_classes, key="trial")


@dataclass(frozen=True)
class TrainingJob:
    """What a `Trainable` kernel is to learn from, settled and checked before any training.

    Parameters
    ----------
    kernel : Trainable
        The kernel, fitted but not yet trained.
    positions : ndarray of int
        Where the training graphs are in the collection. They come in order of content, so that
        the order of the input does not matter.
    classes : ndarray of int or None
        A class code for each of those graphs, if the kernel uses classes.
    key : str
        A digest of all that decides the result. Checkpoints are stored under it.

    Examples
    --------
    A job is made for a kernel, and handed to its `train_epochs`. This kernel uses classes, so the
    graph that has none is left out.

    >>> import networkx as nx
    >>> import graphgram
    >>> class Supervised(graphgram.Trainable):
    ...     kind = "supervised"
    ...     uses_classes = property(lambda self: True)
    ...     # See `Trainable` for an example of these methods.
    ...     encode = compare = first_checkpoint = train_epochs = with_checkpoint = lambda: ...
    >>> graphs = graphgram.as_graphs([nx.path_graph(n) for n in (3, 4, 5)])
    >>> classes = ["short", None, "long"]
    >>> job = graphgram.TrainingJob.of(Supervised(epochs=5), graphs.ids, graphs.digests(), classes)
    >>> sorted(job.positions.tolist())
    [0, 2]
    """

    kernel: Trainable
    positions: Ints
    classes: Ints | None
    key: str

    @classmethod
    def of(
        cls,
        kernel: Trainable,
        ids: Array,
        digests: Array,
        classes: Sequence[object] | None = None,
    ) -> Self:
        """Return the job of training a kernel on a collection, or raise an `InputError`.

        Parameters
        ----------
        kernel : Trainable
            The fitted kernel.
        ids, digests : ndarray
            Each graph's id, and the digest of its content.
        classes : sequence, optional
            Each graph's class, or None where it has none.
        """
        if classes is None or not kernel.uses_classes:
            classes = [None] * len(ids)
        candidates = np.argsort(digests, kind="stable")
        if kernel.uses_classes:
            has_class = np.array([name is not None for name in classes])
            candidates = candidates[has_class[candidates]]

        positions = kernel.choose_graphs(ids, candidates, classes)
        if not len(positions):
            wanted = "graphs with classes" if kernel.uses_classes else "graphs"
            raise InputError(f"{kernel.kind}: there are no {wanted} to train on. Give it some.")

        codes = None
        if kernel.uses_classes:
            _, codes = np.unique([str(classes[n]) for n in positions], return_inverse=True)
        content = digest_bytes(digests[positions].tobytes())
        key = digest(kernel.key, content, None if codes is None else codes.tolist())
        if kernel.by_id:
            key = digest(key, ids[positions].tolist())
        return cls(kernel, positions, codes, key)

    def train(self, start: Checkpoint, fetch: FetchGraphs, device: Device) -> Iterator[Checkpoint]:
        """Yield the kernel's checkpoint after each epoch that remains, and check its count.

        Parameters
        ----------
        start, fetch, device
            As for `Trainable.train_epochs`.
        """
        self.kernel.check_can_train()
        checkpoints = self.kernel.train_epochs(self, start, fetch, device)
        for epoch in range(start.epochs + 1, self.kernel.epochs + 1):
            checkpoint = next(checkpoints, None)
            if checkpoint is None or checkpoint.epochs != epoch:
                raise GraphgramError(
                    f"{self.kernel.kind}: train_epochs gave no checkpoint for epoch {epoch}. It "
                    "must yield one for each epoch after 'start', with one more loss in its curve."
                )
            yield checkpoint

    def train_in_memory(self, graphs: Graphs, device: Device = "cpu") -> Checkpoint:
        """Train from the start, and return the last checkpoint.

        Parameters
        ----------
        graphs : Graphs
            The whole collection.
        device : {"auto", "cpu", "cuda"}, default="cpu"
            Where to train.
        """
        latest = self.kernel.first_checkpoint()
        for checkpoint in self.train(latest, graphs.__getitem__, device):
            latest = checkpoint
        return latest

    def trained_kernel(self, checkpoint: Checkpoint) -> Trainable:
        """Return the kernel with the checkpoint's weights, and check that its key shows them.

        Parameters
        ----------
        checkpoint : Checkpoint
            The result of training.
        """
        trained = self.kernel.with_checkpoint(checkpoint)
        if trained.key == self.kernel.key:
            raise GraphgramError(
                f"{self.kernel.kind}: with_checkpoint left the kernel's state as it was, so values "
                "from other weights would be reused. Put the weights, or their digest, in it."
            )
        return trained
