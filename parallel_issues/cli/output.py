"""The one object that `--json` puts on stdout."""

import sys

import msgspec

from parallel_issues.system.store import encode


def print_json(value: object) -> None:
    text = value if isinstance(value, bytes) else msgspec.json.format(encode(value).encode())
    sys.stdout.buffer.write(text.rstrip() + b"\n")
    sys.stdout.buffer.flush()
