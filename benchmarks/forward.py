"""Accuracy forward in time, through `fit`, `live`, `predict` and `record`, beside LightGBM.

    .venv/bin/pip install lightgbm
    .venv/bin/python benchmarks/forward.py forget-se assist17

`dkt compare SOURCE --by time` follows the same protocol in one batch, and is far quicker.
"""

import argparse

import lightgbm_peer
import numpy as np
import pandas as pd

import dkt
from dkt.answers import SCHEMA
from dkt.evaluation import metrics, replay
from dkt.frames import to_frame
from dkt.ingest.options import ReadOptions
from tasks.sources import read_answers

SHOWN = ["auc", "auc_low", "auc_high", "log_loss", "calibration_error"]


def tutored(answers: pd.DataFrame, seconds: np.ndarray, period: replay.Period, model: str, seed: int) -> pd.Series:
    past = answers[seconds < period.start]
    tutor = dkt.fit(past, model, seed=seed).live(past)
    coming = answers[(period.start <= seconds) & (seconds < period.stop)].sort_values("time", kind="stable")
    probabilities = []
    for row in coming.itertuples():
        question = {"item": row.item, "skills": row.skills, "time": row.time}
        probabilities.append(tutor.predict(row.student, **question))
        tutor.record(row.student, row.correct, **question)
    return pd.Series(probabilities, coming.index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--model", action="append", help="repeats (default: dkt-context and elo)")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    runs = []
    for source in options.sources:
        table = read_answers([source], ReadOptions(columns={"split": ""}))[0].select(SCHEMA.names)
        answers = to_frame(table)
        seconds, periods = replay.times(table), replay.periods(table)
        for seed in range(options.seeds):
            peer = lightgbm_peer.replay(table, seconds, [(period.start, period.stop) for period in periods], seed)
            found = {"LightGBM": pd.Series(peer, answers.index)}
            for model in options.model or ["dkt-context", "elo"]:
                found[model] = pd.concat([tutored(answers, seconds, period, model, seed) for period in periods])
            for model, probability in found.items():
                scores = metrics.score(answers.assign(probability=probability).dropna(subset="probability"))
                runs.append({"data": source, "model": model} | scores)
                print(f"{source} {model} seed {seed}: AUC {scores['auc']:.4f}", flush=True)
    print(pd.DataFrame(runs).groupby(["data", "model"], sort=False)[SHOWN].mean().round(4).to_string())


if __name__ == "__main__":
    main()
