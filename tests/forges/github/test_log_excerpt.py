from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.forges.log_excerpt import excerpt
from parallel_issues.text import printable

LINES = ["ok", "", "Error: é", "not ok 3", "##[error]exit 1", "x" * 500, "a\x1b[2J\x00\u202eb"]
runs_of_lines = st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([1, 20, 50])), min_size=1, max_size=5)
logs = runs_of_lines.map(lambda runs: [line for line, times in runs for _ in range(times)])


@given(logs, st.integers(410, 900))
def test_an_excerpt_keeps_to_its_limit_and_to_the_order_of_the_log_and_has_the_last_error(lines, limit):
    lines = [f"{number} {line}" for number, line in enumerate(lines)]
    found = excerpt("\n".join(lines), limit)
    assert len(found) <= limit
    numbers = [int(line.split()[0]) for line in found.splitlines() if line != "…"]
    assert numbers == sorted(set(numbers))
    assert found.replace("…\n", "") == "\n".join(printable(lines[number])[:400] for number in numbers)
    errors = [number for number, line in enumerate(lines) if "##[error]" in line]
    assert numbers[-1:] == (errors or [len(lines) - 1])[-1:]
    assert found.count("…") == sum(number - 1 not in (-1, *numbers) for number in numbers)


@given(logs, st.sampled_from(["{}", "\x1b[31m{}\x1b[0m"]), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_timestamps_colours_and_line_endings_change_no_excerpt(lines, colour, newline, marked):
    log = "".join(f"2026-01-02T03:04:05.6789012Z {colour.format(line)}{newline}" for line in lines)
    assert excerpt("\ufeff" * marked + log, 600) == excerpt("".join(f"{line}\n" for line in lines), 600)


def test_a_long_log_is_cut_to_the_failure_and_the_end_of_its_step():
    lines = [*["ok"] * 9000, "AssertionError: 2 != 3", *["ok"] * 9000, "##[error]exit 1", "Cleaning up"]

    found = excerpt("\n".join(f"2026-01-02T03:04:05.678Z {line}" for line in lines)).splitlines()

    assert ("AssertionError: 2 != 3" in found, found[-1]) == (True, "##[error]exit 1")
    assert len(found) < 100


def test_the_marks_of_gaps_count_towards_the_limit():
    assert len(excerpt("\n".join(["ok"] * 100), limit=30)) <= 30
