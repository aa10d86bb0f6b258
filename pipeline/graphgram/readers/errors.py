"""The failures to open a source that a caller tells apart, so as to try something else."""

from graphgram.errors import InputError


class UnmetSettingError(InputError):
    """A source lacks the column, key or field that the `source` setting `setting` names."""

    # The default lets pickle rebuild the error from its message, and then restore the setting.
    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


class UnrecognisedError(InputError):
    """Files are in no known format, or do not make up a whole source."""


class EmptyFileError(InputError):
    """None of the files has a record, though they may have headers."""
