"""What a comparison's table says, in sentences, for the terminal and the report alike."""

from typing import Any

Row = dict[str, Any]


def gaps(rows: list[Row]) -> list[str]:
    """For each row that was compared with the first, whether the gap between them is real."""
    sentences = []
    for row in rows[1:]:
        best = rows[0]["model"]
        if row["difference_high"] < 0:
            sentences.append(f"{best} beats {row['model']}: the gap of {-row['difference']:.4f} in AUC is real.")
        else:
            sentences.append(
                f"The gap of {abs(row['difference']):.4f} between {best} and {row['model']} could be chance."
            )
    return sentences


def undertrained(rows: list[Row]) -> list[str]:
    """A sentence on the rows whose training ended while it was still improving, if there are any."""
    if not (labels := [row["model"] for row in rows if row.get("best_epoch_was_last")]):
        return []
    return [f"The best epoch was the last for {', '.join(labels)}, so more epochs may score higher (--set epochs=N)."]
