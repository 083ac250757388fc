"""The sample project's files and issues, as `sample.toml` gives them."""

import tomllib
from importlib.resources import files

import msgspec

from parallel_issues.structs import Struct


class Edit(Struct, frozen=True):
    file: str
    new: str
    old: str | None = None  # without it, `new` goes at the end


class SampleIssue(Struct, frozen=True):
    number: int
    title: str
    labels: tuple[str, ...]
    body: str
    summary: str
    edits: tuple[Edit, ...]


class Sample(Struct, frozen=True):
    files: dict[str, str]
    issues: tuple[SampleIssue, ...]


def load_sample() -> Sample:
    text = files("parallel_issues.demo").joinpath("sample.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), Sample)
