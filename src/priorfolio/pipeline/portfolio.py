"""Weights with their names, and the figures that follow from them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.optimizer.allocation import Allocation, ShadowPrice
from priorfolio.optimizer.objectives import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Portfolio:
    """Returns are annual, arithmetic, in excess of cash, in decimals."""

    labels: pd.Index
    problem: Problem
    vector: Vector

    def _series(self, values: Vector, name: str) -> "pd.Series[float]":
        return pd.Series(values + 0.0, index=self.labels, name=name, copy=False)

    @property
    def weights(self) -> "pd.Series[float]":
        """Fractions of wealth, by asset."""
        return self._series(self.vector, "weight")

    @property
    def expected_return(self) -> float:
        """Before costs."""
        return float(self.problem.mean @ self.vector)

    @property
    def variance(self) -> float:
        return self.problem.risk.variance(self.vector)

    @property
    def volatility(self) -> float:
        """Under the risk model. An estimated model flatters the portfolio fitted to it."""
        return math.sqrt(self.variance)

    @property
    def tracking_error(self) -> float | None:
        benchmark, risk = self.problem.benchmark, self.problem.risk
        return None if benchmark is None else math.sqrt(risk.variance(self.vector - benchmark))

    @property
    def beta(self) -> float | None:
        benchmark, risk = self.problem.benchmark, self.problem.risk
        if benchmark is None or not (variance := risk.variance(benchmark)):
            return None
        return float(self.vector @ (risk @ benchmark)) / variance

    @property
    def turnover(self) -> float | None:
        """One way: half the sum of the absolute changes from the current weights."""
        current = self.problem.current
        return None if current is None else float(np.abs(self.vector - current).sum()) / 2

    @property
    def gross_exposure(self) -> float:
        return float(np.abs(self.vector).sum())

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({len(self.labels)} assets, expected return "
            f"{self.expected_return:.2%} over cash, volatility {self.volatility:.2%})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class OptimalPortfolio(Portfolio):
    allocation: Allocation
    input_notices: tuple[str, ...]

    @property
    def notices(self) -> list[str]:
        """What was inferred, left out or is worth knowing."""
        notices = [*self.input_notices, *self.allocation.notices]
        if self.vector.min() < -1e-9:
            notices.append(
                f"The book holds shorts; its gross exposure is {self.gross_exposure:.1%}."
            )
        return notices

    @cached_property
    def binding_limits(self) -> tuple[ShadowPrice, ...]:
        """Dearest first, each with the assets or groups that rest on it."""
        return self.allocation.shadow_prices

    @cached_property
    def shadow_prices(self) -> "pd.Series[float]":
        """By binding limit: return per year gained for each unit (1.00) that it is loosened."""
        prices = {found.limit: found.price for found in self.binding_limits}
        return pd.Series(prices, name="shadow_price", dtype=float)

    @property
    def kkt_residual(self) -> float:
        """The largest relative miss of any optimality condition."""
        return self.allocation.kkt_residual
