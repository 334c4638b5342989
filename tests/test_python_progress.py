"""A long call shows a line on a terminal or in a notebook, and nothing in a log."""

import io
import signal
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import steadfit
from steadfit._progress import Line


class Terminal(io.StringIO):
    """Interrupts the work once it has shown something."""

    def isatty(self):
        return True

    def write(self, text):
        is_first = not self.getvalue()
        count = super().write(text)
        if is_first:
            signal.raise_signal(signal.SIGINT)
        return count


def test_a_long_fit_shows_its_stage_and_erases_it(monkeypatch):
    x = np.random.default_rng(0).normal(size=(2000, 50))
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt):
        steadfit.Regressor(solver="sgd", alpha=1, epochs=1_000_000).fit(x, x[:, 0])
    _, shown, erased = terminal.getvalue().split("\r")
    assert " s: " in shown
    assert erased == "\033[K"


def test_a_log_gets_nothing(capsys):
    Line().show(3, "fitting", 0.5)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_gets_one_display_that_changes(monkeypatch):
    texts = []
    handle = SimpleNamespace(update=lambda content, raw: texts.append(content["text/plain"]))

    def display(content, raw, display_id):
        assert not texts
        handle.update(content, raw)
        return handle

    ipython = SimpleNamespace(
        get_ipython=lambda: SimpleNamespace(kernel=True), display=SimpleNamespace(display=display)
    )
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    line = Line()
    for done in (0.5, 0.501, float("nan")):
        line.show(3, "fitting", done)
    line.erase()
    assert texts == ["3 s: fitting, 50%", "3 s: fitting", ""]
