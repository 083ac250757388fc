import pytest

from parallel_issues.reading.visible import visible, visible_and_aligned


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
        'shown <img alt="SECRET > SECRET" src="a.png" SECRET>',
        "<div title='SECRET'\n data-a=SECRET>shown</div>",
        '[shown](https://example.org "SECRET")',
        "shown ![SECRET](a.png 'SECRET')",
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
        '`<a title="b">` and <a href="https://example.org">c</a>',
        "\u2764\ufe0f\u200d\U0001f525 1\ufe0f\u20e3 \u0645\u06cc\u200c\u0631\u0648\u0645",
        "[todo]: fix the rest",
    ],
)
def test_what_github_shows_stays(text):
    assert visible(text) == text


def test_invisible_characters_go():
    assert visible("\ufeffa\U000e0041\r\nb") == "a\nb"
    assert visible("a\u200b\u200d\u202eb \u00e9\u200c\u200d\u200c\ufe01\U000e0101") == "ab \u00e9"


def test_text_that_was_read_as_typed_keeps_its_attributes():
    assert visible_and_aligned('Use <input type="email">', rendered=False)[0] == 'Use <input type="email">'
