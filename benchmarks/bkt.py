"""`bkt` beside pyBKT, on the same students: test AUC and seconds to fit.

pyBKT needs older libraries than dkt, so it has an environment of its own. Built like this, it uses its quick C++ core:

    python -m venv peer
    peer/bin/pip install 'numpy<2' 'pandas<3' 'scikit-learn<1.6' requests setuptools wheel pybind11
    peer/bin/pip install --no-deps --no-build-isolation --no-binary pyBKT pyBKT==1.4.3
    .venv/bin/python benchmarks/bkt.py assist09 peer/bin/python
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa
from accuracy import read_split

from dkt.evaluation import metrics
from dkt.evaluation.split import Split
from dkt.models.bkt import BKT

PEER = """
import sys, time
import pandas as pd
from pyBKT.models import Model

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model, start = Model(seed=0, num_fits=int(sys.argv[2])), time.perf_counter()
model.fit(data=train, forgets=sys.argv[1] == "True")
print(time.perf_counter() - start)
model.predict(data=test).to_csv("predicted.csv")
"""


def ours(sides: Split, forgetting: bool) -> tuple[pd.Series, float]:
    start = time.perf_counter()
    model = BKT.fit(sides.train, sides.validation, BKT.Settings(forgetting=forgetting))
    seconds = time.perf_counter() - start
    return pd.Series(model.predict(sides.test)), seconds


def theirs(sides: Split, forgetting: bool, python: Path, starts: int) -> tuple[pd.Series, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        row_per_skill(sides.train).to_csv(folder / "train.csv", index=False)
        row_per_skill(sides.test).to_csv(folder / "test.csv", index=False)
        command = [python.absolute(), "-W", "ignore", "-c", PEER, str(forgetting), str(starts)]
        seconds = float(subprocess.check_output(command, cwd=folder).split()[-1])
        # pyBKT takes one skill an answer, so its predictions are averaged over an answer's skills, as ours are.
        return pd.read_csv(folder / "predicted.csv").groupby("order_id")["correct_predictions"].mean(), seconds


def row_per_skill(answers: pa.Table) -> pd.DataFrame:
    rows = answers.select(["student", "skills", "correct"]).to_pandas().explode("skills").reset_index()
    names = {"index": "order_id", "student": "user_id", "skills": "skill_name"}
    return rows.assign(skills="skill " + rows["skills"]).rename(columns=names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a benchmark, or answers with a column called split")
    parser.add_argument("python", type=Path, help="the Python that has pyBKT")
    parser.add_argument("--starts", type=int, default=5, help="pyBKT's random starts; 5 is its default")
    options = parser.parse_args()

    sides = read_split(options.source)
    test = sides.test.select(["student", "correct"]).to_pandas()
    for forgetting in False, True:
        print("With forgetting" if forgetting else "Without forgetting")
        results = {"bkt": ours(sides, forgetting), "pyBKT": theirs(sides, forgetting, options.python, options.starts)}
        for name, (probability, seconds) in results.items():
            # pyBKT can give NaN for a skill with very few answers.
            auc, missing = metrics.auc(test.assign(probability=probability.fillna(0.5))).value, probability.isna().sum()
            print(f"  {name:6} test AUC {auc:.4f}, fitted in {seconds:.1f} s, {missing} predictions missing")


if __name__ == "__main__":
    main()
