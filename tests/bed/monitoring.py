"""Debian's Prometheus, and pages for it to scrape, all on loopback."""

import json
import struct
import subprocess
import threading
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.bed import free_port, need, wait_for

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_STALE = struct.pack("<Q", 0x7FF0000000000002)  # the NaN that ends a series


def get(url):
    with _DIRECT.open(url, timeout=10) as response:
        return response.read().decode()


def api(url, path, **fields):
    try:
        return json.loads(get(f"{url}/api/v1/{path}?{urllib.parse.urlencode(fields)}"))["data"]
    except urllib.error.HTTPError as error:
        error.msg = f"{error.read().decode()} for {fields}"
        raise


def query(url, expression, **fields):
    return api(url, "query", query=expression, **fields)["result"]


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, body):
    return bytes([number << 3 | 2]) + _varint(len(body)) + body


def write(url, series):
    """Remote write, of (labels, {second: value}) pairs. A value of None ends a series, as a scrape would."""
    message = bytearray()
    for labels, values in series:
        pairs = sorted((name.encode(), text.encode()) for name, text in labels.items() if text)
        parts = [_field(1, _field(1, name) + _field(2, text)) for name, text in pairs]
        for second, value in sorted(values.items()):
            number = _STALE if value is None else struct.pack("<d", value)
            parts.append(_field(2, b"\x09" + number + b"\x10" + _varint(second * 1000)))
        message += _field(1, b"".join(parts))
    if message:
        # In Snappy's format, as one literal with no compression.
        body = _varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message
        headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
        get(urllib.request.Request(f"{url}/api/v1/write", body, headers))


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
        "--web.enable-remote-write-receiver",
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
