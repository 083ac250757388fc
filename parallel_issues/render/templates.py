"""The reference files as templates: sandboxed, because a repository may bring its own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from traceback import walk_tb

from jinja2 import FunctionLoader, StrictUndefined, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from parallel_issues.errors import UserError
from parallel_issues.render import markdown
from parallel_issues.text import one_line

WAVE_GUIDE = "wave-analysis-guide.md"
OVERRIDES = ".parallel-issues"


class References:
    """The built-in templates and the repository's overrides, by file name."""

    def __init__(self, shipped: Mapping[str, str], overrides: Mapping[str, str]) -> None:
        self._shipped, self.overrides = shipped, overrides
        texts = {**shipped, **overrides}
        self.wave_guide = texts.get(WAVE_GUIDE, "")  # plain text, not a template
        self._environment = ImmutableSandboxedEnvironment(
            loader=FunctionLoader(lambda name: (texts[name], name, None) if name in shipped else None),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.filters.update(code=markdown.code, codes=markdown.codes, fenced=markdown.fenced)

    def render(self, name: str, variables: Mapping[str, object]) -> str:
        with self._as_user_error(name):
            return self._environment.get_template(name).render(variables).strip()

    def check_overrides(self, samples: Sequence[Mapping[str, object]]) -> None:
        """Raise a UserError for a broken override before a run starts. `samples` hold the variables of every prompt."""
        for name in sorted(self.overrides.keys() - {WAVE_GUIDE}):
            with self._as_user_error(name):
                self._environment.get_template(name)
            used = self._variables(self.overrides[name])
            known = {*samples[0], *self._variables(self._shipped[name])}
            if unknown := sorted((line, variable) for variable, line in used.items() if variable not in known):
                line, variable = unknown[0]
                raise _template_error(name, line, f"there is no variable '{variable}', only {', '.join(sorted(known))}")
            if used.keys() <= samples[0].keys():
                for sample in samples:
                    self.render(name, sample)

    def _variables(self, source: str) -> dict[str, int]:
        """The variables that a template needs, each with the first line that uses it."""
        tree = self._environment.parse(source)
        needed = meta.find_undeclared_variables(tree)
        return {node.name: node.lineno for node in reversed(list(tree.find_all(nodes.Name))) if node.name in needed}

    @contextmanager
    def _as_user_error(self, name: str) -> Iterator[None]:
        """A template can raise anything. It is the user's mistake if it came from one of their files."""
        try:
            yield
        except Exception as error:
            # Jinja puts a frame into the traceback for each line of a template.
            frames = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
            in_overrides = [frame for frame in frames if frame[0] in self.overrides]
            if not in_overrides and name not in self.overrides:
                raise
            file, line = in_overrides[-1] if in_overrides else (name, 1)
            problem = getattr(error, "message", None) or str(error)
            raise _template_error(file, line, f"{type(error).__name__}: {problem}") from error


def _template_error(name: str, line: int, problem: str) -> UserError:
    return UserError(
        f"{OVERRIDES}/{name}, line {line}: {one_line(problem, 400).rstrip('.')}. Mend the template, put literal "
        "braces between {% raw %} and {% endraw %}, or delete the file to use the built-in one."
    )
