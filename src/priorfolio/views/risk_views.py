"""A view on volatility, on correlation or on the chance of a fall."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from priorfolio.core.arrays import Matrix
from priorfolio.core.errors import InputError

_CERTAIN = 1 - 1e-6  # closer to 1 than this, rounding would decide how two views blend
_RANGES = {"volatility": (0.0, math.inf), "correlation": (-1.0, 1.0), "tail": (0.0, 1.0)}


@dataclass(frozen=True, eq=False, kw_only=True)
class RiskView:
    kind: Literal["volatility", "correlation", "tail"]
    picks: Matrix  # (1, assets), or (2, assets) for a correlation
    lower: float  # an annual volatility, a correlation or a chance; -inf where open
    upper: float  # equal to `lower` for an equality
    confidence: float  # the share of the way that it moves a variance, correlation or chance alone
    name: str
    place: str
    threshold: float | None = None  # tail: the return over `period` to fall below; -0.1 for 10%
    period: float | None = None  # tail: years

    @property
    def trust(self) -> float:
        return 1.0 if self.confidence > _CERTAIN else self.confidence

    def nearest(self, figure: float) -> float:
        """The figure closest to `figure` that the view allows."""
        return min(max(figure, self.lower), self.upper)

    def check(self, assets: int) -> None:
        if problem := self._problem(assets):
            raise InputError(f'"{self.name}" {problem[0]}.', place=self.place, hint=problem[1])

    def _problem(self, assets: int) -> tuple[str, str] | None:
        if self.kind not in _RANGES:
            return "is of no known kind", "The kinds are volatility, correlation and tail."
        shape, (least, most) = (1 + (self.kind == "correlation"), assets), _RANGES[self.kind]
        if self.picks.shape != shape or not np.isfinite(self.picks).all():
            return f"needs finite picks in shape {shape}", "Give one row for each portfolio."
        if not 0 <= self.confidence <= 1:
            return "has a confidence outside 0 to 100%", "Write it like 60% or 0.6."
        if not self.lower <= self.upper:
            return "has no number between its bounds", "Give the lower bound first."
        bounds = ((self.lower, -math.inf), (self.upper, math.inf))
        if any(x != open_ and not (least <= x <= most and x < math.inf) for x, open_ in bounds):
            return (
                "has a bound out of range",
                "A volatility is positive, a correlation lies from -1 to 1, a chance from 0 to 1.",
            )
        if self.kind == "tail" and not (
            self.threshold is not None
            and math.isfinite(self.threshold)
            and 0 < (self.period or 0) < math.inf
        ):
            return "needs the size of the fall and its period", 'Say "falls 10% in a month".'
        return None
