"""The manifest as JSON: its checksum, its second copy, and the earlier formats."""

import json
from contextlib import suppress
from typing import Any

from graphgram.errors import InputError, StoreError
from graphgram.store import backups, pages
from graphgram.store.manifest import FORMAT, FORMAT_VERSION, STAGES, Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import StoredFile
from graphgram.support.hashing import digest

PATH = "manifest.json"
COPY = backups.path_of(PATH)


def save(objects: Objects, manifest: Manifest) -> None:
    """Write the manifest in the current format. The copy goes first, so it is never the older."""
    fields = json.loads(manifest.model_dump_json()) | {"format_version": FORMAT_VERSION}
    for file, content in pages.take_out(fields).items():
        objects.put_if_changed(file.path, content)
    data = json.dumps(fields | {"checksum": digest(fields)}, indent=1).encode()
    if manifest.dataset:
        objects.put(COPY, data)
    objects.put(PATH, data)


def page_files(manifest: Manifest) -> list[StoredFile]:
    """Return the files that hold the manifest's long lists, with their second copies."""
    if not manifest.has_backups:
        return []
    return list(pages.take_out(manifest.model_dump(mode="json")))


def load(objects: Objects) -> Manifest:
    """Read the manifest of any released format."""
    data = objects.find(PATH) if objects.exists else None
    if data is None:
        if objects.exists and load_copy(objects):
            raise _unusable(objects, "is missing")
        raise _not_a_store(objects, f"it has no {PATH}")
    try:
        fields = json.loads(data)
    except ValueError as error:
        raise _unusable(objects, f"is damaged ({error})") from None
    if not (_is_ours(fields) or load_copy(objects)):
        raise _not_a_store(objects, f"its {PATH} is not ours")
    if _is_ours(fields) and _is_from_a_later_release(fields):
        raise InputError(
            f"{objects.root} has store format version {fields['format_version']}, and this "
            f"graphgram reads versions up to {FORMAT_VERSION}. Upgrade graphgram."
        )
    try:
        return _parse(objects, fields)
    except (ValueError, KeyError, TypeError) as error:
        raise _unusable(objects, f"is damaged ({str(error).splitlines()[0]})") from None


def load_copy(objects: Objects) -> Manifest | None:
    """Return the second copy of the manifest, if there is a sound one."""
    with suppress(ValueError, KeyError, TypeError):
        fields = json.loads(objects.find(COPY) or "")
        if _is_ours(fields) and not _is_from_a_later_release(fields):
            return _parse(objects, fields)
    return None


def load_either(objects: Objects) -> tuple[Manifest, bool]:
    """Return the manifest, or its copy if it is lost, and whether it is lost."""
    try:
        return load(objects), False
    except StoreError:
        copy = load_copy(objects)
        if copy is None:
            raise
        return copy, True


def _is_ours(fields: Any) -> bool:
    return isinstance(fields, dict) and fields.get("format") == FORMAT


def _is_from_a_later_release(fields: dict[str, Any]) -> bool:
    version = fields.get("format_version")
    return isinstance(version, int) and version > FORMAT_VERSION


def _parse(objects: Objects, fields: dict[str, Any]) -> Manifest:
    if fields["format_version"] == 1 and "checksum" not in fields:
        return Manifest.model_validate(_from_format_1(fields))
    if fields["checksum"] != digest({key: fields[key] for key in fields if key != "checksum"}):
        raise ValueError("it fails its checksum")
    pages.put_back(objects, fields)
    return Manifest.model_validate(fields)


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Add what format 2 records. The version stays 1 until the manifest is next written."""
    dataset = fields["dataset"]
    if dataset is None:
        return fields
    # Format 1 does not say which paths an append was given together.
    groups = (
        [[path] for path in dataset["sources"]] if dataset["appended"] else [dataset["sources"]]
    )
    unknown = {"working_folder": None, "rejects": None}
    inputs = [
        {"settings": {"paths": paths}, "files": dataset["files"], **unknown} for paths in groups
    ]
    was_finished = (
        tuple(fields["finished"]) == STAGES
        or fields["repairing"]
        or fields["neighbors"] is not None
        or dataset["appended"] > 0
    )
    fitted = dataset["graphs"] - dataset["since_fit"]
    clustering = _in_parts(fields["clustering"], ["clusters", "embedding"])
    return fields | {
        "dataset": dataset | {"inputs": inputs, "keeps_edge_data": False},
        "provisional": not was_finished,
        "clustering": _in_parts(clustering, ["model"], fitted),
        "neighbors": _in_parts(fields["neighbors"], ["lists"]),
    }


def _in_parts(result: Any, tables: list[str], graphs: int | None = None) -> Any:
    """Record each of a result's tables as a single part, since format 1 had only whole files."""
    if result is None:
        return None
    extent = {"graphs": graphs or result["graphs"]}
    return result | {name: [result[name] | extent] for name in tables}


def _not_a_store(objects: Objects, reason: str) -> InputError:
    return InputError(f"{objects.root} is not a graphgram store: {reason}. Check the path.")


def _unusable(objects: Objects, problem: str) -> StoreError:
    if load_copy(objects):
        remedy = f"'graphgram verify {objects.root} --repair' brings it back from its second copy."
    else:
        remedy = "Restore it from a backup, or run into a new store."
    return StoreError(f"{objects.root / PATH} {problem}. {remedy}")
