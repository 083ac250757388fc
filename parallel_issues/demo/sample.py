"""The sample project's files and issues, as `sample.toml` gives them."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

import msgspec


@dataclass(frozen=True)
class Edit:
    file: str
    new: str
    old: str | None = None  # without it, `new` goes at the end


@dataclass(frozen=True)
class SampleIssue:
    number: int
    title: str
    labels: tuple[str, ...]
    body: str
    summary: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Sample:
    files: dict[str, str]
    issues: tuple[SampleIssue, ...]


def load_sample() -> Sample:
    text = files("parallel_issues.demo").joinpath("sample.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), Sample)
