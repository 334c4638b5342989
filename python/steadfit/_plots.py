"""The plots. matplotlib is optional, so it is imported only to make a new figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Array = NDArray[Any]
Table = dict[str, Array]
Entry = dict[str, Any]  # a term, or one of its axes

WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def _figure(size: tuple[float, float] | None = None) -> "Figure":
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("steadfit's plots need matplotlib: pip install matplotlib") from error
    return pyplot.figure(figsize=size, layout="constrained")


def _axes(given: "Axes | None") -> "Axes":
    return _figure().subplots() if given is None else given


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


def _rounded(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.{digits}g}"


def _mark(axis: "Axis", side: Entry, most: int) -> None:
    """Names some of the nodes, which lie at 0, 1, 2 and so on."""
    if "levels" in side:
        labels, most = side["levels"], len(side["levels"])
    elif side.get("unit") == "weekday":
        labels, most = [WEEKDAYS[int(knot)] for knot in side["knots"]], len(WEEKDAYS)
    elif side.get("unit") == "date":
        labels, most = [str(np.datetime64(int(knot // 1), "D")) for knot in side["knots"]], 3
    else:
        labels = [_rounded(knot, 4) for knot in side["knots"]]
    nodes = np.unique(np.linspace(0, len(labels) - 1, most).round().astype(int))
    axis.set_ticks(nodes, [labels[k] for k in nodes], parse_math=False)


def _curve(term: Entry, ax: "Axes") -> None:
    """As src/report/text/terms.c lays it out."""
    [side] = term["axes"]
    shares, values = np.array(side["density"]), np.array(term["values"])
    places = np.array(side["knots"])
    passed = shares.cumsum()[:-1]
    is_skewed = np.diff(places)[(passed > 0.05) & (passed < 0.95)].sum() < np.ptp(places) / 4
    if is_skewed or "unit" in side:
        places = np.arange(len(shares), dtype=float)
        _mark(ax.xaxis, side, 5)
    end = 0.5 * np.all(np.diff(places) == 1)
    edges = np.r_[places[0] - end, (places[1:] + places[:-1]) / 2, places[-1] + end]
    heights = shares / np.diff(edges)
    ax.plot(places, values)
    if "standard_errors" in term:
        reach = 1.96 * np.array(term["standard_errors"], float)
        ax.fill_between(places, values - reach, values + reach, alpha=0.25, linewidth=0)
    ax.axhline(0, color="grey", linewidth=0.8, linestyle="--")
    low, high = ax.get_ylim()
    base = low - 0.2 * (high - low)
    ax.stairs(
        base + (low - base) * heights / heights.max(), edges, baseline=base, fill=True, color="0.85"
    )
    note = " (not to scale)" if is_skewed and "unit" not in side else ""
    ax.set_xlabel(side["name"] + note, parse_math=False)
    ax.set(ylim=(base, high), ylabel="added to the score")


def _pair(term: Entry, ax: "Axes") -> None:
    across, up = term["axes"]
    values = np.reshape(term["values"], (len(across["density"]), -1)).T
    if "levels" in across and "levels" not in up:
        across, up, values = up, across, values.T
    full = min(np.abs(values).max(), 4 * term["spread"]) or 1
    image = ax.imshow(values, "RdBu_r", vmin=-full, vmax=full, origin="lower", aspect="auto")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), extend="both")
    for axis, side in ((ax.xaxis, across), (ax.yaxis, up)):
        _mark(axis, side, 5)
        axis.set_label_text(side["name"], parse_math=False)
    ax.tick_params("x", labelrotation=90 if "levels" in across else 0)


def terms(chosen: list[Entry]) -> "Figure":
    across = min(len(chosen), 3)
    down = -(-len(chosen) // across)
    figure = _figure((4.8 * across, 3.2 * down))
    for k, term in enumerate(chosen):
        ax = figure.add_subplot(down, across, k + 1)
        (_curve if len(term["axes"]) == 1 else _pair)(term, ax)
        lead = f"class {term['class']}: " if "class" in term else ""
        ax.set_title(f"{lead}effect {_rounded(term['spread'])}", size="medium", parse_math=False)
    return figure
