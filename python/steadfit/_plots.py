"""An audit's plots. matplotlib is optional, so it is imported only to make new axes."""

from typing import TYPE_CHECKING

import numpy as np

from steadfit._estimator import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Table = dict[str, Array]


def _axes(given: "Axes | None") -> "Axes":
    if given is not None:
        return given
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("steadfit's plots need matplotlib: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def path(table: Table, penalty: str, chosen: float, given: "Axes | None") -> "Axes":
    ax = _axes(given)
    ax.errorbar(
        table[penalty],
        table["loo_loss"],
        table["standard_error"],
        fmt="o-",
        markersize=3,
        label="held out",
    )
    ax.plot(table[penalty], table["train_loss"], "--", label="training")
    ax.axvline(chosen, color="grey", linestyle=":", label="chosen")
    ax.set(xscale="log", xlabel="alpha" if penalty == "lambda" else penalty, ylabel="mean loss")
    ax.legend()
    return ax


def coefficients(table: Table, count: int, given: "Axes | None") -> "Axes":
    ax = _axes(given)
    sizes = np.nan_to_num(np.abs(table["effect"])) * (table["feature"] != "(intercept)")
    shown = np.argsort(-sizes)[: min(count, np.count_nonzero(sizes))][::-1]
    places = np.arange(len(shown))
    if "low" in table:
        spreads = table["effect"][shown] / table["coefficient"][shown]
        ax.hlines(places, table["low"][shown] * spreads, table["high"][shown] * spreads)
    ax.plot(table["effect"][shown], places, "o")
    ax.axvline(0, color="grey", linewidth=0.8)
    names = [
        str(table["feature"][k]) + (f" ({table['class'][k]})" if "class" in table else "")
        for k in shown
    ]
    ax.set_yticks(places, names, parse_math=False)
    ax.set(xlabel="effect on the score, per standard deviation")
    return ax


def rows(table: Table, count: int, given: "Axes | None") -> "Axes":
    ax = _axes(given)
    across = "influence" if np.isnan(table["leverage"]).all() else "leverage"
    ax.plot(table[across], table["loo_loss"], ".", alpha=0.5, rasterized=True)
    for k in np.argsort(-table["influence"])[:count]:
        ax.annotate(str(table["row"][k]), (table[across][k], table["loo_loss"][k]))
    ax.set(xlabel=across, ylabel="held-out loss")
    return ax
