"""The line that a long call shows while it runs. native/call.c makes one after two seconds."""

import contextlib
import multiprocessing
import sys
import threading
from typing import Any


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Line:
    """For a terminal or a notebook, from the main thread of the main process: not for logs."""

    def __init__(self) -> None:
        self._text = ""
        self._display: Any = None
        self._is_main = (
            threading.current_thread() is threading.main_thread()
            and multiprocessing.parent_process() is None
        )

    def show(self, seconds: float, stage: str, done: float) -> None:
        share = f", {int(100 * done)}%" if 0 <= done <= 1 else ""
        self._draw(f"{int(seconds)} s: {stage}{share}")

    def erase(self) -> None:
        self._draw("")

    def _draw(self, text: str) -> None:
        if text == self._text or not self._is_main:
            return
        self._text = text
        content = {"text/plain": text}
        if self._display is not None:
            self._display.update(content, raw=True)
        elif _in_notebook():
            display = sys.modules["IPython"].display.display
            self._display = display(content, raw=True, display_id=True)
        else:
            with contextlib.suppress(AttributeError, OSError, ValueError):  # no stream, or closed
                if sys.stderr.isatty():
                    print(f"\r{text}\033[K", end="", file=sys.stderr, flush=True)
