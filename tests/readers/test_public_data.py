import re
from operator import call

import numpy as np
import pytest

import graphgram
from graphgram.compute.executor import DaskExecutor
from graphgram.compute.settings import ComputeSettings
from graphgram.readers import SourceSettings, open_sources
from services import IN_CAMPAIGN


@pytest.mark.parametrize(
    ("name", "graphs", "contents", "classes"),
    [
        ("ogb/ogbg_molbace", 1513, (True, 0, True), 2),
        ("jsonl/esol.jsonl", 1128, (True, 0, True), None),
        ("graphml/mutag", 188, (True, 0, True), 2),
        ("sdf/logBB.sdf", 298, (True, 0, True), None),
        ("gin/MUTAG.txt", 188, (True, 0, False), 2),
        ("gin/DHFR.txt", 756, (True, 3, False), 2),
        ("karateclub/reddit10k", 10_000, (False, 0, False), 2),
    ],
)
def test_each_sample_of_a_format(data, name, graphs, contents, classes):
    found = graphgram.read_graphs(data / "formats" / name)
    assert (len(found), found.contents) == (graphs, contents)
    assert classes is None or len(set(found.classes)) == classes


def test_ogbs_graphs_are_its_molecules(data):
    folder = data / "formats/ogb/ogbg_molbace"
    graphs = graphgram.read_graphs(folder, node_labels=1, node_attributes=[])
    molecules = graphgram.read_graphs(folder / "mapping/mol.csv.gz", class_column="class")
    np.testing.assert_array_equal(graphs.node_labels + 1, molecules.node_labels)
    np.testing.assert_array_equal(graphs.edges, molecules.edges)
    np.testing.assert_array_equal(graphs.classes, molecules.classes)


@pytest.mark.parametrize("name", ["gin/MUTAG.txt", "graphml/mutag"])
def test_mutag_has_one_wl_kernel_in_every_format(data, mutag, name):
    def in_canonical_order(graphs):
        kernel = graphgram.WeisfeilerLehmanKernel().fit_transform(graphs)
        order = np.lexsort(np.sort(kernel.round(6), axis=1).T)
        larger_class = graphs.classes == np.median(graphs.classes)
        return kernel[np.ix_(order, order)], kernel[larger_class].sum()

    found, expected = (
        in_canonical_order(graphgram.read_graphs(data / "formats" / name)),
        in_canonical_order(mutag),
    )
    np.testing.assert_allclose(found[0], expected[0], atol=1e-6)
    assert found[1] == pytest.approx(expected[1])


@pytest.fixture(scope="module")
def workers():
    executor = DaskExecutor(ComputeSettings(workers=2))
    yield executor
    executor.close()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("zinc250k.smi.gz", 249_455),
        ("moses_test.csv.gz", 176_074),
        ("moses_test_scaffolds.csv.gz", 176_225),
        ("qm9.csv.gz", 132_040),
        ("muv.csv.gz", 93_127),
        ("HIV.csv", 41_127),
        ("chembl_5thresh.csv.gz", 23_871),
    ],
)
def test_every_table_of_smiles(data, workers, name, records):
    """All is split, and some parts and the last are parsed. A benchmark parses the rest."""
    (source,) = open_sources(SourceSettings(paths=data / "smiles" / name)).sources
    *jobs, last = source.split(1000)
    *parts, last_part = workers.in_order(
        call, [*jobs[:: 8 if IN_CAMPAIGN or len(jobs) < 50 else 40], last]
    )
    assert {len(part.graphs) + len(part.rejects) for part in parts} == {1000}
    assert 1000 * len(jobs) + len(last_part.graphs) + len(last_part.rejects) == records
    assert sum(len(part.rejects) for part in parts) < len(parts)


@pytest.mark.slow
def test_workers_give_the_same_graphs_in_the_same_order(data, workers):
    sources = open_sources(
        SourceSettings(paths=[data / "smiles/BBBP.csv", data / "formats/sdf"], shard_size=50)
    )
    here, there = (
        [(b.graphs.digests().tolist(), b.graphs.ids.tolist(), b.rejects) for b in batches]
        for batches in (sources.batches(), sources.batches(workers))
    )
    assert here == there
    assert len(here) == 47


@pytest.mark.parametrize("name", ["BBBP.csv", pytest.param("HIV.csv", marks=pytest.mark.campaign)])
@pytest.mark.slow
def test_the_quick_parse_gives_the_graphs_of_the_full_one(data, monkeypatch, name):
    def read():
        batches = open_sources(SourceSettings(paths=data / "smiles" / name)).batches()
        return [
            (
                graphs.digests().tolist(),
                graphs.smiles.tolist(),
                graphs.atom_codes.tobytes(),
                rejects,
            )
            for graphs, rejects in ((batch.graphs, batch.rejects) for batch in batches)
        ]

    quick = read()
    monkeypatch.setattr("graphgram.readers.molecules._NEEDS_FULL_PARSE", re.compile(""))
    assert quick == read()
