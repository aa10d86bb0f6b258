"""The chart against a real API server, the Compose file against Compose, and its S3 server."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from graphgram.config import Config
from running import wait_until
from services import ROOT, SECRET, Server, execute, free_port, network, program

pytestmark = pytest.mark.slow

VALUES = {
    "image": "graphgram:test",
    "store": "s3://bucket/store",
    "sources": "s3://bucket/in",
    "newSources": "s3://bucket/in/new",
    "prefect.apiUrl": "http://prefect:4200/api",
    "secrets.tls": "tls",
}
WITH_EVERYTHING = {
    "secrets.storage": "s3",
    "workers.gpu.replicas": 1,
    "workers.gpu.image": "gpu",
    "config.cluster.k": 5,
}


def render(values):
    options = [f"--set={key}={value}" for key, value in values.items()]
    return execute(program("helm"), "template", "test", ROOT / "deploy/helm/graphgram", *options)


@pytest.fixture
def kubectl(tmp_path):
    client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = [
        program("etcd"),
        "--data-dir=data",
        f"--listen-client-urls={client}",
        f"--advertise-client-urls={client}",
    ]
    execute("openssl", "genrsa", "-out", key := tmp_path / "account.key", 2048)
    (tmp_path / "tokens").write_text("test-token,admin,1,system:masters\n")
    options = {
        "etcd-servers": client,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": (port := free_port()),
        "endpoint-reconciler-type": "none",
        "cert-dir": tmp_path,
        "token-auth-file": tmp_path / "tokens",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": "test",
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    command = [
        program("kubectl"),
        f"--server=https://127.0.0.1:{port}",
        "--token=test-token",
        "--kubeconfig=/dev/null",
    ]
    command += [
        f"--certificate-authority={tmp_path}/apiserver.crt",
        f"--cache-dir={tmp_path}/cache",
    ]
    with (
        Server(tmp_path / "etcd", *etcd, f"--listen-peer-urls={peer}"),
        Server(
            tmp_path / "api",
            program("kube-apiserver"),
            *(f"--{name}={value}" for name, value in options.items()),
        ),
    ):
        label = ["label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted"]
        wait_until(lambda: subprocess.run([*command, *label], capture_output=True).returncode == 0)
        yield lambda *arguments, **more: execute(*command, *arguments, **more)


def test_the_chart_passes_strict_validation_and_the_restricted_pod_standard(kubectl):
    apply = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"]
    assert len(kubectl(*apply, input=render(VALUES)).splitlines()) == 6
    whole = render(VALUES | WITH_EVERYTHING)
    assert "test-gpu-worker created" in kubectl(*apply, input=whole)
    for fault, message in (
        (("envFrom", "envForm"), "unknown field"),
        (("runAsNonRoot: true", ""), "PodSecurity"),
    ):
        with pytest.raises(AssertionError, match=message):
            kubectl(*apply, input=whole.replace(*fault))

    (config,) = (
        part["data"]["config.yaml"]
        for part in yaml.safe_load_all(whole)
        if part["kind"] == "ConfigMap"
    )
    settings = Config.parse(yaml.safe_load(config))
    assert (settings.compute.scheduler, settings.cluster.k) == ("tls://test-scheduler:8786", 5)


def test_the_chart_insists_on_tls():
    with pytest.raises(AssertionError, match=r"secrets\.tls must name"):
        render(VALUES | {"secrets.tls": ""})


def test_the_compose_file_is_valid_with_no_default_password_and_no_open_port():
    command = [
        program("docker-compose"),
        "-f",
        ROOT / "deploy/compose.yaml",
        "config",
        "--format=json",
    ]
    logins = {"S3_USER": "someone", "S3_PASSWORD": "something", "PREFECT_LOGIN": "a:b"}
    for missing in logins:
        with pytest.raises(AssertionError, match=missing):
            execute(*command, env=os.environ | logins | {missing: ""})
    services = json.loads(execute(*command, env=os.environ | logins))["services"]
    former = {name.replace("S3", "MINIO"): value for name, value in logins.items()}
    assert json.loads(execute(*command, env=os.environ | former))["services"] == services
    pulled = [service["image"] for service in services.values() if "build" not in service]
    pulled += re.findall(r"FROM (\S+:\S+)", (ROOT / "deploy/Dockerfile").read_text())
    assert [bool(re.search(r":\d+\.\d\d", image)) for image in pulled] == [True, True]
    assert [
        port["host_ip"] for service in services.values() for port in service.get("ports", [])
    ] == ["127.0.0.1"] * 2


_ON_SEAWEEDFS = """
import sys
from graphgram.store.locks import Lock
from graphgram.store.objects import Objects
from running import everything, run

assert everything(run(sys.argv[1], "s3://graphgram/store")) == everything(run(*sys.argv[1:]))
first, second = (Lock.of(Objects.at("s3://graphgram/other")) for _ in range(2))
for _ in ("absent", "let go"):
    seen = first.look()
    assert first.claim(seen, b"first") and not second.claim(seen, b"second")
    first.release()
"""


def test_composes_s3_server_holds_a_store_and_asks_for_the_password(source, out, tmp_path):
    env = os.environ | {
        "AWS_ENDPOINT_URL": "http://10.77.0.1:9000",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "someone",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "PATH": f"{Path(program('weed')).parent}:{os.environ['PATH']}",
    }
    with network(1) as (place,):
        command = [*place["within"], ROOT / "deploy/s3-server", tmp_path / "s3"]
        with Server(tmp_path / "s3", *command, env=env, ready="The bucket is ready.") as server:
            server.wait()
            client = [*place["within"], sys.executable, "-c", _ON_SEAWEEDFS, source, out]
            execute(*client, env=env, cwd=ROOT / "tests")
            with pytest.raises(AssertionError, match="403 Forbidden"):
                execute(*client, env=env | {"AWS_SECRET_ACCESS_KEY": "wrong"}, cwd=ROOT / "tests")
