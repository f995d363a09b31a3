"""`dkt compare` and `dkt tune`."""

import json
import shlex
from collections.abc import Callable
from typing import Any

import click

from dkt.evaluation import verdicts
from flows.cli.command import Command, Result, print_result
from flows.cli.launch import check_have_exports, run_flow
from flows.cli.lines import aligned, data_lines, interval
from flows.cli.options import (
    SOURCES,
    ReadingArguments,
    model_option,
    name_option,
    name_words,
    reading_options,
    scheduler_option,
    settings_option,
    sources_argument,
    training_parameters,
    workers_option,
)


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@click.option(
    "--by",
    type=click.Choice(["student", "time"]),
    default="student",
    show_default=True,
    help="Score unseen students, or replay the answers in order of time.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="A model, or one with settings such as dkt:units=100,dropout=0.3. Repeats. By default all.",
)
@settings_option()
@click.option("--folds", default=1, metavar="K", help="Cross-validate. By default there is one split.")
@click.option("--seeds", default=1, show_default=True, metavar="N", help="Train with N seeds.")
@name_option
@workers_option
@scheduler_option
@reading_options
def compare(models: tuple[str, ...], reading: ReadingArguments, **parameters: Any) -> None:
    """Compare models on the same students, or forward in time."""
    check_have_exports(parameters["source"])
    result = run_flow(_compare_flow, models=list(models) or None, **parameters, **reading.for_flow())
    print_result(result, _comparison(result))


@click.command(cls=Command, epilog=SOURCES)
@sources_argument
@model_option
@settings_option()
@click.option("--trials", type=int, metavar="N", help="By default 20, or no limit with --minutes.")
@click.option("--minutes", type=float, help="Start no trial after this long.")
@name_option
@workers_option
@scheduler_option
@reading_options
def tune(
    source: list[str], model: str, settings: dict[str, str], name: str, reading: ReadingArguments, **search: Any
) -> None:
    """Search for a model's best settings. Those given with --set stay fixed."""
    training = training_parameters(model, settings, name, reading)
    check_have_exports(source)
    result = run_flow(_tune_flow, source=source, **search, **training)
    print_result(result, _search(result, source, name, reading))


def _compare_flow() -> Callable:
    from flows.compare import compare

    return compare


def _tune_flow() -> Callable:
    from flows.tune import tune

    return tune


def _comparison(result: Result) -> str:
    by_time = result["by"] == "time"
    heading = f"{'Forward' if by_time else 'Test'} AUC (95% interval)"
    lines = [("Model", f"{heading:<28}{'Against the best, paired':<32}Log loss  Calibration error")]
    for row in result["models"]:
        gap = interval(row, "difference", "+") if "difference" in row else "best"
        scores = f"{row['log_loss']:<10.4f}{row['calibration_error']:.4f}"
        lines.append((row["model"], f"{interval(row, 'auc'):<28}{gap:<32}{scores}"))
    if by_time:
        kinds, counts = {"new_items": "on new items", "new_students": "from new students"}, result["models"][0]
        headings = (f"{counts.get(f'{kind}_answers', 0):,.0f} {words}" for kind, words in kinds.items())
        lines += [("", ""), ("AUC of answers", "".join(f"{heading:<28}" for heading in headings).rstrip())]
        for row in result["models"]:
            cells = (interval(row, f"{kind}_auc") if f"{kind}_auc" in row else "none" for kind in kinds)
            lines.append((row["model"], "".join(f"{cell:<28}" for cell in cells).rstrip()))
    said = [*verdicts.gaps(result["models"]), *verdicts.undertrained(result["models"]), f"Report: {result['report']}"]
    return "\n\n".join([aligned(data_lines(result["data"])), aligned(lines), "\n".join(said)])


def _search(result: Result, source: list[str], name: str, reading: ReadingArguments) -> str:
    chosen = ["--model", result["model"], *name_words(name)]
    for setting, value in result["best"].items():
        chosen += ["--set", f"{setting}={value}"] if value is not None else []
    pruned = sum(row["state"] == "pruned" for row in result["table"] if row["students"] == "validation")
    return aligned(
        [
            *data_lines(result["data"]),
            ("Trials", f"{result['trials']}, of which {pruned} were pruned"),
            ("Best", json.dumps(result["best"])),
            ("Test AUC", interval(result["test"], "auc")),
            *(("Note", note) for note in verdicts.undertrained(result["table"][:1])),
            ("Report", result["report"]),
            ("Train it", shlex.join(["dkt", "run", *source, *reading.words, *chosen])),
            ("Retrain with it", shlex.join(["dkt", "up", *chosen, *reading.words])),
        ]
    )
