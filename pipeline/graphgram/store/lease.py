"""One run writes to a store at a time. Its heartbeat tells others what it is doing."""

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
from graphgram.store import journal, manifest_file
from graphgram.store.locks import PATH, Lock, LockState
from graphgram.store.objects import Objects

log = logging.getLogger(__name__)

SECONDS_BETWEEN_BEATS = 5.0
SECONDS_UNTIL_DEAD = 60.0
_HEARTBEAT = b'{"process"'  # How every heartbeat starts.


class StoreInUseError(StoreBusyError):
    """The store could not be taken, so nothing has been done to it."""


class Holder(BaseModel):
    process: int
    host: str
    machine: str
    token: str
    beats: int = 0
    stage: str | None = None
    progress: str | None = None

    def __str__(self) -> str:
        return f"process {self.process} on {self.host}"

    @classmethod
    def of(cls, seen: LockState) -> "Holder | None":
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
        self._objects = objects
        self._lock = Lock.of(objects)
        self._one_beat_at_a_time = threading.Lock()
        self._renewed = time.monotonic()

    def check(self) -> None:
        """Raise if the lease is lost, as it may be after this run was silent for too long."""
        if time.monotonic() - self._renewed > SECONDS_UNTIL_DEAD / 2:
            self._beat()
        if self.lost:
            raise StoreBusyError(
                f"{self._objects.root}: another run took the store while this one was silent, so "
                "this one has stopped. Wait for the other to end."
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
        other = Holder.of(seen)
        if other and not seen.locked and not _is_certainly_dead(other, seen):
            seen = self._wait_for_silence(other, seen)
        if not self._lock.claim(seen, self.holder.model_dump_json().encode()):
            raise self._busy()
        self._renewed = time.monotonic()

    def _wait_for_silence(self, other: Holder, first: LockState) -> LockState:
        """Watch another holder's heartbeat, and raise if it goes on."""
        # Even an old heartbeat is watched for a while, since the clocks may disagree.
        seconds = max(SECONDS_UNTIL_DEAD - first.age, 3 * SECONDS_BETWEEN_BEATS)
        seconds = min(seconds, SECONDS_UNTIL_DEAD)
        log.info("waiting up to %.0f s to see whether %s is alive", seconds, other)
        deadline = time.monotonic() + seconds
        seen = first
        while time.monotonic() < deadline and seen.content == first.content:
            time.sleep(SECONDS_BETWEEN_BEATS / 10)
            seen = self._lock.look()
        if seen.content not in (first.content, b""):
            raise self._busy()
        return seen

    def _busy(self) -> StoreInUseError:
        other = Holder.of(self._lock.look()) or "just starting or ending"
        return StoreInUseError(
            f"{self._objects.root} is in use by a live run ({other}). "
            "Wait for it to end, or use another store."
        )

    def _keep_beating(self, stop: threading.Event) -> None:
        while not (stop.wait(SECONDS_BETWEEN_BEATS) or self.lost):
            with suppress(GraphgramError):  # `check` raises it, if it lasts.
                self._beat()

    def _beat(self) -> None:
        with self._one_beat_at_a_time:
            self.holder.beats += 1
            started = time.monotonic()
            self.lost = self.lost or not self._lock.renew(self.holder.model_dump_json().encode())
            self._renewed = started


@contextmanager
def hold(objects: Objects) -> Iterator[Lease]:
    """Take the store, creating its folder if need be."""
    if isinstance(objects.root, Path):
        try:
            objects.root.mkdir(parents=True, exist_ok=True)
            _refuse_foreign_folder(objects)
            os.close(os.open(objects.root / PATH, os.O_WRONLY | os.O_CREAT, 0o666))
        except OSError as error:
            raise InputError(
                f"store: cannot write to {objects.root}: {error.strerror}. "
                "Choose a folder that you can write to."
            ) from None
    else:
        _refuse_foreign_folder(objects)
    lease = Lease(objects)
    with lease.held():
        yield lease


def status(objects: Objects) -> tuple[bool, dict[str, Any] | None]:
    """Return whether a run is at work, and the last heartbeat of any run that has not let go."""
    seen = Lock.of(objects).look()
    holder = Holder.of(seen)
    if holder is None:
        return seen.locked, None
    alive = seen.locked or (seen.age < SECONDS_UNTIL_DEAD and not _is_certainly_dead(holder, seen))
    heartbeat = holder.model_dump(include={"process", "host", "stage", "progress"})
    return alive, heartbeat | {"seconds_ago": round(max(seen.age, 0), 1)}


def _is_certainly_dead(holder: Holder, seen: LockState) -> bool:
    """Judge a holder whose file is not locked. A lock may not reach other machines."""
    return holder.is_known_dead or (seen.lockable and holder.machine == _machine())


def _machine() -> str:
    """Return a name that is equal wherever process numbers mean the same."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _refuse_foreign_folder(objects: Objects) -> None:
    names = objects.names()
    if manifest_file.PATH in names or objects.has(manifest_file.COPY):
        manifest_file.load_either(journal.view(objects))
        return
    # A run that was killed while creating the store leaves the lease and half a manifest.
    if objects.has(PATH) and (objects.find(PATH) or _HEARTBEAT).startswith(_HEARTBEAT):
        names.discard(PATH)
    half_written = f"{manifest_file.PATH}#"
    foreign = sorted(name for name in names - {"lost+found"} if not name.startswith(half_written))
    if foreign:
        raise InputError(
            f"store: {objects.root} holds '{foreign[0]}' but no {manifest_file.PATH}, so it is "
            "not a graphgram store. Choose a new or empty folder."
        )
