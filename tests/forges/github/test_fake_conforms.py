"""The fake's REST replies, and the client's requests, against GitHub's OpenAPI description."""

import json

import jsonschema

from parallel_issues.config.settings import MergeMethod, PullSettings
from tests.support.fake_github import Job, Thread
from tests.support.fake_github.graph import OCTOKIT
from tests.support.fake_github.rest import REPO, ROUTES


def with_nulls(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema needs a choice."""
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


def use_every_endpoint(github, tracker, forge):
    github.broken_fields = {"viewer", "collaborators", "reviewThreads", "files"}
    github.ci = lambda commit: [Job("test", "failure", "log"), Job("scan", status=True)]
    github.add_person("maintainer", "admin")
    github.add_issue(1, labels=["bug"], milestone="v1", state="closed")
    github.add_issue(2, labels=["idea"], milestone="v1")
    github.push("work", {"shop.py": None, "store.py": "one\n"})
    for body in ("a", "b"):
        pull = github.pulls[forge.open_pull("work", "trunk", "Title", body)]
        forge.put_comment(2, "marker", body)
    github.naming = lambda branch: [{"type": "creation", "ruleset_id": 1}] if branch == "new" else []
    tracker.name_rule("new")
    github.teams.add("core")
    forge.set_title(pull.number, "Better")
    forge.set_base(pull.number, "trunk")
    forge.is_in_native_stack(pull.number)
    forge.was_closed_with_base(pull.number)
    forge.close_issue(github.add_issue(30).number, "trunk")
    forge.add_people_and_labels("work", pull.number, PullSettings(("bot",), ("colleague", "acme/core"), ("@me",)))
    forge.remove_comments(2, "marker", keep="")
    tracker.open_issues(["bug"], "1")
    github.broken_fields.add("issues")
    tracker.open_issues()
    child = tracker.create_issue("marker", "Title", "Body")
    for _ in range(2):
        tracker.link_issue(child, 2, [1])
    tracker.pull_files([pull.number])
    github.review(pull.number, "CHANGES_REQUESTED", threads=[Thread("a", 1, "b", replies=[("stranger", "c")])])
    thread = forge.pulls([pull.number])[pull.number].discussion.remarks[-1].thread
    forge.ask_for_review(pull.number, "colleague")
    forge.reply(pull.number, "reply", thread.id, "Done.")
    forge.rerun(forge.checks(pull.head)[0].run)
    for restricted in (False, True):
        github.fine_grained = restricted
        forge.log(forge.checks(pull.head)[0])
        github.protect(checks=["scan"], queue=not restricted, classic=restricted)
        forge.rules("trunk")
        forge.merge(pull.number, pull.head, MergeMethod.SQUASH, "Title", "Message")


def test_rest_traffic_matches_the_description(github, client):
    use_every_endpoint(github, *client())
    spec = json.loads((OCTOKIT / "openapi/generated/api.github.com.json").read_bytes(), object_hook=with_nulls)

    def resolved(node):
        return spec["components"][node["$ref"].split("/")[2]][node["$ref"].split("/")[3]] if "$ref" in node else node

    def faults(described, body):
        schema = resolved(described).get("content", {}).get("application/json", {}).get("schema", {})
        errors = jsonschema.Draft4Validator({"allOf": [schema], "components": spec["components"]}).iter_errors(body)
        return [jsonschema.exceptions.best_match([error]).message[-200:] for error in errors]

    found, succeeded = {}, set()
    for request in (request for request in github.requests if request.operation):
        operation, response = spec["paths"][request.operation][request.verb.lower()], request.response
        wrong = faults(operation.get("requestBody", {}), request.body)
        wrong += set(request.query) - {resolved(each)["name"] for each in operation.get("parameters", ())}
        if response.status < 400:
            wrong += faults(operation["responses"][str(response.status)], response.body)
            succeeded.add((request.verb, request.operation))
        if wrong:
            found[str(request)] = wrong

    assert found == {}
    assert succeeded == {("GET", "/user"), *((verb, REPO + path) for verb, path, *_ in ROUTES)}
