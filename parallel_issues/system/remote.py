"""A git remote. Nothing here moves the user's remote-tracking branches or takes their locks."""

import re
import shutil
from collections.abc import Mapping

from parallel_issues.errors import Outage, Refusal
from parallel_issues.structs import Struct, field
from parallel_issues.system import process
from parallel_issues.system.git import Git, config_variables
from parallel_issues.system.login import Login
from parallel_issues.text import one_line

_DENIED = re.compile(
    r"authentication failed|permission.{0,80}denied|could not read (username|password)|error: 40[13]"
    r"|repository not found|host key verification failed",
    re.IGNORECASE,
)
_NO_LOGIN = re.compile(r"authentication failed|could not read (username|password)|error: 401|denied \(publickey", re.I)
# Only in the server's own lines, as a hook of the user's may print anything.
_SERVER_FAULT = re.compile(
    r"^(remote:|.*\[remote (rejected|failure)\]|.*returned error:).*?"
    r"(internal (server )?error|fatal error in commit_refs|bad gateway|service unavailable|gateway time-?out"
    r"|temporarily unavailable|failed to report status|\(failure\)|(http|error:?) 50[0234]\b)",
    re.IGNORECASE | re.MULTILINE,
)
_USERINFO = re.compile(r"(?<=://)[^/@\s]+@")


class Remote(Struct, frozen=True):
    git: Git
    name: str = "origin"
    credentials: Mapping[str, str] = field(default_factory=dict)  # variables for git
    login: Login | None = None  # where the token among them comes from

    def __repr__(self) -> str:
        return f"Remote({self.git!r}, {self.name!r})"  # the credentials are secret

    @property
    def url(self) -> str:
        """Where pushes go, without credentials."""
        url = self.git.run("remote", "get-url", "--push", self.name, check=False).text.strip() or self.name
        return _USERINFO.sub("", url) if url.startswith("http") else url

    def default_branch(self) -> str | None:
        listed = self._run("ls-remote", "--symref", self.name, "HEAD").text
        found = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listed, re.MULTILINE)
        return found[1] if found else None

    def refs(self, pattern: str) -> dict[str, str]:
        lines = self._run("ls-remote", self.name, pattern).text.splitlines()
        return {ref: commit for commit, _, ref in (line.partition("\t") for line in lines)}

    def fetch(self, branch: str) -> str | None:
        """The branch's commit, now present here; None if the remote has no such branch."""
        return self.fetch_ref(f"refs/heads/{branch}")

    def fetch_ref(self, ref: str) -> str | None:
        commit = self.refs(ref).get(ref)
        if commit and not self.git.resolve(commit):
            quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
            self._run("fetch", *quiet, "--refmap=", self.name, ref)
            if not self.git.resolve(commit):
                raise Outage(f"{ref} was rewritten while it was being fetched")
        return commit

    def push(self, commit: str, ref: str, *, expect: str | None) -> bool:
        """Set `ref`. False if it no longer is at `expect` (None: missing). The caller has seen to `pre-push`."""
        self._upload_lfs_objects(f"{commit} {commit} {ref} {expect or '0' * len(commit)}\n")
        options = "--porcelain", "--no-verify", "--no-follow-tags", f"--force-with-lease={ref}:{expect or ''}"
        done = self._run("push", *options, self.name, f"{commit}:{ref}", check=False)
        if not done.status:
            return True
        if "(stale info)" in done.text:
            return False
        if _SERVER_FAULT.search(f"{done.text}\n{done.stderr.decode(errors='replace')}"):
            raise Outage(f"the push met a fault of the server: {_without_userinfo(done.text + done.complaint)}")
        # With "failed to push" the remote or a hook has answered. Without it, the connection failed.
        if "failed to push some refs" in done.complaint and not re.search("hung up|RPC failed", done.complaint):
            raise Refusal(f"the push was refused: {_without_userinfo(done.text + done.complaint)}")
        raise self._fault(done)

    def delete(self, refs: Mapping[str, str]) -> None:
        """Each only if it still is at the commit given."""
        leases = [f"--force-with-lease={ref}:{commit}" for ref, commit in refs.items()]
        if refs:
            self._run("push", "--no-verify", "--no-follow-tags", *leases, self.name, *(f":{ref}" for ref in refs))

    def check_push(self, commit: str, branch: str) -> None:
        """Raise unless we could push. Changes nothing."""
        self._run("push", "--dry-run", "--no-verify", "--no-follow-tags", self.name, f"{commit}:refs/heads/{branch}")

    def _upload_lfs_objects(self, update: str) -> None:
        """As the `pre-push` hook that Git LFS installs would."""
        if shutil.which("git-lfs") and ((self.git.common_dir / "lfs").is_dir() or self.git.config("lfs.storage")):
            self._run("lfs", "pre-push", self.name, self.url, stdin=update.encode())

    def _run(self, *args: str, stdin: bytes = b"", check: bool = True) -> process.Completed:
        timeout = 60 if args[0] == "ls-remote" else 1800

        def run() -> process.Completed:
            env = {"LC_ALL": "C", **self.credentials, **({"GH_TOKEN": self.login.token} if self.login else {})}
            return self.git.run(*args, stdin=stdin, env=env, timeout=timeout, check=False)

        token, done = self.login.token if self.login else "", run()
        if done.status and self.login and _NO_LOGIN.search(done.complaint) and self.login.has_newer_than(token):
            done = run()
        if check and done.status:
            raise self._fault(done)
        return done

    def _fault(self, done: process.Completed) -> Exception:
        message = f"git {done.argv[1]} with {self.name} failed: {_without_userinfo(done.complaint)}"
        if _DENIED.search(done.complaint):
            message += f". Check that `git push {self.name}` works here without asking for anything."
            return self.login.fault(message) if self.login and _NO_LOGIN.search(done.complaint) else Refusal(message)
        return Outage(message)


def token_credentials(site: str, token: str) -> dict[str, str]:
    """Let git use the token for this site where the user has set up nothing else. It stays off every command line."""
    helper = '!f() { test "$1" = get && echo username=x-access-token && echo "password=$GH_TOKEN"; }; f'
    return {"GH_TOKEN": token, **config_variables(process.environment(), {f"credential.{site}.helper": helper})}


def remote_name(git: Git) -> str | None:
    """`origin`, or the only remote there is."""
    names = git.remotes
    if "origin" in names:
        return "origin"
    return names[0] if len(names) == 1 else None


def _without_userinfo(text: str) -> str:
    return one_line(_USERINFO.sub("", text), 400).rstrip(".")
