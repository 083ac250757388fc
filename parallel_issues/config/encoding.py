"""Text as editors and shells save it, brought to one form."""

import codecs
import sys
from pathlib import Path

from parallel_issues.errors import UserError

MEGABYTE = 1024 * 1024
MAX_INPUT_BYTES = 128 * MEGABYTE  # above 1,000 issues of GitHub's greatest length
# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def read_input(path: str | Path, what: str, limit: int = MAX_INPUT_BYTES) -> str:
    """The text of a file, or of stdin for `-`. `what` names it in errors, such as "the export"."""
    name = f"{what} on standard input" if str(path) == "-" else what if str(path) in what else f"{what} {path}"
    try:
        data = _read(str(path), limit + 1)
    except FileNotFoundError:
        raise UserError(f"Cannot read {name}: there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise UserError(f"Cannot read {name}: it is a folder. Name a file.") from None
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror or error}. Check the path and its rights.") from None
    return decode(data, name, limit)


def decode(data: bytes, what: str, limit: int = MAX_INPUT_BYTES) -> str:
    """UTF-8, UTF-16 or UTF-32 as text, with no byte-order mark and a plain newline after each line."""
    if len(data) > limit:
        raise UserError(f"Cannot read {what}: it is over the limit of {limit / MEGABYTE:g} MB. Use a smaller one.")
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise UserError(f"Cannot read {what}: line {line} is not valid {encoding.upper()}. Save it as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(
            f"Cannot read {what}: line {line} holds a NUL byte, so it is binary or mixes encodings. Save it as UTF-8."
        )
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined keep a mark where each began, and `copy` on Windows ends the result with Ctrl-Z.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")


def _read(path: str, size: int) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read(size) if sys.stdin else b""
    source = Path(path).expanduser() if path.startswith("~/") else Path(path)  # a shell leaves `--plan=~/x` as it is
    with source.open("rb") as file:
        return file.read(size)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, the zero bytes beside spaces, digits and Latin letters give the width and the byte order away.
    head = data[:4096]
    zeros = [head[offset::4].count(0) for offset in range(4)]
    if head and len(data) % 4 == 0:
        if zeros[3] * 4 == len(head) and zeros[2] * 8 > len(head):
            return "utf-32-le"
        if zeros[0] * 4 == len(head) and zeros[1] * 8 > len(head):
            return "utf-32-be"
    if len(data) % 2 == 0 and sum(zeros) * 20 > len(head):
        return "utf-16-be" if zeros[0] + zeros[2] > zeros[1] + zeros[3] else "utf-16-le"
    return "utf-8"
