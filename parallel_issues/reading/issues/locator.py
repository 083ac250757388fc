"""What a written path means in this repository."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote

from parallel_issues.model.file_tree import Tree
from parallel_issues.reading.issues.vocabulary import Vocabulary

MAX_PATH = 400
MAX_BRACE_EXPANSION = 64

_POSITION = re.compile(r"(?:::|#|:(?=[\w~<]))[^/]*$|\(\d+(?:, ?\d+)?\)$")  # :12-30, #L25, ::test_name, (12,3)
_ESCAPED = re.compile(r"\\([_*\[\]()])")
_BRACES = re.compile(r"\{((?=[^{}]*?(?:,|=>))[^{}]*+)\}")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/|\$\{?[A-Z]|%\w+%")
_NOT_IN_A_PATH = re.compile(r"""[<>|"=;`!^]|://|\(\)|(?:^|/)(?:\.{3}|…)(?:/|$)|(?:^|/):|^-|\{[^,}]*\}|\{[^}]*[:(]""")
_OTHER_PROJECT = re.compile(
    r"(?:^|/)(?:node_modules|site-packages|dist-packages|\.?venv|__pycache__|pkg/mod|\.cargo/registry|gems)/"
    r"|^(?:[\w-]{1,63}\.){1,5}(?:com|org|net|io|dev|app|ai|co|in)(?:/|$)|^(?:path/to|node:internal)/"
)
_SYSTEM_FOLDER = re.compile(
    r"/(?:etc|usr|var|tmp|opt|srv|home|root|Users|mnt|dev|proc|run|app|bin|lib|api|workspaces?)/"
)
_DOTFILE = re.compile(r"\.(?:env(?:\.\w+)?|\w*(?:rc|ignore|config|attributes|keep)|[\w-]+-versions?)")
_PERMALINK = re.compile(r"https?://[^/]+/([\w.-]+/[\w.-]+)/(?:-/)?(?:blob|blame|tree|raw|edit)/([^?#]+)")
_RAW = re.compile(r"https?://raw\.[^/]+/([\w.-]+/[\w.-]+)/([^?#]+)")
_DOCUMENT_ENDINGS = ("", ".md", ".rst", ".txt")


class PathKind(Enum):
    FILE = auto()
    NEW = auto()  # not in the tree
    PATTERN = auto()  # a folder or a glob
    SEVERAL = auto()  # a name that several files have
    ABSOLUTE = auto()  # a file of the tree, written as a path on somebody's machine


class Location(NamedTuple):
    kind: PathKind
    paths: tuple[str, ...]


