"""git in memory. A file is a set of lines, so two changes to it merge unless a line begins with `!`."""

from fnmatch import fnmatch

from parallel_issues.model.commit import Commit, FileChange, Header, Merge


class Objects:
    """Commits and trees. A tree is a set of (path, line)."""

    def __init__(self):
        self.trees, self._tree_ids = {}, {}
        self.tree_of, self.parents, self.message_of, self.ancestors = {}, {}, {}, {}

    def write_tree(self, lines):
        tree = self._tree_ids.setdefault(frozenset(lines), f"t{len(self._tree_ids)}")
        self.trees[tree] = frozenset(lines)
        return tree

    def lines(self, commit):
        return self.trees[self.tree_of.get(commit, commit)]

    def commit(self, tree, parents, message):
        commit = f"c{len(self.tree_of):06}"
        self.tree_of[commit], self.parents[commit], self.message_of[commit] = tree, parents, message
        self.ancestors[commit] = {commit}.union(*(self.ancestors[parent] for parent in parents))
        return commit

    def recommit(self, commit):
        return self.commit(commit.tree, commit.parents, commit.message)

    def edit(self, parent, add=(), remove=()):
        return self.commit(self.write_tree((self.lines(parent) | set(add)) - set(remove)), [parent], "An edit")

    def tree(self, commit):
        return self.tree_of[commit]

    def contains(self, commit, ancestor):
        return ancestor in self.ancestors[commit]

    def merge_base(self, one, other):
        return max(self.ancestors[one] & self.ancestors[other], key=lambda commit: int(commit[1:]))

    def commits(self, old, new):
        return tuple(sorted(self.ancestors[new] - self.ancestors[old]))

    def history(self, old, new):
        return [Commit.of(each, self.changes(each.parents[0], each.id)) for each in self.headers(new, [old])]

    def headers(self, head, others):
        commits = sorted(self.ancestors[head].difference(*(self.ancestors[other] for other in others)))
        return [Header(each, self.tree_of[each], tuple(self.parents[each]), self.message_of[each]) for each in commits]

    def changes(self, old, new):
        paths = self.changed_files(old, new)
        return tuple(FileChange(path, self.read(old, path) or "", self.read(new, path) or "") for path in paths)

    def patch_id(self, old, new, paths):
        before, after = self.lines(self.parents[new][0] if old.endswith("^") else old), self.lines(new)
        return str([(entry, entry in after) for entry in sorted(before ^ after) if entry[0] in paths])

    def messages(self, old, new, most=500):
        return ()

    def changed_files(self, old, new):
        return tuple(sorted({path for path, _ in self.lines(old) ^ self.lines(new)}))

    def files(self, commit, *under):
        return ()

    def read(self, commit, path):
        return "\n".join(sorted(line for name, line in self.lines(commit) if name == path)) or None

    def patch(self, old, new, paths=()):
        return str(sorted(self.lines(old) ^ self.lines(new)))

    def merge(self, ours, theirs):
        base, mine, other = map(self.lines, (self.merge_base(ours, theirs), ours, theirs))
        both = {path for path, _ in mine ^ base} & {path for path, _ in other ^ base}
        conflicts = {path for path, line in mine ^ other if path in both and line.startswith("!")}
        return Merge(self.write_tree((mine & other) | ((mine | other) - base)), tuple(sorted(conflicts)))

    def overlay(self, tree, source, paths):
        kept = {entry for entry in self.lines(tree) if entry[0] not in paths}
        return self.write_tree(kept | {entry for entry in self.lines(source) if entry[0] in paths})


class MemoryGit(Objects):
    signs_commits = False

    def __init__(self, world, promises):
        super().__init__()
        self.world, self.promises = world, promises
        self.branches, self.reflog = {}, set()

    def tip(self, branch):
        return self.branches.get(branch)

    def checkouts(self):
        return {}

    def set_branch(self, branch, commit):
        with self.world.effect(f"setting {branch}"):
            self.branches[branch] = commit

    def fast_forward(self, branch, old, new):
        with self.world.effect(f"moving {branch}"):
            if self.branches[branch] != old:
                return False
            for commit in self.history(old, new):
                for task_branch in commit.tasks:
                    self.promises.landing(task_branch, self.parents[commit.id][0], commit.id, result=new)
            self.branches[branch] = new
            self.reflog.add((branch, new))
        return True

    def has_been_at(self, branch, commit):
        return (branch, commit) in self.reflog

    def delete_branches(self, commits):
        with self.world.effect("deleting branches"):
            self.branches = {name: tip for name, tip in self.branches.items() if commits.get(name) != tip}

    def append_results(self, document, report, folder):
        pass

    def set_ref(self, ref, commit):
        pass


class MemoryRemote:
    name = "origin"

    def __init__(self, world, promises):
        self.world, self.promises = world, promises
        self.branches = {}

    def refs(self, pattern):
        self.world.request("ls-remote")
        return {
            f"refs/heads/{name}": tip for name, tip in self.branches.items() if fnmatch(f"refs/heads/{name}", pattern)
        }

    def fetch(self, branch):
        self.world.request(f"fetching {branch}")
        return self.branches.get(branch)

    def push(self, commit, ref, *, expect):
        branch = ref.removeprefix("refs/heads/")
        with self.world.effect(f"pushing {branch}", remote=True):
            if self.branches.get(branch) != expect:
                return False
            self.promises.pushing(branch, expect, commit)
            self.branches[branch] = commit
        return True

    def delete(self, refs):
        with self.world.effect("deleting remote branches", remote=True):
            self.promises.deleting([ref.removeprefix("refs/heads/") for ref in refs])
            self.branches = {name: tip for name, tip in self.branches.items() if refs.get(f"refs/heads/{name}") != tip}
