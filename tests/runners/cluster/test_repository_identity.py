import subprocess

from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.structs import replace
from parallel_issues.system.remote import Remote


def test_clones_are_matched_across_spellings_but_not_with_forks(bench):
    def clone_of(url):
        subprocess.run(["git", "config", "remote.origin.url", url], cwd=bench.root, check=True)
        return identify(Remote(bench.git), None)

    ours = clone_of("https://me:a-token@git.invalid/Acme/Shop.git")
    spellings = ["git@git.invalid:acme/shop", "ssh://git@git.invalid:2222/acme/shop.git/", "work:acme/shop.git"]

    assert str(ours) == "git.invalid/acme/shop"
    assert all(clone_of(url).is_same(ours) for url in [*spellings, "/srv/git/acme/shop.git"])
    assert not clone_of("git@git.invalid:someone/shop.git").is_same(ours)
    assert not replace(clone_of("git@other.invalid:acme/shop.git"), roots=("b" * 40,)).is_same(ours)
