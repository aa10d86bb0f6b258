"""The panel's collections, and a seeded sample of each."""

import csv
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import graphgram
from graphgram.support.arrays import Ints
from harness import dataset, read_tu

Row = dict[str, float]  # One set's scores, by method.

# Choices in `auto` may be made by the first half's scores. The second half only checks them.
CHOSEN_ON = (
    "families",
    "MSRC_21",
    "Letter-high",
    "AIDS",
    "COIL-RAG",
    "MUTAG",
    "PROTEINS_full",
    "reddit10k",
    "NCI1",
)
HELD_OUT = (
    "chembl-targets",
    "Letter-low",
    "Synthie",
    "DBLP_v1",
    "Cuneiform",
    "Fingerprint",
    "DD",
    "ENZYMES",
    "IMDB-BINARY",
)
PANEL = CHOSEN_ON + HELD_OUT
SLIDES = ("BZR", "COX2", "DD", "DHFR", "ENZYMES", "IMDB-BINARY", "MUTAG", "PTC_FM")
FOR_AUTO_K = ("families", "Letter-low", "MSRC_21", "Cuneiform", "chembl-targets")
ALL = tuple(dict.fromkeys(PANEL + SLIDES))
GROUPS = {"chosen-on": CHOSEN_ON, "held-out": HELD_OUT, "panel": PANEL, "slides": SLIDES}

TARGETS = "chembl-targets"
SCREENING = "screening"
_OTHER_FORMATS = {
    "families": "panel/families.jsonl.gz",
    "reddit10k": "formats/karateclub/reddit10k",
}


@dataclass(frozen=True)
class Sample:
    """A whole set, and the positions of the graphs that are drawn from it."""

    name: str
    whole: "graphgram.Graphs"
    whole_smiles: list[str] | None
    positions: Ints

    @classmethod
    def read(cls, name: str, most_graphs: int) -> Self:
        smiles = None
        if name in (TARGETS, SCREENING):
            path = dataset(f"panel/{name}.csv")
            whole = graphgram.read_graphs(path, class_column="target")
            with path.open() as lines:
                smiles = [row["smiles"] for row in csv.DictReader(lines)]
            if len(smiles) != len(whole):
                raise ValueError(f"{path} has rows that give no molecule. Remove them.")
        elif name in _OTHER_FORMATS:
            whole = graphgram.read_graphs(dataset(_OTHER_FORMATS[name]))
        else:
            whole = read_tu(name)
        drawn = np.random.default_rng(0).permutation(len(whole))[:most_graphs]
        return cls(name, whole, smiles, np.sort(drawn))

    @cached_property
    def graphs(self) -> "graphgram.Graphs":
        return self.whole[self.positions]

    @property
    def true_k(self) -> int:
        return len(set(self.graphs.classes))

    def nmi(self, clusters: Ints) -> float:
        return float(normalized_mutual_info_score(self.graphs.classes, clusters))
