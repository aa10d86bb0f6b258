"""One run writes to a store at a time. Its heartbeat tells others that it is alive, and what it is doing."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil
from pydantic import BaseModel, ValidationError

from graphgram.errors import GraphgramError, InputError, StoreBusyError
from graphgram.store import journal, manifest
from graphgram.store.locks import PATH, Lock, Seen
from graphgram.store.objects import Objects

log = logging.getLogger(__name__)

SECONDS_BETWEEN_BEATS, SECONDS_UNTIL_DEAD = 5.0, 60.0


class Holder(BaseModel):
    process: int
    host: str
    machine: str  # Equal where process numbers mean the same.
    token: str
    beats: int = 0
    stage: str | None = None
    progress: str | None = None

    def __str__(self) -> str:
        return f"process {self.process} on {self.host}"

    @classmethod
    def of(cls, seen: Seen) -> "Holder | None":
        with suppress(ValidationError):
            return cls.model_validate_json(seen.content)
        return None

    @property
    def is_known_dead(self) -> bool:
        if self.machine != _machine():
            return False
        with suppress(psutil.NoSuchProcess):
            return bool(psutil.Process(self.process).status() == psutil.STATUS_ZOMBIE)
        return True


class Lease:
    def __init__(self, objects: Objects) -> None:
        self.holder = Holder(
            process=os.getpid(), host=socket.gethostname(), machine=_machine(), token=uuid4().hex
        )
        self.lost = False
        self._objects, self._lock, self._turn = objects, Lock.of(objects), threading.Lock()
        self._renewed = time.monotonic()

    def check(self) -> None:
        """Call before writing. A run that was silent for too long may have been taken for dead."""
        if time.monotonic() - self._renewed > SECONDS_UNTIL_DEAD / 2:
            self._beat()
        if self.lost:
            raise StoreBusyError(
                f"{self._objects.root}: another run took the store while this one was silent, so this one has "
                "stopped. Wait for the other to end."
            )

    @contextmanager
    def held(self) -> Iterator[None]:
        self._take()
        stop = threading.Event()
        heart = threading.Thread(
            target=self._keep_beating, args=[stop], name="graphgram-heartbeat", daemon=True
        )
        heart.start()
        try:
            yield
        finally:
            stop.set()
            heart.join()
            with suppress(GraphgramError):  # Then it lapses by itself.
                self._lock.release()

    def _take(self) -> None:
        seen = self._lock.look()
        if (other := Holder.of(seen)) and not (seen.locked or _is_certainly_dead(other, seen)):
            # Watched for a while in any case, since the clocks may disagree.
            seconds = min(
                max(SECONDS_UNTIL_DEAD - seen.age, 3 * SECONDS_BETWEEN_BEATS), SECONDS_UNTIL_DEAD
            )
            log.info("waiting up to %.0f s to see whether %s is alive", seconds, other)
            deadline, first = time.monotonic() + seconds, seen.content
            while time.monotonic() < deadline and seen.content == first:
                time.sleep(SECONDS_BETWEEN_BEATS / 10)
                seen = self._lock.look()
            if seen.content not in (first, b""):
                raise self._busy()
        if not self._lock.claim(seen, self.holder.model_dump_json().encode()):
            raise self._busy()
        self._renewed = time.monotonic()

    def _busy(self) -> StoreBusyError:
        other = Holder.of(self._lock.look()) or "just starting or ending"
        return StoreBusyError(
            f"{self._objects.root} is in use by a live run ({other}). Wait for it to end, or use another store."
        )

    def _keep_beating(self, stop: threading.Event) -> None:
        while not (stop.wait(SECONDS_BETWEEN_BEATS) or self.lost):
            with suppress(GraphgramError):  # `check` raises it, if it lasts.
                self._beat()

    def _beat(self) -> None:
        with self._turn:
            self.holder.beats += 1
            started = time.monotonic()
            self.lost = self.lost or not self._lock.renew(self.holder.model_dump_json().encode())
            self._renewed = started


@contextmanager
def hold(objects: Objects) -> Iterator[tuple[manifest.Manifest, Lease]]:
    """Take the store, creating it if need be."""
    if isinstance(objects.root, Path):
        try:
            objects.root.mkdir(parents=True, exist_ok=True)
            _refuse_foreign_folder(objects)
            os.close(os.open(objects.root / PATH, os.O_WRONLY | os.O_CREAT, 0o666))
        except OSError as error:
            raise InputError(
                f"store: cannot write to {objects.root}: {error.strerror}. Choose a folder that you can write to."
            ) from None
    else:
        _refuse_foreign_folder(objects)
    with (lease := Lease(objects)).held():
        if change := journal.committed(objects):
            change.roll_forward()
        if objects.find(manifest.PATH) is None:
            manifest.Manifest().save(objects)
        yield manifest.Manifest.load(objects), lease


def status(objects: Objects) -> tuple[bool, dict[str, Any] | None]:
    """Whether a run is at work, and the last heartbeat of any that has not let go."""
    seen = Lock.of(objects).look()
    if (holder := Holder.of(seen)) is None:
        return seen.locked, None
    alive = seen.locked or (seen.age < SECONDS_UNTIL_DEAD and not _is_certainly_dead(holder, seen))
    beat = holder.model_dump(include={"process", "host", "stage", "progress"})
    return alive, beat | {"seconds_ago": round(max(seen.age, 0), 1)}


def _is_certainly_dead(holder: Holder, seen: Seen) -> bool:
    """For a holder whose file is not locked. A lock need not reach other machines, but it does reach this one."""
    return holder.is_known_dead or (seen.lockable and holder.machine == _machine())


def _machine() -> str:
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _refuse_foreign_folder(objects: Objects) -> None:
    names = objects.names()
    if manifest.PATH in names:
        manifest.Manifest.load(objects)
        return
    # A run killed while creating the store leaves the lease and half a manifest.
    if (
        PATH in names
        and objects.has(PATH)
        and (objects.find(PATH) or b'{"process"').startswith(b'{"process"')
    ):
        names.remove(PATH)
    if foreign := sorted(
        name for name in names - {"lost+found"} if not name.startswith(f"{manifest.PATH}#")
    ):
        raise InputError(
            f"store: {objects.root} holds '{foreign[0]}' but no {manifest.PATH}, so it is not a graphgram "
            "store. Choose a new or empty folder."
        )
