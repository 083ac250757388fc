import pytest

from parallel_issues.reading.issues.titles import TitleIndex

NAMES = TitleIndex(
    {
        "1": "[M3-03] Add the holds table",
        "2": "M3-04: Send overdue notices",
        "3": "feat(desk): Café menu",
        "4": "Task 1.2 Show loans by member",
        "5": "Show loans by branch",
        "wish-21-dark-mode": "Dark mode",
        "wish-2": "Other",
        "007-kiosk": "Self service",
    }
)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("m3-3", ("1",)),
        ("M3-04 notices", ("2",)),
        ("add holds table", ("1",)),
        ("Holds table", ("1",)),
        ("cafe-menu", ("3",)),
        ("Task 1.2", ("4",)),
        ("Task 1", ()),
        ("Show loans", ("4", "5")),
        ("wish-21", ("wish-21-dark-mode",)),
        ("planned/Wish-2.md", ("wish-2",)),
        ("007", ("007-kiosk",)),
        ("M3-05", ()),
        ("", ()),
    ],
)
def test_find(name, keys):
    assert NAMES.find(name) == keys
