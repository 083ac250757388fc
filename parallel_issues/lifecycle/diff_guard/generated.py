"""Which paths are made by tools: caches, installed dependencies and build output."""

import re
from collections.abc import Callable

_CACHE = re.compile(
    r"(?:^|/)(?:(?:__pycache__|\.(?:pytest|mypy|ruff|nyc)_(?:cache|output)|\.(?:sass|parcel)-cache|\.hypothesis"
    r"|\.ipynb_checkpoints|\.turbo|\.gradle|\.tox|\.nox|[^/]+\.egg-info)/"
    r"|(?:\.DS_Store|Thumbs\.db|\.coverage|\.(?:es|style)lintcache|\.dmypy\.json|\.phpunit\.result\.cache"
    r"|\.rspec_status|[^/]+\.(?:py[co]|tsbuildinfo)|\.[^/]+\.sw[op])$)"
)
# A project that tests a tool keeps samples of what the tool makes.
_SAMPLES = re.compile(r"(?:^|/)(?:_*(?:test[-_]?)?fixtures?_*|test[-_]?data)/")
_COMPILED = r"(?:.*/)?[^/]+\.(?:o|a|so|dylib|class|jar|whl|tar\.gz|js\.map|min\.js)$"
# Each matches a folder, by its name or by what is in it.
_BUILD_FOLDER = re.compile(
    r"(?:^|/)(?:(?:node_modules|bower_components|\.pnpm-store|\.?venv|site-packages|__pypackages__|vendor/bundle|Pods"
    r"|\.next|\.nuxt|\.svelte-kit|\.terraform|\.dart_tool|_build|htmlcov|CMakeFiles)/"
    r"|[^/]+/(?=pyvenv\.cfg$|CMakeCache\.txt$|CACHEDIR\.TAG$|lib(?:64)?/python\d[^/]*/site-packages/|bin/activate$)"
    r"|vendor/(?=modules\.txt$|autoload\.php$)"
    r"|coverage/(?=lcov|coverage-final\.json$)"
    r"|target/(?=(?:debug|release|(?:test-)?classes|maven-status|surefire-reports)/)"
    r"|build/(?=(?:libs?|classes|tmp|static|(?:bdist|lib|temp)\.[^/]+)/)"
    rf"|(?:build|dist|out|obj|target)/(?={_COMPILED}))"
)
# Names that source folders have too. They are output only beside one of these files.
_BESIDE = {
    "dist": ("package.json", "pyproject.toml", "setup.py"),
    "target": ("Cargo.toml", "pom.xml", "build.sbt"),
    "build": ("build.gradle", "build.gradle.kts", "CMakeLists.txt", "setup.py", "pyproject.toml", "package.json"),
}


def is_cache(path: str) -> bool:
    """Whether nobody means to commit it. A folder is given with its `/`."""
    return bool(_CACHE.search(path)) and not _SAMPLES.search(path)


def is_generated(path: str) -> bool:
    """Of an untracked file or folder, by its path alone."""
    return is_cache(path) or build_folder(path, lambda _: False) is not None


def build_folder(path: str, in_base: Callable[[str], bool]) -> str | None:
    """The dependency or build folder that holds the file, unless the base tracks that folder."""
    if _SAMPLES.search(path):
        return None
    found = _BUILD_FOLDER.search(path)
    folders = [path[: found.end() - 1]] if found else []
    for named in re.finditer(rf"(?<![^/])({'|'.join(_BESIDE)})/", path):
        parent = path[: named.start()]
        if (named[1] == "dist" and not parent) or any(in_base(parent + name) for name in _BESIDE[named[1]]):
            folders.append(parent + named[1])
    outermost = min(folders, key=len, default=None)
    return f"{outermost}/" if outermost and not in_base(outermost) else None
