"""A normal distribution cut off at floors, matched in its moments by expectation propagation."""

import math

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import SolverError

SLACK_NOISE = 1e16  # times the variance: an observation this noisy changes nothing
_FAR_TAIL = 5.0  # standard deviations past which the direct formulas lose digits
_SETTLED = 1e-10
_NEARLY_SETTLED = 1e-5  # accepted if rounding stops the search first
_DAMPING = 0.7  # floors on like variables overshoot if each makes the whole correction
_MEMORY = 8
_MOST_ROUNDS = 500


def floors_as_observations(covariance: Matrix, floors: Vector) -> tuple[Vector, Vector]:
    """Targets and noise variances that teach x ~ N(0, covariance) what x >= floors would.

    The floors must leave some room. All of them are refitted at once in each round, so
    their order does not matter.
    """
    # The state is each floor's cavity: what the prior and the other floors say of its variable.
    state = _packed(floors, covariance.diagonal())
    states: list[Vector] = []
    changes: list[Vector] = []
    best, least, since = state, math.inf, 0
    for _ in range(_MOST_ROUNDS):
        targets, noise = _observations(state, floors)
        change = _cavities(covariance, floors, targets, noise) - state
        error = float(np.abs(change).max())
        best, least, since = (state, error, 0) if error < least else (best, least, since + 1)
        if least < _SETTLED or (least < _NEARLY_SETTLED and since > _MEMORY):
            break
        # Extrapolation needs the rounds to act linearly, which they do only near the answer.
        if error > 0.3 or (changes and error > 2 * np.abs(changes[-1]).max()):
            states, changes = [], []
        states, changes = [*states[-_MEMORY:], state], [*changes[-_MEMORY:], change]
        state = _extrapolated(np.array(states), np.array(changes))
    if least > _NEARLY_SETTLED:
        raise SolverError(f"The rankings did not settle: they still move by {least:.1e}.")
    return _observations(best, floors)


def _packed(shortfalls: Vector, variances: Vector) -> Vector:
    """Both halves on a logarithmic scale, since they range over many orders of size."""
    return np.concatenate([np.arcsinh(shortfalls / np.sqrt(variances)), np.log(variances) / 2])


def _observations(state: Vector, floors: Vector) -> tuple[Vector, Vector]:
    """The observation that gives each cavity the moments that its floor would."""
    cuts, sds = np.sinh(state[: len(floors)]), np.exp(state[len(floors) :])
    mean, excess, variance = _cut_moments(cuts)
    noise = variance / np.maximum(mean * excess, 1 / SLACK_NOISE)
    return floors + sds * (excess + variance / excess), sds**2 * noise


def _cut_moments(cuts: Vector) -> tuple[Vector, Vector, Vector]:
    """A standard normal above each cut: its mean, that mean less the cut, and its variance."""
    from scipy.special import erfcx

    mean = math.sqrt(2 / math.pi) / erfcx(np.maximum(cuts, -30.0) / math.sqrt(2))
    excess = mean - cuts
    variance = 1 - mean * excess
    if (far := cuts > _FAR_TAIL).any():
        cut, fraction = cuts[far], np.zeros(far.sum())
        for depth in range(40, 1, -1):  # Laplace's continued fraction
            fraction = depth / (cut + fraction)
        excess[far] = 1 / (cut + fraction)
        variance[far] = excess[far] * (fraction - excess[far])
    return mean, excess, variance


def _cavities(covariance: Matrix, floors: Vector, targets: Vector, noise: Vector) -> Vector:
    """Leave each observation out in turn, from one inverse."""
    lower, failed = lapack.dpotrf((covariance + np.diag(noise)).T, lower=1, overwrite_a=1)
    if failed:
        raise SolverError("The rankings leave too little room to compute with.")
    half = lapack.dpotri(lower, lower=1, overwrite_c=1)[0]
    precision = half + half.T
    precision.flat[:: len(noise) + 1] /= 2
    own = precision.diagonal()
    # This is 1/own - noise, in the form that survives a huge noise.
    variances = np.einsum("ij,ij->i", precision, covariance) / own
    shortfalls = floors - targets + precision @ targets / own
    return _packed(shortfalls, np.maximum(variances, 1e-16 * covariance.diagonal()))


def _extrapolated(states: Matrix, changes: Matrix) -> Vector:
    """Anderson's step: from the mix of recent states whose changes most nearly cancel."""
    state, change = states[-1], changes[-1]
    if len(states) > 1:
        mix = np.linalg.lstsq((change - changes[:-1]).T, change, rcond=1e-10)[0]
        state, change = state - mix @ (state - states[:-1]), change - mix @ (change - changes[:-1])
    step = state + _DAMPING * change - states[-1]
    following: Vector = states[-1] + step.clip(-1.0, 1.0)
    return following
