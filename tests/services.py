"""Real servers for tests, each on loopback or inside a network namespace of the test's own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pytest

from running import wait_until

ROOT = Path(__file__).parents[1]
# `make faults` sets this. Tests that go through many cases then try more of them.
IN_CAMPAIGN = "GRAPHGRAM_CAMPAIGN" in os.environ
SECRET = "not-a-real-secret-7c41"


def unavailable(reason):
    """Skip the test, or fail it in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """Return the path of a program that the test needs."""
    folders = [Path(sys.executable).parent, ROOT / ".services/bin", os.environ["PATH"], "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if found is None:
        unavailable(f"{name} is not installed; .ci/services installs it")
    return found


def need_root():
    if os.geteuid():
        unavailable("this test needs root")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def execute(*command, **options):
    """Run a command that must succeed, and return what it printed."""
    ran = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


class Server:
    """A process group with a folder of its own. It is up once its log holds the text `ready`."""

    def __init__(self, folder, *command, env=None, ready=None):
        self.folder = folder
        self.command = list(map(str, command))
        self.ready = ready
        self.env = os.environ | {"TMPDIR": str(folder)} | (env or {})
        folder.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log, process_group=0
            )

    def wait(self):
        wait_until(lambda: self.ready in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Minio(Server):
    """An S3 server with one bucket. `client` holds the environment that reaches it."""

    def __init__(self, folder, host="127.0.0.1", within=()):
        address = f"{host}:{free_port()}"
        (folder / "data/bucket").mkdir(parents=True, exist_ok=True)
        quiet = {
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "HOME": str(folder),
        }
        env = quiet | {"MINIO_ROOT_USER": "test-user", "MINIO_ROOT_PASSWORD": SECRET}
        command = [*within, program("minio"), "server", "data", "--address", address]
        super().__init__(folder, *command, env=env, ready="API:")
        self.client = {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_ACCESS_KEY_ID": "test-user",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @staticmethod
    def place():
        """Return a new address in the bucket."""
        return f"s3://bucket/{uuid4().hex}"


class Cluster(ExitStack):
    """A Dask scheduler and its workers."""

    def __init__(self, folder, env=None, host="127.0.0.1", within=(), certificates=None):
        super().__init__()
        self.folder = folder
        self.env = env or {}
        self.workers = []
        port = free_port()
        protocol = "tls" if certificates else "tcp"
        self.options = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        self.settings = {"compute.scheduler": f"{protocol}://{host}:{port}"}
        if certificates:
            ca, cert, key = (str(certificates / name) for name in ("ca.crt", "tls.crt", "tls.key"))
            self.options += [
                "--protocol=tls",
                f"--tls-ca-file={ca}",
                f"--tls-cert={cert}",
                f"--tls-key={key}",
            ]
            self.settings["compute.tls"] = {"ca": ca, "cert": cert, "key": key}
        command = [*within, program("dask"), "scheduler", f"--host={host}", f"--port={port}"]
        scheduler = Server(folder / "scheduler", *command, *self.options, ready="Scheduler at")
        self.scheduler = self.enter_context(scheduler)

    def add_worker(self, *options, env=None, host="127.0.0.1", within=()):
        command = [*within, program("dask"), "worker", self.settings["compute.scheduler"]]
        command += [f"--host={host}", "--nthreads=1", "--no-nanny", *self.options, *options]
        folder = self.folder / f"worker{len(self.workers)}"
        env = self.env | {"OMP_NUM_THREADS": "1"} | (env or {})
        worker = Server(folder, *command, env=env, ready="Registered to")
        self.workers.append(self.enter_context(worker))
        return worker

    def wait(self):
        for server in (self.scheduler, *self.workers):
            server.wait()
        return self


@contextmanager
def network(hosts):
    """Make namespaces that are joined by a bridge in the first, with no way out.

    Yield each one's address, and the prefix that runs a command within it.
    """
    need_root()
    ip = program("ip")
    names = [f"gg{uuid4().hex[:8]}" for _ in range(hosts)]
    hub = names[0]
    places = []
    with ExitStack() as stack:
        for number, name in enumerate(names, 1):
            execute(ip, "netns", "add", name)
            stack.callback(execute, ip, "netns", "delete", name)
            if name == hub:
                execute(ip, "-n", hub, "link", "add", "eth0", "type", "bridge")
            else:
                far_end = ["peer", "eth0", "netns", name]
                execute(ip, "-n", hub, "link", "add", name, "type", "veth", *far_end)
                execute(ip, "-n", hub, "link", "set", name, "master", "eth0", "up")
            address = f"10.77.0.{number}"
            execute(ip, "-n", name, "address", "add", f"{address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                execute(ip, "-n", name, "link", "set", link, "up")
            places.append({"host": address, "within": [ip, "netns", "exec", name]})
        yield places
