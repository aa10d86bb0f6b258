"""`graphgram.run` and `graphgram.append`."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike, fspath
from typing import Any

from graphgram.api.display import reporting
from graphgram.api.workers import working_on
from graphgram.config import Config, load_config
from graphgram.errors import GraphgramWarning, InputError, suggest
from graphgram.estimators.base import as_config_entries
from graphgram.model.sources import known_labels
from graphgram.readers import SourceSettings
from graphgram.readers.given import OBJECT_SETTINGS, open_given
from graphgram.runner import append_graphs, run_pipeline
from graphgram.serving.collection import Collection
from graphgram.store import journal
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.shards import as_table

_Path = str | PathLike[str]
_READING = {*SourceSettings.model_fields, "ids", "classes"}


def run(
    graphs: Any,
    store: _Path,
    *,
    clusters: int | str | None = None,
    client: Any = None,
    config: _Path | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Collection:
    """Compute the kernels, weights, neighbours and clusters of some graphs, into a store.

    This does what `graphgram run` does, and repeating the call resumes it. A store holds one
    collection, so other graphs replace its own, with a warning. To add to them, use `append`.

    Parameters
    ----------
    graphs : paths, graphs or tables
        One of these:

        - A path or a list of paths, as for `read_graphs`.
        - A `Graphs`, or any iterable of what `as_graphs` takes. It is read a batch at a time, so a
          generator may yield more graphs than fit in memory.
        - A pandas or Arrow table of SMILES or of edges, a pandas column of SMILES, or an iterable
          of such tables.
        - A mapping from "edges", and optionally "nodes" and "graphs", to tables.
    store : str or path
        The folder to write to, or an s3://, gs:// or az:// address.
    clusters : int or "auto", optional
        How many clusters to find. By default the number is chosen from the data.
    client : distributed.Client, optional
        The Dask client to work on, which is left open. By default it is the active one, unless the
        setting `compute` describes other workers. With neither, local workers are started.
    config : str or path, optional
        A YAML file of settings, which the other arguments override.
    progress : bool, optional
        Whether to show each stage and its progress. By default that is done in a notebook and on
        a terminal.
    **settings
        Any section or setting of a config, such as ``kernels=["wl", graphgram.MMDKernel()]`` or
        ``gram={"mode": "lowrank"}``. For files and tables, also any keyword of `read_graphs`, and
        for objects any of `as_graphs`, such as ``classes`` and ``node_labels``.

    Returns
    -------
    Collection
        The store, opened.

    Raises
    ------
    InputError
        If the graphs or the settings will not do. The store is then as it was.
    StoreBusyError
        If another run holds the store.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = (make(n) for make in (nx.cycle_graph, nx.wheel_graph) for n in range(10, 22))
    >>> store = graphgram.run(graphs, "shapes", clusters=2, classes=["ring"] * 12 + ["wheel"] * 12)
    >>> store
    <Collection ...shapes: 24 graphs, ... kernels, exact, 2 clusters, complete>
    >>> len(set(zip(store.classes, store.clusters["cluster"].to_pylist())))
    2
    """
    reading, load = _split(settings, clusters, store, config)
    with _call(progress), open_given(graphs, reading, lambda: None) as given:
        source = given.settings
        with working_on(client, load(source, needs_source=False)) as compute:
            run_pipeline(load(source | {"paths": given.spool(as_table)}, compute))
    return Collection(store)


def append(
    graphs: Any,
    store: _Path,
    *,
    refit: bool = False,
    clusters: int | str | None = None,
    client: Any = None,
    config: _Path | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Collection:
    """Add graphs to a store, all or none, as `graphgram append` does.

    Graphs that the store has under the same id are left out. Those that have no id of their own, or
    a position such as ``#0`` for one, are named by their position and a digest of the whole input.
    So they are new to the store, and repeating the call adds nothing.

    Parameters
    ----------
    graphs : paths, graphs or tables
        As for `run`. With `refit` it may be None.
    store : str or path
        A store that a run has completed.
    refit : bool, default=False
        Learn the weights, the clusters and all else again from every graph. Otherwise what was
        learned stays, and the new graphs are placed among it.
    clusters : int or "auto", optional
        How many clusters to find. This needs `refit`.
    client, config, progress, **settings
        As for `run`. By default files are read as the store's own were.

    Returns
    -------
    Collection
        The store, opened anew.

    Examples
    --------
    >>> import graphgram
    >>> from rdkit import Chem
    >>> len(graphgram.open("out"))
    12
    >>> store = graphgram.append([Chem.MolFromSmiles("CCCCCCO")], "out", ids=["hexanol"])
    >>> len(store), store.describe_graph("hexanol")["neighbors"][0]["id"]
    (13, 'pentanol')
    """
    reading, load = _split(settings, clusters, store, config)
    objects, manifest = journal.read(Objects.at(store))
    stored = CompleteManifest.of(objects, manifest)
    with _call(progress), working_on(client, load(needs_source=False)) as compute:
        if graphs is None and refit:
            append_graphs(load({"paths": []}, compute, needs_source=False), refit)
        else:
            with open_given(graphs, reading, partial(known_labels, objects, stored)) as given:
                paths = given.spool(as_table, first_source=stored.dataset.sources[0])
                append_graphs(load(given.settings | {"paths": paths}, compute), refit)
    return Collection(store)


def _split(
    settings: dict[str, Any], clusters: int | str | None, store: _Path, file: _Path | None
) -> tuple[dict[str, Any], Any]:
    """Return the settings for reading the input, and a function that loads the whole config."""
    overrides = dict(_dotted(settings))
    if clusters is not None:
        overrides["cluster.k"] = clusters
    if overrides.get("kernels") is not None:
        overrides["kernels"] = as_config_entries(overrides["kernels"])
    if overrides.get("orchestrator") == "prefect":
        raise InputError("orchestrator: this call uses no Prefect. For that, use graphgram_flows.")
    reading = {
        key.removeprefix("source."): overrides.pop(key)
        for key in list(overrides)
        if key in _READING or key.startswith("source.")
    }
    for key in overrides:
        if "." not in key and key not in Config.model_fields:
            known = [*Config.model_fields, *sorted(_READING)]
            raise InputError(f"{key}: no such setting. {suggest(key, known)}")
    load = partial(_load, overrides, fspath(store), None if file is None else fspath(file))
    # This also makes bad settings fail before a generator is used up.
    in_file = load(needs_source=False).source
    given_in_file = OBJECT_SETTINGS & in_file.model_fields_set
    return {key: getattr(in_file, key) for key in given_in_file} | reading, load


def _load(
    overrides: dict[str, Any],
    store: str,
    file: str | None,
    source: Mapping[str, Any] | None = None,
    compute: Mapping[str, Any] | None = None,
    needs_source: bool = True,
) -> Config:
    sections = dict(_dotted({"source": source or {}, "compute": compute or {}}))
    return load_config([], store, file, overrides | sections, needs_source)


def _dotted(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield a section's settings one by one, so that they add to those of a config file."""
    for key, value in settings.items():
        if key in Config.model_fields and key != "kernels" and isinstance(value, Mapping):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value


@contextmanager
def _call(progress: bool | None) -> Iterator[None]:
    """Show the progress, and afterwards give the run's warnings at the caller's line."""
    with reporting(progress) as messages:
        yield
    for message in dict.fromkeys(messages):
        warnings.warn(message, GraphgramWarning, stacklevel=4)
