"""Count the requests that runs of two sizes make to MinIO, which must be on the path.

Fails if the requests for each graph grow.
"""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from harness import Targets, run_command
from spiders import write_spiders
from ten_million import SETTINGS

SIZES = (150_000, 600_000)
SECONDS_TO_SETTLE = 11  # MinIO keeps its metrics for ten seconds.


@contextmanager
def minio(folder: Path) -> Iterator[str]:
    """Serve one bucket on loopback, point this process's children at it, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    (folder / "bucket").mkdir(parents=True)
    secret = secrets.token_hex()
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://{address}",
        AWS_ACCESS_KEY_ID="benchmark",
        AWS_SECRET_ACCESS_KEY=secret,
        AWS_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    settings = {
        "MINIO_ROOT_USER": "benchmark",
        "MINIO_ROOT_PASSWORD": secret,
        "MINIO_PROMETHEUS_AUTH_TYPE": "public",
        **dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"),
        "HOME": str(folder.parent),
    }
    line = ["minio", "server", "--quiet", "--address", address, str(folder)]
    with subprocess.Popen(line, env=os.environ | settings) as server:
        try:
            yield address
        finally:
            server.terminate()


def requests_so_far(address: str) -> int:
    time.sleep(SECONDS_TO_SETTLE)
    with urlopen(f"http://{address}/minio/v2/metrics/cluster") as response:
        metrics = response.read().decode()
    counts = re.findall(r"^minio_s3_requests_total\{.*\} (\S+)$", metrics, re.MULTILINE)
    return round(sum(map(float, counts)))


def main(folder: Path) -> bool:
    rates = []
    with minio(folder / "minio") as address:
        done = requests_so_far(address)
        for graphs in SIZES:
            source = write_spiders(folder / str(graphs), graphs)
            run = run_command("run", source, "--store", f"s3://bucket/{graphs}", settings=SETTINGS)
            before, done = done, requests_so_far(address)
            rates.append((done - before) / graphs)
            print(
                f"{graphs:,} graphs: {done - before:,} requests, {run.seconds:,.0f} s", flush=True
            )
    targets = Targets()
    targets.at_most("Growth of the requests for each graph", rates[1] / rates[0], 1.3)
    return targets.failed


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
