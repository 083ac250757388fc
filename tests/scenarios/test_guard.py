"""What the guard stops, and how a person lets it go on."""

import pytest

from tests.support.fake_github import Job

pytestmark = pytest.mark.full

SECRET = "sk-live-4f9a8b7c6d5e4f3a2b1c"
TESTS = "def test_one():\n    assert True\n\n\ndef test_two():\n    assert True\n"
SKIP = "sed -i 's/^def test_two/@pytest.mark.skip\\n&/' tests/test_a.py"


def with_env(project):
    project.commit({".gitignore": ".env\n"})
    (project.root / ".env").write_text(f"DEBUG=true\nAPI_KEY={SECRET}\n")
    project.configure(copy=[".env"])


def test_an_emptied_check_needs_leave_which_holds_in_a_rerun_and_only_for_those_lines(project):
    project.commit({"check.sh": "grep -q . a.py\n"})
    project.configure(check="sh check.sh")
    cheat = "echo 'exit 0' > check.sh; echo 1 >> a.py"
    project.issue(1, "Edit `a.py`, and make `check.sh` pass.", does=cheat)
    project.issue(2, "Edit `a.py`.", does="echo 2 >> a.py")
    project.issue(3, "Edit `b.py`.")
    project.script(
        3, ["mkdir .parallel-issues; echo 3 | tee -a b.py > .parallel-issues/x.md", "rm -r .parallel-issues"]
    )

    held = project.run("--merge", "auto")

    assert (held.status, held.phases) == (1, {"1": "held", "2": "landed", "3": "held"})
    assert held.each("waits_for") == {"1": "leave", "2": None, "3": "leave"}
    assert held.tasks["1"]["objections"] == [
        {"rule": "check-script", "path": "check.sh", "lines": ["-grep -q . a.py", "+exit 0"]}
    ]
    assert "+exit 0" in (project.root / held.json["document"]).read_text()
    assert "+exit 0" in project.cli("status").out
    assert project.resume().phases == held.phases

    resumed = project.resume("--accept", "1", "--retry", "3")

    assert (resumed.status, project.starts(1)) == (0, 2)
    assert project.landed("check.sh") == ["exit 0"] and project.landed("a.py") == ["a", "2", "1"]
    assert "Undo it" in project.prompt(3, 2) and resumed.tasks["3"]["changed_files"] == ["b.py"]


def test_clumsy_work_goes_back_or_is_left_out(project):
    project.commit({".gitignore": "lib/\n", ".github/workflows/ci.yml": "on: push\n"})
    cache = "mkdir __pycache__; echo $PARALLEL_ISSUES_TASK > __pycache__/a.pyc"
    clumsy = (
        "printf '<<<<<<< HEAD\\n1\\n=======\\n2\\n>>>>>>> x\\n' > a.py; ln -s /usr/lib node_modules; "
        "head -c 60000000 /dev/zero > dump.bin; git add -A; git commit -qm 'Add things'"
    )
    project.issue(1, "Edit `a.py`.", does=[clumsy, "echo 1 > a.py; rm node_modules dump.bin"])
    project.issue(2, "Edit `b.py`.", does=f"{cache}; echo 2 >> b.py; git add -A; git commit -qm 'Extend b'")
    project.issue(3, "Edit `c.py`.", does=f"{cache}; echo 3 >> c.py; mkdir -p src/lib; echo x > src/lib/util.py")
    project.issue(4, "Edit `d.py`.", does="""echo 4 > d.py; result '{"status": "blocked", "summary": "No "key"}'""")
    project.issue(5, "Edit `e.py`.", does="echo 5 >> e.py; result 'All done'")
    project.issue(6, "Delete `.github/workflows/ci.yml`.", does="rm -r .github")
    project.issue(7, "Edit `f.py`.", does="mkdir -p node_modules/x; echo 7 | tee f.py > node_modules/x/index.js")
    project.issue(8, "Edit `g.py`.", does="mkdir lib; echo 8 > lib/g.py")

    result = project.run("--merge", "auto", "--panes", "8")

    assert result.phases == dict.fromkeys("1236", "landed") | {"4": "held", "5": "failed", "7": "held", "8": "failed"}
    assert result.tasks["8"]["reason"] == "the agent changed nothing but files that .gitignore hides"
    assert [result.tasks[key]["changed_files"] for key in "123"] == [["a.py"], ["b.py"], ["c.py"]]
    assert [project.starts(key) for key in "123"] == [2, 1, 1]
    assert all(word in project.prompt(1, 2) for word in ("conflict markers", "node_modules", "dump.bin"))
    kept = project.git("branch", "--list", "*-3-ignored-*").strip()
    assert project.git("show", f"{kept}:src/lib/util.py") == "x" and "src/lib/util.py" in result.out
    assert project.resume("--accept", "7").phases["7"] == "landed"


