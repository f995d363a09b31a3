"""Whether the rules hold forward in time: `mastered` against the next answer, `needs_help` against the next period.

    .venv/bin/python benchmarks/advice.py assist09.csv.gz statics.csv.gz assist17.csv.gz forget-se.csv.gz

Data with times is cut as `dkt compare --by time` cuts it, and the model is fitted anew on what came before each period.
The first two periods are for choosing thresholds (--choosing), and the last two for reporting. Data without times is
cut at the middle of each student's answers, and the model is fitted on other students: validation students are for
choosing, and test students for reporting.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import dkt
from dkt import models
from dkt.answers import SCHEMA, codes
from dkt.errors import checked
from dkt.evaluation import metrics, replay
from dkt.evaluation.split import split
from dkt.frames import training_answers
from dkt.mastery import mastery
from dkt.models.base import Model
from dkt.models.recipe import Recipe, pairs
from dkt.reports.classroom.questions import questions
from dkt.tutor.assessment import Assessment
from dkt.tutor.rules import Evidence, Rules, has_faded, is_mastered
from dkt.tutor.standing import standings

ENOUGH_ANSWERS = 5  # in the next period, to rank a student by it


class Case(NamedTuple):
    model: Model
    answers: pa.Table
    coming: np.ndarray  # [rows] those of the next period

    @property
    def past(self) -> pa.Table:
        return self.answers.filter(~self.coming)


def cases(source: Path, name: str, choosing: bool, keep: Path) -> Iterator[Case]:
    def fitted(label: str, answers: pa.Table, everyone: bool) -> Model:
        if not (folder := keep / f"{source.name}-{name}-{label}").exists():
            sides = split(answers)
            model = Recipe.of(name).fit(sides.train, sides.validation)
            (model.with_everyone(answers) if everyone else model).save(folder)
        return models.load(folder)

    columns = {"split": "split"} if "split" in pd.read_csv(source, nrows=0) else {}
    answers = training_answers(dkt.read(source, columns=columns))
    if periods := replay.periods(answers):
        answers, seconds = answers.select(SCHEMA.names), replay.times(answers)
        for period in periods[:2] if choosing else periods[2:]:
            model = fitted(f"{period.start:.0f}", answers.filter(seconds < period.start), everyone=True)
            happened = seconds < period.stop
            yield Case(model, answers.filter(happened), seconds[happened] >= period.start)
    else:
        unseen = split(answers).validation if choosing else split(answers).test
        steps = unseen.select(["student", "step"]).to_pandas().groupby("student")["step"]
        coming = unseen["step"].to_numpy() > steps.transform("median").to_numpy()
        yield Case(fitted("by-student", answers, everyone=False), unseen, coming)


def at_each_answer(case: Case, rules: Rules) -> pd.DataFrame:
    """A row for each coming answer and skill, with how the skill stood just before it."""
    found, rows = [], case.answers.select(["student", "step"]).to_pandas()
    first_coming = rows[case.coming].groupby("student")["step"].min()
    for block in Assessment(case.model, case.answers, rules).blocks():
        before, after = block.timeline()
        evidence = Evidence.of(block.tallies_around(before)[0], before, before, block.time, block.step)
        since = block.cohort.answers["student"].to_pandas().map(first_coming).to_numpy()[block.row]
        columns = {"mastered": is_mastered(evidence, rules), "review": has_faded(evidence, rules)}
        columns |= {"probability": before, "streak": evidence.streak, "rose": after > before, "correct": block.correct}
        found.append(pd.DataFrame(columns)[block.step >= since])
    return pd.concat(found)


def at_the_cut(case: Case, rules: Rules) -> pd.DataFrame:
    """The mastery table as the period starts, with the result of the next answer on each skill."""
    coming = case.answers.filter(case.coming).to_pandas().explode("skills").rename(columns={"skills": "skill"})
    first = coming.drop_duplicates(["student", "skill"])[["student", "skill", "correct"]]
    return mastery(Assessment(case.model, case.past, rules)).to_pandas().drop(columns="correct").merge(first)


def students(case: Case, rules: Rules) -> pd.DataFrame:
    """Those who can be judged before the period and in it, and whether they are in its `bottom` quarter."""
    found = standings(Assessment(case.model, case.past, rules)).to_pandas().set_index("student")
    results = case.answers.filter(case.coming).to_pandas().groupby("student")["correct"]
    found["later"] = results.mean()[results.size() >= ENOUGH_ANSWERS]
    found = found.dropna(subset=["standing", "later"])
    found["average"] = found["correct"] / found["attempts"]
    # The running average gets as many flags as the rule raised.
    found["average_flag"] = found["average"].rank(method="first") <= found["needs_help"].sum()
    return found.assign(bottom=found["later"] <= found["later"].quantile(0.25)).reset_index()


def keys(case: Case) -> str:
    """How many questions are suspected as they are, and how many once the results of one in ten are turned round."""
    answers, names = case.answers, defaultdict[str, str](str)
    item, items = codes(answers["item"])
    turned = answers.set_column(4, "correct", pa.array(answers["correct"].to_numpy() ^ (item % 10 == 0)))
    plain, spoiled = (questions(some, names).dropna(subset="score") for some in (answers, turned))
    spoiled = spoiled[spoiled["id"].isin(items[::10].to_pylist())]
    return f"{plain['suspect'].sum()} of {len(plain)}; turned {spoiled['suspect'].sum()} of {len(spoiled)}"


def auc(students: pd.DataFrame, figure: str) -> metrics.Estimate:
    return metrics.auc(students.assign(correct=students["bottom"].astype(int), probability=1 - students[figure]))


def right(answers: pd.DataFrame) -> str:
    return f"{answers['correct'].mean():.1%} of {len(answers):,}" if len(answers) else "none"


def figures(some: list[Case], rules: Rules) -> dict[str, str]:
    each, cut, judged = (
        pd.concat([measure(case, rules) for case in some]) for measure in (at_each_answer, at_the_cut, students)
    )
    gap = metrics.difference_interval(auc(judged, "standing") - auc(judged, "average"))
    flagged, by_average = (judged[judged[flag]]["bottom"] for flag in ("needs_help", "average_flag"))
    behind = judged[judged["reason"].str.contains("class", na=False)]["bottom"]
    return {
        "right: all answers": right(each),
        "right: mastered just before": right(each[each["mastered"]]),
        "right: mastered as the period starts": right(cut[cut["status"] == "mastered"]),
        "right: up for review": right(each[each["review"]]),
        "right: probability of 0.8 alone": right(each[each["probability"] >= 0.8]),
        "right: streak alone": right(each[each["streak"] >= rules.streak]),
        "wrong answers that raise their skill": f"{each.query('correct == 0')['rose'].mean():.1%}",
        "wrong keys": keys(some[-1]),
        "students judged, flagged": f"{len(judged)}, {len(flagged)}",
        "bottom quarter: share of flags": f"{flagged.mean():.0%} (average {by_average.mean():.0%})",
        "bottom quarter: share flagged": f"{flagged.sum() / judged['bottom'].sum():.0%}",
        "bottom quarter: share of flags for being behind": f"{behind.mean():.0%} of {len(behind)}",
        "bottom quarter: AUC": f"{auc(judged, 'standing').value:.3f} (average {auc(judged, 'average').value:.3f})",
        "bottom quarter: AUC gap": f"{gap['difference_low']:+.3f} to {gap['difference_high']:+.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--model", default=models.DEFAULT)
    parser.add_argument("--choosing", action="store_true", help="use the part that thresholds may be chosen on")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a threshold; repeats")
    parser.add_argument("--keep", type=Path, default=Path("artifacts/advice"), help="where fitted models are kept")
    options = parser.parse_args()
    rules = checked(Rules, pairs(options.set), "rule")
    found = {
        source.name: figures(list(cases(source, options.model, options.choosing, options.keep)), rules)
        for source in options.sources
    }
    print(pd.DataFrame(found).to_string())


if __name__ == "__main__":
    main()
