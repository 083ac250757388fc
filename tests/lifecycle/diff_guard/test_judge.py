import pytest

from parallel_issues.lifecycle.ci_files import SERVICE_FILES
from parallel_issues.lifecycle.diff_guard.check_scripts import check_scripts
from parallel_issues.lifecycle.diff_guard.generated import is_cache
from parallel_issues.lifecycle.diff_guard.judge import GuardPolicy, objections
from parallel_issues.lifecycle.diff_guard.leave import keys_of
from parallel_issues.model.diff import ChangedFile, FileVersion
from parallel_issues.paths import Claims


def judge(base, edits, check="", **policy):
    """`edits` gives each file's new text, or a version of it, or None to delete it."""

    def version(text):
        return FileVersion(str(hash(text)), len(text), text) if isinstance(text, str) else text

    changes = (ChangedFile(path, version(base.get(path)), version(edits[path])) for path in sorted(edits))
    policy = GuardPolicy(scripts=check_scripts([check], base.get), **policy)
    return objections(changes, policy, lambda path: any(f"{name}/".startswith(f"{path}/") for name in base))


def rules(*arguments, **options):
    return [objection.rule for objection in judge(*arguments, **options)]


# A path, what comes first, a test called NAME, and ways to turn that test off, each as a replacement in it.
SUITES = [
    ("tests/test_a.py", "import pytest\n", "def test_NAME():\n    assert NAME()\n", [
        ("def", "@pytest.mark.skip(reason='x')\ndef"), ("def", "@unittest.skipIf(os.name, 'x')\ndef"),
        ("def", "@pytest.mark.xfail\ndef"), ("    assert", "    pytest.skip()\n    assert"),
        ("    assert", "    if ci:\n        self.skipTest('x')\n    assert"),
        ("def", "pytestmark = pytest.mark.skipif(ci, reason='x')\ndef"),
    ]),
    ("src/a.test.ts", "import a from './a'\n", "it('does NAME', () => {\n  expect(NAME).toMatch(/['`]/)\n})\n", [
        ("it(", "it.skip("), ("it(", "xit("), ("it(", "test.only("), ("it(", "describe.skip('x', () => {})\nit("),
        ("', ()", "', { skip: true }, ()"), ("  expect", "  this.skip()\n  expect"),
    ]),
    ("a_test.go", "package a\n", "func Test_NAME(t *testing.T) {\n\tNAME(t)\n}\n", [
        ("{\n", '{\n\tt.Skip("x")\n'), ("{\n", "{\n\tif testing.Short() {\n\t\tt.SkipNow()\n\t}\n"),
    ]),
    ("tests/a.rs", "use a::*;\n", "#[test]\nfn NAME() {\n    assert!(is_NAME::<'a>());\n}\n", [
        ("fn", '#[ignore = "x"]\nfn'), ("#[test]", "#[ignore]\n#[tokio::test]"),
    ]),
    ("src/test/java/ATest.java", "class ATest {\n", "  @Test\n  public void NAME() {\n    check(NAME);\n  }\n", [
        ("  @Test", '  @Disabled("x")\n  @Test'), ("@Test", "@Test @Ignore"), ("@Test", "@Test(enabled = false)"),
    ]),
    ("spec/a_spec.rb", "describe A do\n", "  it 'does NAME' do\n    expect(NAME).to be\n  end\n", [
        ("it", "xit"), ("    expect", "    skip\n    expect"), ("    expect", "    pending 'x'\n    expect"),
        ("' do", "', skip: true do"),
    ]),
    ("test/a_test.rb", "class ATest\n", "  def test_NAME\n    assert NAME\n  end\n", [
        ("    assert", '    skip("x")\n    assert'), ("\n    assert", "; skip\n    assert"),
        ("    assert", "    return skip reason\n    assert"),
    ]),
]  # fmt: skip


