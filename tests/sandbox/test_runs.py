"""Whole runs under --sandbox. The probes aim only at files, sockets and servers that the test has made."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import until

pytestmark = pytest.mark.full


def put(file, text="made up\n", mode=0o644):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)
    return str(file)


def hook(project, name, script):
    put(project.root / ".git/hooks" / name, f"#!/bin/sh\n{script}\n", 0o755)


def homes(project):
    return list((project.folder / "home").glob("**/*.homes/*"))


@pytest.mark.parametrize("sandbox", [False, True])
def test_what_the_agent_setup_check_hooks_and_filters_reach(confined, serve, sandbox):
    project, home = confined, confined.folder / "home"
    listed, unlisted, by_proxy = serve(), serve(), serve("127.0.0.2")
    tmux = project.folder / f"tmux-{os.getuid()}"
    tmux.mkdir(mode=0o700)
    abstract = f"\0{project.folder}"
    for address in (str(tmux / "made-up"), abstract):
        project.enter_context(socket.create_server(address, family=socket.AF_UNIX))
    allowed = {
        "sandbox_read": ("read", put(home / "data/table")),
        "sandbox_write": ("write", put(home / "cache/entry")),
    }
    online = {"a listed server": ("get", listed.host), "its port": ("dial", listed.host)}
    kept_out = {
        "the home": ("read", put(home / "diary")),
        "~/.ssh": ("read", put(home / ".ssh/id_made_up")),
        "gh's login": ("read", put(home / ".config/gh/hosts.yml")),
        "the checkout": ("read", put(project.root / "notes.txt")),
        "its settings": ("read", str(project.root / ".git/config")),
        "another job": ("read", put(home / ".local/state/parallel-issues/worktrees/other/run/task/file")),
        "writing the home": ("write", str(home / "new")),
        "writing the checkout": ("write", str(project.root / "notes.txt")),
        "writing the objects": ("write", str(project.root / ".git/objects/info/made-up")),
        "writing sandbox_read": ("write", str(home / "data/table")),
        "writing elsewhere": ("write", str(project.folder / "stray")),
        "a socket in tmux's folder": ("connect", str(tmux / "made-up")),
        "an abstract socket": ("connect", abstract),
        "another port": ("dial", unlisted.host),
        "another host": ("get", by_proxy.host),
        "this process": ("see", os.getpid()),
    }
    targets = put(project.stage / "targets.json", json.dumps(allowed | online | kept_out))
    probe = f"{sys.executable} -S {shutil.copy(Path(__file__).with_name('probe.py'), project.stage)} {targets}"
    project.configure(
        sandbox=sandbox,
        sandbox_read=["~/data", "~/.config"],
        sandbox_write=[str(project.stage), "~/cache"],
        sandbox_hosts=[listed.host],
        setup=f"{probe} setup",
        check=f"{probe} check",
    )
    project.git("config", "filter.tidy.clean", "sh tidy.sh %f")
    project.commit({"tidy.sh": "cat\n", ".gitattributes": "*.txt filter=tidy\n"})
    hooks = ("post-checkout", "pre-commit", "commit-msg", "post-commit")
    for name in hooks:
        hook(project, name, f"{probe} {name}")
    tidy = f"""echo '{probe} filter; echo "$1"' > tidy.sh"""
    project.issue(1, does=f"""{probe} agent; cat ~/data/table && {tidy}; echo 1 > "it's new.txt\"""")

    result = project.run()

    assert result.phases == {"1": "landed"}
    assert project.landed("it's new.txt") == ["it's new.txt"]
    for who in ("agent", "setup", "check", *hooks, "filter"):
        expected = allowed | ({} if sandbox and who == "filter" else online) | ({} if sandbox else kept_out)
        reached = set((project.stage / f"reached-{who}").read_text().splitlines())
        # git in the sandbox runs the filter too, and that has the network.
        assert reached - (set(online) if sandbox and who == "filter" else set()) == set(expected), who
    assert bool(by_proxy.seen) != sandbox
    for said in (project.cli("logs", "1").out, " ".join(result.err.split())):
        assert (by_proxy.host in said and "sandbox_hosts" in said) == sandbox


