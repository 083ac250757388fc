"""The package registries that a sandbox may reach: the usual ones, and the mirrors that the user has set up."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from parallel_issues.config.hosts import HostPort

USUAL = (
    "pypi.org", "files.pythonhosted.org", "conda.anaconda.org", "repo.anaconda.com",
    "registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org", "jsr.io", "npm.jsr.io",
    "crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org", "proxy.golang.org", "sum.golang.org",
    "rubygems.org", "index.rubygems.org", "repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org",
    "plugins-artifacts.gradle.org", "services.gradle.org", "api.nuget.org", "repo.packagist.org", "repo.hex.pm",
    "builds.hex.pm", "pub.dev", "hackage.haskell.org",
)  # fmt: skip
_VARIABLES = re.compile(
    r"(?:PIP|UV)_(?:EXTRA_|DEFAULT_)?INDEX(?:_URL)?|PIP_FIND_LINKS|(?:NPM_CONFIG|YARN|COREPACK_NPM|BUN_CONFIG)_REGISTRY"
    r"|YARN_NPM_REGISTRY_SERVER|GOPROXY|CARGO_REGISTRIES_\w+_INDEX|RUSTUP_DIST_SERVER|CONDA_CHANNEL_ALIAS",
    re.IGNORECASE,
)
_FILE_VARIABLES = ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig")
_SYSTEM_FILES = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/usr/etc/npmrc")
_HOME_FILES = (
    ".pip/pip.conf", ".config/pip/pip.conf", ".config/uv/uv.toml", ".npmrc", ".yarnrc", ".yarnrc.yml",
    ".cargo/config.toml", ".config/go/env", ".condarc",
)  # fmt: skip
# A heading, a further item of a list, or a setting that chooses a registry and leaves no bracket open.
_MIRROR_LINE = re.compile(
    r"\[.*\]\s*|(?:\s+https?:|\s*- )\S+\s*|\s*[\"']?(?:@[\w.-]+:)?(?:(?:extra[-_])?index(?:[-_]url)?|trusted[-_]host"
    r"|url|registry|npmRegistryServer|replace-with|default|name|GOPROXY|channel_alias|(?:default_)?channels)"
    r"[\"']?[ :=](?:[^\[]*|.*\].*)"
)
_URL = re.compile(r"https?://[^\s\"',|\]]+")
_USERINFO = re.compile(r"(?<=://)[^/\s]*@")


def hosts_in(text: str) -> Iterator[HostPort]:
    """Of the URLs in it."""
    return (host for host in map(HostPort.parse, _URL.findall(text)) if host and not host.is_wildcard)


def mirror_files(home: Path, env: Mapping[str, str]) -> dict[str, bytes]:
    """The package managers' settings in a home, cut down to where their registries are. The rest may be a token."""
    config = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    places = {name: config / name[8:] if name.startswith(".config/") else home / name for name in _HOME_FILES}
    texts = {name: _mirror_lines(path) for name, path in places.items()}
    return {name: text.encode() for name, text in texts.items() if _URL.search(text)}


def registry_hosts(home: Path, env: Mapping[str, str]) -> Iterator[HostPort]:
    yield from (HostPort(name, port) for name in USUAL for port in (443, 80))
    texts = [value for name, value in env.items() if _VARIABLES.fullmatch(name)]
    texts += (_mirror_lines(Path(file)) for file in (*_SYSTEM_FILES, *filter(None, map(env.get, _FILE_VARIABLES))))
    texts += map(bytes.decode, mirror_files(home, env).values())
    yield from hosts_in("\n".join(texts))


def _mirror_lines(file: Path) -> str:
    kept, is_wanted = "", True
    with suppress(OSError):
        for line in file.read_text("utf-8-sig", "replace").splitlines():
            if line[:1] not in " \t-#;":  # the others belong to the setting above, and go with it
                is_wanted = bool(_MIRROR_LINE.fullmatch(line))
            if is_wanted and _MIRROR_LINE.fullmatch(line):
                kept += f"{line}\n"
    return _USERINFO.sub("", kept)
