"""Molecules' structures beside a table of results, and such a table as an SDF file."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from graphgram.errors import InputError
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.shards import read_column_at
from graphgram.support.arrays import Ints, as_strings

_ROWS_AT_ONCE = 4096


def with_smiles(
    objects: Objects, dataset: Dataset, table: pa.Table, positions: Ints, name: str = "smiles"
) -> pa.Table:
    """Add the SMILES of the graph at each line's position, if the graphs are molecules."""
    if not dataset.has_structures:
        return table
    smiles = read_column_at(objects, dataset.shards, positions, "smiles")
    return table.append_column(name, as_strings(smiles))


def write_sdf(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Write a record for each line, with its other columns as fields."""
    structure = next((n for n in ("smiles", "neighbor_smiles") if n in schema.names), None)
    if structure is None:
        raise InputError(
            "Only a table of molecules can be written as SDF, and this one has no structures. "
            "Name a .csv or .parquet file. A search for neighbours gives structures with --join."
        )
    from rdkit import Chem, rdBase

    from graphgram.readers.molecules import is_inchi

    titles = ["neighbor"] if structure == "neighbor_smiles" else ["id", "representative"]
    title = next(name for name in titles if name in schema.names)
    with path.open("w", encoding="utf-8") as file, rdBase.BlockLogs():
        batches = (batch for table in tables for batch in table.to_batches(_ROWS_AT_ONCE))
        for row in (row for batch in batches for row in batch.to_pylist()):
            text = row[structure] or ""
            molecule = (Chem.MolFromInchi if is_inchi(text) else Chem.MolFromSmiles)(text)
            molecule = molecule or Chem.Mol()
            molecule.SetProp("_Name", _one_line(row[title]))
            file.write(Chem.MolToMolBlock(molecule))
            for name, value in row.items():
                if value is not None:
                    file.write(f">  <{_one_line(name).replace('>', '_')}>\n{_one_line(value)}\n\n")
            file.write("$$$$\n")


def _one_line(value: object) -> str:
    """Keep a user's text from ending its field or its record."""
    text = f"{value:.7g}" if isinstance(value, float) else " ".join(str(value).splitlines())
    return f" {text}" if text.startswith(("$$$$", ">", "M  END")) else text
