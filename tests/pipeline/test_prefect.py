"""The flow, against a real Prefect server."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen
from uuid import uuid4

import psutil
import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt

import graphgram
from builders import write_named
from graphgram.store.manifest import STAGES
from running import (
    QUICK,
    all_gone,
    append,
    cli,
    everything,
    flags,
    is_incomplete,
    kill_midway,
    run,
    wait_until,
)
from services import ROOT, Server, execute, free_port, need_root, program

pytestmark = pytest.mark.slow


def send(request, attempts=10):
    """The server answers 503 while its SQLite database is locked, and clients then try again."""
    try:
        with urlopen(request) as response:
            return response.read()
    except HTTPError as error:
        error.close()
        if error.code != 503 or attempts == 1:
            raise
    time.sleep(0.2)
    return send(request, attempts - 1)


class Prefect:
    def __init__(self, home):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.env = os.environ | {
            "PREFECT_HOME": str(home),
            "PREFECT_API_URL": self.url,
            "DO_NOT_TRACK": "1",
        }
        self.env |= {
            "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "1",
            "PREFECT_WORKER_QUERY_SECONDS": "1",
        }

    def is_up(self):
        try:
            with urlopen(f"{self.url}/health"):
                return True
        except (URLError, ConnectionError):
            return False

    def find(self, what, **query):
        request = Request(
            f"{self.url}/{what}/filter",
            json.dumps(query).encode(),
            {"Content-Type": "application/json"},
        )
        return json.loads(send(request))

    def move_schedules(self, seconds_ahead):
        """All to one moment. Cron's sixth field is the second."""
        soon = time.gmtime(time.time() + seconds_ahead)
        body = json.dumps(
            {"schedule": {"cron": f"{soon.tm_min} {soon.tm_hour} * * * {soon.tm_sec}"}}
        ).encode()
        for deployment in self.find("deployments"):
            for schedule in deployment["schedules"]:
                url = f"{self.url}/deployments/{deployment['id']}/schedules/{schedule['id']}"
                send(Request(url, body, {"Content-Type": "application/json"}, method="PATCH"))

    def last_flow_run(self):
        """Its final state, the attempts at each task by name, and a filter that selects it."""
        flow_run = self.find("flow_runs", sort="START_TIME_DESC")[0]
        selected = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}}

        def attempts():
            tasks = self.find("task_runs", **selected)
            return {
                t["name"].split("-")[0]: t["run_count"]
                for t in tasks
                if t["state_type"] in ("COMPLETED", "FAILED")
            }

        return flow_run["state"], attempts, selected


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Prefect(home := tmp_path_factory.mktemp("prefect"))
    command = [program("prefect"), "server", "start", "--analytics-off", "--no-ui"]
    command += ["--host", "127.0.0.1", "--port", server.port]
    with Server(home / "server", *command, env=server.env) as server.process:
        wait_until(server.is_up)
        yield server


def test_a_configured_api_runs_the_flow_with_a_task_per_stage_and_an_artifact(
    server, source, out, tmp_path
):
    ran = cli("run", source, "--store", out, *flags(QUICK | {"compute.workers": 2}), env=server.env)
    assert ran.returncode == 0, ran.stderr
    assert "distributed." not in ran.stderr
    assert graphgram.open(out).clusters == run(source, tmp_path / "direct").clusters

    state, attempts, selected = server.last_flow_run()
    assert state["type"] == "COMPLETED"
    wait_until(lambda: attempts() == dict.fromkeys(STAGES, 1))
    artifacts = {found["key"]: found for found in server.find("artifacts", **selected)}
    artifact = artifacts["graphgram-result"]
    assert artifacts["graphgram-progress"]["data"] == 100
    assert f"| mmd_gamma-1 | {graphgram.open(out).weights['mmd_gamma-1']:.3f} |" in artifact["data"]
    assert any("gram: 24 tiles computed" in line["message"] for line in server.find("logs"))


def test_a_passing_fault_is_retried_from_where_it_struck(server, source, out):
    script = """
import json, sys, graphgram_flows
from graphgram.store.tiles import TiledMatrix
write, calls = TiledMatrix.write, []
def flaky(*arguments):
    calls.append(1)
    if len(calls) == 6:
        raise ConnectionResetError
    write(*arguments)
TiledMatrix.write = flaky
summary = graphgram_flows.run([sys.argv[1]], sys.argv[2], overrides=json.loads(sys.argv[3]))
print(json.dumps(summary))
"""
    command = [sys.executable, "-c", script, source, out, json.dumps(QUICK)]
    summary = json.loads(
        subprocess.run(command, env=server.env, capture_output=True, check=True).stdout
    )
    assert (summary["complete"], summary["last_run"]["tiles_reused"]) == (True, 5)
    _, attempts, _ = server.last_flow_run()
    wait_until(lambda: attempts().get("gram") == 2)


