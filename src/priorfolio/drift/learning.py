"""Today's belief from past returns, and dated views restated so that they apply to it."""

from dataclasses import replace

import numpy as np

from priorfolio.core.arrays import Array, Indices, Mask, Matrix, Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance, Solve
from priorfolio.core.errors import InputError, SolverError
from priorfolio.core.returns import Returns
from priorfolio.core.units import DAYS_A_YEAR
from priorfolio.core.views import Views
from priorfolio.drift.clock import Clock
from priorfolio.drift.model import reversion_of
from priorfolio.drift.scalar import ScalarFilter

_RIDGE = 1e-8  # of each variance, to solve with a singular covariance
_FEW_MISSING = 32  # up to here, correcting the whole solve is cheaper than a new factorisation
_ROUNDING = 1e-13


def learn_from_returns(
    prior: Belief,
    history: Returns,
    cash_rate: float,
    half_life: float,
    views: Views,
    ages: Vector,
    lag: float,
) -> tuple[Belief, Views]:
    """A belief from the returns alone, and views that turn it into the filter's posterior.

    The answer is exact when each period has all its returns or none. Where only some are missing,
    their surprises are taken as what the other assets' surprises imply, so nothing is learnt about
    what is specific to them; and that period does not reduce the uncertainty.

    Parameters
    ----------
    prior
        The long-run mean in excess of cash, with an uncertainty of scale × the returns' covariance.
    history
        Total simple returns; `cash_rate` comes off them.
    half_life, ages, lag
        Years: of the drift; from each view to today; from the last return to today. The ages
        take the place of the views' own freshness.
    """
    if prior.uncertainty.root.size:
        raise InputError(
            "the prior's uncertainty is not a multiple of the returns' covariance.",
            place="learn_from_returns",
            hint="Use the equilibrium prior, or leave this setting out.",
        )
    risk, tau = prior.uncertainty.base, prior.uncertainty.scale
    per_year, reversion = history.periods_per_year, reversion_of(half_life)
    if history.dates.hasnans:
        clock = Clock.undated(len(history.values), per_year)
    else:
        clock = Clock.of_days(history.dates.to_numpy().astype("M8[D]").astype(float), per_year)
    days = clock.days[-1] + np.round((lag - np.append(ages, 0.0)) * DAYS_A_YEAR, 9)
    times, slots = np.unique(clock.steps_at(days) / per_year, return_inverse=True)

    risky = (risk.diagonal > 0).nonzero()[0]
    gaps = clock.on_every_step(history.values)[:, risky]
    gaps -= (prior.mean[risky] + cash_rate) / per_year
    missing, edges = np.isnan(gaps), np.arange(len(gaps) + 1) / per_year
    learner = ScalarFilter(reversion, tau, edges, ~np.logical_and.reduce(missing, 1))
    weights, kernel = learner.smooth(times)
    solves = _Solves(risk, risky)
    if (partial := learner.seen & missing.any(axis=1)).any():
        _complete(gaps, missing, partial, learner, solves)
        kernel = ScalarFilter(reversion, tau, edges, ~np.logical_or.reduce(missing, 1)).smooth(
            times
        )[1]
    shifts = np.zeros((len(times), len(prior.mean)))
    shifts[:, risky] = solves.possible_part((weights @ learner.surprises(gaps)).T).T

    today, then = slots[-1], slots[:-1]
    uncertainty = replace(prior.uncertainty, scale=float(kernel[today, today]))
    belief = Belief(prior.mean + shifts[today], uncertainty)
    surprise = views.targets - np.einsum("kn,kn->k", views.picks, prior.mean + shifts[then])
    restated = _about_today(views, kernel, then, today, risk)
    return belief, replace(restated, targets=surprise + restated.picks @ belief.mean)


def _about_today(
    views: Views, kernel: Matrix, then: Indices, today: int, risk: Covariance
) -> Views:
    """Picks, noise and freshness under which the views vary as `kernel` × risk says."""
    sd = np.sqrt(kernel.diagonal())
    fresh = np.clip(kernel[today] / sd / sd[today], np.finfo(float).tiny, 1.0)
    fresh[today] = 1.0
    chained = np.minimum.outer(fresh, fresh) / np.maximum.outer(fresh, fresh) * np.outer(sd, sd)
    if np.abs(chained - kernel).max() <= _ROUNDING * kernel.max():
        picks = views.picks * (sd[then] / sd[today])[:, None]
        return replace(views, picks=picks, freshness=fresh[then])
    # A return ties together the drift before and after a view inside its period, so the dates
    # form no chain. What today's drift does not explain becomes noise that the views share.
    slope = kernel[today] / kernel[today, today]
    slope[today] = 1.0
    unexplained = (kernel - np.outer(slope, kernel[today]))[np.ix_(then, then)]
    noise = unexplained * (views.picks @ (risk @ views.picks.T))
    noise += np.diag(views.noise) if views.noise.ndim == 1 else views.noise
    return replace(views, picks=views.picks * slope[then, None], noise=noise, freshness=1.0)


class _Solves:
    """Solves with the risky assets' covariance, which may be singular."""

    def __init__(self, risk: Covariance, risky: Indices) -> None:
        self.risk, self.risky, self.ridge = risk, risky, _RIDGE * risk.diagonal[risky]
        exact = risk.solver(risky)
        self.singular, self.whole = exact is None, exact or self._ridged(np.arange(len(risky)))

    def _ridged(self, among: Indices) -> Solve:
        if (solve := self.risk.solver(self.risky[among], self.ridge[among])) is None:
            raise SolverError("The covariance is not positive semidefinite.")
        return solve

    def possible_part(self, shifts: Matrix) -> Matrix:
        """(risky, columns) with no shift for a riskless mix, which would promise free money."""
        if not self.singular:
            return shifts
        ridge = self.ridge[:, None]
        # The second pass takes out what the ridge leaked from the risky directions.
        return shifts - ridge * self.whole(ridge * self.whole(shifts))

    def regression(self, missing: Mask) -> Solve:
        """From (risky,) surprises, 0 where missing, to those expected of the missing assets."""
        absent, present = missing.nonzero()[0], (~missing).nonzero()[0]
        if len(absent) <= _FEW_MISSING and not self.singular:
            units = np.zeros((len(missing), len(absent)))
            units[absent, np.arange(len(absent))] = 1.0
            precision = self.whole(units)
            slopes = -np.linalg.solve(precision[absent], precision.T)
            return lambda surprises: slopes @ surprises
        solve = self.risk.solver(self.risky[present]) or self._ridged(present)

        def expected(surprises: Array) -> Array:
            mix = np.zeros(len(self.risk.diagonal))
            mix[self.risky[present]] = solve(surprises[present])
            return (self.risk @ mix)[self.risky[absent]]

        return expected


def _complete(
    gaps: Matrix, missing: Mask, partial: Mask, learner: ScalarFilter, solves: _Solves
) -> None:
    """Put in each hole the value that carries no news beyond the other assets' returns."""
    mean, pattern = np.zeros(gaps.shape[1]), b""
    for row, gap in enumerate(gaps):
        forecast = learner.steps.loading[row] * mean
        if partial[row]:
            absent = missing[row]
            if pattern != (pattern := absent.tobytes()):
                expected = solves.regression(absent)
            gap[absent] = forecast[absent] + expected(np.where(absent, 0.0, gap - forecast))
        mean *= learner.steps.decay[row]
        if learner.seen[row]:
            mean += learner.gains[row] * (gap - forecast)
