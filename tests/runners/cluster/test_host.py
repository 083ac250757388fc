from parallel_issues.model.job import Ending, GateResult, Job, Outcome, Role
from parallel_issues.runners.cluster.host import credentials_in
from parallel_issues.structs import replace
from parallel_issues.system.masking import SecretMask

JOB = Job("r1-1-1", "r1", "1", "A title", "a" * 40, Role.BUILD, "claude", prompt="caf\udce9")


def test_a_workers_credentials_are_masked():
    mask = SecretMask(
        credentials_in(
            {"A_API_KEY": "sk-12345678", "DB": "pg://u:p4ssw0rd-1@db", "KEYBOARD": "us-layout", "A_TOKEN": "1"}
        )
    )
    outcome = Outcome(Ending.DONE, gates=(GateResult("check", False, "sk-12345678 p4ssw0rd-1 us-layout 1"),))

    assert (
        SecretMask(credentials_in({"CACHE_KEY": JOB.start})).record(replace(outcome, head=JOB.start)).head == JOB.start
    )
    assert mask.record(outcome).gates[0].output == "*** *** us-layout 1"
    assert mask.data(b"a sk-12345678") == b"a ***********"
