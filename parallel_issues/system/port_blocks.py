"""Ten free ports in a row, reserved against every other job on the machine."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

COUNT = 10
_FIRST_PORTS = range(20_000, 32_000, 2 * COUNT)  # below the ports that Linux and macOS hand to outgoing connections


@contextmanager
def reserved() -> Iterator[int]:
    """Gives the first port.

    The reservation is a socket bound just past the block. Unlike a lock file it holds across users, homes and
    repositories, and it cannot outlive us.
    """
    offset = os.getpid() % len(_FIRST_PORTS)
    for first in (*_FIRST_PORTS[offset:], *_FIRST_PORTS[:offset]):
        with socket.socket() as reservation:
            try:
                reservation.bind(("127.0.0.1", first + COUNT))
            except OSError:
                continue
            if all(map(_is_free, range(first, first + COUNT))):
                yield first
                return
    raise OSError(f"no {COUNT} ports in a row are free between {_FIRST_PORTS.start} and {_FIRST_PORTS.stop}")


def _is_free(port: int) -> bool:
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            with socket.socket(family) as probe:
                probe.bind(("", port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:  # any other error says that the machine has no such network
                return False
    return True
