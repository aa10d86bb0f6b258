"""Stand-ins on loopback for Azure's and Google's storage, and for services that give tokens."""

import json
import re
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

from services import Server, execute, free_port, program


class Azurite(Server):
    """Microsoft's emulator, with the container `bucket`. `client` holds the variables for it."""

    def __init__(self, folder):
        port, key = free_port(), "bm90LWEtcmVhbC1rZXk="
        self.client = {
            "AZURE_STORAGE_ACCOUNT_NAME": "account",
            "AZURE_STORAGE_ACCOUNT_KEY": key,
            "AZURE_STORAGE_ENDPOINT": f"http://127.0.0.1:{port}/account",
        }
        command = [program("node"), program("azurite-blob"), "--blobHost=127.0.0.1"]
        command += [f"--blobPort={port}", "--inMemoryPersistence", "--silent"]
        command += ["--disableTelemetry", "--skipApiVersionCheck"]
        env = {"AZURITE_ACCOUNTS": f"account:{key}"}
        super().__init__(folder, *command, env=env, ready="successfully listens")

    def wait(self):
        super().wait()
        env = self.env | self.client
        execute(self.command[0], "--eval", _CREATE_CONTAINER, env=env)
        return self


_CREATE_CONTAINER = """
const env = process.env, date = new Date().toUTCString(), version = "2023-11-03";
const signed = `PUT${"\\n".repeat(12)}x-ms-date:${date}\\nx-ms-version:${version}\\n`
    + "/account/account/bucket\\nrestype:container";
const key = Buffer.from(env.AZURE_STORAGE_ACCOUNT_KEY, "base64");
const mark = require("crypto").createHmac("sha256", key).update(signed).digest("base64");
const Authorization = `SharedKey account:${mark}`;
fetch(`${env.AZURE_STORAGE_ENDPOINT}/bucket?restype=container`, {
    method: "PUT", headers: {"x-ms-date": date, "x-ms-version": version, Authorization},
}).then(answer => process.exit(answer.ok ? 0 : 1));
"""


class Loopback(ThreadingHTTPServer):
    """An HTTP server on a thread. A subclass's `answer` returns a status, headers and a body."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        with self.server.lock:
            status, headers, content = self.server.answer(
                self.command, unquote(path), dict(parse_qsl(query, True)), self.headers, body
            )
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass


class PodIdentity(Loopback):
    """EKS's agent, which gives a pod its keys in return for a token."""

    def __init__(self, user, secret):
        self._keys = {"AccessKeyId": user, "SecretAccessKey": secret, "Token": ""}
        super().__init__()

    def answer(self, method, path, query, headers, body):
        if headers["Authorization"] != "pod-token":
            return 403, {}, b""
        return 200, {}, json.dumps(self._keys | {"Expiration": "2100-01-01T00:00:00Z"}).encode()


class Gcs(Loopback):
    """Google's XML interface for one bucket, and its exchange of tokens.

    No packaged emulator has this interface's lists and preconditions. As GCS does, this one refuses
    a second write to an object within `pause` seconds, and `throttled` counts how often it did.
    """

    def __init__(self, folder):
        self.objects, self.generation, self.pause, self.throttled = {}, 0, 0.0, 0
        self.tokens_to_fail = 1  # Every user of this meets a passing fault.
        super().__init__()
        (folder / "token").write_text("federated-token")
        credentials = {
            "type": "external_account",
            "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{self.url}/token",
            "credential_source": {"file": str(folder / "token")},
        }
        (folder / "credentials.json").write_text(json.dumps(credentials))
        self.client = {
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "credentials.json"),
            "GOOGLE_BASE_URL": self.url,
            "GCE_METADATA_HOST": self.url.removeprefix("http://"),
            "GCE_METADATA_IP": self.url.removeprefix("http://"),
        }

    def answer(self, method, path, query, headers, body):
        if path == "/token":
            self.tokens_to_fail -= 1
            if self.tokens_to_fail >= 0:
                return 503, {}, b""
            if b"subject_token=federated-token" not in body:
                return 400, {}, b'{"error": "invalid_grant"}'
            return 200, {}, b'{"access_token": "access", "expires_in": 3600}'
        if headers["Authorization"] != "Bearer access":
            return 401, {}, b""
        name = path.removeprefix("/bucket").removeprefix("/")
        if not name:
            return 200, {}, self._list(query.get("prefix", ""), "delimiter" in query)
        if method == "PUT":
            return self._put(name, headers, body)
        if name not in self.objects:
            return 404, {}, b""
        if method == "DELETE":
            del self.objects[name]
            return 204, {}, b""
        return 200, self._headers(name), self.objects[name][0]

    def _put(self, name, headers, body):
        _, generation, written = self.objects.get(name, (b"", 0, 0.0))
        if time.time() - written < self.pause:
            self.throttled += 1
            return 429, {}, b""
        if int(headers.get("x-goog-if-generation-match", generation)) != generation:
            return 412, {}, b""
        if source := headers["x-goog-copy-source"]:
            body = self.objects[unquote(source).removeprefix("bucket/")][0]
        self.generation += 1
        self.objects[name] = body, self.generation, time.time()
        return 200, self._headers(name), b""

    def _headers(self, name):
        _, generation, written = self.objects[name]
        modified = formatdate(written, usegmt=True)
        return {"ETag": generation, "x-goog-generation": generation, "Last-Modified": modified}

    def _list(self, prefix, by_folder):
        entries = {}
        for name, (content, generation, written) in sorted(self.objects.items()):
            folder = by_folder and re.match(f"{re.escape(prefix)}[^/]*/", name)
            if folder:
                entry = f"<CommonPrefixes><Prefix>{escape(folder[0])}</Prefix></CommonPrefixes>"
                entries[entry] = None
            elif name.startswith(prefix):
                modified = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(written))
                entries[
                    f"<Contents><Key>{escape(name)}</Key><Size>{len(content)}</Size><ETag>"
                    f"{generation}</ETag><LastModified>{modified}</LastModified></Contents>"
                ] = None
        # obstore wants the entries of each kind together.
        in_order = sorted(entries, key=lambda entry: entry[:5])
        return f"<ListBucketResult>{''.join(in_order)}</ListBucketResult>".encode()
