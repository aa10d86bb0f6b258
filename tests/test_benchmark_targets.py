"""When a benchmark fails."""

import runpy

import pytest

from services import ROOT

Targets = runpy.run_path(str(ROOT / "benchmarks/harness.py"))["Targets"]


@pytest.mark.parametrize(
    ("method", "value", "options", "fails"),
    [
        ("at_least", 10, {}, False),
        ("at_least", 9, {}, True),
        ("at_least", 7, {"reached": 8}, False),
        ("at_least", 5, {"reached": 8}, True),
        ("at_most", 11, {}, True),
        ("at_most", 22, {"reached": 20}, False),
        ("at_most", 30, {"reached": 20}, True),
        ("at_most", float("nan"), {"reached": 20}, True),
    ],
)
def test_only_a_fall_below_what_has_been_reached_fails(capsys, method, value, options, fails):
    targets = Targets()
    getattr(targets, method)("A figure", value, 10, **options)
    assert targets.failed == fails
    assert ("from the target" in capsys.readouterr().out) == (value != 10)
