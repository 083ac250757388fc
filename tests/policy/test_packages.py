import pytest

from parallel_issues.policy.packages import is_manifest, packages


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("web/package.json", '{"name": "x", "devDependencies": {"@scope/Zod": "1"}}', {"@scope/zod"}),
        (
            "pyproject.toml",
            '[project]\ndependencies = ["httpx>=1"]\n[dependency-groups]\ndev = ["ruff"]',
            {"httpx", "ruff"},
        ),
        ("Cargo.toml", '[package]\nname = "x"\n[dependencies]\nserde = { version = "1" }', {"serde"}),
        ("go.mod", "module a.b/c\nrequire (\n\texample.org/x/text v0.3.0\n)", {"example.org/x/text"}),
        ("requirements/dev.txt", "# tools\n-r base.txt\nPytest==8", {"pytest"}),
        ("package.json", "{broken", set()),
    ],
)
def test_the_packages_that_a_manifest_names(path, text, found):
    assert is_manifest(path)
    assert packages(path, text) == found
