import re
from pathlib import Path

import pytest

from graphgram.readers import SourceSettings, open_sources

SECTIONS = re.split(
    r"^#+ ", (Path(__file__).parents[2] / "docs/formats.md").read_text(), flags=re.MULTILINE
)
EXAMPLES = [
    files
    for text in SECTIONS
    if (files := dict(re.findall(r"^`(\S+)`\n```\n(.*?)```", text, re.M | re.S)))
]
EXPECTED = [
    ("tu", [3, 2], 3),
    ("smiles", [3, 6], 8),
    ("sdf", [2], 1),
    ("mol2", [1], 0),
    ("ogb", [3], 2),
    ("jsonl", [3], 2),
    ("tables", [3], 2),
    ("graphml", [2], 1),
    ("gml", [2], 1),
    ("gexf", [2], 1),
    ("gxl", [2], 1),
    ("json", [2], 1),
    ("edgelist", [3], 2),
    ("graph6", [3, 4], 7),
    ("gspan", [2], 1),
    ("gin", [2], 1),
    ("karateclub", [3, 2], 3),
]


@pytest.mark.parametrize(
    ("files", "expected"), list(zip(EXAMPLES, EXPECTED, strict=True)), ids=[e[0] for e in EXPECTED]
)
def test_each_example_in_the_docs_reads(files, expected, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    sources = open_sources(SourceSettings(paths=tmp_path, strict=True))
    (batch,) = sources.batches()
    assert (
        *sources.formats,
        batch.graphs.node_counts.tolist(),
        len(batch.graphs.edges),
    ) == expected
    assert not sources.warnings
