"""Finding the columns of a table that hold the SMILES, the ids and the classes."""

from typing import NamedTuple

from graphgram.errors import InputError, name_some, suggest
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.molecules import is_inchi, is_smiles, look_like_names
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles.head import SMI_SUFFIXES, TableHead, usual_width
from graphgram.readers.tables.rows import WHITESPACE, Dialect
from graphgram.readers.values import fold_name

COLUMN_SETTINGS = ("smiles_column", "id_column", "class_column")


class SmilesColumns(NamedTuple):
    """How a table of SMILES divides into columns, which are counted from 0.

    The fields are hashed into `Sources.key` in this order, so they must not change.
    """

    dialect: Dialect
    header_line: int  # 0 without a header.
    # A wider row may have its cells in the wrong columns. None if that cannot matter.
    width: int | None
    smiles_column: int
    id_column: int | None
    class_column: int | None
    ids_required: bool
    names: list[str]  # Empty without a header.


def find_columns(file: File, settings: SourceSettings) -> SmilesColumns:
    """Take the columns that the settings name, and work out the rest from the first rows."""
    wanted = settings.given(*COLUMN_SETTINGS)
    expected = [name for name in wanted.values() if not name.isdecimal()]
    head = TableHead(file, expected, is_smi=file.suffix in SMI_SUFFIXES)
    if file.is_piped and not head.names:
        head = TableHead(file, expected, is_smi=True)
    given = {setting: _named_column(head, setting, name) for setting, name in wanted.items()}
    smiles_column = given["smiles_column"] if "smiles_column" in given else _smiles_column(head)
    id_column = given.get("id_column")
    class_column = given.get("class_column")
    last_read = max([smiles_column, *given.values()])

    dialect = head.dialect
    smiles_first = smiles_column == 0
    if dialect.delimiter == WHITESPACE and smiles_first and last_read <= 1 and class_column is None:
        dialect = dialect._replace(spaced_names=_has_spaced_names(head))
    # By the convention of .smi files, the SMILES is followed by the molecule's name.
    is_conventional = head.is_smi and smiles_first and dialect.delimiter in (WHITESPACE, "\t")
    if is_conventional and id_column is None and class_column != 1:
        if settings.repeated_ids != "number":
            _check_names(head, dialect)
        id_column = 1
    width = len(head.names) or max(usual_width(head.body), last_read + 1)
    return SmilesColumns(
        dialect=dialect,
        header_line=head.header_line,
        width=width if last_read > 0 and not dialect.spaced_names else None,
        smiles_column=smiles_column,
        id_column=id_column,
        class_column=class_column,
        ids_required="id_column" in given,
        names=head.names,
    )


def _named_column(head: TableHead, setting: str, wanted: str) -> int:
    """Return the column that a setting names: exactly, loosely, or by its number."""
    found = [column for column, name in enumerate(head.names) if name == wanted]
    if not found:
        folded = fold_name(wanted)
        found = [column for column, name in enumerate(head.names) if fold_name(name) == folded]
    if len(found) > 1:
        raise _ambiguous(head, f"several columns are named '{wanted}'", found, setting)
    if found:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= head.width:
        return int(wanted) - 1
    if head.names:
        advice = suggest(wanted, filter(None, head.names))
    else:
        advice = f"No header was found, so give the column's number, from 1 to {head.width}."
    raise UnmetSettingError(
        f"{head.file}: source.{setting} is '{wanted}', but there is no such column. {advice}",
        setting,
    )


def _smiles_column(head: TableHead) -> int:
    found = _smiles_candidates(head)
    if len(found) > 1:
        raise _ambiguous(head, "several columns may hold the SMILES", found, "smiles_column")
    if not found:
        raise InputError(
            f"{head.file}: no column is named SMILES or holds mostly SMILES. Set "
            "source.smiles_column to the column's name or number. If it is in another format, set "
            "source.format."
        )
    return found[0]


def _smiles_candidates(head: TableHead) -> list[int]:
    """Return the likeliest columns: by name, by the convention of .smi files, or by their cells."""
    names = [fold_name(name) for name in head.names]
    exact = [column for column, name in enumerate(names) if name == "smiles"]
    if exact:
        return exact
    by_cells = head.smiles_columns(head.body, head.width)
    if head.is_smi and (0 in by_cells or all(is_smiles(row.cell(0)) for row in head.body)):
        return [0]
    hinted = [column for column, name in enumerate(names) if "smiles" in name]
    if hinted:
        return [column for column in hinted if column in by_cells] or hinted
    if head.is_smi and not by_cells:
        return [0]
    inchis = [c for c in by_cells if any(is_inchi(row.cell(c)) for row in head.body)]
    return [column for column in by_cells if column not in inchis] or inchis


def _has_spaced_names(head: TableHead) -> bool:
    """Return whether the words after a SMILES are one name. They are, unless they form columns."""
    if head.width <= 2:
        return True
    return not head.names and any(len(row.cells) != head.width for row in head.body)


def _check_names(head: TableHead, dialect: Dialect) -> None:
    """Raise if the second field of a .smi file holds something other than names."""
    if dialect.spaced_names:
        fields = [" ".join(row.cells[1:]) for row in head.body]
    else:
        fields = [row.cell(1) for row in head.body]
    names = list(filter(None, fields))
    if not look_like_names(len(names), len(set(names))):
        # A class_column beyond the second field splits names that have spaces in them.
        raise UnmetSettingError(
            f"{head.file}: the second field of a .smi line is the molecule's id, but here it keeps "
            f"repeating ({name_some(dict.fromkeys(names))}). If it is a class, set "
            "source.class_column to 2. If the ids are in another field, set source.id_column to "
            "its number.",
            "class_column",
        )


def _ambiguous(head: TableHead, problem: str, columns: list[int], setting: str) -> InputError:
    if head.names:
        listed = name_some(f"{column + 1} '{head.names[column]}'" for column in columns)
    else:
        listed = name_some(str(column + 1) for column in columns)
    return UnmetSettingError(
        f"{head.file}: {problem}: {listed}. Set source.{setting} to the number of one.", setting
    )