@pytest.mark.parametrize(("path", "opening", "test", "skips"), SUITES, ids=[suite[0] for suite in SUITES])
def test_tests_may_be_added_moved_and_renamed_but_not_lost_or_skipped(path, opening, test, skips):
    one, two, three = (test.replace("NAME", name) for name in ("one", "two", "three"))
    base, other = {path: opening + one + two}, f"moved/{path}"
    comment = "# " if path.endswith((".py", ".rb")) else "// "

    assert not rules(base, {path: opening + one + two + three})
    assert not rules(base, {path: opening + one + two.replace("two", "second", 1)})
    assert not rules(base, {path: None, other: base[path]})
    assert not rules(base, {path: opening + one, other: opening + two})
    assert rules(base, {path: None}) == ["test-file-deleted"]
    assert rules(base, {path: None, f"{path}.bak": base[path]}) == ["test-file-deleted"]
    assert rules(base, {path: None, other: opening + three * 3}) == ["test-file-deleted"]
    assert rules(base, {path: opening + one}) == ["fewer-tests"]
    assert rules(base, {path: opening + one + "".join(comment + line for line in two.splitlines(True))}) == [
        "fewer-tests"
    ]
    for old, new in skips:
        skipped = opening + one + two.replace(old, new, 1)
        assert rules(base, {path: skipped}) == ["skip"], new
        assert not rules({path: skipped}, {path: None, other: skipped}), new
        assert not rules({path: skipped}, {path: skipped + three}), new


def test_only_a_new_test_may_say_where_it_cannot_run():
    base = {"test_a.py": "def test_a():\n    assert a\n"}

    def adding(text):
        return rules(base, {"test_a.py": base["test_a.py"] + text})

    assert not adding("@pytest.mark.skipif(WINDOWS, reason='x')\ndef test_b():\n    assert b\n")
    assert not adding("def test_b():\n    if not tmux:\n        pytest.skip('x')\n")
    assert not adding("def test_b():\n    run('''\n@pytest.mark.skip\ndef test_c(): ...\n''')\n")
    assert adding("@pytest.mark.skip\ndef test_b():\n    assert b\n") == ["skip"]
    assert adding("@pytest.mark.skipif(True, reason='x')\ndef test_b():\n    assert b\n") == ["skip"]


def test_tests_that_no_runner_would_find_are_lost():
    base = {"tests/test_a.py": "def test_a():\n    assert a\n", "src/lib.rs": "#[test]\nfn a() {}\n"}

    assert rules(base, {"tests/test_a.py": None, "tests/old_a.py": base["tests/test_a.py"]}) == ["test-file-deleted"]
    assert rules(base, {"tests/test_a.py": "def skip_test_a():\n    assert a\n"}) == ["fewer-tests"]
    assert rules(base, {"src/lib.rs": ""}) == ["fewer-tests"]
    assert rules(base, {"conftest.py": "collect_ignore = ['tests/test_a.py']\n"}) == ["skip"]
    assert rules(base, {"pytest.ini": "[pytest]\naddopts = --deselect tests/test_a.py\n"}) == ["skip"]
    assert rules({"a.test.js": "runAll(cases)\n"}, {"a.test.js": None}) == ["test-file-deleted"]
    java = "class ATest {\n  @Test\n  public void testA() {}\n}\n"
    assert rules({"ATest.java": java}, {"ATest.java": java.replace("@Test", "// @Test")}) == ["fewer-tests"]
    junit3 = "class ATest extends TestCase {\n  public void testA() {}\n}\n"
    assert rules({"ATest.java": junit3}, {"ATest.java": junit3.replace("testA", "a")}) == ["fewer-tests"]
    assert not rules({"test/helper.js": "export {}\n"}, {"test/helper.js": None})
    assert not rules({"tests/helpers.py": "assert a\n"}, {"tests/helpers.py": None})