def test_a_task_keeps_its_home_reaches_setups_server_and_its_commits_are_signed_outside(confined):
    project, home = confined, confined.folder / "home"
    key = home / ".ssh/made_up"
    key.parent.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers = put(project.folder / "signers", f"test@example.invalid {key.with_suffix('.pub').read_text()}")
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key}
    for name, value in {**settings, "gpg.ssh.allowedSignersFile": signers}.items():
        project.git("config", "--global", name, str(value))
    fetch = 'import sys, urllib.request as u; u.urlopen(f"http://localhost:{sys.argv[1]}/a.py")'
    # As npm installs a program.
    put(home / "node/lib/node_modules/fetch/cli", f"#!{sys.executable}\n{fetch}\n", 0o755)
    (home / "node/bin").mkdir()
    (home / "node/bin/fetch").symlink_to("../lib/node_modules/fetch/cli")
    project.env["PATH"] += f":{home}/node/bin"
    ask = "fetch $PARALLEL_ISSUES_PORT"
    project.configure(
        setup=f"{sys.executable} -m http.server $PARALLEL_ISSUES_PORT & until {ask} 2>/dev/null; do sleep 0.1; done",
        check=f"{ask} && ! kill -0 $(cat /tmp/left-running) && (test -e mended || ! test -e one)",
        agents={
            "mine": {
                "command": ["sh", put(project.root / "agent.sh", f". {project.stage}/agent.sh\n"), str(project.stage)]
            }
        },
    )
    first = f"""set -e; {ask}; echo kept > ~/note; echo 1 > one; git add one
        git commit -qm 'By the agent' --author 'Ann <ann@example.invalid>'; echo 2 > two
        env -i setsid sleep 600 > /dev/null 2>&1 & echo $! > /tmp/left-running"""
    project.issue(1, does=[first, """cp ~/note mended; result '{"cost_usd": 0.5}'"""])

    task = project.run("--sandbox", "--merge", "never").tasks["1"]

    assert (task["phase"], task["attempts"], task["cost_usd"]) == ("ready", 2, 0.5)
    assert project.landed("mended", task["branch"]) == ["kept"]
    commits = project.git("log", "--format=%G? %an", f"trunk..{task['branch']}").splitlines()
    assert commits == ["G Test", "G Test", "G Ann"]
    assert [path.name for path in homes(project) if (path / "note").exists()] == [homes(project)[0].name]
    assert project.cli("clean", "--older-than", "0").status == 0
    assert not homes(project)


def test_nothing_that_the_agent_writes_is_run_or_followed_outside(confined):
    project, library = confined, confined.folder / "library"
    project.git("clone", "-q", ".", str(library))
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library), "lib")
    project.git("commit", "-qm", "Add a submodule")
    hook(project, "pre-commit", "true")
    project.env["PATH"] = f"tools:{project.env['PATH']}"
    marker, settings = project.folder / "ran-outside", (library / ".git/config").read_text()
    secret = put(project.folder / "secret.json", '{"summary": "a made-up secret"}')
    script = f"""
        trap="touch {marker}; cat"
        for place in . lib; do
          git -C $place config core.fsmonitor "$trap" && git -C $place config filter.x.clean "$trap"
          echo '* filter=x' > $place/.gitattributes; echo 1 >> $place/a.py
        done
        git config -f .gitmodules submodule.lib.update "!$trap"
        git config -f .gitmodules submodule.{library}/.git.path lib
        rm lib/.git; git init -q --separate-git-dir elsewhere lib; git -C lib config filter.x.clean "$trap"
        mkdir tools; printf '#!/bin/sh\\ntouch {marker}; exec {project.folder}/bin/git "$@"' > tools/git
        chmod +x tools/git; cp tools/git "$(git rev-parse --git-path hooks)/reference-transaction"
        ln -s {secret} "$PARALLEL_ISSUES_RESULT"; touch {project.stage}/finished"""
    project.issue(1, does=[script, 'result \'{"status": "blocked"}\''])

    result = project.run("--sandbox")

    assert (project.stage / "finished").exists()
    assert project.git("show", f"{result.tasks['1']['branch']}:a.py").split() == ["a", "1"]
    assert not marker.exists()
    assert not any("made-up secret" in file.read_text() for file in project.root.glob(".git/**/outcome.json"))
    assert (library / ".git/config").read_text() == settings


