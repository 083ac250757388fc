import subprocess

import pytest

from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.model.task import Batch, Kind, Origin
from parallel_issues.sources.predict import hubs, predict_files
from parallel_issues.system import prediction_index
from parallel_issues.system.git import Git
from tests.support.planned import layout, plan_of, task

SHOP = {
    "shop/cart.py": "def cart_total(items):\n    return sum(item.price for item in items)\n",
    "shop/mailer.py": "def sendReceipt(address):\n    smtp.deliver(address)\n",
    "shop/stock.py": "def reserve(warehouse):\n    warehouse.shelves.pop()\n",
    "tests/test_cart.py": "assert True\n",
    "README.md": "# Shop\n",
}
RECEIPT = task(1, title="Receipts never arrive", body="`send_receipt` gives smtp the wrong address.")


@pytest.fixture(autouse=True)
def plain_git(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    for role in "AUTHOR", "COMMITTER":
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def git(tmp_path):
    subprocess.run(["git", "init", "-qb", "main", tmp_path / "shop"], check=True)
    git = Git(tmp_path / "shop")
    commit(git, "Start", SHOP)
    return git


def commit(git, message, files):
    """Given only names, it adds a line to each file."""
    for name in files:
        path = git.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(files[name] if isinstance(files, dict) else "#\n")
    git.run("add", "-A")
    git.run("commit", "-qm", message)


def clone(git, *options):
    git.run("config", "uploadpack.allowFilter", "true")
    git.run("clone", "-q", "--no-checkout", *options, git.root.as_uri(), "../clone")
    return Git(git.root.parent / "clone")


def predicted(git, *tasks, earlier=(), **settings):
    return predict_files(Batch(Origin.EXPORT, tasks), git, "HEAD", Settings(**settings), earlier)[0].tasks


def likeliest(git, one, **options):
    (found,) = predicted(git, one, **options)
    return max(found.likelihoods, key=found.likelihoods.get)


def test_a_symbol_leads_to_its_file_however_it_is_spelt(git):
    assert likeliest(git, RECEIPT) == "shop/mailer.py"


def test_a_commit_with_a_similar_message_leads_to_its_files(git):
    commit(git, "Stop overselling at midnight", ["shop/stock.py"])
    for name in range(6):
        commit(git, "Round the discount", [f"{name}.py"])
    assert likeliest(git, task(1, title="Overselling at midnight again")) == "shop/stock.py"


def test_an_earlier_run_leads_to_its_files(git):
    earlier = [("Overselling at midnight", ("shop/stock.py", "gone.py")), *(("Round it", (path,)) for path in SHOP)]
    assert likeliest(git, task(1, title="Overselling at midnight again"), earlier=earlier) == "shop/stock.py"


def test_a_named_module_brings_in_its_test_and_what_changes_with_it(git):
    for _ in range(3):
        commit(git, "Work", ["shop/cart.py", "schema.sql"])
        commit(git, "Work", ["shop/stock.py", "other.sql"])
    (found,) = predicted(git, task(1, "shop/cart.py", title="Cart"))
    assert found.likelihoods["schema.sql"] > found.likelihoods.get("other.sql", 0)
    assert "tests/test_cart.py" in found.likelihoods


def test_strong_evidence_becomes_a_claim_but_never_of_a_file_to_keep_out_of(git):
    for _ in range(6):
        commit(git, "Fix the receipt address", ["shop/mailer.py"])
        commit(git, "Work", ["shop/stock.py"])
    text = {"title": "Mailer: sendReceipt uses the wrong address", "body": RECEIPT.body}
    free, barred = predicted(git, task(1, **text), task(2, **text, keep_out=("shop/",)))
    assert free.predicted_files == ("shop/mailer.py",)
    assert not [path for path in (*barred.predicted_files, *barred.likelihoods) if path.startswith("shop/")]


@pytest.mark.parametrize("commits", [0, 3, 8])
def test_in_a_tiny_repository_unrelated_tasks_still_share_a_wave(git, commits):
    for _ in range(commits):
        commit(git, "Update the shop", SHOP)
    paths = [path for path in SHOP if path != "tests/test_cart.py"]  # which is related to its module
    named = [task(key, path, title=f"Update {path}", body="Update the shop.") for key, path in enumerate(paths)]
    vague = [task(key, title=title) for key, title in enumerate(["Add a logo", "Go faster", "Fix a typo", "Log more"])]
    for tasks in named, vague:
        found = predicted(git, *tasks)
        assert not any(task.predicted_files for task in found)
        assert len(plan_of(*found).waves) == 1


def test_a_module_and_its_test_share_a_wave_when_each_is_named_by_its_own_task(git):
    tasks = task(1, "shop/cart.py", title="Cart"), task(2, "tests/test_cart.py", title="Cart tests")
    assert len(plan_of(*predicted(git, *tasks)).waves) == 1


def test_tasks_with_like_texts_are_kept_apart_for_free_but_a_template_counts_for_nothing(git):
    titles = ["Gift voucher expiry", "Gift voucher refunds", "Dark theme toggle", "Dark theme contrast"]
    form = "Steps to reproduce, expected behaviour, operating system, version"
    for _ in range(8):
        commit(git, "Work", ["README.md"])
    found = predicted(git, *(task(key, title=title, body=form) for key, title in enumerate(titles, 1)))
    assert found[0].keywords.keys() == {"gift", "voucher"}
    plan = plan_of(*found, panes=2)
    assert layout(plan.waves) == "1 3 | 2 4"
    assert plan.placement["2"].startswith("Kept apart from task 1: their texts are alike")
    assert layout(plan_of(*found).waves) == "1 2 3 4"


def test_nothing_is_predicted_unasked_or_for_a_task_that_changes_no_code(git):
    assert predicted(git, RECEIPT, unknown=Unknown.ALONE) == (RECEIPT,)
    assert not git.home.exists()
    assert not predicted(git, task(1, title=RECEIPT.body, kind=Kind.RESEARCH))[0].likelihoods


def test_a_hub_is_counted_once_for_each_merge(git):
    for number in range(5):
        git.run("switch", "-qc", f"topic{number}")
        commit(git, "Code", ["shop/cart.py"])
        commit(git, "Note", ["CHANGES"])
        git.run("switch", "-q", "main")
        git.run("merge", "-q", "--no-ff", "-m", "Merge", f"topic{number}")
    git.run("commit", "-q", "--allow-empty", "--allow-empty-message", "-m", "")
    for _ in range(3):
        commit(git, "Code", ["shop/stock.py"])
    assert hubs(git, "main") == {"CHANGES": 5 / 8, "shop/cart.py": 5 / 8}


def test_a_moved_file_keeps_its_history_and_a_deleted_one_gives_it_to_nobody(git):
    for _ in range(5):
        commit(git, "Work", ["CHANGES.rst", "shop/stock.py"])
    git.run("rm", "-q", "CHANGES.rst", "shop/stock.py")
    commit(git, "Use Markdown", ["CHANGES.md", "a/stock.py", "b/stock.py"])
    git.run("rm", "-q", "CHANGES.md")
    commit(git, "Move the notes", ["docs/CHANGES.md"])
    assert hubs(git, "HEAD") == {"docs/CHANGES.md": 1}


def test_a_file_that_the_text_asks_to_change_is_likelier_than_one_that_it_only_names(git):
    (found,) = predicted(git, task(1, "shop/mailer.py", "shop/stock.py", requested_files=("shop/stock.py",)))
    assert found.likelihoods["shop/stock.py"] > 2 * found.likelihoods["shop/mailer.py"]


def test_a_changelog_that_no_task_speaks_of_is_predicted_and_offered_an_owner(git):
    for number in range(12):
        commit(git, "Work", [f"part{number}.py", "CHANGES"])
    batch = Batch(Origin.EXPORT, tuple(task(key, f"part{key}.py") for key in range(12)))
    predicted, shares = predict_files(batch, git, "HEAD", Settings())
    plan = plan_of(*predicted.tasks, hubs=shares)
    assert len(plan.waves) > 6
    assert [(hint.path, hint.waves_saved) for hint in plan.owner_hints] == [("CHANGES", 8)]
    assert len(plan_of(*predicted.tasks, owned=("CHANGES",)).waves) == 4


def test_an_empty_history_predicts_nothing(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    git = Git(tmp_path)
    assert predicted(git, RECEIPT) == (RECEIPT,)
    assert hubs(git, "HEAD") == {}
    git.run("commit", "-qm", "Nothing", "--allow-empty")
    assert predicted(git, RECEIPT) == (RECEIPT,)


def test_a_shallow_clone_is_indexed_again_once_it_is_deepened(git):
    for _ in range(5):
        commit(git, "Work", ["CHANGES"])
    shallow = clone(git, "--depth=1")
    batch = Batch(Origin.EXPORT, (RECEIPT,))
    assert likeliest(shallow, RECEIPT) == "shop/mailer.py"
    assert predict_files(batch, shallow, "HEAD", Settings())[1] == {}
    shallow.run("fetch", "-q", "--unshallow")
    assert predict_files(batch, shallow, "HEAD", Settings())[1] == {"CHANGES": 1}


def test_a_partial_clone_is_read_without_fetching(git):
    commit(git, "Grow", {"big.py": "x = 1\n" * 1000})
    partial = clone(git, "--filter=blob:limit=1k")
    before = partial.line("count-objects", "-v")
    assert likeliest(partial, RECEIPT) == "shop/mailer.py"
    assert partial.line("count-objects", "-v") == before


def test_binary_huge_and_linked_files_are_not_read(git):
    (git.root / "link.py").symlink_to("send_receipt")
    commit(
        git, "Odd", {"data.bin": "\0send_receipt", "huge.py": "send_receipt\n" * 40_000, "né w\n.py": "send_receipt"}
    )
    found = prediction_index.load(git, git.resolve("HEAD"))
    assert {found.paths[number] for number in found.contents.holders(b"send_receipt")} == {
        "shop/mailer.py",
        "né w\n.py",
    }


def test_the_cache_is_used_rebuilt_when_corrupt_and_kept_small(git, monkeypatch):
    cold = predicted(git, RECEIPT)
    (file,) = (git.home / "index").iterdir()
    with monkeypatch.context() as patch:
        patch.delattr(prediction_index, "_contents")
        assert predicted(git, RECEIPT) == cold
    stored = file.read_bytes()
    for damaged in b"", stored[:-9], stored.replace(b"mailer", b"maller"):
        file.write_bytes(damaged)
        assert predicted(git, RECEIPT) == cold
    for _ in range(6):
        commit(git, "Work", ["README.md"])
        predicted(git, RECEIPT)
    assert len(list(file.parent.iterdir())) == 4


def test_a_cache_that_cannot_be_written_is_done_without(git):
    git.home.write_text("in the way")
    assert likeliest(git, RECEIPT) == "shop/mailer.py"
