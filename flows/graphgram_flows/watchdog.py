"""Ending Prefect's temporary server when the process that started it dies, however that dies.

This file is also the program that watches. It is run by its path, so it need not import Prefect.
"""

import os
import select
import sys
from contextlib import suppress
from functools import cache

import psutil

_SERVER = "prefect.server.api.server:create_app"
_SECONDS_BETWEEN_LOOKS = 0.2


@cache
def watch_temporary_server() -> None:
    """Start the watchdog, on a pipe that closes only when this process ends."""
    reader, _ = os.pipe()
    command = [sys.executable, "-P", __file__, str(os.getpid())]
    streams = [
        (os.POSIX_SPAWN_DUP2, reader, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setpgroup=0)
    os.close(reader)


def _watch(driver: psutil.Process) -> None:
    """The server is noted while the driver lives, since afterwards it is no longer its child."""
    servers: list[psutil.Process] = []
    while not select.select([sys.stdin], [], [], _SECONDS_BETWEEN_LOOKS)[0]:
        if not any(server.is_running() for server in servers):
            with suppress(psutil.Error):
                servers = [child for child in driver.children() if _SERVER in child.cmdline()]
    for server in servers:
        with suppress(psutil.NoSuchProcess):
            server.terminate()


if __name__ == "__main__":
    _watch(psutil.Process(int(sys.argv[1])))
