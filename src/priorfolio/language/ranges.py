"""The second half of a limit: "<= 10%", "between 2% and 8%", "within 2% of benchmark"."""

import math
from dataclasses import dataclass

from priorfolio.core.arrays import Vector
from priorfolio.language.scanner import Scanner

_AT_MOST = r"<=?|=<|≤|at most|no more than|up to|below|under|max(?:imum)?"
_AT_LEAST = r">=?|=>|≥|at least|no less than|above|over|min(?:imum)?"
_EXACTLY = r"==?|exactly|equals?"
_BENCHMARK = r"(?:the )?benchmark"
COMPARISONS = f"(?:is |must be )?(?:{_AT_MOST}|{_AT_LEAST}|{_EXACTLY}|between|within)"


@dataclass(frozen=True)
class Range:
    """From lower + lower_multiple × the benchmark's own figure, and likewise to the upper end."""

    lower: float = -math.inf
    upper: float = math.inf
    lower_multiple: float = 0.0
    upper_multiple: float = 0.0
    in_percent: bool = False

    @property
    def relative(self) -> bool:
        return bool(self.lower_multiple or self.upper_multiple)

    @property
    def size(self) -> float:
        return max(abs(end) for end in (self.lower, self.upper) if math.isfinite(end))

    def around(self, benchmark: Vector) -> tuple[Vector, Vector]:
        lower = self.lower + self.lower_multiple * benchmark
        return lower, self.upper + self.upper_multiple * benchmark


def parse_range(scan: Scanner, bare_limit: float = 1.0) -> Range:
    """A number without a unit that is above `bare_limit` is taken for a lost % sign."""
    scan.take("is|must be")
    if scan.take("within"):
        scan.take(r"±|\+/?-")
        amount = scan.amount()
        width = scan.fraction(amount, bare_limit)
        if width < 0:
            raise scan.error("a band cannot have a negative width.", amount.span)
        scan.expect(f"of {_BENCHMARK}", '"of benchmark"')
        return Range(-width, width, 1.0, 1.0, amount.unit is not None)
    if scan.take("between"):
        first = scan.amount()
        scan.expect("and|to", '"and"')
        second = scan.amount()
        lower, upper = scan.interval(first, second, bare_limit)
        return Range(lower, upper, in_percent=second.unit is not None)
    if scan.take(_AT_MOST):
        level, multiple, in_percent = _level(scan, bare_limit)
        return Range(upper=level, upper_multiple=multiple, in_percent=in_percent)
    at_least = scan.take(_AT_LEAST)
    if not at_least:
        scan.expect(_EXACTLY, '<=, >=, =, "between" or "within"')
    level, multiple, in_percent = _level(scan, bare_limit)
    if at_least:
        return Range(lower=level, lower_multiple=multiple, in_percent=in_percent)
    return Range(level, level, multiple, multiple, in_percent)


def _level(scan: Scanner, bare_limit: float) -> tuple[float, float, bool]:
    """ "10%", "benchmark + 2%" or "80% of benchmark", as (level, multiple, in percent)."""
    if scan.take(_BENCHMARK):
        amount = scan.amount() if scan.sees(r"[+\-−–]") else None
        if amount is None:
            return 0.0, 1.0, False
        return scan.fraction(amount, bare_limit), 1.0, amount.unit is not None
    amount = scan.amount()
    if scan.take(f"of {_BENCHMARK}"):
        return 0.0, scan.fraction(amount, 1.0), False
    if scan.take(rf"(?:times|[x×*]) ?{_BENCHMARK}"):
        return 0.0, amount.value, False
    return scan.fraction(amount, bare_limit), 0.0, amount.unit is not None
