"""From the prior and every kind of view to expected returns and risk."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.belief import Belief, Update
from priorfolio.core.covariance import Covariance, LowRankCovariance, square_root
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.labels import distinct
from priorfolio.core.units import DAYS_A_YEAR, percent
from priorfolio.core.views import Views
from priorfolio.language.names import FACTOR, Vocabulary
from priorfolio.language.statements import RiskClaim
from priorfolio.pipeline.inputs import Inputs, RawViews
from priorfolio.pipeline.market import Market
from priorfolio.pipeline.price_targets import as_returns
from priorfolio.pipeline.prior import choose_prior, risk_aversion
from priorfolio.priors.basics import believed, solve_among
from priorfolio.priors.multi_factor import factor_premia
from priorfolio.views.evidence import Picker, is_plain
from priorfolio.views.ledger import Opinion
from priorfolio.views.rankings import Order, order_as_views, together
from priorfolio.views.raw import from_matrices
from priorfolio.views.scenarios import PooledRisk, pool_risk_views
from priorfolio.views.student import student_posterior
from priorfolio.views.warnings import view_warnings

RETURNS_CAUSE = "past returns"
_LEARNING_HALF_LIFE = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class Forecast:
    """Beliefs and picks cover the assets, followed by the factors if any view names one."""

    vocabulary: Vocabulary
    risk_aversion: float  # δ, which sized the prior
    prior: Belief
    learnt: Belief  # the prior after past returns, where they count
    opinions: list[Opinion]  # empty for raw P and q
    stated: Views  # those that give a value
    orders: list[Order]
    plain: Views  # `stated`, as they apply to `learnt`
    plain_update: Update
    evidence: Views  # `plain`, then the orders' comparisons
    update: Update
    pooled: PooledRisk | None  # from views on risk
    inflation: float  # of all variances, under Student's t
    risk: Covariance  # after both

    @property
    def mean(self) -> Vector:
        return self.update.posterior.mean[: len(self.vocabulary.universe)]

    @cached_property
    def shares(self) -> tuple[list[str], Matrix]:
        """The causes of posterior minus prior, and (assets, causes) the part of each."""
        names, assets = list(dict.fromkeys(self.evidence.names)), len(self.mean)
        shares = self.update.shares[:assets]
        if len(names) < len(self.evidence):  # a ranking has a row for each comparison
            rows = self.evidence.names
            starts = [k for k in range(len(rows)) if not k or rows[k] != rows[k - 1]]
            shares = np.add.reduceat(shares, starts, axis=1)
        if self.learnt is self.prior:
            return names, shares
        return [*names, RETURNS_CAUSE], np.column_stack(
            [shares, self.learnt.mean - self.prior.mean]
        )


def make_forecast(inputs: Inputs, market: Market, notices: list[str]) -> Forecast:
    settings, universe, problems = inputs.settings, market.assets.universe, Problems()
    vocabulary = Vocabulary(universe, market.factors.names if market.factors else ())
    picker = Picker(vocabulary, market.benchmark, market.cash_rate)
    with problems.gather():
        aversion = risk_aversion(inputs, market)
        prior = choose_prior(inputs, market, aversion, notices)
    with problems.gather():
        opinions = _live_opinions(inputs, market, vocabulary, notices)
    problems.raise_any()
    baskets = (basket for o in opinions for basket in getattr(o.statement, "baskets", ()))
    if any(getattr(held, "column", None) == FACTOR for basket in baskets for held, _ in basket):
        prior = _with_factors(prior, inputs, market, aversion)

    orders, risk_views, valued = [], [], [opinion for opinion in opinions if is_plain(opinion)]
    with problems.gather():
        if isinstance(raw := inputs.views, RawViews):
            stated = from_matrices(raw.picks, raw.targets, raw.noise, universe.labels, prior)
        else:
            stated = picker.views(valued, prior)
    for opinion in opinions:
        with problems.gather():
            if isinstance(opinion.statement, RiskClaim):
                risk_views.append(picker.risk_view(opinion))
            elif not is_plain(opinion):
                orders.append(picker.order(opinion, len(prior.mean)))
    problems.raise_any()

    learnt, plain = prior, stated
    if settings.learn_from_returns:
        ages = np.array([opinion.age for opinion in valued]) if valued else np.zeros(len(stated))
        learnt, plain = _learn(prior, stated, ages, inputs, market)
    update = plain_update = learnt.condition(plain)
    evidence = plain
    if orders:
        evidence = together(plain, order_as_views(learnt, orders, plain))
        update = learnt.condition(evidence)
    notices += view_warnings(stated, prior)

    risk, pooled, inflation = market.risk, None, 1.0
    if risk_views:
        totals = update.posterior.mean[: len(universe)] + (market.cash_rate or 0.0)
        pooled = pool_risk_views(risk, totals, market.returns, risk_views)
        risk = pooled.covariance
        notices.append(
            f"The views on risk leave {pooled.effective:,.0f} effective scenarios of "
            f"{pooled.scenarios:,}. They change the covariance, and no expected return."
        )
    if settings.student_t is not None:
        inflation = student_posterior(plain_update, settings.student_t).scale
        risk = risk.widened(inflation)
        notices.append(
            f"Under Student's t, the views change every variance by {percent(inflation - 1)}."
        )
    return Forecast(
        vocabulary=vocabulary,
        risk_aversion=aversion,
        prior=prior,
        learnt=learnt,
        opinions=opinions,
        stated=stated,
        orders=orders,
        plain=plain,
        plain_update=plain_update,
        evidence=evidence,
        update=update,
        pooled=pooled,
        inflation=inflation,
        risk=risk,
    )


def _live_opinions(
    inputs: Inputs, market: Market, vocabulary: Vocabulary, notices: list[str]
) -> list[Opinion]:
    settings = inputs.settings
    if inputs.views is None or isinstance(inputs.views, RawViews):
        return []
    half_life = settings.half_life or (_LEARNING_HALF_LIFE if settings.learn_from_returns else None)
    opinions, left_out = inputs.views.live(market.as_of, half_life, vocabulary)
    notices += left_out
    if left_out and settings.learn_confidence and left_out[0].startswith("Past"):
        notices.append("Matured views are not scored in this version: confidences are as stated.")
    opinions = as_returns(opinions, market.prices, market.assets, notices)
    ranged = any(getattr(o.statement, "sd", None) is not None or not is_plain(o) for o in opinions)
    tau_matters = ranged or settings.learn_from_returns
    if opinions and "tau" in settings.model_fields_set and not tau_matters:
        notices.append("tau cancels out of the posterior mean, since no view has a range.")
    names = distinct([opinion.name for opinion in opinions])
    return [o if o.name == n else replace(o, name=n) for o, n in zip(opinions, names, strict=True)]


def _with_factors(prior: Belief, inputs: Inputs, market: Market, aversion: float) -> Belief:
    """The factors join as further assets with no specific risk, so one update serves both."""
    settings, model = inputs.settings, market.factors
    assert model is not None
    if settings.prior == "bayes-stein" or settings.learn_from_returns:
        raise InputError(
            "views on factors cannot be combined with Bayes-Stein or learn_from_returns.",
            place=inputs.place("learn_from_returns" if settings.learn_from_returns else "prior"),
            hint="Change this setting, or name assets in the views.",
        )
    risk, root = model.operator, square_root(model.covariance)
    own = np.pad(root, ((0, 0), (0, risk.loadings.shape[1] - root.shape[1])))
    if settings.prior == "multi-factor":
        premium = aversion * risk.variance(market.benchmark)
        premia = factor_premia(model, market.benchmark, premium, settings.factor_sharpe)
    elif settings.prior == "equilibrium":
        premia = aversion * own @ (market.benchmark @ risk.loadings)
    else:  # those of the portfolio that the prior makes best
        best = solve_among(risk, (risk.diagonal > 0).nonzero()[0], prior.mean)
        premia = own @ (best @ risk.loadings)
    joint = LowRankCovariance(np.pad(risk.specific, (0, len(own))), np.vstack([risk.loadings, own]))
    return believed(np.concatenate([prior.mean, premia]), joint, settings.tau)


def _learn(
    prior: Belief, views: Views, ages: Vector, inputs: Inputs, market: Market
) -> tuple[Belief, Views]:
    from priorfolio.drift import learn_from_returns  # seldom needed, and slow to import

    settings, history = inputs.settings, market.returns
    if (
        history is None
        or market.cash_rate is None
        or settings.prior in ("grand-mean", "bayes-stein")
    ):
        raise InputError(
            "this needs prices or returns, a cash_rate, and a prior that is not made from them.",
            place=inputs.place("learn_from_returns"),
            hint="Supply those, or set it to false.",
        )
    lag = 0.0 if market.as_of is None else (market.as_of - history.dates[-1]).days / DAYS_A_YEAR
    half_life = settings.half_life or _LEARNING_HALF_LIFE
    lag = lag if math.isfinite(lag) else 0.0
    return learn_from_returns(prior, history, market.cash_rate, half_life, views, ages, lag)