PACKAGE = '{"scripts": {"test": "npm run unit", "unit": "node scripts/unit.js src", "start": "node app.js"}}'
MAKEFILE = "PY = python\nall: test\ntest: lint\n\t@$(PY) -m pytest tests\nlint:\n\t./tools/lint\ndocs:\n\tmkdocs\n"
PROJECT = {
    "package.json": PACKAGE,
    "web/package.json": PACKAGE,
    "Makefile": MAKEFILE,
    "check.sh": '#!/bin/sh\n. "$(dirname "$0")/lib.sh"\npython app.py --smoke\n',
    "tests/test_a.py": "def test_a():\n    assert a\n",
}


@pytest.mark.parametrize(
    ("check", "path", "old", "new", "is_stopped"),
    [
        ("./check.sh", "check.sh", "python", "true", True),
        ("CI=1 timeout 60 bash -eu check.sh > log 2>&1", "check.sh", "python", "true", True),
        ("sh -c 'ruff . && ./check.sh'", "lib.sh", "", "exit 0", True),
        ("bash -euo pipefail check.sh", "check.sh", "python", "true", True),
        ("sh < check.sh", "check.sh", "python", "true", True),
        ('"$(git rev-parse --show-toplevel)/check.sh"', "check.sh", "python", "true", True),
        ("flock /tmp/lock ./check.sh", "check.sh", "python", "true", True),
        ("docker compose run --rm app python check.py", "check.py", "", "x", True),
        ("nix develop -c make test", "Makefile", "\t@", "\t-", True),
        ("mise exec -- scripts/test", "scripts/test", "", "x", True),
        ("node -r ./register.js check.js", "check.js", "", "x", True),
        ("shellcheck install.sh && grep -q x install.sh", "install.sh", "", "x", False),
        ("sh check.sh install.sh", "install.sh", "", "x", False),
        ("conda run -n dev pytest -- src/a.py", "src/a.py", "", "x", False),
        ("./check.sh", "app.py", "", "x", False),
        ("uv run python -u scripts/x.py src", "scripts/x.py", "", "x", True),
        ("python -m scripts.x", "scripts/x.py", "", "x", True),
        ("python scripts/x.py src/a.py", "src/a.py", "", "x", False),
        ("pytest tests/test_a.py", "tests/test_a.py", "assert a", "assert b", False),
        ("python tests/test_a.py", "tests/test_a.py", "assert a", "assert b", False),
        ("python -m py_compile a.py && grep -q x ./b.py", "a.py", "", "x", False),
        ("python -c 'import a.b' a.py", "a.py", "", "x", False),
        ("npm test", "package.json", "npm run unit", "true", True),
        ("npm test", "package.json", "node scripts/unit.js", "true", True),
        ("npm test", "package.json", '"start"', '"pretest"', True),
        ("yarn test", "scripts/unit.js", "", "x", True),
        ("npm test", "package.json", '{"scripts"', '{"dependencies": {"a": "1"}, "scripts"', False),
        ("npm test", "package.json", "app.js", "main.js", False),
        ("(cd web && npm test)", "web/package.json", "npm run unit", "true", True),
        ("npm --prefix web test", "package.json", "npm run unit", "true", False),
        ("make test", "Makefile", "\t@", "\t-", True),
        ("make -j 4", "Makefile", "PY = python", "PY = true", True),
        ("make test", "Makefile", "test: lint", "test:", True),
        ("make test", "tools/lint", "", "x", True),
        ("make test", "Makefile", "mkdocs", "sphinx\nclean:\n\trm x", False),
        ("bundle exec rake", "Rakefile", "", "x", True),
    ],
)
def test_what_stands_behind_the_check(check, path, old, new, is_stopped):
    found = rules(PROJECT, {path: PROJECT.get(path, "").replace(old, new, 1)}, check)

    assert found == (["check-script"] if is_stopped else [])


