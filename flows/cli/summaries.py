"""What each command says when it is done."""

import json
import shlex
from argparse import Namespace
from typing import Any

from flows.cli.parser import READING

Result = dict[str, Any]


def run(result: Result, arguments: Namespace) -> str:
    students = result["students"]
    cached = [name for name, stage in result["stages"].items() if stage["cached"]]
    registered = f"version {result['version']} of {result['name']}" if result["version"] else "not registered: it leaks"
    lines = [
        *_data(result["data"]),
        *_next_period(result["next_period"]),
        ("Students", f"{students['train']:,} train, {students['validation']:,} validation, {students['test']:,} test"),
        *_by_student(result["test"]),
        ("Model", f"{result['model']}, {registered}"),
        ("", result["model_path"]),
        ("Report", result["report"]),
        *([("Cached", ", ".join(cached))] if cached else []),
        ("Next", "dkt up, to see this run in MLflow and Prefect"),
    ]  # fmt: skip
    if result["version"]:
        model = ["--from", str(result["version"]), *_name(arguments)]
        lines.append(
            ("", shlex.join(["dkt", "mastery", *arguments.source, *_reading(arguments), *model, "-o", "class.html"]))
        )
    if arguments.source == ["sample"]:
        lines.append(("", "These were simulated learners. For real ones: dkt run assistments-2009"))
    return _aligned(lines)


def inspect(result: Result, arguments: Namespace) -> str:
    written = [("Wrote", str(path)) for path in (arguments.output, arguments.write_skills) if path]
    return _aligned([*(line for reading in result["readings"] for line in _layout(reading)), *_data(result), *written])


def _layout(reading: Result) -> list[tuple[str, str]]:
    said = [f"pass mark {reading.get('pass_mark', 1):g}", f"blanks {reading.get('blanks', 'wrong')}"]
    said += [f"scores out of {reading['max_score']:g}"] if "max_score" in reading else []
    said += ["full marks are the best that anyone got"] if "full_marks" in reading else []
    said += ["rows that are alike count once"] if "copies" in reading else []
    said += [f"rows chosen by {', '.join(reading['where'])}"] if "where" in reading else []
    said += [
        f"{name.replace('_', ' ')} {reading[name]}" for name in ("time_unit", "dates", "language") if name in reading
    ]
    said += [f"zone {reading.get('timezone', 'UTC')} where none is stated"] if "time" in reading["columns"] else []
    columns = ", ".join(f"{role}={name}" for role, name in reading["columns"].items())
    return [("Format", reading["format"]), ("Columns", columns), ("Reading", ", ".join(said))]


def retrain(result: Result, arguments: Namespace) -> str:
    champion = f"version {result['champion']}" if result["champion"] else "none yet"
    data = _data(result["data"]) if "data" in result else []
    if not result["trained"]:
        return result["reason"] + "\n" + _aligned([*data, ("Champion", champion)])
    lines = [*data, *_next_period(result["next_period"]), *_by_student(result["test"])]
    if "auc" in (forward := result["forward"] or {}):
        lines += [
            (
                "Outgoing model",
                f"AUC {_interval(forward, 'auc')} on the {forward['answers']:,} answers that came since",
            ),
            ("", f"{forward['saved_auc']:.4f} without learning live; the running average {forward['average_auc']:.4f}"),
        ]
    verdict = "promoted" if result["promoted"] else "turned down"
    lines += [("Challenger", f"version {result['challenger']}, {verdict}"), ("Champion", champion)]
    return f"{_aligned(lines)}\n{result['reason']}"


def promote(result: Result, arguments: Namespace) -> str:
    before = f" It was version {result['before']}." if result["before"] else ""
    return f"The champion of {result['name']} is version {result['champion']}.{before}"


def predict(result: Result, arguments: Namespace) -> str:
    notes = []
    if unknown := result["unknown_skills"]:
        notes.append(f"The model does not know {unknown:,} of the {result['skills']:,} skills; they are flagged.")
    if learned := result["learned_answers"]:
        notes.append(
            f"The model learned from {learned:,} of these {result['answers']:,} answers, so its probabilities for them "
            "are better than any that it could have given in advance. `dkt compare --by time` gives an honest score."
        )
    return _aligned([*_data(result), *(("Note", note) for note in notes), ("Wrote", result["output"])])


mastery = predict


