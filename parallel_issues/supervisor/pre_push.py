"""Running `pre-push` as `git push` would, without pushing."""

from parallel_issues.model.job import GateResult, Push
from parallel_issues.supervisor.workspace import Workspace
from parallel_issues.system.worktree import RunStep

# Through git, so that the hook gets git's own variables. Before 2.40, `git hook run` could give a hook no input.
_ALIAS = """!f() {
  input=$(git rev-parse --absolute-git-dir)/pre-push-input
  printf '%s\\n' "$3" > "$input"
  if git hook run -h 2>&1 | grep -q to-stdin; then
    git hook run --ignore-missing --to-stdin="$input" pre-push -- "$1" "$2"
  elif hook=$(git rev-parse --git-path hooks/pre-push) && [ -x "$hook" ]; then
    "$hook" "$1" "$2" < "$input"
  fi
}; f"""


def run_pre_push(space: Workspace, push: Push, run_step: RunStep) -> GateResult:
    commit = space.start
    branch = push.ref.removeprefix("refs/heads/") if push.ref.startswith("refs/heads/") else None
    update = f"{push.ref if branch else 'HEAD'} {commit} {push.ref} {push.old or '0' * len(commit)}"
    args = ["-c", f"alias.run-pre-push={_ALIAS}", "run-pre-push", push.remote, push.url, update]
    with space.hooks.staged(commit, branch):
        # LFS objects are uploaded with the push, where there are credentials.
        status, output = space.hooks.git(run_step, args, {"GIT_LFS_SKIP_PUSH": "1"})
    return GateResult("pre-push", not status, output)
