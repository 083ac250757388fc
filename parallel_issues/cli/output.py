"""Output that is for programs: logs as they are, and the one object of `--json`."""

import sys

import msgspec

from parallel_issues.system.store import encode


def print_bytes(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    text = value if isinstance(value, bytes) else msgspec.json.format(encode(value).encode())
    print_bytes(text.rstrip() + b"\n")
