"""Choosing a source's columns of labels, attributes and weights, and saying what is left out."""

from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from graphgram.errors import InputError, name_some, suggest
from graphgram.readers import columns as judge
from graphgram.readers.columns import Column
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.features import FeatureColumns, name_columns
from graphgram.readers.node_names import NODE_ID
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.summaries import TableSummary
from graphgram.readers.values import fold_name

_Chosen = dict[str, list[Column]]  # By setting.
_GEPHI_KEYS = {"x", "y", "z", "size", "r", "g", "b"}  # The positions and colours that Gephi adds.


class Choice(NamedTuple):
    features: FeatureColumns
    notes: list[str]
    cautions: list[str]


class Conventions(NamedTuple):
    """What a format's columns mean by custom."""

    has_matrices: bool = False  # Whether columns that go by a number are those of a matrix.
    sorts_columns: bool = False  # Whether the columns come in no order, and so go by name.
    label_is_name: bool = False  # Whether a node's `label` is its name, unless those repeat.


def choose_columns(
    nodes: TableSummary,
    edges: TableSummary,
    settings: SourceSettings,
    conventions: Conventions,
    where: str,
) -> Choice:
    """Take the columns that the settings name, and guess the rest. `where` names the source."""
    comma = _has_decimal_commas(nodes, edges, settings, where)
    of_nodes, of_edges = (
        [
            Column(name, summary, table, comma)
            for name, summary in table.columns.items()
            if summary.cells
        ]
        for table in (nodes, edges)
    )
    if conventions.sorts_columns:
        of_nodes, of_edges = (sorted(some, key=attrgetter("name")) for some in (of_nodes, of_edges))
    given = {
        setting: _find(setting, wanted, of_edges if "edge" in setting else of_nodes, where)
        for setting, wanted in settings.given(*FEATURE_SETTINGS).items()
    }
    names = _names_and_drawings(of_nodes, conventions)
    chosen = _guess_for_nodes(of_nodes, names, given, conventions)
    chosen |= _guess_for_edges(of_edges, given, conventions) | given
    if not conventions.has_matrices:  # A label must not depend on the order of the columns.
        for setting in ("node_labels", "edge_labels"):
            chosen[setting].sort(key=lambda column: fold_name(column.name))

    direction = next((column for column in of_edges if column.is_direction), None)
    features = FeatureColumns(
        **{setting: tuple(c.name for c in chosen[setting]) for setting in FEATURE_SETTINGS},
        widths=tuple(column.summary.width for column in chosen["node_attributes"]),
        direction=direction.name if direction else None,
        decimal_commas=comma,
    )
    used_of_nodes = chosen["node_labels"] + chosen["node_attributes"]
    used_of_edges = chosen["edge_labels"] + chosen["edge_weights"]
    unused_of_nodes = [c for c in of_nodes if c not in used_of_nodes and c.name != NODE_ID]
    unused_of_edges = [c for c in of_edges if c not in used_of_edges and c is not direction]

    notes = [
        f"{s.replace('_', ' ')} from {_named(chosen[s])}" for s in FEATURE_SETTINGS if chosen[s]
    ]
    notes += [
        f"not used: {owner} {_named(unused)}"
        for owner, unused in (("node", unused_of_nodes), ("edge", unused_of_edges))
        if unused
    ]
    telling_of_edges = [
        c
        for c in unused_of_edges
        if not c.is_identifier or (c.may_be_amounts and not c.is_surely_id)
    ]
    cautions = [
        *_unused("node", [c for c in unused_of_nodes if c not in names], "node_attributes", given),
        *_unused("edge", telling_of_edges, "edge_weights", given),
        *_doubts({setting: chosen[setting] for setting in chosen.keys() - given}, conventions),
        *_filled_in(chosen["edge_weights"]),
    ]
    if direction and direction.directions < edges.rows and settings.directed is None:
        cautions.append(
            f"{edges.rows - direction.directions:,} of the edges have no direction in "
            f"{_named([direction])}. Fill those in, or set source.directed."
        )
    return Choice(features, notes, [f"{where}: {caution}" for caution in cautions])


def _has_decimal_commas(
    nodes: TableSummary, edges: TableSummary, settings: SourceSettings, where: str
) -> bool:
    """Return whether commas mark decimals. Raise if that cannot be told."""
    if settings.decimal != "auto":
        return settings.decimal == "comma"
    summaries = [summary for name, summary in nodes.columns.items() if name != NODE_ID]
    summaries = [s for s in (*summaries, *edges.columns.values()) if s.cells and s.width == 1]
    signs = {kind.sign for summary in summaries for kind in summary.kinds}
    if "either" in signs and signs.isdisjoint({"comma", "point"}):
        example = min(cell for summary in summaries for cell in summary.ambiguous)
        raise InputError(
            f"{where}: the comma in {example} may mark decimals or thousands. "
            "Set source.decimal to 'comma' or to 'point'."
        )
    return "comma" in signs


