import csv
from itertools import product

import pytest

from running import run

# Each core makes a series, with a group at each of its two places.
CORES = [
    "{}c1ccc(cc1)S(=O)(=O)Nc1nccc(n1){}",
    "{}C1CCN(CC1)C(=O)c1ccc2OCOc2c1{}",
    "{}c1cc2c(s1)ncnc2N1CCN(CC1){}",
    "{}C1=CC(=O)C2CCC3CCCCC3C2C1{}",
]
GROUPS = ["C", "CC", "O", "Cl", "CCN", "F"]
LONERS = ["FC(F)(F)I", "N#CC#N", "OB(O)O"]


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    """A table of four series, of which the first is mostly active, and three lone molecules."""
    rows = [
        [f"s{series}-{n}", core.format(*groups), "active" if series == 0 and n % 6 else "inactive"]
        for series, core in enumerate(CORES)
        for n, groups in enumerate(product(GROUPS, GROUPS[:5]))
    ]
    rows += [[f"lone{n}", smiles, "inactive"] for n, smiles in enumerate(LONERS)]
    path = tmp_path_factory.mktemp("screen") / "screen.csv"
    with path.open("w") as file:
        csv.writer(file).writerows([["name", "smiles", "outcome"], *rows])
    return path


@pytest.fixture(scope="session", params=["exact", "lowrank"])
def of_molecules(request):
    """The settings for `screen`, in each mode."""
    return {
        "kernels": ["ecfp"],
        "combine.calibrate": "variance",
        "cluster.affinity": "neighbors",
        "cluster.k": 4,
        "gram.mode": request.param,
        "gram.tile": 64,
        "gram.landmarks": 40,
        "source.id_column": "name",
        "source.class_column": "outcome",
        "source.shard_size": 50,
    }


@pytest.fixture(scope="session")
def screened(screen, of_molecules, tmp_path_factory):
    """A store of `screen`, which no test may change."""
    return run(screen, tmp_path_factory.mktemp("screened") / "out", of_molecules)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
