"""Between returns, the eigenvalues of their covariance, and a covariance again."""

import numpy as np
from scipy.linalg import eigh

from priorfolio.core.arrays import Matrix, Vector


def eigenpairs(scores: Matrix, above: float | None = None) -> tuple[Vector, Matrix]:
    """Ascending eigenvalues of scores' scores, and (assets, count) eigenvectors.

    `scores` is centred, so at most periods − 1 are not zero. Those are given, or the ones `above`
    a level. With more assets than periods they come from the smaller product.
    """
    periods, assets = scores.shape
    wide = assets >= periods
    product = scores @ scores.T if wide else scores.T @ scores
    if above is None:
        values, vectors = np.linalg.eigh(product)
        values, vectors = values[int(wide) :], vectors[:, int(wide) :]
    else:
        values, vectors = eigh(
            product.T, subset_by_value=(above, np.inf), overwrite_a=True, check_finite=False
        )
    if wide:
        vectors = scores.T @ (vectors / np.sqrt(np.where(values > 0, values, np.inf)))
    return values, vectors


def rebuilt(values: Vector, vectors: Matrix, rest: float, sd: Vector | None) -> Matrix:
    """The matrix with these eigenpairs, and the eigenvalue `rest` in every other direction.

    With `sd`, it is rescaled to have those volatilities.
    """
    excess = values - rest
    scale = np.ones(len(vectors)) if sd is None else sd / np.sqrt(vectors**2 @ excess + rest)
    # A matrix times its own transpose takes half the work, and is exactly symmetric.
    root = vectors * np.sqrt(np.abs(excess))
    root *= scale[:, None]
    raised, lowered = root[:, excess >= 0], root[:, excess < 0]
    matrix: Matrix = raised @ raised.T
    if lowered.size:
        matrix -= lowered @ lowered.T
    matrix.flat[:: len(matrix) + 1] += rest * scale**2
    return matrix
