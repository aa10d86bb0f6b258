"""The Deep MMD-GK kernel: its settings, and encoding with a trained network, without torch."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from scipy.sparse import csr_array, hstack

from graphgram.errors import GraphgramError, InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, OneOrMore
from graphgram.kernels.mmd import structure
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.mmd.vectors import propagation_matrix, vectors_to_table
from graphgram.kernels.trainable import Checkpoint, FetchGraphs, Trainable, TrainingJob
from graphgram.learn.deep import selection
from graphgram.learn.deep.state import TrainingState
from graphgram.support.arrays import Array, Floats, Ints
from graphgram.support.hashing import digest_bytes

NEGATIVE_SLOPE = 0.01
_WIDEST_BY_DEFAULT = 128


class DeepMMD(Trainable, MMD):
    """MMD between the node vectors Z_l = LeakyReLU(U Z_(l-1) W_l), for l = 1 to `levels`."""

    kind = "deep-mmd"
    swept = None  # Gamma shapes the loss, so each value has a network of its own.
    locations = ("train",)
    unsupervised_settings = "the loss 'ucl' or 'kl'"
    _omitted_at_default = tuple(name for name in MMD._omitted_at_default if name != "seed")
    _for_large_graphs = "use mmd with 'embedding: 2048', whose cost is linear"

    levels: int = Field(default=2, ge=1, le=100)
    # With MMD's default gamma of 1, no pair could be far less alike than another.
    gamma: Annotated[OneOrMore[PositiveFloat], Field(max_length=1)] = (10.0,)
    width: Annotated[int, Field(ge=1, le=4096)] | Literal["auto"] = "auto"
    loss: Literal["scl", "ucl", "kl"] = "ucl"
    alpha: NonNegativeFloat = 1.0
    share: float = Field(default=0.33, gt=0, le=0.5)
    share_of: Literal["pairs", "graphs"] = "pairs"
    reverse_kl: bool = False
    fixed_target: bool = False
    train: Annotated[float, Field(gt=0, le=1)] | str | None = Field(
        default=None, union_mode="left_to_right"
    )
    epochs: NonNegativeInt = 300
    epoch_size: PositiveInt = 8192
    batch_size: int = Field(default=128, ge=3)
    learning_rate: PositiveFloat = 0.01
    seed: NonNegativeInt = 0

    # The trained weights are too many for `state`, which holds their digest.
    parameters: bytes = Field(default=b"", exclude=True, repr=False)

    @model_validator(mode="after")
    def _check_training_settings(self) -> Self:
        if self.embedding:
            raise ValueError(
                "deep-mmd trains on the exact kernel, so it has no 'embedding'. Remove that "
                "setting, or use the kind 'mmd'."
            )
        if self.weights or self.directed:
            raise ValueError(
                "deep-mmd trains on plain graphs, so it has no 'weights' or 'directed'. Remove "
                "those settings, or use the kind 'mmd'."
            )
        if self.relative_bandwidths:
            raise ValueError(
                "deep-mmd's node vectors change as it trains, so its bandwidths cannot be scaled "
                "from them. Give 'bandwidths' as numbers, without 'relative_bandwidths'."
            )
        if self.uses_classes and self.train is None:
            raise ValueError(
                "the loss 'scl' learns from classes, so say which graphs it may see. Set 'train' "
                "to a share such as 0.5, to a file of ids, or to 'all', which leaves none to score "
                "it on."
            )
        if self.epoch_size < self.batch_size:
            raise ValueError(
                f"an epoch_size of {self.epoch_size} holds no batch of {self.batch_size}. Raise it."
            )
        return self

    def fit(self, batches: Iterable[Graphs]) -> Self:
        """Settle the network's input: a column for each label that occurs, then the attributes."""
        seen_labels: set[int] = set()
        attribute_count = 0

        def recording_batches() -> Iterator[Graphs]:
            nonlocal attribute_count
            for graphs in batches:
                seen_labels.update(np.unique(graphs.labels_or_degrees()).tolist())
                attribute_count = graphs.contents.node_attributes
                yield graphs

        # The batches can be read only once, and MMD's own fit may stop before the last.
        stream = recording_batches()
        kernel = super().fit(stream)
        for _ in stream:
            pass

        labels = sorted(seen_labels) if kernel.features in ("labels", "both") else []
        inputs = len(labels)
        if kernel.features == "structure":
            inputs += len(structure.FEATURES)
        elif kernel.features != "labels":
            inputs += attribute_count
        return kernel.with_state(**kernel.state, labels=labels, inputs=inputs)

    # Training

    @property
    def uses_classes(self) -> bool:
        return self.loss == "scl"

    def check_can_train(self) -> None:
        if find_spec("torch") is None:
            raise InputError(
                "deep-mmd trains in torch, which is not installed. "
                "Install graphgram's 'torch' extra."
            )

    def choose_graphs(self, ids: Array, candidates: Ints, classes: Sequence[object]) -> Ints:
        if self.uses_classes and not len(candidates):
            raise InputError(
                "deep-mmd: the loss 'scl' learns from classes, and it was given none. Give them "
                "(as source.class_column for a table, or y for DeepMMDKernel), or use the loss "
                "'ucl' or 'kl'."
            )
        if self.train is None or self.train == "all":
            positions = candidates
        elif isinstance(self.train, str):
            positions = selection.choose_listed(self.train, ids, candidates)
        else:
            positions = selection.choose_share(self.train, self.seed, candidates)

        selection.check_enough_graphs(len(positions))
        if self.uses_classes:
            selection.check_classes_contrast([str(classes[n]) for n in positions])
        return positions

    def first_checkpoint(self) -> Checkpoint:
        return TrainingState.initial(self.layer_shapes(), self.seed).to_checkpoint()

    def train_epochs(
        self, job: TrainingJob, start: Checkpoint, fetch: FetchGraphs, device: Device
    ) -> Iterator[Checkpoint]:
        from graphgram.learn.deep.training import train_epochs  # This imports torch.

        return train_epochs(self, job, start, fetch, device)

    def with_checkpoint(self, checkpoint: Checkpoint) -> Self:
        layers = TrainingState.from_checkpoint(checkpoint, self.levels).layers
        weights = b"".join(layer.astype("<f8").tobytes() for layer in layers)
        state = self.state | {"weights": digest_bytes(weights)}
        return self.model_copy(update={"parameters": weights, "state": state})

    def graphs_per_epoch(self, count: int) -> int:
        return min(count, self.epoch_size)

    def trial_job(self, sample: Graphs) -> TrainingJob:
        # Every loss costs about the same, so time one that needs no classes.
        trial = self.model_copy(update={"loss": "ucl", "train": None, "epochs": 1})
        batch = sample[: self.batch_size]
        return TrainingJob.of(trial, batch.ids, batch.digests())

    # The network

    def layer_shapes(self) -> list[tuple[int, int]]:
        """Return the shapes of W_1 to W_L."""
        inputs = self.state["inputs"]
        width = min(inputs, _WIDEST_BY_DEFAULT) if self.width == "auto" else self.width
        return list(pairwise([inputs] + [width] * self.levels))

    def layers(self) -> list[Floats]:
        """Return the trained W_1 to W_L."""
        if not self.parameters:
            raise GraphgramError(
                "A deep-mmd kernel cannot encode graphs before its network is trained."
            )
        shapes = self.layer_shapes()
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        parts = np.split(np.frombuffer(self.parameters, "<f8"), ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def inputs(self, graphs: Graphs) -> csr_array:
        """Return Z_0. A label that `fit` never saw has no column, and so counts as no label."""
        parts = []
        known_labels = self.state["labels"]
        if known_labels:
            labels = graphs.labels_or_degrees()
            nodes = np.flatnonzero(np.isin(labels, known_labels))
            columns = np.searchsorted(known_labels, labels[nodes])
            shape = (len(labels), len(known_labels))
            parts.append(csr_array((np.ones(len(nodes)), (nodes, columns)), shape=shape))
        attributes = self.attributes_of(graphs)
        if attributes is not None:
            parts.append(csr_array(attributes))
        return hstack(parts, format="csr")

    def node_vectors(self, graphs: Graphs) -> pa.Table:
        smooth = propagation_matrix(graphs)
        vectors = self.inputs(graphs)
        for layer in self.layers():
            # A sparse product treats each row alike. BLAS would round a row differently in
            # another batch.
            vectors = smooth @ (csr_array(vectors) @ layer)
            vectors = np.maximum(vectors, NEGATIVE_SLOPE * vectors)
        return vectors_to_table(graphs.node_offsets, vectors)
