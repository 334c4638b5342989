"""Results, and the Markdown table that shows them."""

from dataclasses import dataclass

HEADER = (
    "| work | steadfit | fastest peer | ratio | target | gaps (steadfit, peer) | the peer |\n"
    "| --- | ---: | ---: | ---: | --- | --- | --- |"
)


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    gap: float
    accurate: bool
    peak_bytes: int | None = None

    def __str__(self) -> str:
        time = f"{self.seconds:.3g} s" if self.seconds >= 0.9995 else f"{1e3 * self.seconds:.3g} ms"
        return time if self.peak_bytes is None else f"{time}, {self.peak_bytes / 1e6:.0f} MB"


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Timing
    peer: Timing
    target: float

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds

    def verdict(self) -> str:
        checks = {
            "time": self.ratio >= self.target,
            "memory": (self.ours.peak_bytes or 0) <= (self.peer.peak_bytes or 0),
            "accuracy": self.ours.accurate,
        }
        missed = [name for name, passed in checks.items() if not passed]
        return f"**missed** ({', '.join(missed)})" if missed else "met"

    def __str__(self) -> str:
        cells = (
            self.work,
            str(self.ours),
            str(self.peer),
            f"{self.ratio:.1f}x",
            f"{self.target:g}x: {self.verdict()}",
            f"{self.ours.gap:.0e}, {self.peer.gap:.0e}",
            self.peer.name,
        )
        return f"| {' | '.join(cells)} |"
