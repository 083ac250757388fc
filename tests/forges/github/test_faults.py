import logging
import socket
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.address import Address
from parallel_issues.forges.github import api
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.tracker import GitHubTracker
from parallel_issues.model.issue import Absence
from tests.support.fake_github import NEVER

reads = pytest.mark.parametrize("match", ["query", "GET"])


@reads
@pytest.mark.parametrize("kind", ["primary", "secondary"])
def test_a_short_rate_limit_is_waited_out(github, client, pauses, kind, match):
    told = []
    github.rate_limit(kind, seconds=5, match=match)
    assert client(on_wait=lambda *what: told.append(what))[0].issues([9])[9].absence is Absence.MISSING
    assert pauses == [pytest.approx(5, abs=1.5)]
    assert [("rate limit" in cause, seconds) for cause, seconds in told] == [(True, pauses[0])]


@reads
@pytest.mark.parametrize(("kind", "wait"), [("primary", 900), ("secondary", 900), ("bare", 60)])
def test_a_long_rate_limit_is_left_to_the_caller(github, tracker, pauses, kind, wait, match):
    github.rate_limit(kind, seconds=900, match=match)
    with pytest.raises(Outage) as raised:
        tracker.issues([9])
    assert raised.value.retry_after == pytest.approx(wait, abs=5)
    assert pauses == []


@pytest.mark.parametrize("offset", [-3600, 3600])
def test_a_rate_limit_ends_by_githubs_clock(github, tracker, pauses, offset):
    github.clock_offset = offset
    github.rate_limit("primary", seconds=5)
    assert tracker.repository().default_branch == "trunk"
    assert pauses == [pytest.approx(5.5, abs=1)]


@pytest.mark.parametrize("jump", [-3600, 3600])
def test_a_jump_of_our_clock_changes_no_wait(github, client, pauses, monkeypatch, jump):
    monkeypatch.setattr(api, "is_loopback", lambda url: False)
    github.add_issue(1)
    github.fail("POST /issues", 504, times=2)

    def on_wait(cause, seconds):
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + jump)

    client(on_wait=on_wait)[1].put_comment(1, "report", "text")
    assert (pauses, len(github.comments(1))) == ([3, 3], 1)


def test_a_page_of_text_in_place_of_a_list_is_refused(github, forge):
    github.fail("GET /pulls", 200, body="<html>Sign in to the network</html>")
    with pytest.raises(Refusal, match=r"list pull requests.*not JSON"):
        forge.find_pull("work/1")


def test_a_patient_caller_waits_longer_each_time(github, client, pauses):
    github.rate_limit("bare", times=2)
    assert client(retry_for=600)[0].repository().default_branch == "trunk"
    assert pauses == pytest.approx([60, 120], abs=1)


def test_an_outage_ends_the_call_in_time_and_passes(github, forge, pull, pauses):
    github.down = True
    with pytest.raises(Outage, match="503"):
        forge.put_comment(1, "report", "Done")
    assert 5 < sum(pauses) <= 20
    github.down = False
    assert forge.pulls([2])[2].head == pull.head


