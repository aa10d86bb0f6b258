"""Failures that a user can act on. Each message gives the place, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

_LEAST_LIKENESS = 0.72  # One slip in a word of four letters passes this.


class GraphgramError(Exception):
    """The base of every error that graphgram explains to its user.

    Attributes
    ----------
    exit_code : int
        What the command line exits with, after it has printed the message without a traceback.

    Examples
    --------
    >>> import graphgram
    >>> try:
    ...     graphgram.read_graphs("missing.smi")
    ... except graphgram.GraphgramError as error:
    ...     print(type(error).__name__, error.exit_code)
    InputError 2
    """

    exit_code = 1


class InputError(GraphgramError, ValueError):
    """A file, an argument or a setting is wrong, so trying again will not help.

    It is also a `ValueError`. The command line exits with 2.

    Examples
    --------
    >>> import graphgram
    >>> graphgram.read_graphs("missing.smi")
    Traceback (most recent call last):
    graphgram.errors.InputError: ...missing.smi...
    """

    exit_code = 2


class NoMatchError(InputError):
    """A pattern or a prefix matches nothing."""


class RejectLimitError(InputError):
    """More records were rejected than `source.strict` or `source.max_rejected` allows."""


class StoreError(GraphgramError):
    """The store is damaged, or was left incomplete.

    `graphgram verify --repair` mends a damaged store, and repeating the run finishes an incomplete
    one. The command line exits with 3.

    Examples
    --------
    Here a complete store called "out" loses the files of its kernels.

    >>> import graphgram, shutil
    >>> store = graphgram.open("out")
    >>> shutil.rmtree("out/kernels.zarr")
    >>> store.kernel("combined")[0, 1]
    Traceback (most recent call last):
    graphgram.errors.StoreError: ...
    """

    exit_code = 3


class StoreBusyError(GraphgramError):
    """Another run is writing to the store, which has one writer at a time.

    Try again when that run has ended. The command line exits with 4.

    Examples
    --------
    A script that starts the command can tell this failure from others by the exit code.

    >>> import graphgram
    >>> graphgram.StoreBusyError.exit_code
    4
    """

    exit_code = 4


class GraphgramWarning(UserWarning):
    """The result stands, but needs a second look, as when some records gave no graph.

    Examples
    --------
    Python's `warnings` module can record these, silence them, or turn them into errors.

    >>> import graphgram, pathlib, warnings
    >>> _ = pathlib.Path("some.smi").write_text("CCO ethanol\\nCCN ethylamine\\nC(C broken")
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     graphs = graphgram.read_graphs("some.smi")
    >>> len(graphs), caught[0].category.__name__
    (2, 'GraphgramWarning')
    """


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `choices`, or lists them when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word.casefold(), by_folded, n=1, cutoff=_LEAST_LIKENESS)
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    if len(by_folded) == 1:
        return f"Did you mean '{next(iter(by_folded.values()))}'?"
    return f"Choose from: {name_some(by_folded.values(), most=20)}."


def name_some(names: Iterable[str], most: int = 5) -> str:
    """Return the first few names, followed by a count of the rest."""
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
