"""Judging from its summary whether a column holds labels, attributes, weights, or none of those."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphgram.readers import node_names
from graphgram.readers.cells import CellKind
from graphgram.readers.summaries import ColumnSummary, TableSummary
from graphgram.readers.values import fold_name

# All of these names are folded.
_LABEL_NAMES = {"label", "labels", "nodelabel", "nodelabels", "vlabel"}
_LABEL_NAMES |= {"edgelabel", "edgelabels", "elabel"}
_ID_NAMES = {"id", "name", "key", "index", "edgeid", "edgeidx", "suid", "sharedname", "uid", "uuid"}
_ID_NAMES |= {"guid", "networkxkey", node_names.NODE_ID.replace("_", "")}
# A name that has one of these words is of that kind. The likeliest weights come first.
AMOUNT_WORDS = "weight weights amount amounts strength correlation corr count counts frequency "
AMOUNT_WORDS += "freq calls flow volume total capacity value w score length distance cost price"
_CATEGORY_WORDS = "label labels type kind class category order bond valence relation sign element "
_CATEGORY_WORDS += "atom atomic z code group color colour stereo"
_TIME_WORDS = "time timestamp date datetime year t ts step start end"
_ID_WORDS = "id idx index no"
_P_VALUE = re.compile(r"\b([pq] ?val|padj|fdr)")

_FEWEST_TO_SHOW_A_SERIAL_NUMBER = 10
MOST_CATEGORIES = 20  # More different whole numbers than this are more likely a quantity.
_MANY_NAMES = 200
_MOST_GRAPHS_LOST = 0.1  # A guessed attribute may be incomplete in this share of the graphs.


@dataclass(frozen=True)
class Column:
    """One column of the nodes or edges, once it is known whether commas mark decimals."""

    name: str
    summary: ColumnSummary
    table: TableSummary
    comma: bool

    @property
    def is_label_by_name(self) -> bool:
        return fold_name(self.name) in _LABEL_NAMES

    @property
    def is_numeric(self) -> bool:
        """Whether most values are numbers. One typo must not turn measurements into labels."""
        return self._numbers > self.summary.count(self.comma, "text")

    @property
    def is_vector(self) -> bool:
        return self.is_numeric and self.summary.width > 1

    @property
    def is_real(self) -> bool:
        return self.is_numeric and self.summary.count(self.comma, "fraction", "aromatic") > 0

    @property
    def has_fractions_other_than_bond_orders(self) -> bool:
        return self.summary.count(self.comma, "fraction") > 0

    @property
    def is_amount_by_name(self) -> bool:
        return self.is_numeric and self._has_word(AMOUNT_WORDS) and not self.is_category_by_name

    @property
    def may_be_amounts(self) -> bool:
        """Whether, as a column of edges, it would be rash to take it for categories or names."""
        if not self.is_numeric:
            is_named = self._has_word(AMOUNT_WORDS) and not self.is_category_by_name
            return is_named or 2 * self._count(lambda kind: kind.is_figure) > self.summary.cells
        if self._has_word(AMOUNT_WORDS) or self.has_fractions_other_than_bond_orders:
            return True
        is_flag = self._count(lambda kind: kind.is_flag) == self._numbers
        return self.summary.distinct > 1 and not (is_flag or self.is_category_by_name)

    @property
    def is_category_by_name(self) -> bool:
        return self.is_label_by_name or self._has_word(_CATEGORY_WORDS)

    @property
    def has_many_numbers(self) -> bool:
        is_many = self.is_numeric and self.summary.distinct > MOST_CATEGORIES
        return is_many and not self.is_category_by_name

    @property
    def cells_without_number(self) -> int:
        """How many nodes or edges have anything but one finite number in this column."""
        others = ("text", "missing")
        return self.table.rows - self._count(
            lambda kind: kind.width == 1 and kind.reading(self.comma) not in others
        )

    @property
    def is_sparse(self) -> bool:
        return 2 * self.summary.cells < self.table.rows

    @property
    def has_gaps(self) -> bool:
        """Whether too many graphs would be rejected for lacking it somewhere."""
        return self.summary.complete < (1 - _MOST_GRAPHS_LOST) * self.table.graphs

    @property
    def is_direction(self) -> bool:
        """Whether it says which edges are directed. A gap or a typo must not hide that."""
        given = self.summary.cells - self.summary.count(self.comma, "missing")
        return self.directions > 0.9 * given

    @property
    def directions(self) -> int:
        """How many of its cells say whether their edge is directed."""
        takes_flags = fold_name(self.name) in ("directed", "isdirected")
        return self._count(lambda kind: kind.is_direction or (takes_flags and kind.is_flag))

    @property
    def is_surely_id(self) -> bool:
        is_serial = self.summary.serial == self.summary.graphs
        return is_serial or fold_name(self.name) in _ID_NAMES or self._has_word(_ID_WORDS)

    @property
    def is_identifier(self) -> bool:
        """Whether it only tells nodes or edges apart, as a serial number or a name does."""
        summary = self.summary
        if fold_name(self.name) in _ID_NAMES:
            return True
        # Numeric labels can differ throughout a graph, as when they stand for the words of a title.
        is_meant = self.is_amount_by_name or (self.is_label_by_name and self.is_numeric)
        if is_meant or self.is_real or self.is_vector or summary.unique < summary.graphs:
            return False
        if summary.longest >= _FEWEST_TO_SHOW_A_SERIAL_NUMBER:
            return True
        # Small graphs show it only together: by counting up, or by sharing no value.
        is_serial = summary.serial == summary.graphs and summary.longest > 2
        is_unshared = summary.distinct > 0.9 * summary.cells and summary.cells > 5
        return summary.graphs > 1 and (is_serial or is_unshared)

    @property
    def is_mostly_names(self) -> bool:
        """Whether its values are names, though a few may repeat, as "unnamed" would."""
        summary = self.summary
        if summary.distinct_within == summary.cells:
            return True
        is_varied = summary.distinct > min(_MANY_NAMES, summary.cells / 2)
        return is_varied and summary.distinct_within > 0.75 * summary.cells

    @property
    def is_shared_names(self) -> bool:
        summary = self.summary
        numbered = self._count(lambda kind: kind.is_numbering)
        are_names = 2 * numbered < summary.cells and not self.is_numeric
        is_everywhere = summary.unique == self.table.graphs
        shared = node_names.are_shared(summary.distinct, summary.cells, summary.graphs)
        return are_names and is_everywhere and shared

    @property
    def _numbers(self) -> int:
        return self.summary.count(self.comma, "whole", "aromatic", "fraction")

    @property
    def _words(self) -> list[str]:
        words = re.findall("[A-Z]?[a-z]+|[A-Z]+", self.name)
        return [fold_name(self.name), *map(str.lower, words)]

    def _count(self, test: Callable[[CellKind], bool]) -> int:
        return sum(count for kind, count in self.summary.kinds.items() if test(kind))

    def _has_word(self, words: str) -> bool:
        return not set(words.split()).isdisjoint(self._words)

    def weight_rank(self) -> int | None:
        """Rank it as the edges' weights, where 0 is the likeliest. None means it cannot be."""
        amounts = AMOUNT_WORDS.split()
        is_p_value = _P_VALUE.search(" ".join(self._words))  # The stronger the link, the smaller.
        if not self.is_numeric or self.is_vector or self.is_category_by_name or is_p_value:
            return None
        if self.is_amount_by_name:
            return min(amounts.index(word) for word in self._words if word in amounts)
        is_quantity = self.has_fractions_other_than_bond_orders or self.has_many_numbers
        is_id = self.is_surely_id or self._has_word(_TIME_WORDS)
        return len(amounts) if is_quantity and not (is_id or self.is_sparse) else None


