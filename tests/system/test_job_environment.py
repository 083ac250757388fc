import json
from pathlib import Path

import pytest

from parallel_issues.system.copied_files import copy_in, include_file_problem
from parallel_issues.system.git import Git
from parallel_issues.system.job_environment import JobEnvironment

WORKTREE = Path("/worktrees/task-1")


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def git(tmp_path):
    root = tmp_path.resolve() / "my shöp"
    for name in ("src/shop.py", "bin/shop"):
        write(root / name)
    write(root / ".gitignore", ".venv\n*.local\ntools/\n")
    git = Git(root)
    git.run("init", "-q", "--template=")
    git.run("add", ".")
    return git


def venv(prefix, files=()):
    write(prefix / "pyvenv.cfg")
    write(prefix / "bin/pytest", f"#!{prefix}/bin/python\n")
    for name, text in dict(files).items():
        write(prefix / "lib/python3.11/site-packages" / name, text)
    return {"VIRTUAL_ENV": str(prefix), "VIRTUAL_ENV_PROMPT": "shop", "PATH": f"{prefix}/bin:/usr/bin"}


def job_env(git, env, *, setup=False):
    return JobEnvironment(git, env, setup).for_worktree(WORKTREE)


def editable_installs(root):
    return [
        {"_shop.pth": f"{root}/src\n"},
        {"shop.egg-link": f"{root}\n."},
        {"__editable___shop_finder.py": f"MAPPING = {{'shop': '{root}/src/shop'}}"},
        {"shop-1.dist-info/direct_url.json": json.dumps({"url": root.as_uri(), "dir_info": {"editable": True}})},
    ]


@pytest.mark.parametrize("kind", range(4))
def test_an_environment_that_imports_the_checkout_is_dropped(git, tmp_path, kind):
    active = venv(tmp_path / "elsewhere", editable_installs(git.root)[kind])

    assert job_env(git, active) == job_env(git, {"PATH": active["PATH"]}) == {"PATH": "/usr/bin"}


def test_a_sound_environment_is_kept(git, tmp_path):
    plain = {"shop-1.dist-info/direct_url.json": json.dumps({"url": git.root.as_uri(), "dir_info": {}})}
    outside = venv(tmp_path / "elsewhere", {"other.pth": f"{git.root}-other/src\n", **plain})
    inside = venv(git.root / ".venv", {"lib.pth": f"{git.root}/.venv/src/lib\n"})

    assert job_env(git, outside, setup=True) == outside
    assert job_env(git, inside) == inside
    assert job_env(git, inside, setup=True) == {"PATH": "/usr/bin"}


def test_paths_into_the_checkout_lead_into_the_worktree(git, tmp_path):
    (tmp_path / "link").symlink_to(git.root)
    write(git.root / "tools/lint")
    env = {
        "PYTHONPATH": f"/opt/lib:{tmp_path}/link/src:lib",
        "PATH": f"{git.root}/bin:{git.root}/tools",
        "BUNDLE_GEMFILE": f"{git.root}/Gemfile",
        "MAIN_CHECKOUT": str(git.root),
        "CARGO_TARGET_DIR": "/var/cache/target",
        "MIX_BUILD_PATH": "out",
        "COMPOSE_PROJECT_NAME": "shop",
    }

    assert job_env(git, env) == {
        "PYTHONPATH": f"/opt/lib:{WORKTREE}/src:lib",
        "PATH": f"{WORKTREE}/bin:{git.root}/tools",
        "BUNDLE_GEMFILE": f"{WORKTREE}/Gemfile",
        "MAIN_CHECKOUT": str(git.root),
        "MIX_BUILD_PATH": "out",
    }
    assert job_env(git, env, setup=True)["PATH"] == f"{WORKTREE}/bin:{WORKTREE}/tools"


def test_a_build_folder_in_cargos_settings_is_not_shared(git, tmp_path):
    write(tmp_path / ".cargo/config.toml", 'build.target-dir = "/var/cache/target"')
    env = {"HOME": str(tmp_path)}

    assert WORKTREE.name in job_env(git, env)["CARGO_BUILD_TARGET_DIR"]
    write(git.root / ".cargo/config.toml", '[build]\ntarget-dir = "out"')
    assert job_env(git, env) == env


@pytest.mark.parametrize("kind", range(4))
def test_a_copied_environment_no_longer_names_the_checkout(git, tmp_path, kind):
    venv(git.root / ".venv", editable_installs(git.root)[kind])
    (git.root / ".venv/sources").symlink_to(git.root / "src")
    worktree = tmp_path.resolve() / "worktree"

    copy_in(git.root, worktree, [".venv"])

    assert (worktree / ".venv/bin/pytest").read_text() == f"#!{worktree}/.venv/bin/python\n"
    assert (worktree / ".venv/sources").readlink() == worktree / "src"
    ((name, text),) = editable_installs(worktree)[kind].items()
    assert (worktree / ".venv/lib/python3.11/site-packages" / name).read_text() == text


def test_worktreeinclude_brings_the_ignored_files_that_it_matches(git, tmp_path):
    for name in ("a.local", "deep/b.local", "private.local", "tools/lint", "notes.txt"):
        write(git.root / name)
    (git.root / ".worktreeinclude").write_bytes(b"\xef\xbb\xbf*.local\r\n# mine\r\n!private.local\r\ntools/\r\n*.txt")
    worktree = tmp_path.resolve() / "worktree"

    copy_in(git.root, worktree, [])

    copied = {str(path.relative_to(worktree)) for path in worktree.rglob("*") if path.is_file()}
    assert (copied, include_file_problem(git.root)) == ({"a.local", "deep/b.local", "tools/lint"}, None)
    (git.root / ".worktreeinclude").write_text("*.local\n", encoding="utf-16")
    assert "UTF-8" in include_file_problem(git.root)