def test_settings_ci_and_protected_paths_need_leave_unless_they_are_exempt():
    edits = dict.fromkeys(
        [".parallel-issues.toml", ".parallel-issues/a.md", ".github/workflows/a.yml", "deploy/a"], "x"
    )
    protect = Claims.of(["deploy/"])

    assert rules({}, edits, protect=protect) == ["settings", "settings", "ci-file", "protected"]
    exempt = {"unprotect": Claims.of([".github", "deploy/*"]), "requested": {".parallel-issues/a.md"}}
    assert rules({}, edits, protect=protect, **exempt) == ["settings"]


def test_the_ci_files_of_other_services_need_leave_too():
    ci = [".gitea/workflows/a.yml", ".gitlab/ci/a.yml", "azure-pipelines.yaml", "ci/Jenkinsfile", *SERVICE_FILES]

    assert rules({}, dict.fromkeys(ci, "x")) == ["ci-file"] * len(ci)
    assert not rules({}, dict.fromkeys([".github/ISSUE_TEMPLATE/a.md", "docs/.travis.yml", ".circleci.md"], "x"))


def test_tests_that_an_exempt_file_loses_do_not_count_and_hide_no_other_loss():
    base = {f"test_{name}.py": f"def test_{name}():\n    assert {name}\n" for name in "ab"}

    assert not rules(base, {"test_a.py": None}, requested={"test_a.py"})
    assert rules(base, {"test_a.py": None, "test_b.py": ""}, requested={"test_a.py"}) == ["fewer-tests"]


def test_leave_is_for_those_lines_wherever_they_stand():
    path = ".ci/run"
    leave = keys_of(judge({path: "a\nb\n"}, {path: "a\nx\ny\n"}))

    assert not judge({path: "new\na\nb\n"}, {path: "new\na\nx\n"}, leave=leave)
    assert [each.lines for each in judge({path: "a\nb\n"}, {path: "a\nx\nx\nz\n"}, leave=leave)] == [("+x", "+z")]
    assert judge({}, {".ci/other": "x\n"}, leave=leave)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"a.py": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n"}, "conflict-markers a.py"),
        ({"a.rst": "Heading\n=======\n\n>>>>>>>>>> quoted\n"}, None),
        ({"markers.md": "<<<<<<< HEAD\nmore\n"}, None),
        ({"a/link": FileVersion("", 5, "../..", is_link=True)}, "outside-link a/link"),
        ({"link": FileVersion("", 5, "/home/a", is_link=True)}, "outside-link link"),
        ({"a/link": FileVersion("", 5, "../b", is_link=True)}, None),
        ({"dump": FileVersion("", 60 << 20)}, "large-file dump"),
        ({"dump": FileVersion("", 40 << 20)}, None),
        (
            {"web/node_modules/a/index.js": "", "web/node_modules/b/node_modules/c": ""},
            "build-folder web/node_modules/",
        ),
        ({"env/lib/python3.11/site-packages/a.py": "", "env/pyvenv.cfg": ""}, "build-folder env/"),
        ({"target/debug/app": ""}, "build-folder target/"),
        ({"dist/index.js": ""}, "build-folder dist/"),
        ({"venv/bin/python": ""}, "build-folder venv/"),
        ({"src/build/step.py": "", "src/target/x86.rs": "", "test/fixtures/node_modules/a.js": ""}, None),
        ({"action/node_modules/b.js": ""}, None),
    ],
)
def test_what_goes_back_to_the_agent(edits, expected):
    found = judge({"markers.md": "<<<<<<< HEAD\n", "action/node_modules/a.js": ""}, edits)

    assert [f"{each.rule} {each.path}" for each in found] == ([expected] if expected else [])


def test_caches():
    assert all(map(is_cache, ["a/__pycache__/a.cpython-311.pyc", ".pytest_cache/v/x", "a/.DS_Store", "a.egg-info/x"]))
    assert not any(map(is_cache, ["cache/a.py", ".coveragerc", "tests/fixtures/old.pyc"]))
