"""The lines of a summary that several commands share. Each is a label and a text."""

from flows.cli.command import Result

Lines = list[tuple[str, str]]
MOST_GROUPS = 12  # the largest; the report and --json have them all


def data_lines(summary: Result) -> Lines:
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


def next_period_lines(figures: Result | None) -> Lines:
    if not figures:
        return []
    return [
        ("Next period", f"AUC {interval(figures, 'auc')}, which {figures['against_average']}"),
        ("", f"log loss {figures['log_loss']:.4f}, calibration error {figures['calibration_error']:.4f}, "
             f"on {figures['answers']:,} answers since {figures['since'][:10]}. Expect this in use"),
    ]  # fmt: skip


def by_student_lines(test: Result) -> Lines:
    later = f", {test['auc_after_first']:.4f} without first answers" if "auc_after_first" in test else ""
    return [
        ("Test AUC", f"{test['auc']:.4f} (95% interval {test['auc_low']:.4f} to {test['auc_high']:.4f}){later}"),
        ("", f"log loss {test['log_loss']:.4f}, accuracy {test['accuracy']:.4f}, RMSE {test['rmse']:.4f}, "
             f"calibration error {test['calibration_error']:.4f}"),
    ]  # fmt: skip


def group_lines(groups: dict[str, Result], too_small: int) -> Lines:
    texts = []
    for name, figures in list(groups.items())[:MOST_GROUPS]:
        auc = interval(figures, "auc") if "auc" in figures else "undefined"
        shown = name if name.isprintable() else ascii(name)  # a terminal would act on control characters
        gap = interval(figures, "calibration_gap", "+")
        texts.append(f"{shown}: {figures['students']:,} test students, AUC {auc}, predicted minus observed {gap}")
    if len(groups) > MOST_GROUPS:
        texts.append(f"and {len(groups) - MOST_GROUPS:,} more in the report")
    if too_small:
        texts.append(f"{too_small:,} not shown, for having too few test students")
    return [("" if number else "Groups", text) for number, text in enumerate(texts)]


def interval(figures: Result, name: str, sign: str = "") -> str:
    value, low, high = (f"{figures[name + end]:{sign}.4f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def aligned(lines: Lines) -> str:
    width = max(len(label) for label, _ in lines) + 2
    return "\n".join(f"{label:<{width}}{text}".rstrip() for label, text in lines)
