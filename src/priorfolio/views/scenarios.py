"""Views on volatility, correlation and tails, carried to the covariance of every asset.

All of it happens among the viewed portfolios, in coordinates where the model's covariance is
the identity. Each tail view reweights scenarios for its own portfolio, which gives a variance.
Variances and correlations are then pooled exactly: reweighting would raise a volatility by
leaning on the few most extreme scenarios, and their accidents would leak into every asset.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import (
    Covariance,
    DenseCovariance,
    LowRankCovariance,
    ReducedCovariance,
)
from priorfolio.core.errors import InputError, Problems, ViewError
from priorfolio.core.returns import Returns
from priorfolio.core.views import Views
from priorfolio.views.entropy import quoted
from priorfolio.views.risk_views import RiskView
from priorfolio.views.second_moments import (
    Moment,
    correlation_noise,
    nearest_covariance,
    stretch_divergence,
    variance_noise,
)
from priorfolio.views.tails import SCENARIOS, pool_tails, tail_groups
from priorfolio.views.tilting import Tilt, irreducible

__all__ = ["PooledRisk", "RiskView", "pool_risk_views"]

FEWEST_EFFECTIVE = 5.0  # of 10,000: a volatility 4.4 times the model's leaves this many
_UNCHANGED = 1e-9
_YIELDING = 0.99  # the confidence left in a tail's volatility when it must give way


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledRisk:
    covariance: Covariance  # annual
    effective: float  # scenarios × exp(-KL), for the portfolio that the views change most
    scenarios: int
    prior: Vector  # (views,) each view's volatility, correlation or chance under the model
    posterior: Vector  # (views,) and after pooling
    _shift: tuple[Matrix, Matrix]  # returns gain _shift[0] @ _shift[1] @ returns

    def carry(self, root: Matrix) -> Matrix:
        """Stretch (assets, rank) `root` as the model's risk was stretched.

        If model − root @ root.T was a covariance, `covariance` less the result's square is too.
        """
        return root + self._shift[0] @ (self._shift[1] @ root)


@dataclass(frozen=True, eq=False)
class _Placed:
    view: RiskView
    axes: Matrix  # (picks, size) each pick as a unit vector
    volatility: float  # the first pick's, under the model

    def figure(self, covariance: Matrix) -> float:
        """The volatility of one pick, or the correlation of two."""
        block = self.axes @ covariance @ self.axes.T
        if len(block) == 1:
            return self.volatility * math.sqrt(block[0, 0])
        return float(np.clip(block[0, 1] / math.sqrt(block[0, 0] * block[1, 1]), -1, 1))

    def is_missed(self, covariance: Matrix) -> bool:
        now = self.figure(covariance)
        return abs(self.view.nearest(now) - now) > _UNCHANGED


def pool_risk_views(
    risk: Covariance, mean: Vector, history: Returns | None, views: Sequence[RiskView]
) -> PooledRisk:
    """The covariance nearest `risk`, in relative entropy, that meets the views; means are held.

    Parameters
    ----------
    mean
        (assets,) annual expected returns, which only tail views use. Include the cash rate
        if their thresholds are total returns.
    history
        With the same assets in the same order. It sets how fat tails are; None makes them normal.

    Raises
    ------
    ViewError
        If certain views cannot hold together, or views are too far from the model to trust.
    """
    _check(len(risk.diagonal), mean, history, views)
    if not views:
        none = np.empty((len(mean), 0))
        return PooledRisk(
            covariance=risk,
            effective=SCENARIOS,
            scenarios=SCENARIOS,
            prior=np.empty(0),
            posterior=np.empty(0),
            _shift=(none, none.T),
        )
    loadings, readings, placed = _viewed_space(risk, views)
    model = np.eye(len(readings))
    direct = [p for p in placed if p.view.kind != "tail" and p.view.trust > 0]
    stated = _pool_or_explain(direct, len(model))

    groups = tail_groups(views, mean, history)
    firsts = [placed[group.positions[0]] for group in groups]
    asked = [
        pool_tails(g, p.figure(stated.distribution)) for g, p in zip(groups, firsts, strict=True)
    ]
    implied = [
        _implied(first, tails.volatility, max(view.trust for view in group.views))
        for group, first, tails in zip(groups, firsts, asked, strict=True)
        if tails.binding
    ]
    final = _pool_with_tails(direct, implied, len(model)) if implied else stated
    before, after = (np.array([p.figure(c) for p in placed]) for c in (model, final.distribution))

    ratios, directions = np.linalg.eigh(final.distribution)
    strains = [_strain(ratios, directions, direct + implied)]
    for group, first, tails in zip(groups, firsts, asked, strict=True):
        volatility = first.figure(final.distribution)
        if abs(volatility / tails.volatility - 1) > 100 * _UNCHANGED:
            # Other views settled this volatility, so the tails must come from the shape alone.
            own = {view.name for view in group.views}
            rivals = [p for p in direct + implied if p.view.name not in own]
            alike = [p for p in rivals if np.abs(p.axes @ first.axes[0]).max() > 0.99]
            tails = pool_tails(
                group, volatility, quoted(p.view for p in alike or rivals) or "others"
            )
        before[group.positions] = group.chances(first.volatility)
        after[group.positions] = tails.chances
        strains.append((tails.divergence, group.views))
    effective = _effective(strains)

    changed = np.abs(ratios - 1) > _UNCHANGED
    moved, ratios = loadings @ directions[:, changed], ratios[changed]
    return PooledRisk(
        covariance=_stretched(risk, moved, ratios - 1),
        effective=effective,
        scenarios=SCENARIOS,
        prior=before,
        posterior=after,
        _shift=(moved * (np.sqrt(ratios) - 1), directions[:, changed].T @ readings),
    )


def _check(assets: int, mean: Vector, history: Returns | None, views: Sequence[RiskView]) -> None:
    if mean.shape != (assets,) or not np.isfinite(mean).all():
        raise InputError(f"expected {assets:,} finite numbers, one an asset.", place="mean")
    if history is not None and history.values.shape[1] != assets:
        raise InputError(f"expected {assets:,} columns, one an asset.", place="history")
    problems = Problems()
    for view in views:
        with problems.gather():
            view.check(assets)
    problems.raise_any()


def _viewed_space(
    risk: Covariance, views: Sequence[RiskView]
) -> tuple[Matrix, Matrix, list[_Placed]]:
    """Uncorrelated portfolios of unit variance that span the picks.

    Returns (assets, size) loadings on them, their (size, assets) weights, and the views.
    """
    assets = len(risk.diagonal)
    picks = np.vstack([view.picks for view in views])
    model = Belief(np.zeros(assets), ReducedCovariance.of(risk))
    zeros, unnamed = np.zeros(len(picks)), [""] * len(picks)
    # Regressing every asset on the picks is the same step as observing them.
    known = model.condition(Views(picks, zeros, zeros, unnamed, unnamed))
    coordinates, placed, start = known.joint @ known.whiten.T, [], 0
    for view in views:
        axes = coordinates[start : (start := start + len(view.picks))]
        if not (volatilities := np.linalg.norm(axes, axis=1)).all():
            raise ViewError(
                f"{quoted([view])} is about a position with no risk, and no view can give it any.",
                hint="Remove the view, or check the data for assets that are copies of each other.",
            )
        placed.append(_Placed(view, axes / volatilities[:, None], float(volatilities[0])))
    return known.root, known.whiten @ picks, placed


def _pool(placed: Sequence[_Placed], size: int) -> Tilt | None:
    """Volatilities first. Correlations then hold them, or they would absorb part of the change."""
    moments = [_variance_moment(p) for p in placed if p.view.kind == "volatility"]
    waiting = [p for p in placed if p.view.kind == "correlation"]
    tilt = first = nearest_covariance(moments, size)
    held: dict[bytes, Moment] = {}
    # A correlation joins only once it is missed: one that is met must not pin its volatilities.
    while first and tilt and (missed := [p for p in waiting if p.is_missed(tilt.distribution)]):
        waiting = [p for p in waiting if p not in missed]
        for pair in missed:
            view, now = pair.view, pair.figure(first.distribution)
            sds = np.sqrt(np.einsum("ij,ij->i", pair.axes @ first.distribution, pair.axes))
            left, right = pair.axes / sds[:, None]
            noise = correlation_noise(now, view.nearest(now), view.trust)
            moments.append(Moment(left, right, view.lower, view.upper, noise))
            for pick, axis in zip(view.picks, (left, right), strict=True):
                held[pick.tobytes()] = Moment(axis, axis, 1.0, 1.0)
        tilt = nearest_covariance([*moments, *held.values()], size)
    return tilt


def _implied(first: _Placed, volatility: float, confidence: float) -> _Placed:
    view = replace(
        first.view, kind="volatility", lower=volatility, upper=volatility, confidence=confidence
    )
    return replace(first, view=view)


def _pool_with_tails(direct: list[_Placed], implied: list[_Placed], size: int) -> Tilt:
    """Impose the volatilities that tail views imply, which already allow for their confidence.

    A tail can also come from the shape, so on a clash they give way, the uncertain ones first.
    """

    def held(certain: float, uncertain: float) -> list[_Placed]:
        return direct + [
            _implied(p, p.view.lower, certain if p.view.trust == 1 else uncertain) for p in implied
        ]

    return (
        _pool(held(1.0, 1.0), size)
        or _pool(held(1.0, _YIELDING), size)
        or _pool_or_explain(held(_YIELDING, _YIELDING / 2), size)
    )


def _variance_moment(placed: _Placed) -> Moment:
    view, axis = placed.view, placed.axes[0]
    lower, upper = (
        math.copysign((x / placed.volatility) ** 2, x) for x in (view.lower, view.upper)
    )
    noise = variance_noise(1.0, min(max(1.0, lower), upper), view.trust)
    return Moment(axis, axis, lower, upper, noise)


def _pool_or_explain(placed: Sequence[_Placed], size: int) -> Tilt:
    if (tilt := _pool(placed, size)) is not None:
        return tilt
    guilty = irreducible(placed, lambda some: _pool(some, size) is None)
    raise ViewError(
        f"no covariance within reach of the risk model meets {quoted(p.view for p in guilty)}"
        f"{' together' if len(guilty) > 1 else ''}.",
        hint="Check the numbers, lower a confidence, or remove a view. "
        "A view on a correlation leaves both volatilities as they are.",
    )


def _strain(
    ratios: Vector, directions: Matrix, placed: Sequence[_Placed]
) -> tuple[float, list[RiskView]]:
    """The KL along the direction that changes most, and the views that bear on it most."""
    divergences = [stretch_divergence(ratio) for ratio in ratios.tolist()]
    worst = directions[:, np.argmax(divergences)]
    # The precision changes only along the views' own axes, so the direction is a mix of them.
    axes = np.vstack([np.empty((0, len(worst))), *(p.axes for p in placed)])
    parts = np.abs(np.linalg.lstsq(axes.T, worst, rcond=1e-6)[0])
    owners = [p.view for p in placed for _ in p.axes]
    return max(divergences), [v for v, x in zip(owners, parts, strict=True) if x > parts.max() / 4]


def _effective(strains: Sequence[tuple[float, Sequence[RiskView]]]) -> float:
    divergence, views = max(strains, key=lambda strain: strain[0])
    if (effective := SCENARIOS * math.exp(-divergence)) < FEWEST_EFFECTIVE:
        raise ViewError(
            f"too far from the risk model to trust: {quoted(views)} would leave {effective:.2g} "
            f"effective scenarios of {SCENARIOS:,}, and it takes {FEWEST_EFFECTIVE:g}.",
            hint="Check the units, lower the confidence, or give a covariance of your own.",
        )
    return effective


def _stretched(risk: Covariance, loadings: Matrix, gains: Vector) -> Covariance:
    """risk + loadings @ diag(gains) @ loadings.T, in the structure that `risk` has."""
    if not len(gains):
        return risk
    roots = loadings * np.sqrt(np.abs(gains))
    added, removed = roots[:, gains > 0], roots[:, gains < 0]
    if isinstance(risk, ReducedCovariance):
        base = _stretched(risk.base, loadings[:, gains > 0], gains[gains > 0] / risk.scale)
        return replace(risk, base=base).minus(removed)
    if isinstance(risk, LowRankCovariance):
        wider = LowRankCovariance(risk.specific, np.hstack([risk.loadings, added]))
        return ReducedCovariance(wider, removed) if removed.size else wider
    return DenseCovariance(risk.dense() + added @ added.T - removed @ removed.T)
