"""Accuracy forward in time, through `fit`, `live`, `predict` and `record`, beside LightGBM.

    .venv/bin/pip install lightgbm
    .venv/bin/python benchmarks/forward.py forget-se.csv.gz assist17.csv.gz

`dkt compare SOURCE --by time` follows the same protocol in one batch, and is far quicker.
"""

import argparse
import time
from pathlib import Path

import lightgbm_peer
import numpy as np
import pandas as pd

import dkt
from dkt.evaluation import metrics, replay
from dkt.frames import training_answers

SHOWN = ["auc", "auc_low", "auc_high", "log_loss", "calibration_error"]


def tutored(answers: pd.DataFrame, seconds: np.ndarray, period: replay.Period, model: str, seed: int) -> pd.Series:
    past = answers[seconds < period.start]
    tutor = dkt.fit(past, model, seed=seed).live(past)
    coming = answers[(period.start <= seconds) & (seconds < period.stop)].sort_values("time", kind="stable")
    probabilities, started = [], time.perf_counter()
    for row in coming.itertuples():
        question = {"item": row.item, "skills": row.skills, "time": row.time}
        probabilities.append(tutor.predict(row.student, **question))
        tutor.record(row.student, row.correct, **question)
    each = (time.perf_counter() - started) / len(coming)
    print(f"{model}, seed {seed}, from {period.since}: {1000 * each:.2f} ms to predict and record", flush=True)
    return pd.Series(probabilities, coming.index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--model", action="append", help="repeats (default: dkt-context and elo)")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    runs = []
    for source in options.sources:
        answers = dkt.read(source)
        table = training_answers(answers)
        seconds, periods = replay.times(table), replay.periods(table)
        for seed in range(options.seeds):
            peer = lightgbm_peer.replay(table, seconds, [(period.start, period.stop) for period in periods], seed)
            found = {"LightGBM": pd.Series(peer, answers.index)}
            for model in options.model or ["dkt-context", "elo"]:
                found[model] = pd.concat([tutored(answers, seconds, period, model, seed) for period in periods])
            for model, probability in found.items():
                scores = metrics.score(answers.assign(probability=probability).dropna(subset="probability"))
                runs.append({"data": source.name, "model": model} | scores)
    print(pd.DataFrame(runs).groupby(["data", "model"], sort=False)[SHOWN].mean().round(4).to_string())


if __name__ == "__main__":
    main()
