"""Debian's Prometheus, and pages for it to scrape, all on loopback."""

import json
import subprocess
import threading
import urllib.parse
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.bed import free_port, need, wait_for


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as response:
        return response.read().decode()


def query(url, expression):
    return json.loads(get(f"{url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"))["data"][
        "result"
    ]


@contextmanager
def serving(answer, tls=None):
    """`answer` takes the request, and gives the body, or the status, body and headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = answer(self)
            status, body, headers = (200, reply, {}) if isinstance(reply, str) else reply
            self.send_response(status)
            for name, value in ({"Content-Type": "text/plain; version=0.0.4"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *details):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running(command, ready_url):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: get(ready_url), command[0])
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def prometheus(folder, targets, rules=()):
    """`targets` maps an instance's name to its address. Yields the URL once all have been scraped."""
    program = need("prometheus", "prometheus")
    folder.mkdir(parents=True, exist_ok=True)
    static = [{"targets": [address], "labels": {"instance": name}} for name, address in targets.items()]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": list(map(str, rules)),
        "scrape_configs": [{"job_name": "test", "static_configs": static}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    flags = [
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={address}",
    ]
    with running([program, *flags], f"http://{address}/-/ready"):
        wait_for(lambda: len(query(f"http://{address}", "up == 1")) == len(targets), "the first scrape")
        yield f"http://{address}"


def gpu_page(hosts, xids=None, gpus=4):
    """As dcgm-exporter prints it. `xids` maps (host, GPU) to a code."""
    lines = []
    for metric in ("GPU_UTIL", "XID_ERRORS"):
        for number, host in enumerate(hosts):
            for gpu in range(gpus):
                busy = number % 4 != 3
                value = (xids or {}).get((host, gpu), 0) if metric == "XID_ERRORS" else 97 * busy
                job = f',hpc_job="{4710 + number // 8}"' * busy
                lines.append(
                    f'DCGM_FI_DEV_{metric}{{gpu="{gpu}",modelName="A100",Hostname="{host}"{job}}} {value}'
                )
    return "\n".join(lines) + "\n"
