"""The answer to the main job."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from priorfolio.core.covariance import LowRankCovariance
from priorfolio.core.errors import listed
from priorfolio.core.labelled_covariance import FactorCovariance
from priorfolio.core.mandate import Breach
from priorfolio.core.threads import one_thread_pool
from priorfolio.core.units import percent
from priorfolio.optimizer.allocation import ShadowPrice, optimal_allocation
from priorfolio.optimizer.attribution import attribute
from priorfolio.optimizer.resampling import Resampled
from priorfolio.pipeline.decision import Decision, frame_decision
from priorfolio.pipeline.inputs import Inputs
from priorfolio.pipeline.portfolio import OptimalPortfolio
from priorfolio.pipeline.resample import resample_decision
from priorfolio.pipeline.view_table import view_table
from priorfolio.trading.plan import TradePlan, plan_trades
from priorfolio.views.diagnostics import Conflict, diagnose

RISK_CAUSE = "views' effect on risk"
REBALANCING_CAUSE = "rebalancing"
RESAMPLING_CAUSE = "resampling"
UNEXPLAINED_CAUSE = "unexplained"
_ADDS_UP = 1e-8
_LEVEL_SHIFT = 0.05  # of the benchmark's premium: enough to move beta by a few hundredths


@dataclass(frozen=True, eq=False, repr=False)
class Result(OptimalPortfolio):
    """Returns are annual, arithmetic, in excess of cash, in decimals.

    The attribution and the trades are computed when first read.
    """

    decision: Decision
    resampled: Resampled | None = None

    @property
    def as_of(self) -> pd.Timestamp | None:
        return self.decision.market.as_of

    @property
    def risk_aversion(self) -> float:
        """δ, which sized the prior."""
        return self.decision.forecast.risk_aversion

    @property
    def benchmark(self) -> "pd.Series[float]":
        return self._series(self.decision.market.benchmark, "benchmark")

    @property
    def current(self) -> "pd.Series[float]":
        """The weights held now; the benchmark's if no holdings were given."""
        held = self.decision.holdings.weights
        return self._series(self.decision.market.benchmark if held is None else held, "current")

    @property
    def prior(self) -> "pd.Series[float]":
        return self._series(self.decision.forecast.prior.mean[: len(self.labels)], "prior")

    @property
    def posterior(self) -> "pd.Series[float]":
        return self._series(self.problem.mean, "posterior")

    @property
    def posterior_sd(self) -> "pd.Series[float]":
        """The uncertainty of each expected return, not the volatility of returns."""
        forecast = self.decision.forecast
        variances = forecast.inflation * forecast.update.posterior.uncertainty.diagonal
        return self._series(np.sqrt(variances[: len(self.labels)]), "posterior_sd")

    @property
    def covariance(self) -> pd.DataFrame | FactorCovariance:
        """Σ, the annual covariance of returns. A factor model stays one."""
        risk = self.problem.risk
        if isinstance(risk, LowRankCovariance):
            return FactorCovariance(pd.DataFrame(risk.loadings, index=self.labels), risk.specific)
        return pd.DataFrame(risk.dense(), index=self.labels, columns=self.labels, copy=True)

    @property
    def predictive_covariance(self) -> pd.DataFrame:
        """Σ + M, where M is the uncertainty of the posterior. Always assets × assets."""
        forecast, size = self.decision.forecast, len(self.labels)
        doubt = forecast.inflation * forecast.update.posterior.uncertainty.dense()[:size, :size]
        matrix = self.problem.risk.dense() + doubt
        return pd.DataFrame((matrix + matrix.T) / 2, index=self.labels, columns=self.labels)

    @property
    def weight_intervals(self) -> pd.DataFrame | None:
        """With `resamples`, the 5th and 95th percentiles of each weight."""
        if self.resampled is None:
            return None
        ends = {"weight_low": self.resampled.low, "weight_high": self.resampled.high}
        return pd.DataFrame(ends, index=self.labels)

    @cached_property
    def conflict(self) -> Conflict:
        """How far the views that give a value are at odds with the prior and each other."""
        forecast = self.decision.forecast
        found = diagnose(forecast.plain_update, forecast.plain)
        if not forecast.orders:
            return found
        return replace(found, divergence=diagnose(forecast.update, forecast.evidence).divergence)

    @cached_property
    def views(self) -> pd.DataFrame:
        """Each view that counts: as understood, and what prior and posterior say of the same."""
        decision = self.decision
        return view_table(decision.forecast, decision.market.benchmark, self.conflict.surprises)

    @cached_property
    def posterior_attribution(self) -> pd.DataFrame:
        """Assets by views: posterior minus prior, split by view."""
        names, shares = self.decision.forecast.shares
        return pd.DataFrame(shares, index=self.labels, columns=names)

    @cached_property
    @one_thread_pool()
    def attribution(self) -> pd.DataFrame:
        """Assets by causes: weights minus current, split by view, risk and rebalancing."""
        (names, shares), current = self.decision.forecast.shares, self.current.to_numpy()
        parts = attribute(self.allocation, shares, self.decision.mean_only)
        others = {RISK_CAUSE: parts.through_risk, REBALANCING_CAUSE: parts.without_views - current}
        if self.resampled is not None:
            others[RESAMPLING_CAUSE] = self.vector - self.allocation.weights
        left = self.vector - current - parts.by_view.sum(axis=1) - sum(others.values())
        if np.abs(left).max() > _ADDS_UP:
            others[UNEXPLAINED_CAUSE] = left
        table = np.column_stack([parts.by_view, *others.values()])
        return pd.DataFrame(table, self.labels, [*names, *others], copy=False)

    @cached_property
    def binding_limits(self) -> tuple[ShadowPrice, ...]:
        """None bind an average of portfolios in the way that they bind one optimum."""
        return () if self.resampled else self.allocation.shadow_prices

    @cached_property
    def plan(self) -> TradePlan | None:
        """The orders as arrays; None unless shares or cash were given."""
        account, problem = self.decision.holdings.account, self.problem
        return plan_trades(account, self.vector, problem.mandate, problem.risk) if account else None

    @cached_property
    def trades(self) -> pd.DataFrame:
        """An order a row, sales first. Empty unless shares or cash were given."""
        plan, account = self.plan, self.decision.holdings.account
        names = ["shares", "price", "value", "cost"]
        if plan is None or account is None:
            return pd.DataFrame(columns=["asset", *names]).astype(dict.fromkeys(names, float))
        table = np.column_stack([plan.shares, account.prices, plan.values, plan.costs])
        rows = sorted(
            plan.shares.nonzero()[0].tolist(),
            key=lambda a: (plan.shares[a] > 0, str(account.names[a])),
        )
        frame = pd.DataFrame(table[rows], columns=names)
        frame.insert(0, "asset", self.labels[rows])
        return frame

    @property
    def cash_after(self) -> float | None:
        return None if self.plan is None else self.plan.cash_after

    @property
    def breaches(self) -> tuple[Breach, ...]:
        """Limits still broken after trading, each with its size."""
        return self.allocation.breaches if self.plan is None else self.plan.breaches

    @property
    def notices(self) -> list[str]:
        """What was inferred, left out or is worth knowing, the rounding of trades included."""
        rounding = [] if self.plan is None else list(self.plan.notices)
        if self.plan is not None and self.plan.breaches:
            rounding.append(f"The orders leave broken: {listed(self.plan.breaches, most=30)}.")
        return [*super().notices, *self._level_notice(), *rounding]

    def _level_notice(self) -> list[str]:
        decision, beta = self.decision, self.beta
        benchmark = decision.market.benchmark
        before, after = float(benchmark @ self.prior), float(benchmark @ self.problem.mean)
        if (
            beta is None
            or abs(after - before) <= _LEVEL_SHIFT * abs(before)
            or (after - before) * (beta - 1) <= 0
            or not decision.inputs.settings.fully_invested
            or not self.problem.objective.uses_mean
            or any(limit.labels[0] == "beta" for limit in self.problem.mandate.limits)
        ):
            return []
        moves, toward = ("raise", "high") if after > before else ("lower", "low")
        return [
            f"The views {moves} the expected return of the market as a whole, from "
            f"{percent(before)} to {percent(after)} over cash. A fully invested book answers by "
            f"moving toward {toward}-beta assets, even ones that no view names; its beta is "
            f'{beta:.2f}. To stop that, add the limit "beta between 0.98 and 1.02".'
        ]


@one_thread_pool()
def decide(inputs: Inputs, as_of: pd.Timestamp | None) -> Result:
    """The inputs, as of a date, to an allocation. Every interface comes through here."""
    decision = frame_decision(inputs, as_of)
    allocation, notices = optimal_allocation(decision.problem), list(decision.notices)
    resampled = resample_decision(decision, allocation, notices)
    labels, weights = decision.market.assets.universe.labels, (resampled or allocation).weights
    return Result(
        labels, decision.problem, weights, allocation, tuple(notices), decision, resampled
    )
