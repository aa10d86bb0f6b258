"""A run that another has taken for dead changes nothing more."""

import os
from contextlib import suppress

import pytest

import graphgram
from graphgram.config import load_config
from graphgram.runner import run_pipeline
from graphgram.stages import gram
from graphgram.store import lease
from graphgram.store.manifest import STAGES
from running import QUICK, run, snapshot


@pytest.fixture
def take_over(source, out, monkeypatch):
    """Returns a function that lets another run take the store, and gives the files it leaves."""
    monkeypatch.setattr("fcntl.flock", lambda *_: os.close(-1))  # As between two machines.
    monkeypatch.setattr(lease, "SECONDS_BETWEEN_BEATS", 1e6)  # Both runs are silent.

    def successor():
        (out / "lease").write_bytes(b"")
        run(source, out, {"kernels": ["vertex"]})
        (out / "lease").write_bytes(b"the successor's")
        monkeypatch.setattr(lease, "SECONDS_UNTIL_DEAD", 0)
        return snapshot(out)

    return successor


@pytest.mark.parametrize("stage", STAGES)
def test_no_attempt_at_a_stage_touches_the_successors_store(source, out, take_over, stage):
    left = {}

    def with_a_retry(name, work):
        if name == stage:
            left.update(take_over())
        with suppress(graphgram.StoreBusyError):
            return work()
        return work()

    with pytest.raises(graphgram.StoreBusyError, match="another run took the store"):
        run_pipeline(load_config([str(source)], str(out), None, QUICK), with_a_retry)
    assert snapshot(out) == left


def test_a_stage_that_has_begun_deletes_nothing(source, out, take_over, monkeypatch):
    run(source, out, {"kernels": [{"kind": "wl", "name": "vertex"}]})
    find_missing, left = gram.find_missing, {}

    def after_a_long_silence(*arguments):
        monkeypatch.setattr(gram, "find_missing", find_missing)
        left.update(take_over())
        return find_missing(*arguments)

    monkeypatch.setattr(gram, "find_missing", after_a_long_silence)
    with pytest.raises(graphgram.StoreBusyError):
        run(source, out, {"kernels": [{"kind": "wl", "name": "vertex"}]})
    assert snapshot(out) == left


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "is_retried"),
    [(graphgram.StoreBusyError("lost"), False), (graphgram.GraphgramError("no answer"), True)],
)
def test_prefect_does_not_retry_it(error, is_retried):
    from graphgram_flows import pipeline  # noqa: I001 - This turns Prefect's telemetry off.
    from prefect.states import Failed

    assert pipeline._might_pass_next_time(None, None, Failed(data=error)) == is_retried
