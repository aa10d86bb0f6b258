"""Adding molecular structures to a store that lacks them, by reading its sources again."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from graphgram.config import Config
from graphgram.context import Context
from graphgram.errors import InputError, name_some
from graphgram.graphs import Graphs
from graphgram.kernels.registry import expand
from graphgram.model.recipe import profile_of
from graphgram.packing import concatenate
from graphgram.readers import Batch, Sources
from graphgram.readers.ids import IdIndex
from graphgram.readers.molecules import NOTES_WITHOUT_STRUCTURES
from graphgram.runner.rereading import read_inputs
from graphgram.store.catalogue import Catalogue
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import Appended, Dataset
from graphgram.store.shards import write_graphs
from graphgram.support.arrays import spans
from graphgram.support.progress import track

_IDS_AT_ONCE = 1 << 17


def lacks_structures(objects: Objects, config: Config, stored: Dataset, sources: Sources) -> bool:
    """Tell whether the run's kernels need structures that the sources have and the shards lack."""
    # If only some shards lack them, plain graphs were appended, and reading again would not help.
    if stored.has_some_structures or not sources.has_structures:
        return False
    contents = stored.contents.with_structures(True)
    kernels = expand(config.stack(profile_of(objects, stored.shards, contents)))
    return any(kernel.by_structure for _, kernel in kernels)


def missing_structures_warnings(dataset: Dataset, config: Config, counts: Appended) -> list[str]:
    """Say what an append or a refit could not do, if the store's molecules have no structures."""
    were_molecules = not set(dataset.notes).isdisjoint(NOTES_WITHOUT_STRUCTURES.values())
    if not were_molecules or dataset.has_some_structures:
        return []
    effects = []
    if counts.known or counts.conflicts:
        effects.append("molecules under a stored id were compared by their atoms as written")
    if counts.refit and config.recipe == "auto" and config.kernels is None:
        effects.append("the recipe cannot use fingerprints")
    if not effects:
        return []
    return [
        "The store lacks its molecules' structures (charges, isotopes and stereochemistry), so "
        f"{', and '.join(effects)}. To add them, repeat 'graphgram run' on its SMILES or SDF files "
        "with a fingerprint among the kernels, such as 'ecfp'."
    ]


def add_structures(context: Context, manifest: IngestedManifest, sources: Sources) -> Dataset:
    """Write each shard again with its structures. `sources` are those of the store's run.

    The graphs, their order and the shards' sizes stay, and so does all that was computed from them.
    """
    dataset = manifest.dataset
    sources.survey(context.executor)
    catalogue = Catalogue.read(context.objects, dataset.shards)
    appended = read_inputs(context, manifest, dataset.inputs[1:])
    molecules = _stored_molecules(catalogue, chain(sources.batches(context.executor), appended))

    shards = []
    held: list[Graphs] = []
    start = 0
    with track("ingest: structures", dataset.graphs) as advance:
        for shard in dataset.shards:
            while sum(map(len, held)) < shard.graphs:
                more = next(molecules, None)
                if more is None:
                    missing = catalogue.ids[start + sum(map(len, held))].as_py()
                    raise _not_in_sources(context, dataset, missing)
                held.append(more)
            graphs = concatenate(held)
            shards.append(write_graphs(context.objects, shard.path, graphs[: shard.graphs]))
            held = [graphs[shard.graphs :]]
            start += shard.graphs
            advance(shard.graphs)
    newer_notes = {old: new for new, old in NOTES_WITHOUT_STRUCTURES.items()}
    notes = list(dict.fromkeys(newer_notes.get(note, note) for note in dataset.notes))
    return dataset.model_copy(update={"shards": shards, "notes": notes})


def _stored_molecules(catalogue: Catalogue, batches: Iterable[Batch]) -> Iterator[Graphs]:
    """Yield the store's graphs in order, from batches that have them in that order among others."""
    index = IdIndex()
    for rows in spans(len(catalogue.ids), _IDS_AT_ONCE):
        index.number(catalogue.ids[rows].to_pylist())
    wanted = 0  # This is the position of the next graph to find.
    for graphs in (batch.graphs for batch in batches):
        if not (len(graphs) and graphs.has_structures):
            continue
        positions = index.number(graphs.ids.tolist())
        stored = np.flatnonzero(positions < len(catalogue.ids))
        is_equal = graphs.digests()[stored] == catalogue.digests[positions[stored]]
        chosen = []
        for row in stored[is_equal].tolist():
            if positions[row] == wanted:
                chosen.append(row)
                wanted += 1
        if chosen:
            yield graphs[chosen]


def _not_in_sources(context: Context, dataset: Dataset, missing: str) -> InputError:
    return InputError(
        f"{context.objects.root}: the kernels need the molecules' structures, which the store "
        f"lacks, and '{missing}' is not among the SMILES or SDF records of its sources "
        f"({name_some(dataset.sources)}). Put back the files as they were appended, or run all "
        "the molecules into a new store."
    )