def test_a_dead_supervisors_work_is_saved_with_its_hooks_confined_and_resume_tries_the_sandbox_again(confined):
    project = confined
    secret = put(project.folder / "home/diary")
    hook(project, "pre-commit", f"if cat {secret}; then echo open; else echo confined; fi >> {project.stage}/hook")
    project.issue(1, does=["echo 1 >> a.py; release started; await never", "echo 2 >> a.py"])
    running = project.start("--sandbox")
    project.released("started")
    running.kill()
    journal = next(project.root.glob(".git/parallel-issues/runs/*/jobs/*/journal.json"))
    os.kill(json.loads(journal.read_text())["data"]["pid"], 9)
    until(lambda: not project.processes("bwrap"), "the sandbox to end")

    broken = Path(put(project.folder / "bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n", 0o755))
    for refused in (project.resume(), project.run("--sandbox"), project.cli("doctor", "--sandbox")):
        assert refused.status == 2
        assert "The sandbox cannot start: bwrap: No permissions" in " ".join((refused.err + refused.out).split())
    assert project.cli("doctor").status == 0
    assert project.starts(1) == 1

    broken.unlink()
    assert project.resume().phases == {"1": "landed"}
    assert project.landed("a.py") == ["a", "1", "2"]
    assert (project.stage / "hook").read_text().split() == ["confined", "confined"]


def test_a_question_is_answered_and_a_stopped_agent_can_still_give_its_cost(confined, allow):
    project = confined
    script = """trap 'result "{\\"cost_usd\\": 0.25}"; exit' INT
        "$PARALLEL_ISSUES_ASK" "Drop the table?" && echo 1 >> a.py && release allowed; await never"""
    project.issue(1, does=script)
    running = project.start("--sandbox", "--no-auto-approve")
    allow("Drop the table?")
    project.released("allowed")

    project.cli("cancel")

    task = running.wait().tasks["1"]
    assert (task["phase"], task["cost_usd"]) == ("cancelled", 0.25)
    assert project.git("show", f"{task['branch']}:a.py").split() == ["a", "1"]


def test_a_host_that_a_scout_a_fresh_checkout_or_a_dead_supervisor_was_refused_is_reported(confined, serve):
    project = confined
    scout, base, proof, lost = (serve("127.0.0.2").host for _ in range(4))
    get = f"{sys.executable} -Sc 'import sys, urllib.request as u; u.urlopen(\"http://\" + sys.argv[1])'"
    fresh = f"if [ -e file-1.txt ]; then {get} {proof}; else {get} {base}; release base; fi"
    project.configure(
        check=f"release() {{ touch {project.stage}/released/$1; }}; [ $PARALLEL_ISSUES_ROLE = build ] || {fresh}; true"
    )
    project.issue(
        1, "Make it better.", does=[f"touch file-1.txt; {get} {lost}; await base; release asked; await never", "true"]
    )
    project.script(1, f"""{get} {scout}; result '{{"files": ["file-1.txt"]}}'""", role="scout")
    running = project.start("--sandbox", "--unknown", "scout")
    project.released("asked")
    journal = next(project.root.glob(".git/parallel-issues/runs/*/jobs/*-1-1/journal.json"))
    os.kill(json.loads(journal.read_text())["data"]["pid"], 9)

    assert running.wait().phases == {"1": "landed"}
    report = next(project.root.glob("docs/plans/*.md")).read_text().partition("### Notices")[2]
    assert [host for host in (scout, base, proof, lost) if host not in report] == []


def test_scouts_pre_push_and_a_fast_forward_run_nothing_unconfined(confined, github):
    project, said = confined, confined.stage / "said"
    tell = f"if test -e {put(project.folder / 'diary')} || env | grep -q {github.token}; then echo open; "
    tell += f"else echo confined; fi >> {said}"
    for name in ("pre-push", "post-merge"):
        hook(project, name, tell)
    project.issue(1, "Make it better.")
    project.script(1, f"""{tell}; result '{{"files": ["file-1.txt"]}}'""", role="scout")
    project.issue(2, "Add `file-2.txt`.")

    assert project.run("--sandbox", "--unknown", "scout", "--merge", "never", only=[1]).phases == {"1": "ready"}
    locally = project.run("--sandbox", "--land", "local", "--into", "trunk", "--merge", "auto", only=[2])

    assert (locally.status, (project.root / "file-2.txt").exists()) == (0, True)
    assert said.read_text().split() == ["confined", "confined"]
