"""Crews, second opinions and verdicts, on a pasted list."""

import json

CLEAN = """result '{"summary": "Looks right.", "findings": []}'"""
HIGH = """result '{"summary": "Not yet.", "findings": [{"severity": "high", "text": "The token never expires."}]}'"""
RISKY = "Add a password reset endpoint to a.py"


def run_list(project, *items, flags=()):
    return project.cli("--list", "-", "--yes", "--json", *flags, stdin="".join(f"- {item}\n" for item in items))


def test_only_the_risky_item_gets_a_crew_and_a_repair_leads_to_consensus(project):
    project.script(1, "echo 1 >> a.py")
    project.script(2, "echo 2 >> README.md")
    project.script(1, CLEAN, "review")
    project.script(1, [HIGH, CLEAN], "review", "other")

    result = run_list(project, RISKY, "Fix the typo in README.md", flags=["--reviewer", "other"])

    assert (result.status, result.each("verdict")) == (0, {"1": "consensus", "2": None})
    assert "0 routed, 1 light, 1 full-crew" in result.err
    assert (project.starts(1, "review"), project.starts(2, "review")) == (4, 0)
    assert "The token never expires." in project.prompt(1, start=2)
    folder = project.root / ".git/parallel-issues/runs" / result.json["run"]
    assert json.loads((folder / "consent.json").read_text()) == {"reviewer": "other", "consent": "verify"}
    assert json.loads((folder / "verdicts.json").read_text())["1"]["verdict"] == "consensus"
    assert json.loads((folder / "classification.json").read_text())["tasks"]["1"]["risk"] == "high"


def test_a_finding_that_survives_the_repairs_holds_the_task_with_both_views(project):
    project.configure(repairs=1, reviewer="other")
    project.script(1, """echo 1 >> README.md; result '{"summary": "It is safe as it is."}'""")
    project.script(1, f"echo scribble > README.md; {HIGH}", "review", "other")

    held = run_list(project, "Document the cache in README.md !MAX")
    assert (held.status, held.phases, held.each("verdict")) == (1, {"1": "held"}, {"1": "divergent"})
    report = (project.root / held.json["document"]).read_text()
    assert all(view in report for view in ("It is safe as it is.", "The token never expires."))

    assert project.resume("--accept", "1").phases == {"1": "landed"}
    assert project.landed("README.md") == ["# Shop", "1", "1"]


def test_a_reviewer_that_exits_in_silence_proves_nothing(project):
    project.script(1, "echo 1 >> a.py")

    assert run_list(project, RISKY, flags=["--reviewer", "other"]).each("verdict") == {"1": "single-source"}


def test_yes_is_no_consent_to_a_reviewer_that_nobody_named(project):
    project.configure(agents={"mine": {"command": project.agent()}, "codex": {"command": project.agent("codex")}})
    project.script(1, "echo 1 >> a.py")

    refused = run_list(project, RISKY, flags=["--full-power"])
    assert (refused.status, project.starts(1)) == (2, 0)
    assert "--reviewer" in refused.err

    assert run_list(project, RISKY).each("verdict") == {"1": "single-source"}
    assert "codex" not in (project.stage / "starts").read_text()


def test_research_changes_nothing_and_hands_its_findings_to_what_depends_on_it(project):
    project.script(1, """echo scribble > a.py; result '{"summary": "Redis fits best."}'""", "research")
    project.script(2, "echo 2 >> b.py")

    result = run_list(project, "Research which cache library fits", "Add a cache to b.py, after 1")

    assert (result.status, result.phases) == (0, {"1": "reported", "2": "landed"})
    assert "Redis fits best." in project.prompt(2)
    assert "Redis fits best." in (project.root / result.json["document"]).read_text()
    assert project.landed("a.py") == ["a"]


def test_a_repository_can_change_a_crew_and_a_tracer_prepares_the_builder(project):
    crews = '[crews]\ndebug = { members = ["tracer", "builder", "speed"] }\n[roles]\nspeed = "Look for slow loops."\n'
    project.commit({".parallel-issues/crews.toml": crews})
    project.script(1, """result '{"summary": "Line 3 is wrong."}'""", "research")
    project.script(1, "echo 1 >> a.py")

    run_list(project, "Fix the crash when the cart is empty", flags=["--full-power", "--reviewer", "other"])

    assert "Line 3 is wrong." in project.prompt(1)
    assert "Look for slow loops." in project.prompt(1, role="review")


def test_a_crew_with_two_writers_is_refused(project):
    project.commit({".parallel-issues/crews.toml": '[crews]\ndev = { members = ["builder", "builder"] }\n'})

    result = run_list(project, RISKY)

    assert result.status == 2
    assert "exactly one `builder`" in result.err
