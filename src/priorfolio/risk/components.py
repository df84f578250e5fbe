"""The leading principal components, without decomposing a large matrix."""

import numpy as np

from priorfolio.core.arrays import Matrix

_EXACT_UP_TO = 64  # assets; below this a full decomposition is the quicker
_SPARE, _ROUNDS = 4, 3


def leading_directions(scores: Matrix, count: int, gram: Matrix | None = None) -> Matrix:
    """(assets, count) orthonormal portfolios that explain most of (periods, assets) `scores`.

    The strongest comes first. `gram` is scores.T @ scores, if it is at hand.
    """
    periods, assets = scores.shape
    if assets <= _EXACT_UP_TO:
        vectors = np.linalg.eigh(scores.T @ scores if gram is None else gram)[1]
        return vectors[:, ::-1][:, :count]

    def times_gram(x: Matrix) -> Matrix:
        return scores.T @ (scores @ x) if gram is None else gram @ x

    # Starting from mixtures of periods, not of assets, keeps the assets' order out of the answer.
    mixtures = np.random.default_rng(0).standard_normal((periods, min(count + _SPARE, periods - 1)))
    image = scores.T @ mixtures
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(image)[0]
        image = times_gram(basis)
    directions: Matrix = basis @ np.linalg.eigh(basis.T @ image)[1][:, ::-1][:, :count]
    return directions