def guess_node_columns(
    columns: Sequence[Column], has_labels: bool
) -> tuple[list[Column], list[Column]]:
    """Return the named columns of labels, and those of attributes.

    `has_labels` says that the settings have already named other columns as the labels.
    """
    labels = [column for column in columns if column.is_label_by_name]
    if labels or has_labels:
        attributes = [column for column in columns if column.is_numeric and column not in labels]
    else:
        attributes = [c for c in columns if c.is_real or c.is_vector or c.is_amount_by_name]
        labels = [column for column in columns if column not in attributes]
        if all(column.is_sparse for column in labels):
            labels = []
    return labels, [column for column in attributes if not column.has_gaps]


def guess_node_matrix(
    columns: Sequence[Column], has_labels: bool
) -> tuple[list[Column], list[Column]]:
    """Return a matrix's columns of labels and of attributes. One of the two lists is empty."""
    if has_labels or any(column.is_real for column in columns):
        return [], [column for column in columns if column.is_numeric]
    return list(columns), []


def guess_weights(columns: Sequence[Column]) -> list[Column]:
    """Return the column that is likeliest to hold the weights, unless another is as likely."""
    ranks = {column.name: column.weight_rank() for column in columns}
    best = min((rank for rank in ranks.values() if rank is not None), default=-1)
    likeliest = [column for column in columns if ranks[column.name] == best]
    return likeliest if len(likeliest) == 1 else []


def guess_edge_labels(columns: Sequence[Column]) -> list[Column]:
    by_name = [column for column in columns if column.is_label_by_name]
    return by_name or [
        column
        for column in columns
        if not (column.has_fractions_other_than_bond_orders or column.has_many_numbers)
        and not (column.is_amount_by_name or fold_name(column.name) == "weight")
    ]
