import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.staffing import Consent, CrewChoice, CrewSpec, first_states
from parallel_issues.model.job import Role
from parallel_issues.model.task import Complexity, Kind, Risk
from parallel_issues.system.references import load_crews
from tests.support.planned import plan_of, task
from tests.support.saved_text import as_saved

PLAN = plan_of(*(task(kind, kind, kind=kind, risk=Risk.HIGH, complexity=Complexity.COMPLEX) for kind in Kind))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    (checkout / ".parallel-issues").mkdir()

    def load(data):
        (checkout / ".parallel-issues/crews.toml").write_bytes(data)
        return load_crews(checkout)

    return load


@settings(max_examples=40)
@given(st.permutations(["builder", "tracer", "mine"]), st.text('aé "\\#=\n', max_size=8), st.data())
def test_a_crew_reads_back_however_it_was_saved_and_the_others_stay(load, members, brief, data):
    text = f"[crews.dev]\nmembers = {json.dumps(members)}\n[roles]\nmine = {json.dumps(brief)}"
    shipped, crews = load(b""), load(data.draw(as_saved(text, ("", "# Our crews", "Our crews"))))
    assert crews.crews == {**shipped.crews, Kind.DEV: CrewSpec(tuple(members))}
    assert crews.roles == {**shipped.roles, "mine": brief}


ODD = ["1", "true", '"builder"', "{}", "[[]]", "1979-05-27", "[", "9" * 5000, "[" * 2000]
ROLES = ["builder", "tracer", "second-opinion", "nobody"]
values = st.lists(st.sampled_from(ROLES), max_size=3).map(json.dumps) | st.sampled_from(ODD)
KEYS = [f"crews.{kind}.{key}" for kind in ("dev", "review") for key in ("members", "members", "if_complex", "member")]


@given(st.dictionaries(st.sampled_from([*KEYS, "crews", "crews.x", "roles", "roles.nobody"]), values, max_size=2))
def test_any_file_gives_one_builder_where_code_changes_and_none_elsewhere_or_an_error_that_names_it(load, document):
    try:
        crews = load("\n".join(f"{key} = {value}" for key, value in document.items()).encode())
    except UserError as error:
        assert str(error).startswith(".parallel-issues/crews.toml")
        return
    for state in first_states("r1", PLAN, Settings(full_power=True), CrewChoice(crews, "codex", Consent.VERIFY)):
        assert [member.role for member in state.crew].count(Role.BUILD) == PLAN.by_key[state.key].builds
        assert len({member.name for member in state.crew}) == len(state.crew) > 1


@pytest.mark.parametrize("value", ["9" * 5000, "[" * 2000], ids=["long number", "deep list"])
def test_what_is_too_much_for_toml_is_a_user_error(load, value):
    with pytest.raises(UserError, match=r"crews\.toml"):
        load(f"crews.dev.members = {value}".encode())


def test_a_title_is_passed_over(load):
    assert load(b"Our crews\n[roles]\nmine = 'Look.'").roles["mine"] == "Look."


@pytest.mark.parametrize("line", ["dev: builder, tracer", "dev builder", "Speed: look for slow queries", "crews.dev]"])
def test_a_crew_or_role_in_another_syntax_is_refused_with_its_line(load, line):
    with pytest.raises(UserError, match=r"crews\.toml line 1:"):
        load(f"{line}\n[roles]\nmine = 'Look.'".encode())
