"""What the reports' figures share: the look, the curves by epoch, and the way to PNG."""

import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from dkt.files import atomic_write
from dkt.models.base import Epoch

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = BLUE, ORANGE, *_ = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
GREY = "#9AA3AD"
WIDE, HALF = 10.0, 5.0  # inches: a page's width, and two figures abreast


def panels(*labels: tuple[str, str, str], width: float = WIDE, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    """A figure with a panel for each (title, x label, y label), side by side."""
    figure = Figure(figsize=(width, height), dpi=130, layout="tight")
    for axes, (title, x, y) in zip(figure.subplots(1, len(labels), squeeze=False)[0], labels, strict=True):
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        axes.set(xlabel=x, ylabel=y, axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
        axes.grid(color="#ECEFF2")
    return figure, figure.axes


def plot_epochs(axes: Axes, epochs: Sequence[Epoch], field: str, colour: str, label: str | None = None) -> None:
    numbers, values = [epoch.number for epoch in epochs], [getattr(epoch, field) for epoch in epochs]
    axes.plot(numbers, values, ".-", color=colour, label=label, linewidth=1.4, zorder=2 if colour == GREY else 3)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def png(figure: Figure, path: Path | None = None) -> bytes:
    """The figure's image, also written to `path` if there is one."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a $ in a user's label is a dollar sign
    image = io.BytesIO()
    figure.savefig(image, format="png")
    if path:
        with atomic_write(path) as partial:
            partial.write_bytes(image.getvalue())
    return image.getvalue()