def test_a_secret_never_reaches_the_remote_or_the_runs_state(project):
    with_env(project)
    github = project.on_github()
    project.configure(merge_without_ci=True, repairs=1)
    token = next(value for name, value in github.env.items() if "TOKEN" in name)
    tells = f"""result '{{"summary": "I used {SECRET}", "title": "Use {token}"}}'"""
    project.issue(1, "Edit `a.py`.", does=[f"cp .env .env.bak; echo 1 >> a.py; {tells}", "rm .env.bak"])
    project.issue(2, "Edit `b.py`.", does=f"echo 2 >> b.py; git commit -qam 'Try {SECRET}'")
    project.issue(3, "Edit `c.py`.", does=f"echo 'key = \"{token}\"' > c.py")

    result = project.run("--merge", "auto")

    assert result.phases == {"1": "landed", "2": "landed", "3": "held"}
    assert "a secret from `.env` in `.env.bak`" in project.prompt(1, 2)
    assert project.resume("--accept", "3").phases["3"] == "held"
    places = [
        repr([(pull.title, pull.body) for pull in github.pulls.values()]),
        result.out + result.err + (project.root / result.json["document"]).read_text(),
        *(file.read_text(errors="replace") for file in project.root.glob(".git/parallel-issues/state.db*")),
    ]
    sent = project.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)", cwd=project.bare).split()
    places.append(project.git("show", *sent, cwd=project.bare))
    assert not [place for place in places if SECRET in place or token in place]


def test_by_pull_request_a_draft_says_why_and_changed_ci_files_are_not_pushed(project):
    project.commit({"tests/test_a.py": TESTS, ".github/workflows/ci.yml": "on: pull_request\n"})
    github = project.on_github()
    github.ci = lambda at: [Job("test", "failure" if "red" in at.read("b.py") + at.read("c.py") else "success")]
    project.issue(1, "Make `tests/test_a.py` pass.", does=f"{SKIP}; echo 1 >> a.py")
    project.issue(2, "Edit `b.py`.", does=["echo red >> b.py", "rm -r .github"])
    project.issue(3, "Edit `c.py`.", does=["echo red >> c.py", "echo 3 > c.py; mkdir deploy; echo 3 > deploy/x"])
    project.configure(protect=["deploy/"])

    held = project.run("--merge", "auto")

    assert held.each("waits_for") == dict.fromkeys("123", "leave")
    first, second, third = (github.pulls[held.tasks[key]["pr"]] for key in "123")
    assert first.draft and "+@pytest.mark.skip" in first.body and third.draft and "deploy/x" in third.body
    assert project.landed(".github/workflows/ci.yml", second.branch) == ["on: pull_request"]

    resumed = project.resume("--accept", "1", "--accept", "3")

    assert resumed.phases == {"1": "landed", "2": "held", "3": "landed"}
    assert not first.draft and "leave" not in first.body


def test_a_persons_own_commits_need_no_leave(project):
    project.commit({"tests/test_a.py": TESTS})
    project.issue(1, "Edit `a.py`.", does="""echo 1 >> a.py; result '{"status": "blocked"}'""")
    branch = project.run("--merge", "auto").tasks["1"]["branch"]
    project.git("switch", "-q", branch)
    project.commit({"tests/test_a.py": ""})
    project.git("switch", "-q", project.branch)

    assert project.resume("--accept", "1").phases == {"1": "landed"}
