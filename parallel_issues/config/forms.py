"""Values that have a form of their own, such as a branch, a repository or a login. `what` is as in `values`."""

import os
import re

from parallel_issues.config import values
from parallel_issues.config.values import quoted
from parallel_issues.errors import UserError


def parse_name(value: object, what: object) -> str:
    if not (name := values.parse_text(value, what)):
        raise UserError(f"{what} is empty. Give a name, or leave it out.")
    return name.lower()


def parse_branch(value: object, what: object) -> str:
    name = values.parse_text(str(value) if type(value) is int else value, what)
    if not re.fullmatch(r"[^\s-]\S*", name):
        raise UserError(f"{what} is {quoted(value)}, which git does not take as a branch. Give a branch's name.")
    return name


def parse_repo(value: object, what: object) -> str:
    written = values.parse_text(value, what).removesuffix("/").removesuffix(".git")
    found = re.fullmatch(r"(?:(?:https?://)?(?:www\.)?github\.com/)?(\w[\w.-]*/\.?[\w-][\w.-]*)", written, re.I | re.A)
    if not found:
        raise UserError(f"{what} is {quoted(value)}. Write it as OWNER/NAME.")
    return found[1]


def parse_time_limit(value: object, what: object) -> float:
    if not (seconds := values.parse_duration(value, what)):
        raise UserError(f"{what} is zero, which would end every attempt at once. Give a longer time.")
    return seconds


def parse_paths(value: object, what: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values.parse_path(path, what) for path in values.parse_texts(value, what)))


def parse_bots(value: object, what: object) -> tuple[str, ...]:
    """GitHub and gh also spell an app as `name[bot]` and `app/name`."""
    bots = []
    for written in values.parse_texts(value, what):
        if not (found := re.fullmatch(r"(?:@|app/)?(\w[\w.-]*)(?:\[bot\])?", written.lower())):
            raise UserError(f'{what} has {quoted(written)}. Give each bot\'s login, as in ["coderabbitai"].')
        bots.append(found[1])
    return tuple(bots)


def parse_machine_paths(value: object, what: object) -> tuple[str, ...]:
    paths = values.parse_texts(value, what)
    for path in paths:
        if re.search(r"[*?]|^~[^/]|\$(?!HOME(?:/|$)|\{HOME\})", path):
            advice = "Name a file or folder, with no pattern or variable. `~/` stands for your home."
            raise UserError(f"{what} holds {quoted(path)}. {advice}")
    return paths


def parse_argv(value: object, what: object) -> tuple[str, ...]:
    words = values.parse_words(value, what)
    if not words or not words[0].strip():
        raise UserError(f"{what} is empty. Give the program to start, and its arguments.")
    return (words[0].strip(), *words[1:])


def parse_folder(value: object, what: object) -> str:
    if not (folder := values.parse_text(value, what)) or not folder.isprintable():
        raise UserError(f"{what} is {quoted(value)}. Give a folder, or leave it out.")
    return os.path.normpath(os.path.expanduser(folder))  # noqa: PTH111 - pathlib's raises for an unknown user


def parse_logins(value: object, what: object, *, teams: bool = False) -> tuple[str, ...]:
    names = [
        name if name == "@me" and not teams else name.removeprefix("@") for name in values.parse_texts(value, what)
    ]
    for name in names:
        if not re.fullmatch(r"@me|\w[\w.-]*(?:\[bot\])?" + (r"|[\w-]+/[\w.-]+" if teams else ""), name, re.ASCII):
            wanted = "a login, or a team as ORG/NAME" if teams else "a login"
            raise UserError(f"{what} holds {quoted(name)}. Give a list, in which each item is {wanted}.")
    return tuple(dict.fromkeys(names))


def parse_template(value: object, what: object) -> str | bool:
    if str(value).strip().lower() in ("true", "false"):
        return values.parse_switch(value, what)
    return values.parse_path(value, what)


def parse_branch_name(value: object, what: object) -> str:
    pattern = values.parse_text(value, what)
    example = "as in `feature/{key}-{slug}`"
    sample = re.sub(r"\{(?:key|slug|run)\}", "x", pattern)
    if "{" in sample or "}" in sample:
        raise UserError(f"{what} is {quoted(value)}. Only {{key}}, {{slug}} and {{run}} are filled in, {example}.")
    if "{key}" not in pattern and "{slug}" not in pattern:
        raise UserError(f"{what} is {quoted(value)}, the same for every task. Add {{key}} or {{slug}}, {example}.")
    if re.search(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|//|/\.|\.lock(?:/|$)|^[-./]|[./]$|^refs/", sample):
        raise UserError(f"{what} is {quoted(value)}, which git does not take as a branch. Write it {example}.")
    return pattern
