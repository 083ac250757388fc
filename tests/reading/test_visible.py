import pytest

from parallel_issues.reading.visible import visible


@pytest.mark.parametrize(
    "text",
    [
        "shown <!-- SECRET --> end",
        "shown\n\n<!--\nSECRET\n\n```\nSECRET\n```\n-->\nend",
        "shown\n\n<!-- SECRET\n\nSECRET",
        "shown <!-- SECRET",
        "shown\n\n[//]: # (SECRET)",
        'shown\n\n> [note]: <> "SECRET\nSECRET"',
        'shown [a]\n\n[a]: https://example.org "SECRET"',
        "shown\n\n[^1]: SECRET words",
        "shown <?x SECRET ?> <![CDATA[SECRET]]>",
        "shown \\` <!-- SECRET --> `",
        "shown `\n\na <!-- SECRET --> `",
        "<div>\nshown `<!-- SECRET -->`\n</div>",
        'shown <a title="`"> <!-- SECRET --> `',
        "shown | b | c\n-|-|-\n` | <!-- SECRET --> | `",
        "```py SECRET\nshown\n```",
        "<!-- a -->\n```py SECRET\nshown\n```",
        "shown <!<!-- a -->-- b <!-- SECRET -->",
    ],
)
def test_hidden_text_goes(text):
    assert "SECRET" not in visible(text)
    assert "shown" in visible(text)


@pytest.mark.parametrize(
    "text",
    [
        "`<!-- a -->`",
        "``a ` <!-- b -->``",
        "~~~\n<!-- a -->\n[//]: # (b)\n~~~",
        "    <!-- a -->",
        "[todo]: fix the rest",
    ],
)
def test_what_github_shows_stays(text):
    assert visible(text) == text


def test_invisible_characters_go():
    assert visible("\ufeffa\U000e0041\r\nb") == "a\nb"
