"""The `graphgram` command."""

from graphgram.cli.app import main

__all__ = ["main"]
