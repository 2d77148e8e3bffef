"""Stand-ins on loopback for GitHub, GitLab, their Pages and PyPI, and a runner for a workflow's jobs."""

import email
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

TOKEN, IDENTITY, MINTED, PASSPHRASE = "job-token", "identity-token", "minted-token", "pass phrase"


class Services:
    """One project. It refuses a second file of a name and, as GitHub can be set to, changes to a public release."""

    def __init__(self, name, top, stack):
        self.name, self.top, self.ids = name, top, count(1)
        self.releases, self.blobs, self.pypi = {}, {}, {}  # releases[tag]["files"] is {name: id}
        self.fail_at = None  # a part of the one POST that gets a 502
        self.pages = top / "pages"
        self.api, self.storage, self.site = (self._serve(stack, f) for f in (self._api, self._storage, self._pages))
        certificate = "req -x509 -newkey ed25519 -nodes -subj /CN=pypi -addext subjectAltName=IP:127.0.0.1"
        certificate += f" -addext basicConstraints=CA:FALSE -keyout {top}/tls.key -out {top}/tls.crt"
        subprocess.run(["openssl", *certificate.split()], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(top / "tls.crt", top / "tls.key")
        self.pypi_url = self._serve(stack, self._pypi, context)

    def _serve(self, stack, answer, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                query = {key: values[0] for key, values in parse_qs(url.query).items()}
                status, content = answer(f"{self.command} {url.path}", query, self.headers, body)
                self.send_response(status)
                if status == 302:
                    self.send_header("Location", content)
                data = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_header("Content-Type", "text/html" if url.path.endswith("/") else "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

            do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"

    def _api(self, request, query, headers, body):
        if request == "GET /identity":
            return 200, {"value": IDENTITY}
        if (headers["Authorization"], headers["JOB-TOKEN"]) not in ((f"Bearer {TOKEN}", None), (None, TOKEN)):
            return 401, {"message": "Bad credentials"}
        if self.fail_at and request.startswith("POST") and self.fail_at in f"{query} {body[:99]}":
            self.fail_at = None
            return 502, {}
        request = re.sub(r" /(repos/owner/demo|projects/7)/", " ", request)
        if request == "GET releases":
            start = (int(query["page"]) - 1) * int(query["per_page"])
            return 200, [*map(self._shown, reversed(self.releases))][start : start + int(query["per_page"])]
        if request == "POST releases":
            fields = json.loads(body)
            assert fields["tag_name"] not in self.releases
            self.releases[fields["tag_name"]] = {"id": next(self.ids), "files": {}, "draft": False, **fields}
            return 201, self._shown(fields["tag_name"])
        return (self._github if self.name == "github" else self._gitlab)(request, query, headers, body)

    def _shown(self, tag):
        release = self.releases[tag]
        if self.name == "gitlab":
            return {"tag_name": tag, "assets": {"links": [{"name": name} for name in release["files"]]}}
        assets = [{"name": name, "id": number, "state": "uploaded"} for name, number in release["files"].items()]
        upload = f"{self.api}/repos/owner/demo/releases/{release['id']}/assets{{?name,label}}"
        return {"tag_name": tag, "id": release["id"], "draft": release["draft"], "upload_url": upload, "assets": assets}

    def _github(self, request, query, headers, body):
        if request == "GET pages":
            return 200, {"html_url": f"{self.site}/"}
        number, request = int(re.search(r"\d+", request)[0]), re.sub(r"\d+", "N", request)
        release = next(one for one in self.releases.values() if number in (one["id"], *one["files"].values()))
        if request == "GET releases/assets/N" and headers["Accept"] == "application/octet-stream":
            return 302, f"{self.storage}/{number}"
        if not release["draft"] or query.get("name") in release["files"]:
            return 422, {"message": "Validation Failed"}
        if request == "PATCH releases/N":
            release.update(json.loads(body))
        elif request == "DELETE releases/assets/N":
            release["files"] = {name: one for name, one in release["files"].items() if one != number}
        else:
            assert request == "POST releases/N/assets"
            release["files"][re.sub(r"[^\w.+-]", ".", query["name"])] = number = next(self.ids)
            self.blobs[str(number)] = body
        return 200, {}

    def _gitlab(self, request, query, headers, body):
        if file := re.fullmatch(r"(GET|PUT) packages/generic/([\w.-]+/[\w.+-]+/[\w.+~-]+)", unquote(request)):
            if file[1] == "GET":
                return 302, f"{self.storage}/{file[2]}"
            self.blobs[file[2]] = body
            return 201, {"message": "201 Created"}
        files = self.releases[unquote(re.fullmatch(r"POST releases/([^/]+)/assets/links", request)[1])]["files"]
        if (link := json.loads(body))["name"] in files:
            return 400, {"message": ["Name has already been taken"]}
        files[link["name"]] = unquote(link["url"].partition("/generic/")[2])
        return 201, link

    def _storage(self, request, query, headers, body):
        return (400, b"a token") if TOKEN in str(headers) else (200, self.blobs[unquote(request[5:])])

    def _pages(self, request, query, headers, body):
        path = self.pages / unquote(request[5:])
        path = path / "index.html" if path.is_dir() else path
        return (200, path.read_bytes()) if path.is_file() else (404, b"")

    def _pypi(self, request, query, headers, body):
        if request == "GET /_/oidc/audience":
            return 200, {"audience": "pypi"}
        if request.startswith("POST /_/oidc/"):
            return (200, {"token": MINTED}) if json.loads(body)["token"] in (IDENTITY, MINTED) else (422, {})
        if headers["Authorization"] != "Basic X190b2tlbl9fOm1pbnRlZC10b2tlbg==":  # __token__ and MINTED
            return 403, b""
        form = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\n\n".encode() + body)
        self.pypi |= {part.get_filename(): part.get_payload(decode=True) for part in form.walk() if part.get_filename()}
        return 200, b"OK"

    def replace_file(self, tag, name, data):
        self.blobs[str(self.releases[tag]["files"][name])] = data

    def file(self, tag, name):
        return self.blobs[str(self.releases[tag]["files"][name])]

    def deploy(self, site):
        shutil.rmtree(self.pages, ignore_errors=True)
        shutil.copytree(site, self.pages, ignore=shutil.ignore_patterns(".*"))

    def variables(self, tag):
        """What the service gives to every job."""
        if self.name == "github":
            names = {"ACTIONS": "true", "API_URL": self.api, "REPOSITORY": "owner/demo", "REF_NAME": tag}
            return {f"GITHUB_{name}": value for name, value in (names | {"REF_TYPE": "tag"}).items()}
        names = {"API_V4_URL": self.api, "PROJECT_ID": "7", "COMMIT_TAG": tag, "JOB_TOKEN": TOKEN}
        names |= {"PAGES_URL": self.site, "COMMIT_REF_PROTECTED": "true"}
        return {"GITLAB_CI": "true"} | {f"CI_{name}": value for name, value in names.items()}

    def run_release_job(self, workflow, tag, run, secrets):
        """Run the job's shell steps in an empty directory, and do what its actions would do."""
        work = Path(tempfile.mkdtemp(dir=self.top))
        env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(work), "PIP_NO_INDEX": "1"}
        env |= {"UV_PUBLISH_URL": f"{self.pypi_url}/legacy/", "SSL_CERT_FILE": str(self.top / "tls.crt")}
        env |= self.variables(tag)
        shutil.copytree(run, work / "out")
        if self.name == "gitlab":
            job = workflow["cukiln-release"]
            env |= secrets | dict.fromkeys(job.get("id_tokens", ()), IDENTITY)
            subprocess.run(
                ["bash", "-ec", "\n".join(job["before_script"] + job["script"])], cwd=work, env=env, check=True
            )
            self.deploy(work / job["artifacts"]["paths"][0])
            return
        job = workflow["jobs"]["release"]
        if job["permissions"].get("id-token") == "write":
            env |= {"ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.api}/identity", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "t"}
        known = {"${{ github.token }}": TOKEN} | {f"${{{{ secrets.{name} }}}}": one for name, one in secrets.items()}
        for step in job["steps"]:
            if "run" in step and "if" not in step:  # only hosted runners make room
                own = {name: known.get(value, "") for name, value in step.get("env", {}).items()}
                subprocess.run(["bash", "-ec", step["run"]], cwd=work, env=env | workflow["env"] | own, check=True)
            elif "upload-pages-artifact" in step.get("uses", ""):
                self.deploy(work / step["with"]["path"])


@pytest.fixture(params=["github", "gitlab"])
def services(request, tmp_path):
    with ExitStack() as stack:
        yield Services(request.param, tmp_path, stack)


@pytest.fixture(scope="session")
def secrets():
    """The variables that hold a key with a passphrase."""
    if not all(map(shutil.which, ("gpg", "rpmsign", "openssl"))):
        pytest.skip("needs gpg, rpmsign and openssl")
    with tempfile.TemporaryDirectory() as home:  # short, because the agent's socket lives in it
        Path(home, "gpg-agent.conf").write_text("s2k-count 65536\n")
        gpg = ["gpg", "--homedir", home, "--batch", "--quiet", "--pinentry-mode=loopback", "--passphrase", PASSPHRASE]
        subprocess.run([*gpg, "--quick-generate-key", "p@example.org", "rsa2048", "sign"], check=True)
        key = subprocess.check_output([*gpg, "--armor", "--export-secret-keys"], text=True)
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)
    return {"CUKILN_SIGNING_KEY": key, "CUKILN_SIGNING_PASSPHRASE": PASSPHRASE}