def test_a_server_that_never_answers_is_an_outage(monkeypatch):
    monkeypatch.setattr(api, "_TIMEOUT", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = Address("acme/shop", f"http://127.0.0.1:{silent.getsockname()[1]}", "github.com")
        with pytest.raises(Outage, match="did not answer in time"):
            GitHubTracker(RepositoryClient(address, "token", retry_for=0)).repository()


def test_an_outage_is_not_mistaken_for_an_absence_of_rules(github, forge):
    github.fail("GET /rules", 500, times=NEVER)
    with pytest.raises(Outage):
        forge.rules("trunk")


def test_lasting_refusals_name_the_cause_at_once(github, client, pull, pauses):
    with pytest.raises(Refusal, match=r"does not accept the token.*GH_TOKEN"):
        client(token="expired")[0].repository()
    with pytest.raises(Refusal, match=r"acme/typo is not on github\.com"):
        client("acme/typo")[0].repository()
    github.fail("query", 404)
    with pytest.raises(Refusal, match="GITHUB_API_URL"):
        client()[0].repository()
    github.close(2)
    github.add_person("maintainer", "read")
    with pytest.raises(Refusal, match=r"403.*write access"):
        client()[1].open_pull("work/1", "trunk", "Hats", "")
    assert pauses == []


def test_the_token_reaches_no_error_and_no_log(github, tracker, caplog):
    caplog.set_level(logging.DEBUG)
    github.fail("query", 403, message=f"Bad header: {github.token}")
    with pytest.raises(Refusal) as raised:
        tracker.repository()
    assert github.token not in "".join(traceback.format_exception(raised.value))
    assert github.token not in caplog.text.replace(f"Bad header: {github.token}", "")


@pytest.mark.parametrize("loopback", [True, False])
def test_only_writes_to_real_hosts_are_spaced(github, client, pauses, monkeypatch, loopback):
    monkeypatch.setattr(api, "is_loopback", lambda url: loopback)
    github.add_issue(1)
    forge = client()[1]
    started = time.monotonic()
    for marker in "abc":
        forge.put_comment(1, marker, "text")
    assert pauses == [] if loopback else time.monotonic() - started >= 2


def test_an_unclear_write_to_a_real_host_gets_time_to_show(github, client, pauses, monkeypatch):
    monkeypatch.setattr(api, "is_loopback", lambda url: False)
    github.add_issue(1)
    github.fail("POST /issues", 504, after=True)
    client()[1].put_comment(1, "report", "text")
    assert pauses == [pytest.approx(3, abs=0.5)]


def test_a_repository_named_like_a_fault_is_only_missing(client):
    with pytest.raises(Refusal, match="is not on"):
        client("acme/rate_limit-timeout")[0].repository()


def test_the_repository_is_read_once_under_its_own_spelling(github, client):
    tracker, _ = client("ACME/Shop")
    assert (tracker.repository().name, tracker.repository().can_push, len(github.requests)) == ("acme/shop", True, 1)


def test_threads_get_their_own_answers(github, tracker):
    for number in range(1, 9):
        github.add_issue(number, f"Issue {number}")
    with ThreadPoolExecutor(4) as pool:
        titles = list(pool.map(lambda number: tracker.issues([number])[number].title, range(1, 9)))
    assert titles == [f"Issue {number}" for number in range(1, 9)]


def test_a_poll_that_was_too_slow_stays_halved(github, client):
    numbers = [github.add_pull({str(n): "1"}).number for n in range(4)]
    github.fail(lambda request: request.body["query"].count("...P") > 2, 502, times=NEVER)
    forge = client(retry_for=0)[1]  # as when the failure itself has used up the time
    with pytest.raises(Outage):
        forge.pulls(numbers)

    assert [len(forge.pulls(numbers)) for _ in range(5)] == [4] * 5
    assert [request.response.status for request in github.requests].count(502) == 1


@pytest.mark.parametrize("body", ["", '{"data": {"repos', {"data": None}, {"data": {"repository": None}}, "<html>"])
def test_a_200_with_no_data_is_tried_again(github, forge, pull, body):
    github.fail("query", 200, body=body)
    assert forge.pulls([2])[2].head == pull.head


def test_an_empty_answer_is_not_an_empty_list(github, forge, pull):
    github.fail("GET /pulls", 200, body="")
    assert forge.find_pull("work/1") == 2


def test_a_web_server_is_no_github(github, tracker):
    github.fail("query", 200, body="<html>Welcome</html>")
    with pytest.raises(Refusal, match="There is no GitHub API"):
        tracker.repository()


def test_a_pull_request_is_opened_once_github_knows_its_branch(github, forge):
    github.push("work/1", {"a": "1"})
    github.fail("POST /pulls", 422, times=3, message="Validation Failed")
    assert forge.open_pull("work/1", "trunk", "Hats", "") == 1
