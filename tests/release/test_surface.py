"""The public interface still holds all that the release's did. See surface.py."""

import json

import pytest

from release import surface

RELEASE = json.loads(surface.SNAPSHOT.read_text())
OUTPUT_SECTIONS = ("json", "tables", "attributes")


def test_names_signatures_commands_and_settings_are_kept():
    declared = {name: part for name, part in RELEASE.items() if name not in OUTPUT_SECTIONS}
    assert surface.breaks(declared, surface.collect_declared()) == []


@pytest.mark.slow
def test_json_keys_columns_and_fitted_attributes_are_kept():
    outputs = {name: RELEASE[name] for name in OUTPUT_SECTIONS}
    assert surface.breaks(outputs, surface.collect_outputs()) == []


def breaks_from_changing_to(changed):
    """Compare a function with the one that it is meant to replace."""

    def original(graphs, store, k=3, *, seed=0): ...

    old = {"signatures": {"function": surface.parameters_of(original)}}
    new = {"signatures": {"function": surface.parameters_of(changed)}}
    return surface.breaks(old, new)


COMPATIBLE = {
    "unchanged": lambda graphs, store, k=3, *, seed=0: None,
    "a new option": lambda graphs, store, k=3, *, join=False, seed=0: None,
    "a new default": lambda graphs, store=None, k=3, *, seed=0: None,
    "now positional too": lambda graphs, store, k=3, seed=0: None,
}
BREAKING = {
    "removed": lambda graphs, store, k=3: None,
    "renamed": lambda graphs, folder, k=3, *, seed=0: None,
    "reordered": lambda store, graphs, k=3, *, seed=0: None,
    "inserted": lambda graphs, store, join=False, k=3, *, seed=0: None,
    "new and required": lambda graphs, store, k=3, *, join, seed=0: None,
    "now required": lambda graphs, store, k, *, seed=0: None,
    "another default": lambda graphs, store, k=5, *, seed=0: None,
    "now by name only": lambda graphs, store, *, k=3, seed=0: None,
    "now by position only": lambda graphs, /, store, k=3, *, seed=0: None,
}


@pytest.mark.parametrize("change", COMPATIBLE)
def test_a_compatible_change_passes(change):
    assert breaks_from_changing_to(COMPATIBLE[change]) == []


@pytest.mark.parametrize("change", BREAKING)
def test_a_breaking_change_fails(change):
    assert breaks_from_changing_to(BREAKING[change])


@pytest.mark.parametrize("section", RELEASE)
def test_losing_an_entry_of_any_section_fails(section):
    changed = json.loads(surface.SNAPSHOT.read_text())
    next(iter(changed[section].values())).popitem()
    assert len(surface.breaks(RELEASE, changed)) == 1
