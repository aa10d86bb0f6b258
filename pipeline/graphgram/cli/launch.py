"""Starting a run: through Prefect where it is wanted, and otherwise directly."""

import os
from pathlib import Path

from graphgram import stages
from graphgram.config import load_config


def launch(sources: list[str], store: str | None, config_file: str | None, overrides: list[str]) -> str:
    """Run the pipeline, and return the store."""
    config = load_config(sources, store, config_file, overrides)
    if config.orchestrator == "prefect" or (config.orchestrator == "auto" and _prefect_api_is_configured()):
        stages.check(config)  # Before a temporary server takes its time to start.
        from graphgram_flows.server import run_flow

        run_flow(sources, store, config_file, overrides)
    else:
        stages.run_all(config)
    return config.store_uri


def _prefect_api_is_configured() -> bool:
    if os.environ.get("PREFECT_API_URL"):
        return True
    # Prefect takes seconds to import, so it is asked only if a file that it reads might name an API.
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml"))
    clues = {profiles: b"API_URL", Path(".env"): b"PREFECT_API_URL", Path("prefect.toml"): b"url"}
    clues[Path("pyproject.toml")] = b"[tool.prefect"
    if not any(file.is_file() and clue in file.read_bytes() for file, clue in clues.items()):
        return False
    from graphgram_flows.server import api_url

    return api_url() is not None
