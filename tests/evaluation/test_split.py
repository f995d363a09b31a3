import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dkt import partitions
from dkt.answers import read_parquet, write_parquet
from dkt.datasets.simulate import simulate
from dkt.errors import BadInput
from dkt.evaluation.split import SIDES, assign, positions, split
from dkt.models import twins
from dkt.partitions import Partitions
from tests.models.learners import with_twins


def answers(students):
    ids = [str(student) for student in students for _ in range(2)]
    return pa.table({"student": ids, "item": pa.nulls(len(ids), pa.string()), "correct": [0, 1] * len(students)})


def sides(parts):
    return [set(getattr(parts, side)["student"].to_pylist()) for side in SIDES]


def test_the_published_sizes():
    assert list(map(len, sides(split(answers(range(4163)))))) == [2665, 666, 832]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text(), min_size=6, max_size=60, unique=True), st.randoms())
def test_each_student_is_on_one_side_whatever_the_row_order(students, random):
    table = answers(students)
    parts = split(table)
    assert sorted(student for side in sides(parts) for student in side) == sorted(students)
    assert sides(split(table.take(random.sample(range(len(table)), len(table))))) == sides(parts)
    assert positions(parts.test).max() < min(positions(parts.train).min(), positions(parts.validation).min())


def test_folds_test_everyone_once():
    tested = [student for fold in range(3) for student in sides(split(answers(range(50)), fold, 3))[2]]
    assert sorted(tested) == sorted(map(str, range(50)))


def test_students_keep_their_side_as_the_data_grows():
    before, after = sides(split(answers(range(2000)))), sides(split(answers(range(2500))))
    assert sum(len(old & new) for old, new in zip(before, after, strict=True)) > 1960


def test_a_named_split_is_followed_but_never_across_a_student():
    table = answers("abc")
    assert sides(split(table.append_column("split", [np.repeat(SIDES, 2)]))) == [{"a"}, {"b"}, {"c"}]
    with pytest.raises(BadInput, match="two sides"):
        split(table.append_column("split", [SIDES * 2]))


def test_partitions_are_split_as_one_table_is(monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 10)  # so some partitions have nobody on some side
    table = answers(range(100))
    assignment = assign(Partitions.of(table))
    assert [set(assignment.side(name).joined()["student"].to_pylist()) for name in SIDES] == sides(split(table))
    assert assignment.counts() == {"train": 64, "validation": 16, "test": 20}


@pytest.mark.parametrize("rows", [10**6, 5000])
def test_twins_stay_on_one_side_even_from_two_partitions(monkeypatch, rows):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", rows)
    assignment = assign(Partitions.of(with_twins(simulate(students=40, answers_each=500, items=1600))))
    side = dict(zip(assignment.students.to_pylist(), assignment.sides, strict=True))
    assert all(side[id] == side[id.removeprefix("new-")] for id in side)
    assert not assignment.test_twins.any()


def test_a_named_split_that_parts_twins_is_followed_and_they_are_counted():
    table = with_twins(simulate(students=10, answers_each=500, items=1600))
    table = table.filter(pc.invert(pc.ends_with(table["student"], "4")))  # too seldom wrong to be recognised
    named = ["test" if id.startswith("new-") else SIDES[id.endswith("1")] for id in table["student"].to_pylist()]
    assignment = assign(Partitions.of(table.append_column("split", [named])))
    assert (assignment.counts()["test"], assignment.test_twins.sum()) == (9, 8)


@pytest.mark.parametrize("spread", [0.5, 1.5, 3])
def test_classmates_on_the_same_questions_are_not_taken_for_twins(spread):
    random = np.random.default_rng(0)
    right = random.logistic(size=(500, 400)) < random.normal(0.5, 1, (500, 1)) + random.normal(0, spread, 400)
    student, item = np.indices(right.shape).reshape(2, -1).astype(str)
    table = pa.table({"student": student, "item": item, "correct": right.ravel().astype(np.int8)})
    assert twins.people(twins.signatures(table)).tolist() == list(range(500))


def test_five_students_are_too_few():
    with pytest.raises(BadInput, match="at least 6"):
        split(answers(range(5)))


def test_parquet_from_a_later_release_is_refused(tmp_path):
    write_parquet(answers("ab"), path := tmp_path / "answers.parquet")
    assert read_parquet(path).schema.metadata[b"dkt.format_version"] == b"1"
    pq.write_table(answers("ab").replace_schema_metadata({"dkt.format_version": "2"}), path)
    with pytest.raises(BadInput, match="format version 2"):
        read_parquet(path)
