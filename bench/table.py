"""Results, and the Markdown table that shows them."""

import math
from dataclasses import dataclass

HEADER = (
    "| work | steadfit | fastest peer | ratio | target | MB (steadfit, leanest) | the peer |\n"
    "| --- | ---: | ---: | ---: | --- | --- | --- |"
)


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    gap: float
    accurate: bool
    peak_bytes: int | None = None

    @property
    def megabytes(self) -> int:
        return math.ceil((self.peak_bytes or 0) / 1e6)

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" if self.seconds >= 0.9995 else f"{1e3 * self.seconds:.3g} ms"


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Timing
    peer: Timing  # the fastest, with the memory of the leanest
    target: float
    header = HEADER

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds

    def entry(self) -> dict[str, object]:
        return {"line": str(self), "ratio": self.ratio, "accurate": self.ours.accurate}

    def checks(self) -> dict[str, bool]:
        return {"time": self.ratio >= self.target, "accuracy": self.ours.accurate}

    def verdict(self) -> str:
        missed = [name for name, passed in self.checks().items() if not passed]
        return f"**missed** ({', '.join(missed)})" if missed else "met"

    def memory(self) -> str:
        ours, leanest = self.ours.megabytes, self.peer.megabytes
        if not ours or not leanest:
            return str(ours or "")
        return f"**{ours}**, {leanest}" if ours > leanest else f"{ours}, {leanest}"

    def __str__(self) -> str:
        verdict = f"{self.target:g}x: {self.verdict()}"
        cells = (self.work, self.ours, self.peer, f"{self.ratio:.1f}x", verdict, self.memory())
        return f"| {' | '.join(map(str, cells))} | {self.peer.name} |"
