"""Which columns of a table hold the SMILES, the ids and the classes."""

from typing import NamedTuple

from graphgram.errors import InputError, name_some, suggest
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.molecules import is_smiles, seem_names
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles.sample import Sample, usual_width
from graphgram.readers.tables.rows import WHITESPACE, Dialect
from graphgram.readers.values import fold_name

COLUMN_SETTINGS = ("smiles_column", "id_column", "class_column")


class Layout(NamedTuple):
    """Columns are counted from 0."""

    dialect: Dialect
    header_line: int  # 0 without a header
    width: (
        int | None
    )  # a wider row may have its cells in the wrong columns; None if that cannot matter
    smiles_column: int
    id_column: int | None
    class_column: int | None
    ids_required: bool
    names: list[str]  # empty without a header


def find_layout(file: File, settings: SourceSettings) -> Layout:
    wanted = settings.given(*COLUMN_SETTINGS)
    sample = Sample(file, [name for name in wanted.values() if not name.isdecimal()])
    given = {setting: _named_column(sample, setting, name) for setting, name in wanted.items()}
    smiles = given["smiles_column"] if "smiles_column" in given else _smiles_column(sample)
    ids, classes = given.get("id_column"), given.get("class_column")
    last = max([smiles, *given.values()])

    dialect = sample.dialect
    if dialect.delimiter == WHITESPACE and smiles == 0 and last <= 1 and classes is None:
        dialect = dialect._replace(spaced_names=_has_spaced_names(sample))
    has_names = (
        sample.is_smi and dialect.delimiter in (WHITESPACE, "\t") and smiles == 0 and classes != 1
    )
    if ids is None and has_names:
        _check_names(sample, dialect)
        ids = 1
    width = len(sample.names) or max(usual_width(sample.body), last + 1)
    return Layout(
        dialect=dialect,
        header_line=sample.header_line,
        width=width if last > 0 and not dialect.spaced_names else None,
        smiles_column=smiles,
        id_column=ids,
        class_column=classes,
        ids_required="id_column" in given,
        names=sample.names,
    )


def _named_column(sample: Sample, setting: str, wanted: str) -> int:
    found = [column for column, name in enumerate(sample.names) if name == wanted]
    found = found or [
        column for column, name in enumerate(sample.names) if fold_name(name) == fold_name(wanted)
    ]
    if len(found) > 1:
        raise _ambiguous(sample, f"several columns are named '{wanted}'", found, setting)
    if found:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= sample.width:
        return int(wanted) - 1
    advice = f"No header was found, so give the column's number, from 1 to {sample.width}."
    if sample.names:
        advice = suggest(wanted, filter(None, sample.names))
    raise UnmetSettingError(
        f"{sample.file}: source.{setting} is '{wanted}', but there is no such column. {advice}",
        setting,
    )


def _smiles_column(sample: Sample) -> int:
    found = _smiles_candidates(sample)
    if len(found) > 1:
        raise _ambiguous(sample, "several columns may hold the SMILES", found, "smiles_column")
    if not found:
        raise InputError(
            f"{sample.file}: no column is named SMILES or holds mostly SMILES. Set source.smiles_column "
            "to the column's name or number. If it is in another format, set source.format."
        )
    return found[0]


def _smiles_candidates(sample: Sample) -> list[int]:
    """The columns with the best claim: by name, by the convention of .smi files, or by their cells."""
    names = [fold_name(name) for name in sample.names]
    if exact := [column for column, name in enumerate(names) if name == "smiles"]:
        return exact
    found = sample.smiles_columns(sample.body, sample.width)
    if sample.is_smi and (0 in found or all(is_smiles(row.cell(0)) for row in sample.body)):
        return [0]
    if hinted := [column for column, name in enumerate(names) if "smiles" in name]:
        return [column for column in hinted if column in found] or hinted
    return found or ([0] if sample.is_smi else [])


def _has_spaced_names(sample: Sample) -> bool:
    """Whether the words after a SMILES are one name: yes, unless they line up as columns."""
    if sample.width <= 2:
        return True
    return not sample.names and any(len(row.cells) != sample.width for row in sample.body)


def _check_names(sample: Sample, dialect: Dialect) -> None:
    fields = [
        " ".join(row.cells[1:]) if dialect.spaced_names else row.cell(1) for row in sample.body
    ]
    names = list(filter(None, fields))
    if not seem_names(names):
        raise UnmetSettingError(
            f"{sample.file}: the second field of a .smi line is the molecule's id, but here it keeps "
            f"repeating ({name_some(dict.fromkeys(names))}). If it is a class, set source.class_column "
            "to 2. If the ids are in another field, set source.id_column to its number.",
            "class_column",
        )


def _ambiguous(sample: Sample, problem: str, columns: list[int], setting: str) -> InputError:
    listed = name_some(
        f"{c + 1} '{sample.names[c]}'" if sample.names else str(c + 1) for c in columns
    )
    return UnmetSettingError(
        f"{sample.file}: {problem}: {listed}. Set source.{setting} to the number of one.", setting
    )
