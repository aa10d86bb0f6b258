"""Limits on input, set far above real use, so that a damaged file is refused before it fills the memory."""

MOST_NODES = 1_000_000  # In one graph.
MOST_EDGES = 20_000_000  # In one graph, as listed.
LONGEST_LINE = 1 << 20  # Characters.
LONGEST_RECORD = (
    1 << 27
)  # Characters of one graph's JSON, one SDF record, or one GraphML or GML file.
DEEPEST_NESTING = 64

# Columns of one value shrink a thousandfold, so a high ratio alone shows nothing.
MOST_EXPANSION, EXPANSION_ALLOWANCE = 250, 1 << 28


def oversize(nodes: int, edges: int) -> str | None:
    """What is wrong with a graph of this size, if anything."""
    for count, limit, what in ((nodes, MOST_NODES, "nodes"), (edges, MOST_EDGES, "edges")):
        if count > limit:
            return (
                f"a graph has {count:,} {what} or more, over the limit of {limit:,}. "
                "Correct the number, or split the graph into its parts."
            )
    return None


def overexpands(unpacked: int, packed: int) -> bool:
    return unpacked > max(EXPANSION_ALLOWANCE, MOST_EXPANSION * packed)
