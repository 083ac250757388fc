"""Reads the user's text files, which may be UTF-8, UTF-16 or UTF-32."""

import codecs
import json
import re
import sys
from pathlib import Path

from parallel_issues.errors import UserError

MEGABYTE = 1024 * 1024
MAX_INPUT_BYTES = 128 * MEGABYTE  # above 1,000 issues of GitHub's greatest length


def read_input(path: str | Path, what: str, limit: int = MAX_INPUT_BYTES) -> str:
    """The text of a file, or of stdin for `-`. `what` names it in errors, such as "the export"."""
    name = f"{what} on standard input" if str(path) == "-" else f"{what} {path}"
    return decode(read_bytes(path, name, limit), name)


def read_bytes(path: str | Path, name: str, limit: int) -> bytes:
    file = Path(path).expanduser() if str(path).startswith("~/") else Path(path)  # a shell leaves `--plan=~/x` as it is
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
        else:
            with file.open("rb") as source:
                data = source.read(limit + 1)
    except FileNotFoundError:
        raise UserError(f"Cannot read {name}: there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise UserError(f"Cannot read {name}: it is a folder. Name a file.") from None
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror or error}. Check the path and its rights.") from None
    if len(data) > limit:
        raise UserError(f"Cannot read {name}: it is over the limit of {limit / MEGABYTE:g} MB. Use a smaller one.")
    return data


def decode(data: bytes, name: str) -> str:
    return plain_lines(decode_exactly(data, name))


def decode_exactly(data: bytes, name: str) -> str:
    """The text with its own line endings. Bytes that are not text are refused."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, errors="replace").count("\n") + 1
        problem = f"line {line} is not valid {error.encoding.upper()}"
        raise UserError(f"Cannot read {name}: {problem}. Save it as UTF-8.") from None
    if wrong := re.search("[\0\u0a00]", text):  # U+0A00 is no character, but a newline read in the wrong byte order
        line = text.count("\n", 0, wrong.start()) + 1
        raise UserError(f"Cannot read {name}: line {line} is binary, or in an unknown encoding. Save it as UTF-8.")
    return text


def plain_lines(text: str) -> str:
    """With LF line endings, and without the byte-order marks and the Ctrl-Z that joining files on Windows leaves."""
    text = re.sub(r"\r\r\n|\r\n?", "\n", text)
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


def encode_like(original: bytes, text: str) -> bytes:
    """The text in the encoding of `original`, with the same byte-order mark."""
    encoding = json.detect_encoding(original)
    if original.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):  # Python would write the machine's byte order
        return f"\ufeff{text}".encode(f"{encoding}-be", "replace")
    return text.encode(encoding, "replace")
