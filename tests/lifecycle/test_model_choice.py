import pytest

from parallel_issues.config.file import FILE_NAME, load_settings
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.model_choice import models_for
from parallel_issues.model.task import Complexity

ALL = '[models]\nsimple = "s"\nmedium = "m"\ncomplex = "c"'


@pytest.mark.parametrize(
    ("text", "flags", "complexity", "models"),
    [
        (ALL, {}, "simple", ["s", "m", "c"]),
        (f'model = "usual"\n{ALL}', {}, "complex", ["c"]),
        (ALL, {"model": "given"}, "simple", ["given"]),
        ('model = "usual"\n[models]\nsimple = "s"', {}, "simple", ["s", "usual"]),
        ('[models]\nsimple = "s"', {}, "simple", ["s", None]),
        ('[models]\nsimple = "s"\ncomplex = "c"', {}, "simple", ["s", "c"]),
        ('[models]\nsimple = "s"\nmedium = "s"\ncomplex = "c"', {}, "simple", ["s", "c"]),
        (f'agent = "claude"\n{ALL}', {"agent": "codex"}, "simple", [None]),
    ],
)
def test_the_first_model_and_those_of_the_retries(tmp_path, text, flags, complexity, models):
    (tmp_path / FILE_NAME).write_text(text)
    assert models_for(Complexity(complexity), load_settings(tmp_path, flags)) == models


def test_the_flag_does_not_reach_the_agents_other_roles(tmp_path):
    (tmp_path / FILE_NAME).write_text('model = "usual"')
    assert load_settings(tmp_path, {"model": "given"}).agents["claude"].model == "usual"


def test_a_mistyped_size_is_refused_and_a_gate_may_be_named_models(tmp_path):
    (tmp_path / FILE_NAME).write_text('[models]\nsimpel = "s"')
    with pytest.raises(UserError, match="simple"):
        load_settings(tmp_path, {})
    (tmp_path / FILE_NAME).write_text('[check]\nmodels = "true"')
    assert load_settings(tmp_path, {}).check[0].name == "models"
