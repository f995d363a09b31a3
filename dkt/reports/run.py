"""One run on a page: the data, the model and how it did on the test students. It names no student."""

from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from sklearn.metrics import roc_curve

from dkt.answers import SCHEMA
from dkt.evaluation.groups import FEWEST_STUDENTS, Groups
from dkt.evaluation.metrics import calibration, has_both_results
from dkt.evaluation.split import about_twins
from dkt.files.tables import write_table
from dkt.models.base import Epoch, Model
from dkt.partitions import Answers
from dkt.reports.census import Census
from dkt.reports.figures import BLUE, GREY, HALF, ORANGE, panels, plot_epochs, png
from dkt.reports.pages import write_page

WEAKEST_SKILLS = 10
ROC_POINTS = 2000
ENOUGH_ANSWERS = 20  # with fewer, a skill's share correct is mostly luck


def write(
    folder: Path,
    *,
    title: str,
    data: dict[str, Any],
    summary: dict[str, Any],
    splits: dict[str, Answers],
    model: Model,
    predictions: pd.DataFrame,
    metrics: dict[str, float],
    groups: Groups,
    next_period: dict[str, Any] | None = None,
    test_twins: int = 0,
) -> None:
    """Write report.html, skills.csv and, where they are defined, groups.csv and the figures as PNG."""
    figures = {"calibration": _calibration(predictions)}
    if has_both_results(predictions):
        figures["roc"] = _roc(predictions)
    if model.best_epoch:
        figures["training_curves"] = _training_curves(model.history, model.best_epoch)
    images = {name: png(figure, folder / f"{name}.png") for name, figure in figures.items()}

    skills = by_skill(predictions, model.skill_names)
    write_table(pa.Table.from_pandas(skills, preserve_index=False), folder / "skills.csv")
    if groups.shown:
        by_group = pd.DataFrame([{"group": name} | figures for name, figures in groups.shown.items()])
        write_table(pa.Table.from_pandas(by_group), folder / "groups.csv")
    by_side = {side: Census.of(answers) for side, answers in splits.items()}
    enough = min(ENOUGH_ANSWERS, skills["answers"].max())
    write_page(
        folder / "report.html",
        "run.html",
        title=title,
        data=data,
        summary=summary,
        splits={side: census.counts() for side, census in by_side.items()},
        model=model,
        metrics=metrics,
        groups=groups,
        fewest_students=FEWEST_STUDENTS,
        next_period=next_period,
        twins=about_twins(test_twins) if test_twins else None,
        images=images | {"data": png(_shape_of_the_data(reduce(Census.plus, by_side.values())))},
        weakest=skills[skills["answers"] >= enough].head(WEAKEST_SKILLS).to_dict("records"),
        enough=enough,
    )


def by_skill(predictions: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Metrics for each skill, weakest first. An answer counts for each of its skills."""
    lists = pa.array(predictions["skills"], SCHEMA.field("skills").type)
    row = pc.list_parent_indices(lists).to_numpy()
    right, probability = predictions["correct"].to_numpy(int)[row], predictions["probability"].to_numpy(float)[row]
    rows = pd.DataFrame({"skill": pc.list_flatten(lists).dictionary_encode().to_pandas(), "right": right})
    rows["probability"] = probability
    rows["loss"] = -np.log(np.where(right, probability, 1 - probability).clip(np.finfo(float).eps))
    # AUC from the sum of the right answers' ranks, since calling scikit-learn for each skill would take seconds.
    rows["rank"] = rows.groupby("skill")["probability"].rank() * right
    groups = rows.groupby("skill")
    sums, answers = groups.sum(), groups.size()
    pairs = sums["right"] * (answers - sums["right"])
    skills = pd.DataFrame(
        {
            "skill": sums.index.astype(str),
            "skill_name": [names.get(skill, skill) for skill in sums.index],
            "answers": answers,
            "share_correct": sums["right"] / answers,
            "mean_predicted": sums["probability"] / answers,
            "auc": (sums["rank"] - sums["right"] * (sums["right"] + 1) / 2) / pairs.where(pairs > 0),
            "log_loss": sums["loss"] / answers,
        }
    )
    return skills.reset_index(drop=True).sort_values(["share_correct", "skill"], ignore_index=True)


def _shape_of_the_data(census: Census) -> Figure:
    by_item = census.skills_of_item.value_counts()
    by_size, counted = (by_item, "Problems") if len(by_item) else (census.answers_by_skill_count, "Answers")
    figure, (left, right) = panels(
        (f"{counted} by number of skills", "Skills", counted), ("Students by number of answers", "Answers", "Students")
    )
    sizes, counts = by_size.sort_index().index, by_size.sort_index().to_numpy()
    left.bar_label(left.bar(sizes, counts, 0.7, color=BLUE), fmt="{:,.0f}", fontsize=9, padding=2)
    left.set(xlim=(0.4, max(sizes[-1], 3) + 0.6), ymargin=0.12)
    left.xaxis.set_major_locator(MaxNLocator(integer=True))

    lengths = census.answers_of_student
    # Real logs have a long tail, which only a logarithmic scale shows. Edges fall between whole numbers.
    edges = np.unique(np.geomspace(lengths.min(), lengths.max() + 1, 25).round()) - 0.5
    if lengths.max() > 30 * lengths.min():
        right.set_xscale("log")
        right.minorticks_off()
    else:
        edges = np.arange(lengths.min() - 0.5, lengths.max() + (width := np.ptp(lengths) // 24 + 1), width)
        right.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    right.hist(lengths, edges.tolist(), color=BLUE, edgecolor="white")
    right.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    for axes in left, right:
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure


def _training_curves(history: list[Epoch], kept: Epoch) -> Figure:
    figure, (loss, auc) = panels(("Loss", "Epoch", "Log loss"), ("Validation AUC", "Epoch", "AUC"))
    plot_epochs(loss, history, "loss", BLUE, "Training")
    plot_epochs(loss, history, "validation_loss", ORANGE, "Validation")
    plot_epochs(auc, history, "validation_auc", ORANGE)
    for axes in loss, auc:
        axes.axvline(kept.number, color=GREY, linestyle=":", label="The epoch kept")
    loss.legend(frameon=False, fontsize=9)
    return figure


def _roc(predictions: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(("ROC", "False positive rate", "True positive rate"), width=HALF, height=4.4)
    false, true, _ = roc_curve(predictions["correct"].to_numpy(int), predictions["probability"])
    shown = np.unique(np.linspace(0, len(true) - 1, ROC_POINTS).astype(int))
    axes.plot(false[shown], true[shown], color=BLUE, linewidth=2, label=f"Model: AUC {np.trapezoid(true, false):.3f}")
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="Chance")
    axes.legend(frameon=False, fontsize=9, loc="lower right")
    return figure


def _calibration(predictions: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(("Calibration", "Predicted probability", "Share correct"), width=HALF, height=4.4)
    bins = calibration(predictions)
    (line,) = axes.plot(bins["predicted"], bins["observed"], color=BLUE, marker="o", markersize=3)
    axes.scatter(bins["predicted"], bins["observed"], 200 * bins["answers"] / bins["answers"].max(), BLUE, zorder=3)
    (perfect,) = axes.plot([0, 1], [0, 1], "--", color=GREY, zorder=1)
    labels = ["Model: larger dots hold more answers", "Perfect"]
    axes.legend([line, perfect], labels, frameon=False, fontsize=9, loc="upper left")
    return figure
