"""The MMD tile in one Triton kernel: distances, every bandwidth and the sums over graphs never leave the chip.

A program is one warp. Its threads hold a block of column nodes in registers, and stream some runs of row nodes past
them. A run is part of one graph. Sums are in fixed point, so the order of the atomic additions changes no bit.
"""

import triton
import triton.language as tl

ONE = 1 << 23
LONGEST_RUN = 255  # How many Gaussians an int32 can sum.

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
    rows: tl.tensor,  # Nodes x FEATURES, and if SPLIT as many again for what float32 lost of them.
    run_offsets: tl.tensor,
    run_graphs: tl.tensor,
    columns: tl.tensor,  # Likewise, but transposed.
    column_owners: tl.tensor,
    rates: tl.tensor,
    sums: tl.tensor,  # BANDWIDTHS x row graphs x column graphs, int64 and zeroed.
    row_graphs: tl.tensor,
    column_graphs: tl.tensor,
    column_count: tl.tensor,
    run_count: tl.tensor,
    runs_each: tl.tensor,
    upper_only: tl.tensor,
    FEATURES: tl.constexpr,
    SPLIT: tl.constexpr,
    BANDWIDTHS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    WIDTH: tl.constexpr = FEATURES * (1 + SPLIT)
    lanes = tl.arange(0, BLOCK)
    nodes = tl.program_id(0) * BLOCK + lanes
    real = nodes < column_count
    owners = tl.load(column_owners + nodes, mask=real, other=0)
    following = tl.load(
        column_owners + nodes + 1, mask=(nodes + 1 < column_count) & (lanes + 1 < BLOCK), other=-1
    )
    ends = real & (owners != following)
    last_graph = tl.where(upper_only != 0, tl.max(owners), row_graphs)

    held: tl.tuple = ()
    for feature in tl.static_range(WIDTH):
        held += (
            tl.load(columns + feature * column_count.to(tl.int64) + nodes, mask=real, other=0.0),
        )
    scales: tl.tuple = ()
    for bandwidth in tl.static_range(BANDWIDTHS):
        scales += (tl.load(rates + bandwidth),)

    first_run = tl.program_id(1) * runs_each
    for run in range(first_run, tl.minimum(first_run + runs_each, run_count)):
        graph = tl.load(run_graphs + run)
        if graph <= last_graph:
            start, stop = tl.load(run_offsets + run), tl.load(run_offsets + run + 1)
            totals: tl.tuple = ()  # They wrap around on the way, and end as the sums without the added ones.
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
                # Between 1 and 2 a float's bits are fixed point. A conversion would compete with the exponentials.
                added: tl.tuple = ()
                for bandwidth in tl.static_range(BANDWIDTHS):
                    bits = (tl.exp2(distances * scales[bandwidth]) + 1.0).to(tl.int32, bitcast=True)
                    added += (totals[bandwidth] + bits,)
                totals = added
                row += WIDTH

            # The running sum at a graph's last node belongs to it and to those before, so the next gives it back.
            for bandwidth in tl.static_range(BANDWIDTHS):
                running = tl.cumsum(totals[bandwidth].to(tl.int64), axis=0)
                line = sums + (bandwidth * row_graphs.to(tl.int64) + graph) * column_graphs
                tl.atomic_add(line + owners, running, mask=ends, sem="relaxed")
                tl.atomic_add(
                    line + following, -running, mask=ends & (following >= 0), sem="relaxed"
                )
