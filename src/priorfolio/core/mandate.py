"""Limits on a portfolio, each under the user's own words for it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Matrix, Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.units import percent

TOLERANCE = 1e-9  # a limit missed by less than this holds


@dataclass(frozen=True, eq=False, kw_only=True)
class Limit(ABC):
    """lower <= measure <= upper, for one or more members (assets, groups, the whole book)."""

    text: str  # as the user wrote it
    labels: "Sequence[object] | pd.Index"  # (members,)
    lower: Vector  # (members,) −inf where open
    upper: Vector  # (members,) +inf where open
    # "budget": the weights' sum. "trading": restricts the move from current holdings.
    role: Literal["holding", "budget", "trading"] = "holding"
    in_percent: bool = True  # False for beta, duration and the like

    @abstractmethod
    def measure(self, weights: Vector, risk: Covariance) -> Vector:
        """(members,) what the limit restricts."""

    def excess(self, weights: Vector, risk: Covariance) -> Vector:
        """(members,) how far the measure is over its upper end (+) or under its lower (−)."""
        values = self.measure(weights, risk)
        return values - np.minimum(np.maximum(values, self.lower), self.upper)

    def show(self, value: float, digits: int = 2) -> str:
        return percent(value, digits) if self.in_percent else f"{value:.{digits + 2}g}"


@dataclass(frozen=True, eq=False, kw_only=True)
class AssetLimit(Limit):
    """Bounds on single weights. With role "trading": do not trade, buy or sell."""

    assets: Indices  # (members,) distinct

    def measure(self, weights: Vector, risk: Covariance) -> Vector:
        return weights[self.assets]


def tightest_bounds(limits: Sequence[AssetLimit], size: int) -> tuple[Vector, Vector]:
    """(assets,) the lower and the upper bounds that the limits leave together."""
    lower, upper = np.full(size, -np.inf), np.full(size, np.inf)
    for limit in limits:
        lower[limit.assets] = np.maximum(lower[limit.assets], limit.lower)
        upper[limit.assets] = np.minimum(upper[limit.assets], limit.upper)
    return lower, upper


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearLimit(Limit):
    """Bounds on offset + coefficients @ weights: groups, cash, beta, duration."""

    coefficients: Matrix  # (members, assets)
    offset: float = 0.0
    on_cash: bool = False  # the user's own word on how much is invested

    def measure(self, weights: Vector, risk: Covariance) -> Vector:
        return self.offset + self.coefficients @ weights


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceLimit(Limit):
    """A cap on share × sum|weights − anchor|: turnover (half) or gross exposure (whole)."""

    anchor: Vector  # (assets,) current weights, or zeros
    share: float

    def measure(self, weights: Vector, risk: Covariance) -> Vector:
        return np.array([self.share * np.abs(weights - self.anchor).sum()])


@dataclass(frozen=True, eq=False, kw_only=True)
class RiskLimit(Limit):
    """A cap on tracking error or, with no benchmark, on volatility."""

    benchmark: Vector | None

    def measure(self, weights: Vector, risk: Covariance) -> Vector:
        active = weights if self.benchmark is None else weights - self.benchmark
        return np.array([np.sqrt(risk.variance(active))])


@dataclass(frozen=True)
class Breach:
    limit: Limit
    member: int
    value: float
    bound: float

    @property
    def size(self) -> float:
        return abs(self.value - self.bound)

    def __str__(self) -> str:
        show, side = self.limit.show, "over" if self.value > self.bound else "under"
        return (
            f'"{self.limit.text}": {self.limit.labels[self.member]} is {show(self.value)}, '
            f"{show(self.size)} {side} {show(self.bound)}"
        )


@dataclass(frozen=True, eq=False)
class Mandate:
    limits: tuple[Limit, ...] = ()

    def breaches(
        self, weights: Vector, risk: Covariance, tolerance: float = TOLERANCE
    ) -> list[Breach]:
        found: list[Breach] = []
        for limit in self.limits:
            excess = limit.excess(weights, risk)
            for member in (np.abs(excess) > tolerance).nonzero()[0]:
                bound = float((limit.upper if excess[member] > 0 else limit.lower)[member])
                found.append(Breach(limit, int(member), bound + float(excess[member]), bound))
        return found
