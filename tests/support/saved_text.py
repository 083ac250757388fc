"""The ways in which editors and shells save the same text."""

from hypothesis import strategies as st

ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


@st.composite
def as_saved(draw, text, titles=("",)):
    """The bytes of `text` in some encoding and line ending, perhaps with a mark, a title, padding and blank lines."""
    margin = st.sampled_from(["", " ", "\t", "  "])
    before, after = draw(margin), draw(margin)
    lines = [before + line + after for line in text.split("\n")]
    title = draw(st.sampled_from(titles))
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"])) * draw(st.integers(1, 2))
    mark = draw(st.sampled_from(["", "\ufeff"]))
    return (mark + newline.join([*title.split("\n"), *lines])).encode(draw(st.sampled_from(ENCODINGS)))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=6), inner, max_size=3),
    max_leaves=6,
)
