"""What a run refuses before it contacts any server."""

import sys


def test_a_command_line_cannot_be_sent(project):
    project.issue(1)
    refused = project.run("--temporal", "env", "--agent-command", "true")
    assert (refused.status, "never carries a command line" in refused.err) == (2, True)


def test_without_the_extra_a_local_run_works_and_a_cluster_says_what_to_install(project):
    hidden = "import sys; sys.modules['temporalio'] = None; from parallel_issues.cli.main import main; main()"
    project.program = [sys.executable, "-c", hidden]
    project.issue(1)

    assert [project.run().status, project.cli("--help").status, project.cli("logs", "1").status] == [0, 0, 0]
    assert "Removed run" in project.cli("clean", "--older-than", "0s").out
    for refused in (project.run("--temporal", "env"), project.cli("worker")):
        assert (refused.status, "parallel-issues[cluster]" in refused.err) == (2, True)
