"""The Deep MMD-GK kernel: its settings, and encoding with a trained network, without torch."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)
from scipy.sparse import csr_array

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, OneOrMore
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.mmd.vectors import propagation_matrix, vectors_to_table
from graphgram.kernels.trainable import Checkpoint, FetchGraphs, TrainingJob
from graphgram.learn.deep import selection
from graphgram.learn.deep.base import NetworkKernel
from graphgram.learn.deep.state import TrainingState
from graphgram.support.arrays import Array, Ints

NEGATIVE_SLOPE = 0.01
_WIDEST_BY_DEFAULT = 128


class DeepMMD(NetworkKernel, MMD):
    """MMD between the node vectors Z_l = LeakyReLU(U Z_(l-1) W_l), for l = 1 to `levels`."""

    kind = "deep-mmd"
    swept = None  # Gamma shapes the loss, so each value has a network of its own.
    locations = ("train",)
    unsupervised_settings = "the loss 'ucl' or 'kl'"
    _for_large_graphs = "use mmd with 'embedding: 2048', whose cost is linear"

    features: Literal["auto", "labels", "attributes", "both", "structure", "edges"] = "auto"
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
    seed: NonNegativeInt = 0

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
        return self

    # Training

    @property
    def uses_classes(self) -> bool:
        return self.loss == "scl"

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

        selection.check_enough_graphs(self.kind, len(positions))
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
        return self._with_weights(TrainingState.from_checkpoint(checkpoint).layers)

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

    def node_vectors(self, graphs: Graphs) -> pa.Table:
        smooth = propagation_matrix(graphs)
        vectors = self.inputs(graphs)
        for layer in self._weights(self.layer_shapes()):
            # A sparse product treats each row alike. BLAS would round a row differently in
            # another batch.
            vectors = smooth @ (csr_array(vectors) @ layer)
            vectors = np.maximum(vectors, NEGATIVE_SLOPE * vectors)
        return vectors_to_table(graphs.node_offsets, vectors)
