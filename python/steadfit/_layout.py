"""The library's summaries as plain text, laid out as the command line does."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

INDENT = " " * 11
GUTTER = "  "
WIDTH = 80


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _table(table: dict[str, Any]) -> Iterator[str]:
    lines = [list(map(_printable, line)) for line in [table["headings"], *table["rows"]]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, table["numeric"], strict=True)
        yield GUTTER.join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip()


def text(entries: Iterable[dict[str, Any]]) -> str:
    lines = []
    for entry in entries:
        body = textwrap.wrap(
            _printable(entry["text"]),
            WIDTH - len(INDENT),
            subsequent_indent=GUTTER,
            break_long_words=False,
            break_on_hyphens=False,
        )
        first, *rest = body + (list(_table(entry["table"])) if "table" in entry else [])
        lines += [entry["heading"].ljust(len(INDENT)) + first, *(INDENT + line for line in rest)]
    return "\n".join(lines)
