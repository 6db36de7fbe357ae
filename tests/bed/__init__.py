"""The test bed: fabrics described in a few lines, and the real programs that run against them."""

import os
import shutil
import socket
import time

import pytest


def skip(reason):
    """CI installs everything, so there a skip is a failure."""
    if os.environ.get("IBDOCTOR_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def search_path():
    return f"{os.environ['PATH']}:/usr/sbin:/sbin"


def need(program, packages):
    return shutil.which(program, path=search_path()) or skip(
        f"needs {program}: sudo apt-get install {packages}"
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if found := condition():
                return found
        except OSError:
            pass
        time.sleep(0.05)
    raise TimeoutError(f"gave up waiting for {what}")
