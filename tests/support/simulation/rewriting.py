"""People who rewrite the target or the base, or revert what has landed, and what is true of the commits afterwards."""


class Rewriter:
    def __init__(self, history):
        self.history, self.world, self.git = history, history.world, history.git
        self.random = self.world.random
        self.originals = {}  # by rebased or reworded commit
        self.dropped, self.brought_back = set(), set()
        self.reverted = set()  # each an original, and the commit that reverts it
        self.acted_at = -1
        self.world.as_time_passes.append(self.act)

    def act(self):
        branches, target = self.history.target_branches(), self.history.target
        for chance, action in (0.004, self.reword), (0.004, self.drop), (0.002, self.rebase), (0.006, self.revert):
            branch = "main" if self.random.random() < 0.3 else target
            if self.world.happens("people", chance) and (chain := self._chain(branches.get(branch))):
                before = branches[branch]
                branches[branch] = action(chain, self.random.randrange(len(chain)))
                self.dropped |= self.git.ancestors[before] - self.git.ancestors[branches[branch]]
                self.acted_at = self.world.seconds
                self.world.say(f"a person's {action.__name__} takes {branch} from {before} to {branches[branch]}")
        if self.dropped and self.random.random() < 0.05:
            self.mend_target()

    def reword(self, chain, index):
        commit, git = chain[index], self.git
        message = self.random.choice(["Reworded", f"Reworded\n\n{git.message_of[commit]}"])
        return self._replay(chain[index + 1 :], self._copy(commit, git.parents[commit][0], message))

    def drop(self, chain, index):
        return self._replay(chain[index + 1 :], self.git.parents[chain[index]][0])

    def rebase(self, chain, index):
        """Onto an edit of one of the commit's own files, so that only its patch or its trailer is as it was."""
        commit, git = chain[index], self.git
        paths = git.changed_files(git.parents[commit][0], commit) or ["base"]
        onto = git.edit(git.parents[commit][0], [(paths[0], f"below at {self.world.seconds:.2f}")])
        message = self.random.choice(["Reworded", git.message_of[commit]])
        return self._replay(chain[index + 1 :], self._copy(commit, onto, message))

    def revert(self, chain, index):
        commit, git = chain[index], self.git
        added = git.lines(commit) - git.lines(git.parents[commit][0])
        if not added or not added <= git.lines(chain[-1]) or "This reverts" in git.message_of[commit]:
            return chain[-1]
        lines = git.lines(chain[-1]) - added | git.lines(git.parents[commit][0]) - git.lines(commit)
        revert = git.commit(git.write_tree(lines), [chain[-1]], f"This reverts commit {self.original(commit)}.")
        self.reverted.add((self.original(commit), revert))
        return revert

    def bring_back(self, commits):
        self.brought_back |= self.dropped & commits
        self.dropped -= commits

    def is_reverted(self, commit, tip):
        """The revert may have been dropped in its turn."""
        return any(of == self.original(commit) and self.has(tip, revert) for of, revert in self.reverted)

    def mend_target(self):
        """As the run advises, when a separate target still has what the base has dropped."""
        branches, target, git = self.history.target_branches(), self.history.target, self.git
        if target in branches and self.dropped & git.ancestors[branches[target]]:
            own = [commit for commit in self._chain(branches[target]) if commit not in self.dropped]
            before, branches[target] = branches[target], self._replay(own, branches["main"])
            self.dropped |= git.ancestors[before] - git.ancestors[branches[target]]
            self.acted_at = self.world.seconds
            self.world.say(f"a person rebases {target} from {before} to {branches[target]}")

    def original(self, commit):
        return self.originals.get(commit, commit)

    def has(self, tip, commit):
        """Whether `tip` has the commit, as it was or rewritten."""
        return self.original(commit) in map(self.original, self.git.ancestors[tip])

    def _chain(self, tip):
        """The oldest first, without the root."""
        return [*self._chain(self.git.parents[tip][0]), tip] if tip and self.git.parents[tip] else []

    def _replay(self, commits, onto):
        for commit in commits:
            onto = self._copy(commit, onto, self.git.message_of[commit])
        return onto

    def _copy(self, commit, onto, message):
        git = self.git
        before, after = git.lines(git.parents[commit][0]), git.lines(commit)
        copy = git.commit(git.write_tree(git.lines(onto) - (before - after) | (after - before)), [onto], message)
        self.originals[copy] = self.original(commit)
        return copy
