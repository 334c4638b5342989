"""The library's models and reports, in forms that can be pickled."""

import json
from functools import cached_property
from typing import Any, NamedTuple, Self

from steadfit import _native


def parse(report: object) -> dict[str, Any]:
    entries: dict[str, Any] = json.loads(_native.report_json(report))
    return entries


class Input(NamedTuple):
    """A table's column, as the model encodes it."""

    name: str
    kind: str
    features: int


class Model:
    """Never changes, so copies may share it."""

    def __init__(self, handle: object) -> None:
        self.handle = handle

    def __getstate__(self) -> str:
        return _native.model_to_text(self.handle)

    def __setstate__(self, text: str) -> None:
        self.handle = _native.model_from_text(text)

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    def describe(self) -> dict[str, Any]:
        return parse(_native.model_describe(self.handle))

    def targets(self) -> list[Self]:
        """Empty unless there are several."""
        return [type(self)(handle) for handle in _native.model_targets(self.handle)]

    @cached_property
    def inputs(self) -> list[Input]:
        """Entry by entry, since the whole description takes long to parse."""
        if targets := self.targets():
            return targets[0].inputs
        description = _native.model_describe(self.handle)
        found: list[Input] = []
        while (name := _native.report_text(description, f"inputs.{len(found)}")) is not None:
            kind = _native.report_text(description, f"encodings.{len(found)}.kind")
            features = _native.report_number(description, f"encodings.{len(found)}.features")
            found.append(Input(name, str(kind), int(features)))
        return found


class Summary:
    """A fit's report. Parsing it would take longer than a small fit, so that waits until asked."""

    def __init__(self, handle: object) -> None:
        self.handle = handle

    @cached_property
    def entries(self) -> dict[str, Any]:
        return parse(self.handle)

    def __getstate__(self) -> dict[str, Any]:
        return {"entries": self.entries}


class TargetSummary(Summary):
    """One target's part of a report on several."""

    def __init__(self, whole: Summary, position: int) -> None:
        self.whole = whole
        self.position = position

    @cached_property
    def entries(self) -> dict[str, Any]:
        entries: dict[str, Any] = self.whole.entries["targets"][self.position]
        return entries
