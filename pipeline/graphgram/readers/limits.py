"""Limits on input, far above real use, so that a damaged file is refused before it fills memory."""

MOST_NODES = 1_000_000  # In one graph.
MOST_EDGES = 20_000_000  # In one graph, as listed.
LONGEST_LINE = 1 << 20  # In characters.
# In characters, for one graph's JSON, one SDF record, or a file of one graph.
LONGEST_RECORD = 1 << 27
DEEPEST_NESTING = 64

# Columns of one value shrink a thousandfold, so a high ratio alone shows nothing.
MOST_EXPANSION = 250  # The ratio of unpacked to packed size.
EXPANSION_ALLOWANCE = 1 << 28  # Up to this many unpacked bytes, any ratio is accepted.

# A count can claim nodes that a file never lists. Up to this many in all are accepted.
MOST_UNLISTED_NODES = 5_000_000
NODES_PER_EDGE = 10  # Each edge vouches for so many more.


def size_problem(nodes: int, edges: int) -> str | None:
    """Return what is wrong with a graph of this size, or None if it is within the limits."""
    for count, limit, what in ((nodes, MOST_NODES, "nodes"), (edges, MOST_EDGES, "edges")):
        if count > limit:
            return (
                f"a graph has {count:,} {what} or more, over the limit of {limit:,}. "
                "Correct the number, or split the graph into its parts."
            )
    return None


def expands_too_much(unpacked: int, packed: int) -> bool:
    return unpacked > max(EXPANSION_ALLOWANCE, MOST_EXPANSION * packed)


def unlisted_nodes_problem(nodes: int, edges: int) -> str | None:
    """Return what is wrong with a collection that has no data on its nodes, or else None."""
    if nodes <= MOST_UNLISTED_NODES + NODES_PER_EDGE * edges:
        return None
    return (
        f"the graphs claim {nodes:,} nodes or more, but have at most {edges:,} edges and no data "
        f"on their nodes. That is over the limit of {MOST_UNLISTED_NODES:,} such nodes, and "
        f"{NODES_PER_EDGE} for each edge. Check the counts, or leave out the isolated nodes."
    )
