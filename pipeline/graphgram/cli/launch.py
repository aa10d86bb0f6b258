"""Starting work: through Prefect where it is wanted, and otherwise directly."""

import os
from pathlib import Path
from typing import Any

from graphgram.config import Config, load_config
from graphgram.runner import append_graphs, check_append, check_run, run_pipeline
from graphgram.serving import answers, query


def launch_run(
    sources: list[str], store: str | None, config_file: str | None, overrides: list[str]
) -> str:
    """Run the pipeline, and return the address of the store."""
    config = load_config(sources, store, config_file, overrides)
    if _wants_prefect(config):
        check_run(config)  # Bad input should fail before a temporary server has to start.
        _through_prefect(
            "run", sources=sources, store=store, config=config_file, overrides=overrides
        )
    else:
        run_pipeline(config)
    return config.store_uri


def launch_append(
    sources: list[str],
    store: str | None,
    config_file: str | None,
    overrides: list[str],
    refit: bool,
    allow_empty: bool,
) -> str:
    """Add graphs to a store, and return its address."""
    config = load_config(sources, store, config_file, overrides, needs_source=not refit)
    check_append(config)
    if _wants_prefect(config):
        _through_prefect(
            "append",
            sources=sources,
            store=store,
            config=config_file,
            overrides=overrides,
            refit=refit,
            allow_empty=allow_empty,
        )
    else:
        append_graphs(config, refit, allow_empty)
    return config.store_uri


def launch_query(
    question: query.Question,
    sources: list[str],
    store: str | None,
    config_file: str | None,
    overrides: list[str],
    out: str,
) -> dict[str, Any]:
    """Write the answers about other graphs to `out`, and return some counts."""
    config = load_config(sources, store, config_file, overrides)
    if _wants_prefect(config):
        answers.check_query(config, out)
        return _through_prefect(
            question, sources=sources, store=store, config=config_file, overrides=overrides, out=out
        )
    return answers.answer_to_file(question, config, out)


def _wants_prefect(config: Config) -> bool:
    if config.orchestrator == "auto":
        return _prefect_api_is_configured()
    return config.orchestrator == "prefect"


def _through_prefect(flow: str, **parameters: Any) -> dict[str, Any]:
    from graphgram_flows.server import run_flow

    return run_flow(flow, parameters)


def _prefect_api_is_configured() -> bool:
    if os.environ.get("PREFECT_API_URL"):
        return True
    # Prefect takes seconds to import, so it is asked only if a file of its own might name an API.
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect"))
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml"))
    clues = {
        profiles: b"API_URL",
        Path(".env"): b"PREFECT_API_URL",
        Path("prefect.toml"): b"url",
        Path("pyproject.toml"): b"[tool.prefect",
    }
    if not any(_holds(file, clue) for file, clue in clues.items()):
        return False
    from graphgram_flows.server import api_url

    return api_url() is not None


def _holds(file: Path, text: bytes) -> bool:
    try:
        return text in file.expanduser().read_bytes()
    except (OSError, RuntimeError):  # A service account may have no home, or one it cannot read.
        return False
