import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.lifecycle.packages import is_manifest, packages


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
        ("package.json", '{"dependencies": [null]}', set()),
        ("requirements.txt", "\ufeffhttpx", {"httpx"}),
    ],
)
def test_the_packages_that_a_manifest_names(path, text, found):
    assert is_manifest(path)
    assert packages(path, text) == found


# Each as its text, in which % stands for the entries, and the form of an entry.
MANIFESTS = {
    "package.json": ('{"name": "x",\n"dependencies": {\n%"base": "1"}}', '"{}": "^1",'),
    "composer.json": ('{"require-dev": {\n%"base": "1"}}', '"{}": "^1",'),
    "pyproject.toml": ('[project]\ndependencies = [\n%"base"]', '"{}[extra]>=1",'),
    "Cargo.toml": ("[dependencies]\n%base = '1'", '"{}" = "1"'),
    "Pipfile": ("[dev-packages]\n%base = '*'", '"{}" = "*"'),
    "requirements.txt": ("%base\n# no", "{}==1"),
    "Gemfile": ("%gem 'base'\n# gem 'no'", 'gem "{}", "~> 1"'),
    "go.mod": ("module x.y/z\ngo 1.22\nrequire (\n%)", "{} v1.0.0"),
}


@given(
    st.sampled_from(list(MANIFESTS)), st.lists(st.sampled_from(["a.b", "Left.Pad", "x_1.y-z"]), unique=True),
    st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n", " \n\n\t"]),
)  # fmt: skip
def test_what_a_manifest_lists_reads_back_however_it_was_saved(path, names, mark, newline):
    frame, entry = MANIFESTS[path]
    text = mark + frame.replace("%", "".join(entry.format(name) + "\n" for name in names)).replace("\n", newline)
    assert packages(path, text) == {name.lower() for name in names} | ({"base"} if "base" in frame else set())


words = st.sampled_from(["dependencies", "optional-dependencies", "dependency-groups", "require", "Zod", "a b", ""])
shapes = st.recursive(
    words | st.sampled_from([None, True, 1.5]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(words, shapes, min_size=1, max_size=2), st.sampled_from([None, None, None, -1]))
def test_a_document_of_any_shape_gives_only_names_that_it_quotes(document, end):
    text = json.dumps(document)[:end]
    assert all(f'"{name}' in text.lower() for name in packages("package.json", text))
