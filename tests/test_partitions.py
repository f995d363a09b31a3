import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from dkt import partitions
from dkt.answers import read_parquet, skill_names, with_skill_names
from dkt.datasets.simulate import simulate
from dkt.partitions import Partitions, write_partitions

ORDER = [("student", "ascending"), ("step", "ascending")]


@pytest.fixture
def answers(monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 500)
    return with_skill_names(simulate(students=60, answers_each=30), {"a": "Adding"})


def students(table):
    return set(pc.unique(table["student"]).to_pylist())


def test_each_student_is_in_one_partition(answers):
    parts = Partitions.of(answers)
    assert len(parts) > 2
    assert sum(len(students(part)) for part in parts) == len(students(answers))
    assert parts.joined().sort_by(ORDER).equals(answers.sort_by(ORDER))


def test_a_file_gives_back_its_partitions_and_opens_as_plain_answers(answers, tmp_path):
    parts = Partitions.of(answers)
    write_partitions(parts, tmp_path / "answers.parquet")
    read = Partitions.read(tmp_path / "answers.parquet")
    assert [part.to_pylist() for part in read] == [part.to_pylist() for part in parts]
    assert skill_names(read[1]) == {"a": "Adding"}
    assert read_parquet(tmp_path / "answers.parquet").to_pylist() == parts.joined().to_pylist()


def test_a_copy_whose_row_groups_cut_through_students_is_one_partition(answers, tmp_path):
    write_partitions(Partitions.of(answers), tmp_path / "answers.parquet")
    for table in read_parquet(tmp_path / "answers.parquet"), Partitions.read(tmp_path / "answers.parquet").joined():
        pq.write_table(table, tmp_path / "copy.parquet", row_group_size=7)
        assert len(Partitions.read(tmp_path / "copy.parquet")) == 1
