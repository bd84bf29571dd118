"""What the figures share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.reports.text import shortened

MOST_PANELS = 24
_MOST_LABELS = 70


def plain(text: Any, width: int = 45) -> str:
    """A user's label, which Matplotlib must not take for mathematics."""
    return shortened(str(text), width).replace("$", r"\$")


def new_figure(width: float, height: float) -> Any:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def panels(
    count: int, ax: Any, advice: str, size: tuple[float, float] = (5.0, 3.8), across: int = 3
) -> tuple[Any, Sequence[Any]]:
    """A figure and `count` axes: the user's own, or a new grid."""
    if ax is not None:
        axes = list(getattr(ax, "flat", ax if isinstance(ax, list | tuple) else [ax]))
        if len(axes) != count:
            raise ValueError(f"This plot has {count} panels, but `ax` holds {len(axes)}. {advice}")
        return axes[0].figure, axes
    if count > MOST_PANELS:
        raise ValueError(f"This plot would have {count:,} panels, and the limit is {MOST_PANELS}. {advice}")
    rows = math.ceil(count / across)
    columns = math.ceil(count / rows)
    figure = new_figure(size[0] * columns, size[1] * rows)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label_ticks(ax: Any, places: Any, labels: Sequence[Any]) -> None:
    texts = [plain(label, 22) for label in labels]
    crowded = len(texts) * (max(map(len, texts)) + 1) > 50
    ax.set_xticks(places, texts, rotation=90 if crowded else 0, fontsize=7 if len(texts) > 20 else None)


def caterpillar(ax: Any, table: pd.DataFrame, prob: float) -> None:
    ranks, few = np.arange(1, len(table) + 1), len(table) <= _MOST_LABELS
    clear = ((table["lower"] > 0) | (table["upper"] < 0)).to_numpy()
    width = float(np.clip(200 / len(table), 0.25, 1.5))
    for rows, colour in ((~clear, "0.65"), (clear, "C0")):
        ax.vlines(ranks[rows], table["lower"][rows], table["upper"][rows], color=colour, linewidth=width)
    ax.plot(ranks, table["mean"], "o", color="black", markersize=2.5 * width, markeredgewidth=0.4)
    ax.axhline(0, color="C3", linewidth=0.9)
    if few:
        label_ticks(ax, ranks, list(table.index))
    order = "sorted by mean" if few else "rank of the mean"
    ax.set(xlabel=f"{plain(table.index.name)}: {order}, with {100 * prob:g}% intervals")
    ax.set_xmargin(max(0.01, 0.4 / len(table)))
