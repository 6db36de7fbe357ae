"""A file tree that stands in for sysfs: python -m tests.bed.traffic DIR MBPS advances its counters."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

COUNTERS = ("port_rcv_data", "port_xmit_data")


def make_port(root, device="mlx5_0"):
    counters = root / device / "ports/1/counters"
    counters.mkdir(parents=True)
    for name in (*COUNTERS, "symbol_error"):
        (counters / name).write_text("0\n")
    (counters.parent / "rate").write_text("200 Gb/sec (4X HDR)\n")
    return counters


def advance(root, mbps):
    """Receives at that rate, and sends at half of it."""
    files = [
        (os.open(path, os.O_WRONLY), 1 + COUNTERS.index(name))
        for name in COUNTERS
        for path in root.rglob(name)
    ]
    start = time.monotonic()
    print("flowing", flush=True)
    while True:
        words = (time.monotonic() - start) * mbps * 1e6 / 32
        for file, divisor in files:
            os.pwrite(file, b"%-20d\n" % (words / divisor), 0)
        time.sleep(0.0003)


@contextmanager
def flowing(root, mbps):
    process = subprocess.Popen([sys.executable, __file__, root, str(mbps)], stdout=subprocess.PIPE)
    try:
        process.stdout.readline()
        yield
    finally:
        process.kill()
        process.communicate()


if __name__ == "__main__":
    advance(Path(sys.argv[1]), float(sys.argv[2]))
