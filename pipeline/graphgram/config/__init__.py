"""A run's settings, and how they are read from files and overrides."""

from graphgram.config.settings import LEARNING, Config, load_config

__all__ = ["LEARNING", "Config", "load_config"]
