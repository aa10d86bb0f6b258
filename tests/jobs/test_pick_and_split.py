import json

import numpy as np
import pytest

from builders import random_graphs, write_named
from graphgram import InputError
from graphgram.learn import picking
from graphgram.learn.splitting import divide
from graphgram.serving.jobs import pick, split
from running import MODES, SEMIDEFINITE, column, run, true_combined

GRAPHS = random_graphs(11, count=90)


@pytest.fixture(scope="module", params=["exact", "lowrank"])
def store(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    settings = MODES[request.param] | {"kernels": SEMIDEFINITE, "gram.tile": 32}
    return run(write_named(folder / "graphs.parquet", GRAPHS), folder / "out", settings)


def check_maxmin(store, picks, similarities, earlier):
    """Each pick must be as far from the earlier ones as any graph is. Ties may fall either way."""
    rows = store.positions(picks["id"].to_pylist()).tolist()
    assert len(set(rows)) == len(rows)
    for rank, row in enumerate(rows):
        if before := [*earlier, *rows[:rank]]:
            closeness = similarities[:, before].max(axis=1)
            assert picks["similarity"][rank].as_py() == pytest.approx(closeness[row], abs=1e-4)
            assert closeness[row] <= np.delete(closeness, rows[:rank]).min() + 1e-4


@pytest.mark.parametrize("is_large", [False, True])
def test_each_pick_is_the_least_like_the_earlier_ones(store, is_large, monkeypatch):
    if is_large:  # Small limits make a small store take the path of a large one.
        monkeypatch.setattr(pick, "POOL_BYTES", 3000)
        monkeypatch.setattr(pick, "_SAMPLED", 20)
        monkeypatch.setattr(pick, "_GRAPHS_PER_TASK", 16)
        monkeypatch.setattr(picking, "_SHORTLIST", 3)
    similarities = true_combined(store)
    picks = store.pick(len(store))
    assert picks.column_names == ["id", "rank", "similarity"]
    assert picks["similarity"][0].as_py() is None
    check_maxmin(store, picks, similarities, [])
    check_maxmin(store, store.pick(20, unlike=GRAPHS[:30]), similarities, range(30))


def test_picks_cover_every_series_and_avoid_what_is_in_stock(screened, tmp_path):
    picks = screened.pick(7)
    assert len({name.partition("-")[0] for name in picks["id"].to_pylist()}) == 7
    (tmp_path / "stock.csv").write_text(
        "name,smiles,outcome\na,N#CC#N,\nb,Cc1ccc(cc1)S(=O)(=O)Nc1nccc(n1)C,\n"
    )
    names = screened.pick(5, unlike=tmp_path / "stock.csv")["id"].to_pylist()
    assert {name.partition("-")[0] for name in names} == {"s1", "s2", "s3", "lone0", "lone2"}


def test_folds_keep_each_series_together(screened):
    table = screened.split(folds=4)
    series = [name.partition("-")[0] for name in screened.ids[:120]]
    assert len(set(zip(series, table["part"].to_pylist(), strict=False))) == 4
    assert sorted(np.bincount(table["part"])) == [30, 31, 31, 31]


def divided(sizes, shares):
    """Divide some chains of graphs, and return the parts of each chain."""
    chains = np.repeat(np.arange(len(sizes)), sizes)
    firsts = np.flatnonzero(chains[1:] == chains[:-1])
    pairs, shuffled = np.column_stack([firsts, firsts + 1]), np.arange(len(chains))
    parts = divide(lambda chosen: [pairs[chosen]], len(pairs), np.array(shares), shuffled)
    np.testing.assert_allclose(np.bincount(parts) / len(parts), shares, rtol=0.1)
    return [set(parts[chains == chain]) for chain in range(len(sizes))]


def test_only_a_series_that_is_too_large_is_cut():
    assert [len(parts) for parts in divided([130, *[25] * 15], [0.2] * 5)] == [2, *[1] * 15]
    assert sorted(map(len, divided([196] * 3, [0.8, 0.2]))) == [1, 1, 2]


@pytest.mark.parametrize("is_large", [False, True])
def test_the_printed_leakage_is_the_true_one_and_less_than_by_chance(store, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(split, "_MOST_PAIRS_COMPARED", 0)
        monkeypatch.setattr(split, "_SAMPLED", 20)
        monkeypatch.setattr(split, "_COLUMNS_PER_TASK", 32)
    table = store.split(0.3)
    assert table["id"].to_pylist() == store.ids
    is_test = column(table, "part") == "test"
    assert abs(is_test.sum() - 27) <= 2

    similarities = true_combined(store)
    nearest = similarities[is_test][:, ~is_test].max(axis=1)
    leakage = json.loads(table.schema.metadata[b"leakage"])
    assert leakage["checked"] == (20 if is_large else is_test.sum())
    assert np.abs(nearest - leakage["greatest"]).min() < 1e-4
    if not is_large:
        assert leakage["median"] == pytest.approx(np.median(nearest), abs=1e-4)
        assert leakage["share_at"]["0.6"] == np.mean(nearest >= 0.6)
    by_chance = np.random.default_rng(0).permutation(is_test)
    assert nearest.mean() < similarities[by_chance][:, ~by_chance].max(axis=1).mean()
    assert store.split(0.3) == table != store.split(0.3, seed=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda store: store.pick(0), "Ask for 1 to 90"),
        (lambda store: store.pick(91), "Ask for 1 to 90"),
        (lambda store: store.split(20), "a share, such as 0.2"),
        (lambda store: store.split(float("nan")), "a share, such as 0.2"),
        (lambda store: store.split(folds=1), "from 2 to 90"),
        (lambda store: store.split(0.2, folds=3), "only one"),
    ],
)
def test_refusals(store, call, message):
    with pytest.raises(InputError, match=message):
        call(store)
