"""The commands and their options."""

from argparse import ArgumentParser
from pathlib import Path

from dkt.datasets import DATASETS
from dkt.ingest.options import ROLES, ReadOptions
from dkt.models import DEFAULT, NAMES

SOURCE = f"a file, a folder, a URL, `sample` (simulated learners), or one of {', '.join(DATASETS)}"
# Every other field of ReadOptions is an option that takes one value.
OWN_WAY = ("columns", "where", "accept", "questions", "as_published")
READING = [name for name in ReadOptions.model_fields if name not in OWN_WAY]


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="dkt", description="Deep Knowledge Tracing. Everything is written under DKT_HOME.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, job: str, *, sources: str = "", reads: bool = False, named: bool = True) -> ArgumentParser:
        one = commands.add_parser(name, help=job, description=job, allow_abbrev=False)
        one.add_argument("--json", action="store_true", help="print one JSON object on standard output")
        if named:
            one.add_argument("--name", default="dkt", help="the MLflow experiment and registered model (default: dkt)")
        if sources:
            one.add_argument("source", nargs=sources, metavar="SOURCE", help=SOURCE)
        if sources or reads:
            _reading(one)
        return one

    run = command("run", "Train a model, score it and register it in MLflow.", sources="*")
    _model(run)
    inspect = command("inspect", "Show what is read, kept and dropped.", sources="+", named=False)
    inspect.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the cleaned answers")
    inspect.add_argument("--write-skills", type=Path, metavar="FILE", help="write a table of items, to fill in skills")
    for one in run, inspect:
        one.add_argument("--as-published", action="store_true", help="neither merge nor order rows. This leaks")

    up = command(
        "up", "Start Prefect, a worker and the MLflow UI. Model and reading options set up retraining.", reads=True
    )
    _model(up)
    up.add_argument("--folder", help="the exports to retrain on (default: inbox under DKT_HOME)")
    up.add_argument("--cron", help="when to retrain, in UTC (default: '0 2 * * *')")
    up.add_argument("--prefect-port", type=int, default=4200, metavar="PORT", help="default: 4200")
    up.add_argument("--mlflow-port", type=int, default=5000, metavar="PORT", help="default: 5000")

    retrain = command("retrain", "Train on new exports, and promote the model unless it is unsound.", reads=True)
    retrain.add_argument("folder", nargs="?", metavar="FOLDER", help="default: inbox under DKT_HOME")
    _model(retrain)
    command("promote", "Make a version the champion, or roll back to it.").add_argument("version", type=int)

    predict = command("predict", "Write each answer's probability, from earlier steps only.", sources="+")
    mastery = command("mastery", "Write each student's mastery of each skill, or a class report.", sources="+")
    for one, kinds in (predict, ".csv, .parquet or .xlsx"), (mastery, ".csv, .parquet, .xlsx, or .html for a report"):
        one.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=kinds)
    serve = command("serve", "Serve a model over HTTP, on loopback.")
    serve.add_argument("--port", type=int, default=5001, help="default: 5001")
    for one in predict, mastery, serve:
        about = "a model folder, a version or an MLflow URI (default: the champion, else the newest version)"
        one.add_argument("--from", dest="reference", metavar="MODEL", help=about)

    compare = command("compare", "Compare models on the same students, or forward in time.", sources="+")
    about = "score unseen students, or replay the answers in order of time (default: student)"
    compare.add_argument("--by", choices=["student", "time"], default="student", help=about)
    about = "a model, or one with settings such as dkt:units=100,dropout=0.3. Repeats (default: all)"
    compare.add_argument("--model", action="append", metavar="NAME", help=about)
    _settings(compare)
    compare.add_argument("--folds", type=int, default=1, metavar="K", help="cross-validate (default: one split)")
    compare.add_argument("--seeds", type=int, default=1, metavar="N", help="train with N seeds (default: 1)")
    tune = command("tune", "Search for a model's best settings. Those given with --set stay fixed.", sources="+")
    _model(tune)
    tune.add_argument("--trials", type=int, metavar="N", help="default: 20, or no limit with --minutes")
    tune.add_argument("--minutes", type=float, help="start no trial after this long")
    for one in compare, tune:
        one.add_argument("--workers", type=int, default=1, metavar="N", help="spread trials over a local Dask cluster")
        one.add_argument("--scheduler", metavar="ADDRESS", help="spread trials over an existing Dask cluster")

    prune = command("prune", "Free old stage outputs. Exports and registered models stay.", named=False)
    prune.add_argument("--days", type=float, default=7, help="free what has been unused this long (default: 7)")
    return top


def _model(command: ArgumentParser) -> None:
    command.add_argument("--model", default=DEFAULT, metavar="NAME", help=f"{', '.join(NAMES)} (default: {DEFAULT})")
    _settings(command)


def _settings(command: ArgumentParser) -> None:
    about = "a model's setting, such as epochs=3. Repeats"
    command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=about)


def _reading(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading exports")
    about = f"Which column has a role: {', '.join(ROLES)}. Repeats."
    group.add_argument("--column", action="append", default=[], metavar="ROLE=NAME", help=about)
    about = "Read only the rows that have this value in this column. Repeats."
    group.add_argument("--where", action="append", default=[], metavar="COLUMN=VALUE", help=about)
    about = "Go on past the finding that names this word. Repeats."
    group.add_argument("--accept", action="append", default=[], metavar="WORD", help=about)
    for name in READING:
        group.add_argument(f"--{name.replace('_', '-')}", help=ReadOptions.model_fields[name].description)