class Locator:
    def __init__(self, tree: Tree, vocabulary: Vocabulary, repo: str | None, site: str = "") -> None:
        self.tree = tree
        self.repo = repo
        self._site = site
        self._vocabulary = vocabulary
        self._extensions = vocabulary.extensions | {e for e in tree.extensions if e[:1].isalpha()}
        self._roots = ("a/", "b/", "@", *([f"{repo}/", f"{repo.rpartition('/')[2]}/"] if repo else []))

    def is_ours(self, repo: str) -> bool:
        return self.repo is not None and repo.lower() == self.repo.lower()

    def is_on_forge(self, url: str) -> bool:
        return bool(self._site) and url.lower().startswith(f"{self._site.lower()}/")

    def is_guide(self, path: str) -> bool:
        return path.rpartition("/")[2].lower() in self._vocabulary.guides

    def as_path(self, text: str) -> str | None:
        """`text` as git would write it, if it could name a file, a folder or a glob at all."""
        if not 1 < len(text) <= MAX_PATH:
            return None
        if self.tree.file(text) and ("/" in text or "." in text) and text.lower() not in self._vocabulary.products:
            return text
        path = _normalized(text)
        if "/" not in path and "." not in path:
            return self.named_by_word(path)
        if path.lower() in self._vocabulary.products:
            return path if path.islower() and self.tree.ending_with(path) else None
        if _NOT_IN_A_PATH.search(path.replace(" => ", ",") if "{" in path else path) or not path.strip("/.*?"):
            return None
        if "{" in path and "/" not in path.partition("{")[0]:  # `{a.py,b.py}`, but not `{ok, res.body}`
            return path if all("{" not in each and self.as_path(each) for each in self.expand_braces(path)) else None
        known = self.tree.ending_with(path.lstrip("/")) or self.tree.folder(path.lstrip("/"))
        is_wide = path.endswith(("/", "/*", "/**", "}")) or ("/" in path and path.endswith("*"))
        in_folder = "/" in path and (self.tree.folder(path.rpartition("/")[0]) or self.tree.ending_with(path + "/"))
        return path if known or is_wide or in_folder or self._has_file_name(path) else None

    def named_by_word(self, word: str) -> str | None:
        """`Dockerfile`, or the README.md of `README`."""
        if word.lower() in self._vocabulary.extensionless and (word.lower().endswith("file") or word.isupper()):
            return word if word[0].isupper() or self.tree.ending_with(word) else None
        if (word.isupper() and len(word) > 5) or word.lower() in ("readme", "changelog"):
            found = next(filter(None, (self.tree.file(word + ending) for ending in _DOCUMENT_ENDINGS)), None)
            return found if found and found.startswith(word.upper()) else None
        return None

    def in_link(self, url: str) -> str | None:
        """The file or folder of this repository that a link points to."""
        found = _PERMALINK.match(url) or _RAW.match(url)
        if not found or (self.repo and not self.is_ours(found[1])):
            return None
        names = unquote(found[2]).split("/")
        paths = ("/".join(names[start:]) for start in range(1, min(len(names), 5)))  # a branch's name may hold slashes
        return next(filter(None, (self.tree.file(path) or self.tree.folder(path) for path in paths)), None)

    def locate(self, path: str, *, new: bool = False) -> Location | None:
        """With `new`, the text says that the file is to be created, so it is not short for an existing one."""
        if location := self._exactly(path):
            return location
        if _OTHER_PROJECT.search(path):
            return None
        if _ABSOLUTE.match(path) or path.startswith("../"):
            return self._from_absolute(path, new)
        if not stays_inside(path):
            return None
        for root in self._roots:
            if path.startswith(root) and (location := self._exactly(path.removeprefix(root).lstrip("/"))):
                return location
        if path.startswith("@/"):  # a bundler's alias
            path = path[2:]
        if "*" in path or "?" in path:
            return Location(PathKind.PATTERN, (self._under_known_folder(path) if "/" in path else f"**/{path}",))
        found = self.tree.ending_with(path) or ("/" in path and self.tree.ending_with(path.rstrip("/") + "/"))
        if found and not (new and self.tree.folder(path.rpartition("/")[0])):
            return Location(PathKind.SEVERAL, tuple(found[:50])) if len(found) > 1 else self._exactly(found[0])
        if path.startswith("@") or not (path.endswith("/") or self._has_file_name(path) or new):
            return None
        return Location(PathKind.NEW, (self._under_known_folder(path),))

    def within(self, folder: str, path: str) -> str | None:
        """The whole path of a file that is said to be in a folder. None if it cannot be there."""
        location = self.locate(folder)
        if not location or location.kind is PathKind.SEVERAL or not location.paths[0].endswith("/"):
            return None
        if path.startswith(location.paths[0]):
            return path
        joined = location.paths[0] + path
        exists_elsewhere = self.tree.ending_with(path) or self.tree.folder(path.partition("/")[0])
        return joined if "/" not in path or self._exactly(joined) or not exists_elsewhere else None

    def as_typed(self, entry: str) -> Iterator[str]:
        """The paths for a claim that a person typed. It is meant from the root: only a bare name is looked for."""
        if len(entry) > MAX_PATH:
            return
        for path in self.expand_braces(self.tree.file(entry) or _normalized(entry)):
            if file := self.tree.file(path):
                yield file
            elif stays_inside(path):
                location = None if "/" in path.rstrip("/") else self.locate(path)
                found = location.paths[0] if location and location.kind in (PathKind.FILE, PathKind.PATTERN) else path
                yield self.tree.folder(path) or found

    def expand_braces(self, path: str) -> list[str]:
        """Each path that the braces stand for. Over MAX_BRACE_EXPANSION, the one pattern that covers them all."""
        if self.tree.file(path):
            return [path]
        done, pending = [], [path]
        while pending:
            text = pending.pop()
            if found := _BRACES.search(text):
                options = reversed(re.split(",|=>", found[1]))  # git writes a rename as {old => new}
                pending += [text[: found.start()] + option.strip() + text[found.end() :] for option in options]
            else:
                done.append(text)
            if len(done) + len(pending) > MAX_BRACE_EXPANSION:
                folder = path.partition("{")[0].rpartition("/")[0]
                return [f"{folder}/" if folder else "**/*"]
        return done

    def _exactly(self, path: str) -> Location | None:
        if file := self.tree.file(path):
            return Location(PathKind.FILE, (file,))
        folder = self.tree.folder(path)
        return Location(PathKind.PATTERN, (folder,)) if folder else None

    def _from_absolute(self, path: str, new: bool) -> Location | None:
        names = path.split("/")
        if not names[0] and (file := self.tree.file(path[1:])):
            return Location(PathKind.FILE, (file,))
        is_ours = len(names) > 2 and self.tree.folder("/".join(names[1:-1])) is not None
        if not names[0] and (is_ours or ((new or self.tree.folder(names[1])) and not _SYSTEM_FOLDER.match(path))):
            return self.locate(path[1:], new=new) if path.endswith("/") or self._has_file_name(path) else None
        for start in range(1, len(names) - 1):
            if file := self.tree.file("/".join(names[start:])):
                return Location(PathKind.FILE if set(names[:start]) == {".."} else PathKind.ABSOLUTE, (file,))
        return None

    def _under_known_folder(self, path: str) -> str:
        """`payments/new.py` goes into the one folder called `payments`, wherever that is."""
        folder = re.split(r"[*?]", path.removesuffix("/"))[0].rpartition("/")[0]
        if folder and not self.tree.folder(folder.partition("/")[0]):
            found = self.tree.ending_with(folder + "/")
            if len(found) == 1:
                return found[0] + path[len(folder) + 1 :]
        return path

    def _has_file_name(self, path: str) -> bool:
        name = path.rpartition("/")[2].lower()
        stem, _, extension = name.rpartition(".")
        return bool(
            (stem and extension in self._extensions and ("/" in path or not stem.replace(".", "").isdigit()))
            or _DOTFILE.fullmatch(name)
            or name.partition(".")[0] in self._vocabulary.extensionless - {"license"}
        )


def stays_inside(path: str) -> bool:
    names = path.removesuffix("/").lower().split("/")
    return not _ABSOLUTE.match(path) and path.isprintable() and {"", ".", "..", ".git"}.isdisjoint(names)


def _normalized(text: str) -> str:
    """Without a position in the file, and with forward slashes.

    A backslash is Markdown's escape in a path that also has slashes, and otherwise Windows' separator.
    """
    text = _POSITION.sub("", text)
    if "\\" in text:
        text = _ESCAPED.sub(r"\1", text) if "/" in text or "\\_\\_" in text else text
        text = re.sub(r"\\+", "/", text)
    return re.sub(r"^(?:\./)+", "", text).replace("/./", "/")
