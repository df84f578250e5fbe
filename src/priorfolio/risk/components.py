"""The leading principal components, without decomposing a large matrix."""

import numpy as np

from priorfolio.core.arrays import Matrix

_EXACT_UP_TO = 64  # assets; below this a full decomposition is the quicker
_SPARE, _ROUNDS = 4, 3


def leading_directions(scores: Matrix, count: int) -> Matrix:
    """(assets, count) orthonormal portfolios that explain most of (periods, assets) `scores`.

    The strongest comes first. For many assets they are approximate (subspace iteration).
    """
    periods, assets = scores.shape
    if assets <= _EXACT_UP_TO:
        return np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count]
    # Starting from mixtures of periods, not of assets, keeps the assets' order out of the answer.
    mixtures = np.random.default_rng(0).standard_normal((periods, min(count + _SPARE, periods - 1)))
    image: Matrix = scores.T @ mixtures
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(image)[0]
        image = scores.T @ (scores @ basis)
    directions: Matrix = basis @ np.linalg.eigh(basis.T @ image)[1][:, ::-1][:, :count]
    return directions