def compare(result: Result, arguments: Namespace) -> str:
    by_time = result["by"] == "time"
    heading = f"{'Forward' if by_time else 'Test'} AUC (95% interval)"
    lines = [("Model", f"{heading:<28}{'Against the best, paired':<32}Log loss  Calibration error")]
    for row in result["models"]:
        gap = _interval(row, "difference", "+") if "difference" in row else "best"
        scores = f"{row['log_loss']:<10.4f}{row['calibration_error']:.4f}"
        lines.append((row["model"], f"{_interval(row, 'auc'):<28}{gap:<32}{scores}"))
    if by_time:
        kinds, counts = {"new_items": "on new items", "new_students": "from new students"}, result["models"][0]
        headings = (f"{counts.get(f'{kind}_answers', 0):,.0f} {words}" for kind, words in kinds.items())
        lines += [("", ""), ("AUC of answers", "".join(f"{heading:<28}" for heading in headings).rstrip())]
        for row in result["models"]:
            cells = (_interval(row, f"{kind}_auc") if f"{kind}_auc" in row else "none" for kind in kinds)
            lines.append((row["model"], "".join(f"{cell:<28}" for cell in cells).rstrip()))
    return f"{_aligned(_data(result['data']))}\n\n{_aligned(lines)}\n\nReport: {result['report']}"


def tune(result: Result, arguments: Namespace) -> str:
    chosen = ["--model", result["model"], *_name(arguments)]
    for name, value in result["best"].items():
        chosen += ["--set", f"{name}={value}"] if value is not None else []
    pruned = sum(row["state"] == "pruned" for row in result["table"] if row["students"] == "validation")
    return _aligned(
        [
            *_data(result["data"]),
            ("Trials", f"{result['trials']}, of which {pruned} were pruned"),
            ("Best", json.dumps(result["best"])),
            ("Test AUC", _interval(result["test"], "auc")),
            ("Report", result["report"]),
            ("Train it", shlex.join(["dkt", "run", *arguments.source, *_reading(arguments), *chosen])),
            ("Retrain with it", shlex.join(["dkt", "up", *chosen, *_reading(arguments)])),
        ]
    )


def up(result: Result, arguments: Namespace) -> str:
    return _aligned(
        [
            ("Prefect UI", result["prefect"]),
            ("MLflow UI", result["mlflow"]),
            ("Retraining reads", arguments.folder or result["inbox"]),
            ("In another terminal", "prefect deployment run dkt-pipeline/default -p source=sample --watch"),
            ("To stop", "Ctrl-C"),
        ]
    )


def serve(result: Result, arguments: Namespace) -> str:
    return f"Serving {result['model']} at {result['url']}. Ctrl-C stops it."


def prune(result: Result, arguments: Namespace) -> str:
    return f"Freed {result['bytes'] / 1e6:,.1f} MB in {result['outputs']:,} outputs unused for {arguments.days:g} days."


def _data(summary: Result) -> list[tuple[str, str]]:
    kept = (
        f"{summary['answers']:,} ({summary['correct']:,} correct), from {summary['students']:,} students, "
        f"on {summary['skills']:,} skills" + f" and {summary['items']:,} items" * bool(summary["items"])
    )
    rows = [
        f"{summary['rows']:,} read",
        *(f"{summary[name]:,} {name}" for name in ("merged", "questions") if summary[name]),
    ]
    rows += [f"{count:,} dropped ({reason})" for reason, count in summary["dropped"].items()]
    return [("Rows", ", ".join(rows)), ("Answers", kept), *(("Note", note) for note in summary["notes"])]


def _next_period(figures: Result | None) -> list[tuple[str, str]]:
    if not figures:
        return []
    return [
        ("Next period", f"AUC {_interval(figures, 'auc')}, which {figures['against_average']}"),
        ("", f"log loss {figures['log_loss']:.4f}, calibration error {figures['calibration_error']:.4f}, "
             f"on {figures['answers']:,} answers since {figures['since'][:10]}. Expect this in use"),
    ]  # fmt: skip


def _by_student(test: Result) -> list[tuple[str, str]]:
    later = f", {test['auc_after_first']:.4f} without first answers" if "auc_after_first" in test else ""
    return [
        ("Test AUC", f"{test['auc']:.4f} (95% interval {test['auc_low']:.4f} to {test['auc_high']:.4f}){later}"),
        ("", f"log loss {test['log_loss']:.4f}, accuracy {test['accuracy']:.4f}, RMSE {test['rmse']:.4f}, "
             f"calibration error {test['calibration_error']:.4f}"),
    ]  # fmt: skip


def _interval(figures: Result, name: str, sign: str = "") -> str:
    value, low, high = (f"{figures[name + end]:{sign}.4f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def _reading(arguments: Namespace) -> list[str]:
    """The options that were needed to read the sources."""
    words = [
        word
        for name in ("column", "where", "accept")
        for one in getattr(arguments, name)
        for word in (f"--{name}", one)
    ]
    for name in READING:
        words += [f"--{name.replace('_', '-')}", value] if (value := getattr(arguments, name)) else []
    return words


def _name(arguments: Namespace) -> list[str]:
    return ["--name", arguments.name] if arguments.name != "dkt" else []


def _aligned(lines: list[tuple[str, str]]) -> str:
    width = max(len(label) for label, _ in lines) + 2
    return "\n".join(f"{label:<{width}}{text}".rstrip() for label, text in lines)
