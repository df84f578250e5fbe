"""What we believe about expected returns, and how views change it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.covariance import ReducedCovariance, cholesky
from priorfolio.core.errors import ViewError, listed
from priorfolio.core.views import Views

_RANK = 1e-10  # views' eigenvalues below this share of the largest are repeats
_AGREE = 1e-8
_RISKLESS = 1e-12  # of the variance that a pick would have if nothing in it offset


@dataclass(frozen=True, eq=False)
class Belief:
    mean: Vector  # (assets,) annual excess returns; 0.05 is 5%
    uncertainty: ReducedCovariance  # of that mean, not of returns

    def _cross(self, picks: Matrix) -> tuple[Matrix, Vector]:
        cross = self.uncertainty @ picks.T
        variances = np.einsum("kn,nk->k", picks, cross)
        unhedged = (np.abs(picks) @ np.sqrt(self.uncertainty.diagonal)) ** 2
        # Left as it is, rounding in a riskless pick would pass for information.
        risky = variances > _RISKLESS * unhedged
        cross *= risky
        return cross, variances * risky

    def pick_variances(self, picks: Matrix) -> Vector:
        """(views,) the uncertainty of each pick's expected return."""
        return self._cross(picks)[1]

    def pick_covariances(self, picks: Matrix) -> tuple[Matrix, Matrix]:
        """How each pick's expected return varies with the assets' and with the other picks'."""
        cross, variances = self._cross(picks)
        return cross, (picks @ cross) * (variances > 0)[:, None]

    def condition(self, views: Views) -> "Update":
        """Learn from noisy linear views. This is Black-Litterman, and the filter's update.

        Raises
        ------
        ViewError
            If views held with certainty contradict each other or a riskless position.
        """
        cross, joint = self.pick_covariances(views.picks)
        if np.any(views.freshness != 1):
            # Expected returns drift, so two views are as alike as their dates are close.
            fresh = np.broadcast_to(views.freshness, len(views))
            joint *= np.minimum.outer(fresh, fresh) / np.maximum.outer(fresh, fresh)
            cross *= fresh
        mean, surprise, joint, whiten, root = learn(self.mean, cross, joint, views)
        return Update(Belief(mean, self.uncertainty.minus(root)), surprise, joint, whiten, root)


class Step(NamedTuple):
    """The new mean, then the fields of an `Update`."""

    mean: Vector
    surprise: Vector
    joint: Matrix
    whiten: Matrix
    root: Matrix


def learn(mean: Vector, cross: Matrix, joint: Matrix, views: Views) -> Step:
    """The conditioning step itself, given the picks' covariances with the state and each other."""
    joint = joint + (np.diag(views.noise) if views.noise.size < joint.size else views.noise)
    surprise = views.targets - views.picks @ mean
    whiten = _whitener(joint, surprise, views)
    root = cross @ whiten.T
    return Step(mean + root @ (whiten @ surprise), surprise, joint, whiten, root)


@dataclass(frozen=True, eq=False)
class Update:
    posterior: Belief
    surprise: Vector  # (views,) each target less what the prior expected
    joint: Matrix  # (views, views) the covariance of the surprises
    whiten: Matrix  # (rank, views) whiten.T @ whiten inverts `joint`
    root: Matrix  # (assets, rank) uncertainty fell by root @ root.T

    @property
    def shares(self) -> Matrix:
        """(assets, views) gain × surprise: each view's part of posterior minus prior."""
        return self.root @ (self.whiten * self.surprise)


def _whitener(joint: Matrix, surprise: Vector, views: Views) -> Matrix:
    """(rank, views) W with W'W the inverse of `joint`, leaving out what merely repeats."""
    if not len(views):
        return joint
    if len(views) == 1 and joint[0, 0] > 0:
        return joint**-0.5
    noisy = views.noise.ndim == 1 and (views.noise > 1e-6 * joint.diagonal()).all()
    if noisy and (lower := cholesky(joint.copy())) is not None:
        inverse: Matrix = np.tril(lapack.dtrtri(lower, lower=1)[0])
        return inverse
    scale = np.sqrt(np.where(joint.diagonal() > 0, joint.diagonal(), 1.0))
    values, vectors = np.linalg.eigh(joint / scale / scale[:, None])
    kept = values > _RANK * values[-1]
    scaled = surprise / scale
    # A bare pseudo-inverse would turn certain views of 5% and 7% into 6% without a word.
    contradiction = np.abs(vectors[:, ~kept] @ (scaled @ vectors[:, ~kept]))
    if np.linalg.norm(contradiction) > _AGREE * max(1.0, float(np.linalg.norm(scaled))):
        guilty = (contradiction > 1e-6 * contradiction.max()).nonzero()[0]
        named = listed([f'"{views.names[k]}" ({views.places[k]})' for k in guilty])
        if len(guilty) == 1:
            raise ViewError(
                f"{named} is about a position with no risk, which can only earn the cash rate.",
                hint="Remove the view, or check the data for assets that are copies of each other.",
            )
        raise ViewError(
            f"these views are held with certainty, but contradict each other: {named}.",
            hint="Lower the confidence of one of them, or remove it.",
        )
    whiten: Matrix = (vectors[:, kept] / np.sqrt(values[kept])).T / scale
    return whiten
