"""Seeded properties of cleaning, on small logs with many ties and gaps."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dkt.ingest import read_frame
from dkt.ingest.clean import clean
from dkt.ingest.options import ReadOptions
from dkt.sorting import maybe_repeated, sort_order

seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)
OPTIONS = ReadOptions(questions=True, accept=["mostly-dropped"])
TIMES = st.integers(0, 6).map(lambda half_seconds: 1_773_502_200_000 + 500 * half_seconds)
ORDERS = {"order_id": st.integers(8, 13), "timestamp": TIMES, "step": st.integers(0, 3)}


@st.composite
def logs(draw, ordered=False):
    columns = {"user": st.sampled_from("ab"), "skill": st.sampled_from(["x", "y", "x~~z"])}
    columns |= {"item": st.sampled_from(["p", "q", None]), "correct": st.sampled_from([0, 1, None])}
    order = draw(st.sets(st.sampled_from(sorted(ORDERS)), min_size=ordered))
    columns |= {name: ORDERS[name] if ordered else st.none() | ORDERS[name] for name in sorted(order)}
    return draw(st.lists(st.fixed_dictionaries(columns), min_size=1, max_size=15))


def cleaned(*files):
    answers, summary = clean([read_frame(pa.Table.from_pylist(rows), OPTIONS) for rows in files], OPTIONS)
    return answers.drop_columns(["file", "row"]), summary


@seeded
@given(st.lists(logs(), min_size=1, max_size=3))
def test_counts_add_up_and_steps_are_dense(files):
    answers, summary = cleaned(*files)
    assert summary.rows == sum(map(len, files)) == len(answers) + summary.merged
    assert summary.correct == answers["correct"].to_pylist().count(1)
    places = list(zip(answers["student"].to_pylist(), answers["step"].to_pylist(), strict=True))
    assert places == sorted(places)
    assert all(step == 0 or (student, step - 1) in places for student, step in places)
    given_skills = {(row["user"], skill) for rows in files for row in rows for skill in row["skill"].split("~~")}
    kept_skills = {(row["student"], skill) for row in answers.to_pylist() for skill in row["skills"]}
    assert kept_skills == given_skills


@seeded
@given(logs(ordered=True), st.data())
def test_row_order_is_irrelevant_where_there_is_an_order(rows, data):
    assert cleaned(data.draw(st.permutations(rows)))[0].equals(cleaned(rows)[0])


@seeded
@given(logs())
def test_a_second_copy_of_a_file_changes_nothing(rows):
    assert cleaned(rows, rows)[0].equals(cleaned(rows)[0])


@seeded
@given(logs())
def test_cleaning_cleaned_answers_changes_no_step(rows):
    answers, _ = cleaned(rows)
    assert clean([read_frame(answers, OPTIONS)], OPTIONS)[0].drop_columns(["file", "row"]).equals(answers)


@pytest.mark.parametrize("seed", range(8))
def test_the_packed_sort_agrees_with_numpy(seed):
    random = np.random.default_rng(seed)
    widths = random.choice([0, 1, 7, 30, 51, 63], size=4)
    keys = [random.choice(random.integers(-(2 ** int(bits)), 2 ** int(bits), 9), 5000) for bits in widths]
    assert (sort_order(*keys) == np.lexsort(keys[::-1])).all()


def test_every_repeated_row_is_found():
    values = np.random.default_rng(0).integers(10_000, size=5000)
    assert (maybe_repeated(np.ones(5000, bool), values) == np.flatnonzero(np.bincount(values)[values] > 1)).all()