def test_the_flows_for_later_graphs(server, graphs, out, tmp_path):
    run(write_named(tmp_path / "old.parquet", graphs[:30]), out)
    script = """
import json, sys, graphgram_flows as flows
common = {"sources": [sys.argv[1]], "store": sys.argv[2], "overrides": {"compute.workers": 0}}
answers = [flows.assign(**common, out="a.parquet"), flows.neighbors(**common, out="n.parquet")]
print(json.dumps([*answers, flows.append(**common)]))
"""
    command = [
        sys.executable,
        "-c",
        script,
        write_named(tmp_path / "new.parquet", graphs[30:]),
        out,
    ]
    ran = subprocess.run(command, env=server.env, capture_output=True, check=True, cwd=tmp_path)
    assigned, found, appended = json.loads(ran.stdout)
    assert (
        assigned["graphs"],
        found["graphs"],
        appended["graphs"],
        appended["appended"]["added"],
    ) == (10, 10, 40, 10)
    assert (
        pq.read_table(tmp_path / "a.parquet")["cluster"].to_pylist()
        == graphgram.open(out).clusters["cluster"][30:].to_pylist()
    )
    assert len(pq.read_table(tmp_path / "n.parquet")) == 100
    state, attempts, _ = server.last_flow_run()
    assert state["type"] == "COMPLETED"
    wait_until(lambda: attempts() == dict.fromkeys(STAGES, 1))


def test_bad_input_fails_the_flow_at_once_with_our_message(server, source, out):
    ran = cli("run", source, "--store", out, "--clusters", "99", env=server.env)
    assert ran.returncode == 2
    assert "Traceback" not in ran.stderr
    state, attempts, _ = server.last_flow_run()
    assert state["type"] == "FAILED"
    assert "cannot make 99 clusters" in state["message"]
    wait_until(lambda: attempts() == {"ingest": 1})


@pytest.fixture
def webhook():
    """Its address, and what is posted to it."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        Thread(target=listener.serve_forever).start()
        yield f"http://127.0.0.1:{listener.server_port}", posts
        listener.shutdown()


def test_the_deployments_fire_from_their_schedules_take_turns_and_raise_the_alarm(
    server, source, out, tmp_path, webhook
):
    (tmp_path / "config.yaml").write_text("{kernels: [wl], compute: {workers: 0}}")
    (tmp_path / "bad.smi").write_text("CCO\n")
    places = {
        "SOURCES": source,
        "NEW_SOURCES": tmp_path / "bad.smi",
        "STORE": out,
        "CONFIG": tmp_path / "config.yaml",
    }
    env = server.env | {
        f"GRAPHGRAM_{name}": str(value)
        for name, value in (places | {"ALERT_URL": webhook[0]}).items()
    }
    command = [
        program("prefect"),
        "worker",
        "start",
        "--pool=graphgram",
        "--type=process",
        "--install-policy=never",
    ]
    with Server(tmp_path / "worker", *command, env=env, ready="started!") as worker:
        worker.wait()
        shutil.copy(ROOT / "deploy/prefect.yaml", tmp_path)
        execute(program("prefect"), "--no-prompt", "deploy", "--all", env=env, cwd=tmp_path)
        server.move_schedules(
            seconds_ahead=10
        )  # Only now, since deploying can take longer than that.

        def ended():
            found = server.find(
                "flow_runs",
                flow_runs={"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}},
            )
            return {one["state_type"]: one for one in found if one["auto_scheduled"]}

        wait_until(lambda: len(ended()) == 2 and webhook[1], seconds=180)
    assert (sorted(ended()), graphgram.open(out).complete) == (["COMPLETED", "FAILED"], True)
    # Either may go first, but neither finds the store in use.
    assert re.search(
        "cannot be compared|is not a graphgram store",
        message := ended()["FAILED"]["state"]["message"],
    )
    assert message in webhook[1][0]["text"]
    assert "graphgram-failure" in [artifact["key"] for artifact in server.find("artifacts")]
    assert server.find("v2/concurrency_limits") == []


@pytest.mark.campaign
def test_deployed_runs_outlast_a_restart_of_the_server(server, graphs, source, out, tmp_path):
    """One run is at work when the server dies, and another comes to wait for its turn."""
    old = write_named(tmp_path / "old.parquet", graphs[:30])
    script = """
import json, pathlib, sys, time, graphgram_flows
from graphgram.store.tiles import TiledMatrix
write = TiledMatrix.write
def held_up(*arguments):
    pathlib.Path("at-work").touch()
    while not pathlib.Path("go-on").exists():
        time.sleep(0.1)
    write(*arguments)
