"""Which repository, on which server, with which token. It loads no HTTP client."""

import os
from urllib.parse import urlsplit

from parallel_issues.errors import UserError
from parallel_issues.forges.address import (
    REPO,
    Address,
    is_web_address,
    remote_urls,
    split_remote,
    ssh_host,
    well_formed,
)
from parallel_issues.structs import replace
from parallel_issues.system.git import Git


def locate(git: Git, repo: str | None) -> Address | None:
    origin = remote_address(git, "origin")
    if repo is None:
        return origin
    if origin:
        return replace(origin, repo=repo)
    site = _configured_site()
    if site is None:
        raise UserError(
            f"This checkout's `origin` does not say which Gitea server has {repo}. Set GITEA_URL to its address."
        )
    return _address(site, repo)


def has_origin(git: Git) -> bool:
    return remote_address(git, "origin") is not None


def remote_address(git: Git, name: str) -> Address | None:
    return next(filter(None, map(from_url, remote_urls(git, name))), None)


def from_url(url: str) -> Address | None:
    """What stands before OWNER/NAME is the server's sub-path. An ssh address tells neither that nor the web port."""
    host, path = split_remote(url)
    *folders, owner, name = ["", "", *path.strip("/").removesuffix(".git").split("/")]
    repo = f"{owner}/{name}"
    if not (host and REPO.fullmatch(repo)):
        return None
    if site := _configured_site():
        return _address(site, repo)
    parts = urlsplit(url.strip()) if url.strip().lower().startswith(("http://", "https://")) else None
    if parts is None:
        return replace(_address(f"https://{ssh_host(host)}", repo), is_guessed=True)
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return _address("/".join([server, *filter(None, folders)]), repo)


def find_token(host: str) -> str:
    if token := os.environ.get("GITEA_TOKEN", "").strip():
        return well_formed(token, "GITEA_TOKEN")
    raise UserError(
        f"There is no token for {host}. Make one there under Settings, Applications, and put it in GITEA_TOKEN."
    )


def _address(site: str, repo: str) -> Address:
    return Address(repo, f"{site}/api/v1", urlsplit(site).hostname or "", site)


def _configured_site() -> str | None:
    url = os.environ.get("GITEA_URL", "").strip().rstrip("/").removesuffix("/api/v1")
    if url and not is_web_address(url):
        raise UserError("GITEA_URL is not an address such as https://HOST:3000/git. Correct it, or unset it.")
    return url or None
