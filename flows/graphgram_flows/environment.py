"""The variables that Prefect reads when it is imported. Importing this module sets them."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

# No single one of these turns all its telemetry off.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS", "false")
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")


def _has_usable_home() -> bool:
    """Return whether Prefect can look for its profiles, which it insists on."""
    try:
        Path("~/.prefect/profiles.toml").expanduser().read_bytes()
    except FileNotFoundError:
        return True
    except (OSError, RuntimeError):
        return False
    return True


if "PREFECT_HOME" not in os.environ and not _has_usable_home():
    os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="graphgram-prefect-")
    atexit.register(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)