def _find(setting: str, wanted: Sequence[str], columns: list[Column], where: str) -> list[Column]:
    """Return the columns that a setting names, exactly or loosely."""
    exact = {column.name: column for column in columns}
    loose = {fold_name(column.name): column for column in columns}
    for name in wanted:
        if fold_name(name) not in loose:
            others = [other for other in exact if other != NODE_ID]
            advice = (
                suggest(name, others) if others else f"There are none, so remove source.{setting}."
            )
            raise UnmetSettingError(
                f"{where}: source.{setting} names '{name}', but there is no such column. {advice}",
                setting,
            )
    return [exact.get(name) or loose[fold_name(name)] for name in wanted]


def _names_and_drawings(columns: list[Column], conventions: Conventions) -> list[Column]:
    """Return the nodes' columns that identify or draw them, and do not describe them."""
    if conventions.has_matrices:
        return []
    is_from_gephi = {"r", "g", "b", "size"} <= {column.name for column in columns}
    return [
        column
        for column in columns
        if column.is_identifier
        or (is_from_gephi and column.name in _GEPHI_KEYS)
        or (conventions.label_is_name and column.name == "label" and column.is_mostly_names)
    ]


def _guess_for_nodes(
    columns: list[Column], names: list[Column], given: _Chosen, conventions: Conventions
) -> _Chosen:
    taken = [*given.get("node_labels", ()), *given.get("node_attributes", ()), *names]
    free = [column for column in columns if column not in taken]
    has_labels = bool(given.get("node_labels"))
    if conventions.has_matrices:
        usual = [column for column in free if not column.is_sparse]
        labels, attributes = judge.guess_node_matrix(usual, has_labels)
    else:
        labels, attributes = judge.guess_node_columns(free, has_labels)
    shared = sorted((c for c in names if c.is_shared_names), key=lambda c: c.name == NODE_ID)
    return {"node_labels": labels or shared[:1], "node_attributes": attributes}


def _guess_for_edges(columns: list[Column], given: _Chosen, conventions: Conventions) -> _Chosen:
    taken = [*given.get("edge_labels", ()), *given.get("edge_weights", ())]
    free = [column for column in columns if column not in taken and not column.is_direction]
    if not conventions.has_matrices:
        weights = [] if "edge_weights" in given else judge.guess_weights(free)
        rest = [column for column in free if column not in weights and not column.is_identifier]
        return {"edge_labels": judge.guess_edge_labels(rest), "edge_weights": weights}
    weights = [column for column in free if not column.name.isdecimal() and column.is_numeric]
    matrix = [column for column in free if column.name.isdecimal() and not column.is_sparse]
    is_real = any(column.has_fractions_other_than_bond_orders for column in matrix)
    if is_real and len(matrix) == 1:
        weights += matrix
    return {"edge_labels": [] if is_real else matrix, "edge_weights": weights[:1]}


def _unused(
    owner: str, columns: list[Column], for_numbers: str, given: Collection[str]
) -> list[str]:
    """Name the columns that are not used, unless the setting that would take one leaves it out."""
    for_text = f"{owner}_labels"
    numbers = [c for c in columns if c.is_numeric or (owner == "edge" and c.may_be_amounts)]
    unasked = [c for c in columns if (for_numbers if c in numbers else for_text) not in given]
    if not unasked:
        return []
    partial = [column.name for column in unasked if column.has_gaps]
    reason = f" Only some {owner}s have {name_some(partial, most=12)}." if partial else ""
    return [
        f"the {owner} {_named(unasked)} {'are' if len(unasked) > 1 else 'is'} not used.{reason} "
        f"To choose the columns yourself, set source.{for_text} and source.{for_numbers}."
    ]


def _doubts(guessed: _Chosen, conventions: Conventions) -> list[str]:
    """Say where a guess may have made amounts into categories."""
    doubts = []
    for setting, other in (("node_labels", "node_attributes"), ("edge_labels", "edge_weights")):
        by_name = setting == "edge_labels" and not conventions.has_matrices
        columns = guessed.get(setting, ())
        numbers = [c for c in columns if (c.may_be_amounts if by_name else c.has_many_numbers)]
        if numbers and not (conventions.has_matrices and setting == "node_labels"):
            plain = "" if all(c.is_numeric for c in numbers) else "write them as plain numbers and "
            doubts.append(
                f"the values in {_named(numbers)} are taken as {setting.replace('_', ' ')}, so 5 "
                f"is no nearer to 6 than to 500. If they are amounts, {plain}set source.{other}. "
                f"If not, set source.{setting}."
            )
    return doubts


def _filled_in(weights: list[Column]) -> Iterator[str]:
    for column in weights:
        count = column.cells_without_number
        if fold_name(column.name) == "weight":  # Writers leave out a `weight` of 1.
            count -= column.table.rows - column.summary.cells
        if count > 0:
            yield (
                f"{count:,} of the edges have no number in {_named([column])}, and so weigh 1. "
                "Fill those in, or remove the edges."
            )


def _named(columns: Sequence[Column]) -> str:
    return name_columns([column.name for column in columns], most=12)
