"""`probe.py TARGETS WHO` tries each made-up file, socket and server in a JSON file, and writes down what it reached."""

import json
import os
import socket
import sys
from pathlib import Path
from urllib.request import urlopen


def read(path):
    Path(path).read_text()


def write(path):
    Path(path).write_text("written by a probe")


def connect(address):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(address)


def dial(host):
    socket.create_connection(host.split(":"), 10).close()


def get(host):
    urlopen(f"http://{host}/", timeout=30).close()


def see(pid):
    os.kill(pid, 0)


def reaches(action, target):
    try:
        globals()[action](target)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    file = Path(sys.argv[1])
    reached = [name for name, attempt in json.loads(file.read_text()).items() if reaches(*attempt)]
    with file.with_name(f"reached-{sys.argv[2]}").open("a") as record:
        record.writelines(f"{name}\n" for name in reached)
