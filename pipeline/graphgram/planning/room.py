"""How much disk a run's arrays may take."""

from graphgram.store.chunks import GROUP
from graphgram.store.factor import FACTOR
from graphgram.store.group import RETIRED, grid_key, retired_folder
from graphgram.store.objects import Objects
from graphgram.store.records import Plan
from graphgram.store.tiles import COMBINED
from graphgram.support.remote import Url


def room_for_arrays(objects: Objects) -> int:
    """Return the free bytes, with those of the store's present arrays."""
    if isinstance(objects.root, Url) or not objects.exists:
        return objects.free_bytes()
    return objects.free_bytes() + objects.bytes_below(GROUP) + objects.bytes_below(RETIRED)


def room_in_place(objects: Objects, stored: Plan | None, plan: Plan, member_keys: set[str]) -> int:
    """Return the room for a run that overwrites the arrays. Retired kernels keep their space."""
    if stored is None or stored.blocks != plan.blocks:
        return room_for_arrays(objects)
    grid = grid_key(plan.blocks)
    retired_keys = objects.folders(f"{RETIRED}/{grid}") - member_keys
    staying = _leaving_members(stored, member_keys)
    staying += [retired_folder(grid, key) for key in retired_keys]
    return room_for_arrays(objects) - sum(map(objects.bytes_below, staying))


def room_for_refit(objects: Objects, stored: Plan | None, member_keys: set[str]) -> int:
    """Return the room for a staged change that learns again. What it replaces stays until then."""
    staying = [f"{GROUP}/{COMBINED}", f"{GROUP}/{FACTOR}"]
    if stored:
        staying += _leaving_members(stored, member_keys)
    return room_for_arrays(objects) - sum(map(objects.committed.bytes_below, staying))


def _leaving_members(stored: Plan, member_keys: set[str]) -> list[str]:
    return [f"{GROUP}/{member.name}" for member in stored.members if member.key not in member_keys]
