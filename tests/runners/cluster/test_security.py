"""What the server gets to see, what a worker accepts, and how the two connect."""

import asyncio
import json
from base64 import b64decode

import pytest
from temporalio.client import WorkflowFailureError

from parallel_issues.config.settings import Settings
from parallel_issues.model.job import Job, Role
from parallel_issues.runners.cluster import sealing, wire
from parallel_issues.runs.services import Services
from parallel_issues.system.git import Git
from tests.support.cluster_tls import SERVER_NAME, tls_proxy, write_certificates

pytestmark = pytest.mark.full


def readable(value):
    """Every text in a history, with the payloads decoded."""
    if isinstance(value, dict):
        decoded = b64decode(value["data"]).decode(errors="replace") if "data" in value else ""
        return decoded + "".join(map(readable, value.values()))
    return "".join(map(readable, value)) if isinstance(value, list) else str(value)


def test_no_secret_prompt_or_command_enters_a_history(project, cluster):
    key, in_file, in_issue = "sk-the-workers-own-key", "password-in-a-dot-env", "pasted-into-the-issue"
    says = 'echo "$MODEL_API_KEY"; cat .env; result "{\\"summary\\": \\"$MODEL_API_KEY\\"}"'
    project.issue(1, f"Use {in_issue}.", does=[f"{says}; echo bug > a.py", f"{says}; echo mended > a.py"])
    worker = cluster.machine("w1", env={"MODEL_API_KEY": key}, copy=[".env"], check="env; cat .env; ! grep bug a.py")
    (worker.root / ".env").write_text(f"{in_file}\n")
    worker.start()

    result = project.run(*cluster.flags, "--merge", "auto")
    log = project.cli("logs", "1").out

    assert (result.status, in_file in project.prompt(1, start=2), in_file in log) == (0, True, True)
    assert key not in log + project.prompt(1, start=2) + result.out + result.err
    histories = cluster.server.histories()
    seen = readable(histories)
    assert (len(histories), seen.count('"agent":"mine"') >= 4) == (3, True)
    for secret in (key, in_file, in_issue, project.env["GH_TOKEN"], "agent.sh", "grep bug"):
        assert secret not in seen
        assert secret.encode() not in b"".join(file.read_bytes() for file in cluster.server.folder.glob("db*"))


def test_a_secret_in_a_workers_diff_stays_on_the_worker_and_goes_back_to_the_agent(project, cluster):
    secret = "sk-live-4f9a8b7c6d5e4f3a2b1c"
    leaks = f"echo 1 >> a.py; git commit -qam 'Try {secret}'; cp .env .env.bak; echo {secret} >> b.py"
    project.issue(1, does=[leaks, "echo 1 >> b.py; echo lib/ > .gitignore; mkdir lib; echo 1 > lib/util.py"])
    project.issue(2, does="mkdir .circleci; echo 2 > .circleci/config.yml")
    worker = cluster.machine("w1", copy=[".env"])
    (worker.root / ".env").write_text(f"API_KEY={secret}\n")
    worker.start()

    result = project.run(*cluster.flags, "--merge", "auto")

    assert (result.phases, result.tasks["2"]["waits_for"]) == ({"1": "landed", "2": "held"}, "leave")
    assert result.tasks["2"]["branch"] not in project.git("branch", cwd=project.bare)
    assert result.tasks["1"]["changed_files"] == [".gitignore", "a.py", "b.py"]
    assert "on the worker w1" in result.tasks["1"]["notices"][-1]
    assert "a secret from `.env` in `.env.bak` and `b.py`" in project.prompt(1, start=2)
    sent = project.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)", cwd=project.bare).split()
    assert secret not in project.git("show", *sent, cwd=project.bare) + result.out
    assert secret in worker.git("log", "--all", "-p")


def test_a_worker_refuses_another_format_and_unsound_fields(project, cluster, monkeypatch):
    worker = cluster.worker("w1")
    monkeypatch.setattr("os.environ", project.env)
    services = Services(Git(project.root), Settings(temporal=cluster.server.address), "r1")
    (info,) = services.cluster.workers.available

    async def refusal(id, message):
        client = await services.cluster.endpoint.connect()
        with pytest.raises(WorkflowFailureError) as failure:
            await client.execute_workflow(wire.JOB_WORKFLOW, message, id=id, task_queue=info.queue)
        return failure.value.cause.cause.message

    job = Job("j2", "../r1", "1", "A title", "--help", Role.BUILD, "mine")
    unsound = wire.pack(sealing.seal(wire.JobRequest(job, 30), job, sealing.new_key(), info.key))

    assert "format version 2, not 1. Install the same version" in asyncio.run(refusal("j1", {**unsound, "format": 2}))
    assert (
        asyncio.run(refusal("j2", unsound)) == "the worker w1 refused the job: these fields are not valid: run, start"
    )
    worker.running.said("format version 2")


def test_tls_with_client_certificates_a_profile_and_a_namespace(project, cluster):
    folder = project.folder
    write_certificates(folder)
    project.issue(1, does='echo "key: $TEMPORAL_API_KEY" > file-1.txt')
    with tls_proxy(folder, cluster.server.port) as address:
        tls = {"server_ca_cert_path": "ca.pem", "client_cert_path": "client.pem", "client_key_path": "client.key"}
        (folder / "temporal.toml").write_text(
            f'[profile.work]\naddress = "{address}"\nnamespace = "team"\n[profile.work.tls]\n'
            + f'server_name = "{SERVER_NAME}"\n'
            + "".join(f"{name} = {json.dumps(str(folder / file))}\n" for name, file in tls.items())
        )
        profile = {"TEMPORAL_CONFIG_FILE": str(folder / "temporal.toml"), "TEMPORAL_PROFILE": "work"}
        cluster.worker("w1", flags=(), env={**profile, "TEMPORAL_API_KEY": "a-made-up-api-key"})
        project.env |= {
            "TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": "team", "TEMPORAL_TLS_SERVER_NAME": SERVER_NAME,
            "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(folder / "ca.pem"),
        }  # fmt: skip

        refused = project.run("--temporal", "env")
        assert (refused.status, f"Temporal server at {address} cannot be used" in refused.err) == (2, True)

        project.env["TEMPORAL_TLS_CLIENT_CERT_PATH"] = str(folder / "client.pem")
        project.env["TEMPORAL_TLS_CLIENT_KEY_PATH"] = str(folder / "client.key")
        assert project.run("--temporal", "env", "--merge", "auto").each("host") == {"1": "w1"}
    assert (project.landed("file-1.txt"), cluster.server.histories()) == (["key:"], {})
