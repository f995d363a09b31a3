"""LightGBM as a peer forward in time: on running counts, recent means, gaps and Elo, by five groupings.

Every feature comes from earlier steps only, of all students, so it too learns from each answer. It is told the exact
gap before a question, which dkt denies itself.
"""

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dkt.models.elo import Elo

GROUPINGS = [["student"], ["item"], ["skill"], ["student", "skill"], ["student", "item"]]


def features(answers: pa.Table, time: np.ndarray) -> pd.DataFrame:
    frame = answers.select(["student", "step", "item", "correct"]).to_pandas().fillna({"item": ""})
    frame = frame.assign(skill=pc.binary_join(answers["skills"], "~~").to_pandas(), time=time)
    frame = frame.sort_values(["time", "student", "step"], kind="stable").astype({"correct": float})
    columns = {}
    for keys in GROUPINGS:
        group = frame.groupby(keys, sort=False).ngroup()
        results = frame["correct"].groupby(group)
        count, rights = results.cumcount(), results.cumsum() - frame["correct"]
        found = {"count": count, "rights": rights, "mean": (rights + 1) / (count + 2), "last": results.shift()}
        for rate in 0.3, 0.05:
            found[f"recent_{rate}"] = results.ewm(alpha=rate).mean().droplevel(0).groupby(group).shift()
        found["gap"] = frame["time"].groupby(group).diff()
        # The answers of one step all get what the first of them saw.
        first = frame.index.to_series().groupby([group, frame["student"], frame["step"]]).transform("first")
        columns |= {f"{'_'.join(keys)}_{name}": values[first].set_axis(frame.index) for name, values in found.items()}
    blank = Elo.untrained(answers, Elo.Settings())
    return pd.DataFrame(columns).sort_index().assign(elo=blank.replay(answers, np.ones(len(answers), bool)))


def replay(answers: pa.Table, time: np.ndarray, periods: list[tuple[float, float]], seed: int = 0) -> np.ndarray:
    """Each row's probability, from a fit on the rows before its period. NaN before the first period."""
    table, correct = features(answers, time), answers["correct"].to_numpy()
    student = pd.factorize(answers["student"].to_numpy())[0]
    stopping = np.random.default_rng(seed).permutation(student.max() + 1)[student] % 5 == 0
    settings = {"objective": "binary", "learning_rate": 0.03, "num_leaves": 15, "min_data_in_leaf": 40}
    settings |= {"feature_fraction": 0.7, "seed": seed, "verbose": -1}
    probability = np.full(len(answers), np.nan)
    for start, stop in periods:
        train, check = (lightgbm.Dataset(table[rows], correct[rows]) for rows in (time < start) & [~stopping, stopping])
        trees = lightgbm.train(settings, train, 2000, [check], callbacks=[lightgbm.early_stopping(50, verbose=False)])
        coming = (start <= time) & (time < stop)
        probability[coming] = trees.predict(table[coming])
    return probability
