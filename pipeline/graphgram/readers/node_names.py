"""Telling when graphs share named nodes, such as brain regions, whose names can be labels."""

import re

NODE_ID = "node_id"
"""The settings can name the nodes' own ids by this, in any format that has them."""

_FEWEST_NAMES = 4
_LEAST_COVERAGE = 0.75  # An edge list leaves out the nodes that have no edges.
# These are the ids that programs make up, such as 7, n7, node_7, n1::n0 and a.
_NUMBERING = re.compile(r"((n|v|u|id|node|vertex|atom)?[\s_:#-]*\d+(\.0)?)++|[a-z]", re.IGNORECASE)


def is_numbering(name: str) -> bool:
    """Return whether the id only counts nodes, so that it means nothing in another graph."""
    return _NUMBERING.fullmatch(name) is not None


def are_shared(names: float, nodes: int, graphs: int) -> bool:
    """Return whether the usual graph has most of the names. There are `nodes` in all the graphs."""
    return graphs > 1 and names >= _FEWEST_NAMES and nodes >= _LEAST_COVERAGE * names * graphs