TiledMatrix.write = held_up
getattr(graphgram_flows, sys.argv[1])(*sys.argv[2:4], overrides=json.loads(sys.argv[4]))
"""
    began = datetime.now(UTC).isoformat()
    env = server.env | {"PREFECT__RUNTIME__DEPLOYMENT__ID": str(uuid4())}

    def start(flow, graphs):
        command = [sys.executable, "-c", script, flow, graphs, out, json.dumps(QUICK)]
        return Server(tmp_path / flow, *command, env=env, ready="waiting for the run that has")

    with start("run", old) as first:
        wait_until((first.folder / "at-work").exists)
        server.process.kill()
        server.process.start()
        wait_until(server.is_up)
        with start("append", source) as second:
            wait_until(lambda: any(second.ready in log["message"] for log in server.find("logs")))
            for flow in (first, second):
                (flow.folder / "go-on").touch()
            assert [flow.process.wait(120) for flow in (first, second)] == [0, 0], second.log
    run(old, tmp_path / "clean")
    assert everything(graphgram.open(out)) == everything(append(source, tmp_path / "clean"))
    runs = server.find("flow_runs", flow_runs={"start_time": {"after_": began}})
    assert [one["state_type"] for one in runs if not one["auto_scheduled"]] == ["COMPLETED"] * 2


def test_a_name_stays_text_in_an_artifact(server, source, tmp_path):
    out = tmp_path / "a```![b](c)"
    cli("run", source, "--store", out, *flags(QUICK), env=server.env)
    cli("append", tmp_path / "![absent](d)", "--store", out, env=server.env)
    texts = [found["data"] for found in server.find("artifacts") if "![" in str(found["data"])]
    assert len(texts) == 2
    for text in texts:
        assert "<img" not in MarkdownIt().render(text)


def test_a_flow_that_is_told_to_stop_frees_the_store_and_leaves_no_process(server, source, out):
    """Cancelling a run makes its Prefect worker send this signal."""
    settings = json.dumps(QUICK | {"compute.workers": 1, "gram.tile": 1})
    script = (
        "import json, sys, graphgram_flows; "
        "graphgram_flows.run(*sys.argv[1:3], overrides=json.loads(sys.argv[3]))"
    )
    with psutil.Popen(
        [sys.executable, "-c", script, source, out, settings], env=server.env
    ) as flow:
        wait_until(lambda: any(out.glob("receipts/*/*/*")))
        children = flow.children(recursive=True)
        kill_midway(flow, lambda: is_incomplete(out), signal.SIGTERM)
    wait_until(lambda: all_gone(children), seconds=30)
    summary = graphgram.open(out).summary()
    assert (summary["complete"], summary["running"], summary["heartbeat"]) == (False, False, None)


def test_an_api_in_a_profile_counts_as_configured(server, source, out, tmp_path):
    (tmp_path / "profiles.toml").write_text(
        f'active = "a"\n[profiles.a]\nPREFECT_API_URL = "{server.url}"\n'
    )
    ran = cli(
        "run",
        source,
        "--store",
        out,
        *flags(QUICK),
        env=os.environ | {"PREFECT_HOME": str(tmp_path)},
    )
    assert "for flow 'graphgram-run'" in ran.stderr


def test_with_no_api_a_temporary_server_comes_and_goes(source, out, tmp_path):
    settings = flags(QUICK | {"orchestrator": "prefect"})
    ran = cli(
        "run", source, "--store", out, *settings, env=os.environ | {"PREFECT_HOME": str(tmp_path)}
    )
    assert "Stopping temporary server on http://127.0.0.1" in ran.stderr
    assert graphgram.open(out).complete


@pytest.mark.campaign
def test_a_temporary_server_does_not_outlive_a_kill(source, out, tmp_path):
    command = [program("graphgram"), "run", source, "--store", out, "--set=orchestrator=prefect"]
    with Server(tmp_path, *command, env={"PREFECT_HOME": str(tmp_path)}) as driver:
        wait_until(out.exists)
        children = psutil.Process(driver.process.pid).children()
        assert any("uvicorn" in child.cmdline() for child in children)
        driver.process.kill()
        wait_until(lambda: all_gone(children), seconds=30)


@pytest.mark.parametrize("with_api", [False, True])
def test_a_home_that_cannot_be_read_is_no_obstacle(server, source, out, tmp_path, with_api):
    need_root()
    (home := tmp_path / "home").mkdir(mode=0)
    env = os.environ | {"HOME": str(home)} | ({"PREFECT_API_URL": server.url} if with_api else {})
    env.pop("PREFECT_HOME", None)
    as_any_user = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    execute(
        *as_any_user, program("graphgram"), "run", source, "--store", out, *flags(QUICK), env=env
    )
    assert graphgram.open(out).complete
