import pytest

from dkt.answers import labels
from dkt.errors import BadInput
from dkt.ingest.clean import clean
from dkt.ingest.forgotten import REASON, Forgotten
from dkt.ingest.options import ReadOptions
from dkt.ingest.reader import Reader

HEADER = "student,name,group,skill,correct,id\n"
ADA = "ada-17,Ada Lovelace,A,Area,1,ada-17/1\nada-17,Ada Lovelace,A,Area,0,ada-17/2\n"
OTHERS = "bo,Bo Diddley,A,Area,1,bo/1\n,,,Area,1,x\nbo,Bo Diddley,A,Ratio,0,bo/2\n"


def test_the_list_knows_a_student_and_does_not_name_them(tmp_path):
    path = tmp_path / "forgotten.json"
    assert "ada-17" not in Forgotten.load(path)
    Forgotten.load(path).adding(["ada-17"]).save(path)
    listed = Forgotten.load(path)
    assert "ada-17" in listed and "ada-1" not in listed and "ada-17" not in listed.removing(["ada-17"])
    assert "ada-17" not in path.read_text()
    assert listed.key != Forgotten().adding(["ada-17"]).key  # another home has another salt


def test_a_damaged_list_lets_nobody_back_in(tmp_path):
    (tmp_path / "forgotten.json").write_text('{"salt": ')
    with pytest.raises(BadInput, match="damaged"):
        Forgotten.load(tmp_path / "forgotten.json")


@pytest.mark.parametrize("files", [[ADA + OTHERS], [ADA, OTHERS]])
def test_an_export_keeps_no_trace(tmp_path, files):
    options = ReadOptions(columns={"order": "id", "name": "name", "group": "group"})
    exports = []
    for number, rows in enumerate(files):
        (path := tmp_path / f"{number}.csv").write_text(HEADER + rows)
        exports.append(Reader(options, forgotten=Forgotten().adding(["ada-17"])).read(path))
        assert "ada" not in repr([vars(part) for part in exports[-1].parts]).lower()

    answers, summary = clean(exports, options)
    assert answers["student"].to_pylist() == ["bo", "bo"]
    assert labels(answers, "student_names") == {"bo": "Bo Diddley"}
    assert (summary.rows, summary.dropped) == (5, {REASON: 2, "no student": 1})
