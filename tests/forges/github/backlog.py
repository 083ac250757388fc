"""A hundred issues on the fake GitHub, and the things that real ones come with. Each trait may join any other."""

WAYS = {
    "range": ("1-100",),
    "label": ("--label", "ready"),
    "milestone": ("--milestone", "v1"),
    "parent": ("--parent", "200"),
    "all-ready": ("--all-ready",),
}
FILES = {f"old{number}.py": f"the text of file {number}\n" for number in range(1, 10)}


def backlog(github, *traits):
    github.add_issue(200, "Epic")
    for number in range(1, 101):
        github.add_issue(number, body=f"Add `new{number}.py`.", labels=["ready"], milestone="v1", parent=200)
    for trait in traits:
        trait(github)


def _say(github, number, text):
    github.issues[number].body += f"\n\n{text}"


def outside_blockers(github):
    """#12 waits for #11, which waits for an open chain outside. #13 to #100 wait for 176 closed issues."""
    github.add_issue(301, body="Depends on #302")
    github.add_issue(302, body="Depends on #303")
    github.add_issue(303)
    _say(github, 11, "Depends on #301")
    _say(github, 12, "Depends on #11")
    for number in range(13, 101):
        for closed in (1000 + number, 2000 + number):
            github.add_issue(closed, state="closed", author="colleague")
        _say(github, number, f"Depends on #{1000 + number} and #{2000 + number}")


def other_repositories(github):
    github.add_issue(7, "Upstream", repo="other/lib")
    github.add_issue(8, "Released", repo="other/lib", state="closed")
    _say(github, 13, "Blocked by other/lib#7")
    _say(github, 14, "Depends on https://github.com/other/lib/issues/8 and hidden/repo#1")


def native_links(github):
    github.add_issue(310)
    github.issues[15].blocked_by = [310]
    github.issues[17].blocked_by = [16]


def an_epic_that_orders(github):
    github.add_person("planner")
    github.add_issue(320)
    github.issues[200].author = "planner"
    _say(github, 200, "#19 depends on #18.\n\n#20 depends on #320.")


def nested_epics(github):
    github.add_person("lead")
    for epic in (201, 202):
        github.add_issue(epic, "Part", parent=200, author="lead")
    for number in range(61, 101):
        github.issues[number].parent = 201 + number % 2


def task_lists(github):
    """In place of the epic's native links."""
    children = [issue for issue in github.issues.values() if issue.parent == 200]
    _say(github, 200, "## Tasks\n" + "\n".join(f"- [ ] #{issue.number}" for issue in children))
    for issue in children:
        issue.parent = None
        _say(github, issue.number, "Parent: #200")


def comments(github):
    """Of the three that try to order a task, only the one with write access may."""
    github.add_person("hidden", "write", "NONE")
    github.add_person("reader", "read", "MEMBER")
    for number in range(1, 101):
        github.issues[number].author = f"reporter{number}"
        github.comment(number, "Soon.", "colleague")
        github.comment(number, "+1", f"stranger{number}")
    for number, author in ((21, "hidden"), (22, "reader"), (23, "stranger")):
        github.comment(number, "Depends on #24", author)


def a_long_thread(github):
    for index in range(150):
        github.comment(25, "+1", f"fan{index}")
    github.comment(25, "Depends on #26", "colleague")


def open_pulls(github):
    for number in range(31, 36):
        github.add_pull({f"new{number + 10}.py": "x"}, f"Closes #{number}", number=400 + number)


def a_rename(github, number=1):
    files = {f"old{number}.py": None, f"moved{number}.py": FILES[f"old{number}.py"]}
    github.add_pull(files, f"Closes #{number}", number=400 + number)
    _say(github, 50 + number, f"Edit `old{number}.py`.")


def a_large_team(github):
    """More collaborators than one page holds, with those who speak at the end."""
    others = {login: github.people.pop(login) for login in list(github.people)}
    for index in range(150):
        github.add_person(f"employee{index}", "read", "MEMBER")
    github.people.update(others)


def a_read_only_token(github):
    github.add_person("maintainer", "read")


def no_list_of_collaborators(github):
    github.lists_collaborators = False


USUAL = (outside_blockers, other_repositories, native_links, an_epic_that_orders, comments, open_pulls)
