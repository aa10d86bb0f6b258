"""Failures that a user can act on. Each message gives the place, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraphgramError(Exception):
    """The command line prints the message alone and exits with `exit_code`."""

    exit_code = 1


class InputError(GraphgramError, ValueError):
    """Bad input or settings."""

    exit_code = 2


class NoMatchError(InputError):
    """A pattern or a prefix matches nothing."""


class RejectLimitError(InputError):
    """More records were rejected than `source.strict` or `source.max_rejected` allows."""


class StoreError(GraphgramError):
    """The store is damaged, or was left incomplete."""

    exit_code = 3


class StoreBusyError(GraphgramError):
    """A live run holds the store."""

    exit_code = 4


class GraphgramWarning(UserWarning):
    """The result stands, but needs a second look."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[near[0]]}'?"
    if len(by_folded) == 1:
        return f"Did you mean '{next(iter(by_folded.values()))}'?"
    return f"Choose from: {name_some(by_folded.values(), most=20)}."


def name_some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
