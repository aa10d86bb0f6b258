"""The stack that runs when none is given."""

from typing import Any

from graphgram.graphs import Contents


def default_kernels(contents: Contents) -> list[dict[str, Any]]:
    """Semidefinite kernels at a near and a far range, on whatever the graphs carry."""
    mmd = {"kind": "mmd", "reduce": "mean", "levels": [1, 2]}
    on_attributes = [mmd | {"name": "mmd-attributes", "features": "attributes", "standardize": True}]
    return [
        mmd | {"features": "labels"},
        *(on_attributes if contents.node_attributes else []),
        {"kind": "wl", "iterations": [1, 3]},
        {"kind": "wl-oa", "iterations": [1, 3]},
    ]
