"""Times two ways of doing one job side by side."""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from statistics import median

HEADER = (
    "| Job | Size | Peer | Peer's time | Ours | Ratio | Our peak memory | Largest difference |\n"
    "|---|---|---|--:|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Row:
    job: str
    size: str
    peer: str  # a distribution's name
    peer_seconds: float
    our_seconds: float
    our_bytes: float
    difference: float

    def __str__(self) -> str:
        cells = [
            self.job,
            self.size,
            f"{self.peer} {version(self.peer)}",
            _duration(self.peer_seconds),
            _duration(self.our_seconds),
            f"{self.peer_seconds / self.our_seconds:,.1f}",
            f"{self.our_bytes / 1e6:,.1f} MB",
            f"{self.difference:.0e}",
        ]
        return f"| {' | '.join(cells)} |"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def timed(job: Callable[[], object], budget: float = 0.5) -> float:
    """The median of as many runs as fit in `budget` seconds, and at least two; the best of two."""
    times: list[float] = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times) if len(times) == 2 else median(times)


def peak_bytes(job: Callable[[], object]) -> int:
    """The most that Python and NumPy allocate at once, beyond the inputs."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def combined(rows: Iterable[Row]) -> Row:
    """One row for several seeds: mean times, and the worst memory and difference."""
    each = list(rows)
    return Row(
        each[0].job,
        each[0].size,
        each[0].peer,
        sum(row.peer_seconds for row in each) / len(each),
        sum(row.our_seconds for row in each) / len(each),
        max(row.our_bytes for row in each),
        max(row.difference for row in each),
    )
