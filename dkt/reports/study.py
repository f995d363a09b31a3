"""A comparison or a search on a page: who won, by how much, and whether the gap is real."""

import json
import math
from itertools import combinations
from pathlib import Path
from typing import Any

import pyarrow as pa
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dkt.evaluation import verdicts
from dkt.files.tables import write_table
from dkt.models.base import Epoch
from dkt.reports.figures import BLUE, COLOURS, GREY, ORANGE, panels, plot_epochs, png
from dkt.reports.pages import write_page

Row = dict[str, Any]
Runs = list[list[Epoch]]

COLUMNS = [
    "model", "name", "state", "students", "auc", "auc_low", "auc_high", "difference", "difference_low",
    "difference_high", "auc_after_first", "log_loss", "calibration_error", "reversals", "seconds", "answers",
    "best_epoch_was_last",
    *(f"new_{kind}_{name}" for kind in ("items", "students") for name in ("answers", "auc", "auc_low", "auc_high")),
]  # fmt: skip
CURVES = {"loss": "Training loss", "validation_loss": "Validation loss", "validation_auc": "Validation AUC"}
MOST_DRAWN = 30  # the table has every row
MOST_ABLATIONS = 8


def write(
    folder: Path,
    *,
    title: str,
    data: dict[str, Any],
    summary: dict[str, Any],
    rows: list[Row],
    histories: dict[str, Runs],
) -> None:
    """Write report.html, summary.csv and those figures that the rows and histories allow."""
    rows = [{"state": "complete"} | {key: value for key, value in row.items() if _is_given(value)} for row in rows]
    rows.sort(key=lambda row: (row.get("students") != "test", row["state"] != "complete", -row.get("auc", 0)))
    scored = [row for row in rows if "auc" in row][:MOST_DRAWN]
    compared = [row for row in scored if "difference" in row]
    trained = [row for row in rows if any(histories.get(row["model"], []))]
    pairs = ablations(rows)[:MOST_ABLATIONS]

    figures = {}
    if scored:
        figures["auc"] = _intervals("AUC, with 95% intervals", scored, "auc")
    if compared:
        figures["differences"] = _intervals("AUC minus the best's, paired by student", compared, "difference")
    if trained:
        figures["validation_curves"] = _curves({row["model"]: histories[row["model"]] for row in trained})
    if len(optimizers := _by_optimizer(trained, histories)) > 1:
        figures["optimizers"] = _curves(optimizers)
    if pairs:
        figures["ablation"] = _ablation(pairs)

    write_table(_summary(rows), folder / "summary.csv")
    write_page(
        folder / "report.html",
        "study.html",
        title=title,
        data=data,
        summary=summary,
        rows=rows,
        gaps=verdicts.gaps([row for row in rows if row["students"] != "validation"]),
        undertrained=verdicts.undertrained(rows),
        varied=_varied_settings(rows),
        ablations=pairs,
        images={name: png(figure, folder / f"{name}.png") for name, figure in figures.items()},
    )


def ablations(rows: list[Row]) -> list[tuple[str, Row, Row]]:
    """(setting, row, row) for finished rows of one model, scored on the same students, that differ in that alone."""
    finished = [row for row in rows if "auc" in row and row.get("state", "complete") == "complete"]
    pairs = []
    for first, second in combinations(finished, 2):
        if all(first[key] == second[key] for key in ("name", "students")):
            keys = _differing([first, second])
            if len(keys) == 1 and keys != ["seed"] and all(keys[0] in row["settings"] for row in (first, second)):
                pairs.append((keys[0], first, second))
    return pairs


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def _differing(rows: list[Row]) -> list[str]:
    keys = dict.fromkeys(key for row in rows for key in row["settings"])
    return [key for key in keys if any(row["settings"].get(key) != rows[0]["settings"].get(key) for row in rows)]


def _varied_settings(rows: list[Row]) -> dict[str, list[str]]:
    """For each model's name, the settings that tell its rows apart."""
    return {name: _differing([row for row in rows if row["name"] == name]) for name in {row["name"] for row in rows}}


def _by_optimizer(rows: list[Row], histories: dict[str, Runs]) -> dict[str, Runs]:
    runs: dict[str, Runs] = {}
    for row in rows:
        if "optimizer" in row["settings"]:
            runs.setdefault(row["settings"]["optimizer"], []).extend(histories[row["model"]])
    return runs


def _summary(rows: list[Row]) -> pa.Table:
    columns = {key: [row.get(key) for row in rows] for key in COLUMNS if any(key in row for row in rows)}
    return pa.table(columns | {"settings": [json.dumps(row["settings"], default=str) for row in rows]})


def _intervals(title: str, rows: list[Row], key: str, row_height: float = 0.3) -> Figure:
    """A dot for each row's `key`, on a line from its low end to its high end."""
    figure, (axes,) = panels((title, "", ""), height=1.3 + row_height * len(rows))
    kinds = {}
    for place, row in enumerate(rows):
        colour, marker = (ORANGE, "s") if row["students"] == "validation" else (BLUE, "o")
        kind = f"{row['students'].capitalize()} students"
        if row["state"] != "complete":
            colour, marker, kind = GREY, "x", row["state"].capitalize()
        ends: list[Any] = [row.get(f"{key}_{end}", row[key]) for end in ("low", "high")]
        axes.plot(ends, [place, place], color=colour, linewidth=2)
        (kinds[kind],) = axes.plot(row[key], place, marker, color=colour)
    if key == "difference":
        axes.axvline(0, color=GREY, linestyle="--", zorder=1)
    axes.set_yticks(range(len(rows)), [_shorten(row["model"]) for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.legend(kinds.values(), kinds, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return figure


def _ablation(pairs: list[tuple[str, Row, Row]]) -> Figure:
    rows = [row | {"model": f"{row['model']}\n{key} = {row['settings'][key]}"} for key, *pair in pairs for row in pair]
    figure = _intervals("AUC with one setting changed", rows, "auc", row_height=0.45)
    for place in range(2, len(rows), 2):
        figure.axes[0].axhline(place - 0.5, color=GREY, linewidth=0.8)
    return figure


def _curves(groups: dict[str, Runs]) -> Figure:
    """Every run's curves. The first groups get a colour each, and the rest share grey."""
    legend = {_shorten(label): colour for label, colour in zip(groups, COLOURS, strict=False)}
    if len(groups) > len(COLOURS):
        legend["Others"] = GREY
    figure, all_axes = panels(*((title, "Epoch", "") for title in CURVES.values()), height=3.9)
    for place, runs in enumerate(groups.values()):
        for axes, field in zip(all_axes, CURVES, strict=True):
            for epochs in runs:
                plot_epochs(axes, epochs, field, COLOURS[place] if place < len(COLOURS) else GREY)
    lines = [Line2D([], [], color=colour, linewidth=3) for colour in legend.values()]
    columns = max(min(len(legend), 130 // (max(map(len, legend)) + 8)), 1)
    figure.set_layout_engine("constrained")  # slower than the tight one, but it makes room for the legend
    figure.legend(lines, legend, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    return figure


def _shorten(label: str) -> str:
    return "\n".join(line if len(line) <= 50 else f"{line[:22]}…{line[-27:]}" for line in label.splitlines())
