"""An MMD tile in one Triton kernel, so that distances, Gaussians and sums never leave the chip.

A program is one warp. Its threads hold a block of column nodes in registers, and stream some runs
of row nodes past them. A run is part of one graph. Sums are in fixed point, so the order of the
atomic additions changes no bit.
"""

import triton
import triton.language as tl

ONE = 1 << 23  # This is 1.0 in fixed point.
LONGEST_RUN = 255  # An int32 can sum this many Gaussians.

_BITS_OF_ONE = tl.constexpr(0x3F800000)


@triton.jit(
    do_not_specialize=[
        "row_graphs",
        "column_graphs",
        "column_count",
        "run_count",
        "runs_each",
        "upper_only",
    ]
)
def sum_gaussians(
    rows: tl.tensor,  # Nodes x FEATURES. If SPLIT, as many again hold what float32 lost of them.
    run_offsets: tl.tensor,  # Where each run of row nodes starts.
    run_graphs: tl.tensor,  # Each run's graph.
    columns: tl.tensor,  # These are like `rows`, but transposed.
    column_owners: tl.tensor,  # Each column node's graph.
    rates: tl.tensor,  # For each bandwidth h, -log2(e) / h.
    sums: tl.tensor,  # BANDWIDTHS x row graphs x column graphs, int64 and zeroed.
    row_graphs: tl.tensor,
    column_graphs: tl.tensor,
    column_count: tl.tensor,
    run_count: tl.tensor,
    runs_each: tl.tensor,  # How many runs each program takes.
    upper_only: tl.tensor,  # If this is not 0, sums below the diagonal may be left out.
    FEATURES: tl.constexpr,
    SPLIT: tl.constexpr,
    BANDWIDTHS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Add the Gaussians between each row graph's nodes and each column graph's to `sums`."""
    WIDTH: tl.constexpr = FEATURES * (1 + SPLIT)
    lanes = tl.arange(0, BLOCK)
    nodes = tl.program_id(0) * BLOCK + lanes
    in_range = nodes < column_count
    owners = tl.load(column_owners + nodes, mask=in_range, other=0)
    has_next = (nodes + 1 < column_count) & (lanes + 1 < BLOCK)
    next_owners = tl.load(column_owners + nodes + 1, mask=has_next, other=-1)
    ends_graph = in_range & (owners != next_owners)
    last_graph = tl.where(upper_only != 0, tl.max(owners), row_graphs)

    # These tuples are unrolled at compile time, which keeps their items in registers.
    held: tl.tuple = ()
    for feature in tl.static_range(WIDTH):
        addresses = columns + feature * column_count.to(tl.int64) + nodes
        held += (tl.load(addresses, mask=in_range, other=0.0),)
    scales: tl.tuple = ()
    for bandwidth in tl.static_range(BANDWIDTHS):
        scales += (tl.load(rates + bandwidth),)

    first_run = tl.program_id(1) * runs_each
    for run in range(first_run, tl.minimum(first_run + runs_each, run_count)):
        graph = tl.load(run_graphs + run)
        if graph <= last_graph:
            start, stop = tl.load(run_offsets + run), tl.load(run_offsets + run + 1)
            # Each term below comes with the bits of 1.0 added, so the totals start that much
            # lower. They wrap around on the way, and end as the true sums.
            totals: tl.tuple = ()
            for _ in tl.static_range(BANDWIDTHS):
                totals += (tl.full((BLOCK,), (start - stop) * _BITS_OF_ONE, tl.int32),)
            row = rows + start.to(tl.int64) * WIDTH
            for _node in range(start, stop):
                distances = tl.zeros((BLOCK,), tl.float32)
                for feature in tl.static_range(FEATURES):
                    difference = held[feature] - tl.load(row + feature)
                    if SPLIT:
                        difference += held[FEATURES + feature] - tl.load(row + FEATURES + feature)
                    distances += difference * difference
                # Between 1 and 2 a float's bits are fixed point. Converting to an integer instead
                # would compete with the exponentials for the same hardware.
                added: tl.tuple = ()
                for bandwidth in tl.static_range(BANDWIDTHS):
                    bits = (tl.exp2(distances * scales[bandwidth]) + 1.0).to(tl.int32, bitcast=True)
                    added += (totals[bandwidth] + bits,)
                totals = added
                row += WIDTH

            # At a graph's last node, the running sum covers that graph and those before it. So it
            # is added to that graph, and taken off the next.
            for bandwidth in tl.static_range(BANDWIDTHS):
                running = tl.cumsum(totals[bandwidth].to(tl.int64), axis=0)
                line = sums + (bandwidth * row_graphs.to(tl.int64) + graph) * column_graphs
                tl.atomic_add(line + owners, running, mask=ends_graph, sem="relaxed")
                tl.atomic_add(
                    line + next_owners,
                    -running,
                    mask=ends_graph & (next_owners >= 0),
                    sem="relaxed",
                )
