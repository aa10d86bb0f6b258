"""Tripos MOL2 files, with any number of molecules."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from graphgram.readers.files import File
from graphgram.readers.molecules import MOLECULE, SDF_NOTE, parse_mol2_block, require_rdkit
from graphgram.readers.parts import Job
from graphgram.readers.records import ParsedGraph, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source

_START = "@<TRIPOS>MOLECULE"


class Mol2File(Source):
    format = "mol2"
    description = "a MOL2 file"
    contents = MOLECULE
    has_structures = True
    has_own_ids = True
    keeps_copies = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        require_rdkit(str(file))
        self.notes.append(SDF_NOTE)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix == ".mol2" or _START in file.head()

    def split(self, size: int) -> Iterator[Job]:
        return in_jobs(self._records(), _parse, MOLECULE, size)

    def _records(self) -> Iterator[Record]:
        """A molecule with no name, for which programs write asterisks, takes that of its file."""
        stem = PurePosixPath(self.files[0].name).stem
        for line, text in self.files[0].sections(re.compile(f"^(?={_START})", re.MULTILINE)):
            if re.search(r"^[^#\s]", text, re.MULTILINE):  # Comments may come first.
                name = text.partition("\n")[2].partition("\n")[0].strip()
                yield Record(self.name, line, name if name.strip("*") else stem, text)


def _parse(record: Record) -> ParsedGraph:
    return parse_mol2_block(re.sub(r"[ \t]+$", "", record.content, flags=re.MULTILINE) + "\n")
