"""Whatever a file holds, it gives answers or a clear refusal."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from dkt.errors import BadInput
from tests.ingest.helpers import FIXTURES, cleaned_text
from tests.ingest.test_table import SAVED

SAMPLES = [path.read_bytes() for path in sorted(FIXTURES.rglob("*.*")) if path.stat().st_size < 5000]
SAMPLES += [content if isinstance(content, bytes) else content.encode() for content in SAVED.values()]
NOISE = st.binary(max_size=4) | st.sampled_from(
    [b'"', b",", b"\n", b"\r", b"\t", b"~~", b"{", b"null", b"9" * 25, b"-"]
)


@st.composite
def damaged(draw):
    data = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 3))):
        at, cut = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 1, 2, 10, len(data)]))
        data = data[:at] + draw(NOISE) + data[at + cut :]
    return data


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(damaged() | st.binary(max_size=30), min_size=1, max_size=2), st.booleans())
def test_any_bytes_give_answers_or_bad_input(tmp_path_factory, contents, questions):
    with suppress(BadInput):
        answers, _ = cleaned_text(tmp_path_factory.getbasetemp(), *contents, questions=questions)
        answers.validate(full=True)
        assert answers["student"].null_count == answers["skills"].null_count == 0
