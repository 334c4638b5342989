"""Results, and the Markdown table that shows them."""

import math
from dataclasses import dataclass

HEADER = (
    "| work | steadfit | fastest peer | ratio | MB | serial | the peer |\n"
    "| --- | ---: | ---: | ---: | ---: | ---: | --- |"
)
LARGE_SECONDS = 0.1  # from here on, more cores would matter


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    gap: float
    accurate: bool
    peak_bytes: int | None = None
    serial_share: float | None = None

    @property
    def megabytes(self) -> int:
        """0 if unknown."""
        return 0 if self.peak_bytes is None else max(math.ceil(self.peak_bytes / 1e6), 1)

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" if self.seconds >= 0.9995 else f"{1e3 * self.seconds:.3g} ms"


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Timing
    peer: Timing  # the fastest
    target: float
    header = HEADER.replace("|\n", "| target |\n") + " --- |"

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds

    def entry(self) -> dict[str, object]:
        return {
            "line": self.line(),
            "work": self.work,
            "ours": str(self.ours),
            "peer": f"{self.peer}, {self.peer_name}",
            "ratio": self.ratio,
            "accurate": self.ours.accurate,
            "seconds": self.ours.seconds,
            "megabytes": [self.ours.megabytes, self.peer.megabytes],
            "serial": self.serial_share,
        }

    @property
    def peer_name(self) -> str:
        return self.peer.name.partition(", tolerance")[0]

    @property
    def serial_share(self) -> float | None:
        return self.ours.serial_share if self.ours.seconds >= LARGE_SECONDS else None

    def checks(self) -> dict[str, bool]:
        return {"time": self.ratio >= self.target, "accuracy": self.ours.accurate}

    def line(self) -> str:
        """As it is published."""
        ratio = f"{self.ratio:.1f}x{', worse' * (not self.ours.accurate)}"
        memory = "/".join(str(side.megabytes or "?") for side in (self.ours, self.peer))
        serial = "" if self.serial_share is None else f"{self.serial_share:.0%}"
        cells = (self.work, self.ours, self.peer, ratio, memory * (memory != "?/?"), serial)
        return f"| {' | '.join(map(str, cells))} | {self.peer_name} |"

    def __str__(self) -> str:
        missed = ", ".join(name for name, passed in self.checks().items() if not passed)
        return f"{self.line()} {self.target:g}x: {f'**missed** ({missed})' if missed else 'met'} |"
