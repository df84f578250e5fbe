"""The answer to the main job."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from priorfolio.core.covariance import LowRankCovariance
from priorfolio.core.errors import listed
from priorfolio.core.factor_model import FactorCovariance
from priorfolio.core.mandate import Breach
from priorfolio.core.units import percent
from priorfolio.optimizer.allocation import optimal_allocation
from priorfolio.optimizer.attribution import attribute
from priorfolio.pipeline.decision import Decision, frame_decision
from priorfolio.pipeline.inputs import Inputs
from priorfolio.pipeline.portfolio import OptimalPortfolio
from priorfolio.trading.plan import TradePlan, plan_trades
from priorfolio.views.evidence import echo

RISK_CAUSE = "views' effect on risk"
REBALANCING_CAUSE = "rebalancing"
UNEXPLAINED_CAUSE = "unexplained"
_ADDS_UP = 1e-8
_LEVEL_SHIFT = 0.05  # of the benchmark's premium: enough to move beta by a few hundredths


@dataclass(frozen=True, eq=False, repr=False)
class Result(OptimalPortfolio):
    """Returns are annual, arithmetic, in excess of cash, in decimals.

    The attribution and the trades are computed when first read.
    """

    decision: Decision

    @property
    def as_of(self) -> pd.Timestamp | None:
        return self.decision.market.as_of

    @property
    def risk_aversion(self) -> float:
        """δ, which sized the prior."""
        return self.decision.risk_aversion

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
        return self._series(self.decision.prior.mean, "prior")

    @property
    def posterior(self) -> "pd.Series[float]":
        return self._series(self.problem.mean, "posterior")

    @property
    def posterior_sd(self) -> "pd.Series[float]":
        """The uncertainty of each expected return, not the volatility of returns."""
        variances = self.decision.update.posterior.uncertainty.diagonal
        return self._series(np.sqrt(variances), "posterior_sd")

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
        matrix = self.problem.risk.dense() + self.decision.update.posterior.uncertainty.dense()
        return pd.DataFrame((matrix + matrix.T) / 2, index=self.labels, columns=self.labels)

    @cached_property
    def views(self) -> pd.DataFrame:
        """Each view that counts: as understood, and what prior and posterior say of the same."""
        decision = self.decision
        views, benchmark = decision.views, decision.market.benchmark
        variances = decision.prior.pick_covariances(views.picks)[1].diagonal()
        total = variances + (views.noise if views.noise.ndim == 1 else views.noise.diagonal())
        said = [echo(o.statement, decision.vocabulary, benchmark) for o in decision.opinions]
        columns = {
            "understood": said or list(views.names),
            "confidence": np.divide(variances, total, out=np.ones(len(total)), where=total > 0),
            "remaining": np.broadcast_to(views.freshness, len(views)),
            "prior": views.picks @ decision.prior.mean,
            "view": views.targets,
            "posterior": views.picks @ self.problem.mean,
        }
        return pd.DataFrame(columns, index=pd.Index(views.names, name="name"))

    @cached_property
    def posterior_attribution(self) -> pd.DataFrame:
        """Assets by views: posterior minus prior, split by view."""
        names = list(self.decision.views.names)
        return pd.DataFrame(self.decision.update.shares, index=self.labels, columns=names)

    @cached_property
    def attribution(self) -> pd.DataFrame:
        """Assets by causes: weights minus current, split by view, risk and rebalancing."""
        parts = attribute(self.allocation, self.decision.update.shares)
        rebalancing = parts.without_views - self.current.to_numpy()
        table = np.column_stack([parts.by_view, parts.through_risk, rebalancing])
        causes = [*self.decision.views.names, RISK_CAUSE, REBALANCING_CAUSE]
        left = self.vector - self.current.to_numpy() - table.sum(axis=1)
        if np.abs(left).max() > _ADDS_UP:
            table, causes = np.column_stack([table, left]), [*causes, UNEXPLAINED_CAUSE]
        return pd.DataFrame(table, index=self.labels, columns=causes, copy=False)

    @cached_property
    def plan(self) -> TradePlan | None:
        """The orders as arrays; None unless shares or cash were given."""
        account, problem = self.decision.holdings.account, self.problem
        return account and plan_trades(account, self.vector, problem.mandate, problem.risk)

    @cached_property
    def trades(self) -> pd.DataFrame:
        """An order a row, sales first. Empty unless shares or cash were given."""
        plan, account = self.plan, self.decision.holdings.account
        names = ["shares", "price", "value", "cost"]
        if plan is None or account is None:
            return pd.DataFrame(columns=["asset", *names]).astype(dict.fromkeys(names, float))
        table = np.column_stack([plan.shares, account.prices, plan.values, plan.costs])
        rows = sorted(
            plan.shares.nonzero()[0], key=lambda a: (plan.shares[a] > 0, str(account.names[a]))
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
        before, after = benchmark @ decision.prior.mean, benchmark @ self.problem.mean
        if (
            beta is None
            or abs(after - before) <= _LEVEL_SHIFT * before
            or not decision.inputs.settings.fully_invested
            or not self.problem.objective.uses_mean
            or any("beta" in limit.labels[:1] for limit in self.problem.mandate.limits)
        ):
            return []
        return [
            f"The views {'raise' if after > before else 'lower'} the expected return of the market "
            f"as a whole, from {percent(before)} to {percent(after)} over cash. A fully invested "
            f"book answers by moving toward {'high' if after > before else 'low'}-beta assets, even "
            f"ones that no view names; its beta is {beta:.2f}. To stop that, add the limit "
            '"beta between 0.98 and 1.02".'
        ]


def decide(inputs: Inputs, as_of: pd.Timestamp | None) -> Result:
    """The inputs, as of a date, to an allocation. Every interface comes through here."""
    decision = frame_decision(inputs, as_of)
    allocation = optimal_allocation(decision.problem)
    labels = decision.market.assets.universe.labels
    return Result(
        labels, decision.problem, allocation.weights, allocation, decision.notices, decision
    )
