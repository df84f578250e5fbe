"""Covariances as users hand them over: labelled, and not yet checked."""

from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Matrix
from priorfolio.core.capacity import DENSE_ASSETS, FACTOR_ASSETS
from priorfolio.core.covariance import Covariance, DenseCovariance, LowRankCovariance, square_root
from priorfolio.core.errors import InputError, listed
from priorfolio.core.factors import FactorModel
from priorfolio.core.labels import align, labelled, matched, numbers, require_distinct

_ROUNDING = 2e-9  # a negative eigenvalue of the correlations smaller than this is rounding
_TILE = 128


class FactorCovariance:
    """loadings @ factor_covariance @ loadings.T + diag(specific), never formed.

    Parameters
    ----------
    loadings
        (assets, factors): a DataFrame indexed by asset, or an array.
    specific
        (assets,) annual specific variances (not volatilities). Zero is allowed.
    factor_covariance
        (factors, factors), annual. By default the identity.
    """

    def __init__(self, loadings: Any, specific: Any, factor_covariance: Any = None) -> None:
        specific = labelled(specific)
        exposures = numbers(loadings, "loadings")
        if exposures.ndim == 1:
            exposures = exposures[:, None]
        if exposures.ndim != 2 or not exposures.size:
            raise InputError("expected a table of assets by factors.", place="loadings")
        FACTOR_ASSETS.check(len(exposures), "loadings")
        self.labels = labels_of(loadings, specific)
        labels = pd.RangeIndex(len(exposures)) if self.labels is None else self.labels
        require_distinct(labels, "loadings")
        if len(labels) != len(exposures):
            raise InputError(f"{len(exposures)} rows for {len(labels)} assets.", place="loadings")
        variances = align(specific, labels, "specific")
        if (variances < 0).any():
            raise InputError(f"negative for {listed(labels[variances < 0])}.", place="specific")
        if factor_covariance is None:
            exposures = np.array(exposures, order="C")
        else:
            exposures = exposures @ _factor_root(factor_covariance, loadings, exposures.shape[1])
        self._given = loadings, factor_covariance
        self.operator = LowRankCovariance(variances, exposures)
        if not (usable := np.isfinite(self.operator.diagonal)).all():
            raise InputError(f"no usable number for {listed(labels[~usable])}.", place="loadings")

    def named_model(self, order: Indices) -> FactorModel | None:
        """The model with its factors' names, if they have any, for the assets in `order`.

        A position of −1 gives an asset with no risk.
        """
        loadings, factor_covariance = self._given
        if not isinstance(loadings, pd.DataFrame):
            return None
        factors = loadings.columns
        covariance: Matrix = np.eye(len(factors))
        if factor_covariance is not None:
            covariance = as_operator(factor_covariance, factors, "factor_covariance").dense()
        exposures = numbers(loadings, "loadings")[order] * (order >= 0)[:, None]
        specific = self.operator.specific[order] * (order >= 0)
        return FactorModel([str(name) for name in factors], exposures, covariance, specific)

    def to_frame(self) -> pd.DataFrame:
        """The dense matrix, which is assets × assets."""
        DENSE_ASSETS.check(len(self.operator.specific), "to_frame")
        return pd.DataFrame(self.operator.dense(), index=self.labels, columns=self.labels)

    def __repr__(self) -> str:
        assets, factors = self.operator.loadings.shape
        return f"FactorCovariance({assets} assets, {factors} factors)"


def _factor_root(factor_covariance: Any, loadings: Any, count: int) -> Matrix:
    named = isinstance(loadings, pd.DataFrame) and isinstance(factor_covariance, pd.DataFrame)
    factors = loadings.columns if named else labels_of(factor_covariance)
    factors = pd.RangeIndex(count) if factors is None else factors
    if len(factors) != count:
        raise InputError(f"the loadings have {count} factors.", place="factor_covariance")
    return square_root(as_operator(factor_covariance, factors, "factor_covariance").dense())


def labels_of(*inputs: Any) -> pd.Index | None:
    """The names carried by the first input that has any."""
    for given in inputs:
        if isinstance(given, pd.Series | pd.DataFrame):
            return given.index
        if isinstance(given, FactorCovariance) and given.labels is not None:
            return given.labels
    return None


def as_operator(given: Any, labels: pd.Index, place: str, *, repair: bool = False) -> Covariance:
    """Check a DataFrame, array or `FactorCovariance`, and put it in the order of `labels`.

    With `repair`, impossible correlations are clipped instead of refused.
    """
    size = len(labels)
    if isinstance(given, FactorCovariance):
        model = given.operator
        if given.labels is not None and not given.labels.equals(labels):
            order = matched(labels, given.labels, place)
            return LowRankCovariance(model.specific[order], model.loadings[order])
        if len(model.specific) != size:
            raise InputError(f"{len(model.specific)} assets, not {size}.", place=place)
        return model
    DENSE_ASSETS.check(size, place)
    matrix = numbers(given, place)
    if isinstance(given, pd.DataFrame):
        rows = matched(labels, given.index, place)
        matrix = _reordered(matrix, rows, matched(labels, given.columns, f"{place}, columns"))
    if matrix.shape != (size, size):
        raise InputError(
            f"expected {size} rows and columns, not shape {matrix.shape}.", place=place
        )
    dense = DenseCovariance(_symmetric(matrix, labels, place))
    return dense if _is_semidefinite(dense) else _refuse_or_repair(dense, labels, place, repair)


def _reordered(matrix: Matrix, rows: Indices, columns: Indices) -> Matrix:
    in_order = (np.diff(rows) > 0).all() and (np.diff(columns) > 0).all()
    return matrix if in_order else matrix.take(rows, 0).take(columns, 1)


def _symmetric(matrix: Matrix, labels: pd.Index, place: str) -> Matrix:
    """A symmetric copy, made in strips so that the transposed half stays in the cache."""
    if not (matrix.diagonal() >= 0).all():
        names = labels[~(matrix.diagonal() >= 0)]
        raise InputError(f"the variance of {listed(names)} is missing or negative.", place=place)
    sd = np.sqrt(matrix.diagonal())
    mean = np.array(matrix.T if matrix.flags.f_contiguous else matrix, order="C")
    for first in range(0, len(mean), _TILE):
        strip = slice(first, first + _TILE)
        across, down = mean[strip, first:], mean[first:, strip].T
        if np.isfinite(across).all() and np.array_equal(across, down):
            continue
        with np.errstate(invalid="ignore"):
            wrong = ~(np.abs(across - down) <= 1e-6 * sd[strip, None] * sd[first:] + 1e-18)
        if wrong.any():
            i, j = first + np.argwhere(wrong)[0]
            raise InputError(
                f"the covariance of {labels[i]} with {labels[j]} is {matrix[i, j]:g} one way "
                f"and {matrix[j, i]:g} the other.",
                place=place,
                hint="Give a full symmetric matrix of finite numbers.",
            )
        across[...] = down[...] = (across + down) / 2
    return mean


def _is_semidefinite(dense: DenseCovariance) -> bool:
    if dense.whole_solver:
        return True
    variances = dense.diagonal
    ridge = _ROUNDING * np.where(variances > 0, variances, 1e-12 * variances.max() or 1.0)
    return dense.solver(np.arange(len(variances)), ridge) is not None


def _refuse_or_repair(
    dense: DenseCovariance, labels: pd.Index, place: str, repair: bool
) -> DenseCovariance:
    if repair:
        root = square_root(dense.matrix)  # which drops the negative eigenvalues
        lengths = np.linalg.norm(root, axis=1)
        root *= (np.sqrt(dense.diagonal) / np.where(lengths > 0, lengths, 1.0))[:, None]
        return DenseCovariance(root @ root.T)
    values, vectors = np.linalg.eigh(dense.matrix)
    blame = np.abs(vectors[:, 0])
    involved = [labels[j] for j in np.argsort(-blame) if blame[j] > 0.3 * blame.max()]
    raise InputError(
        f"no returns can have these correlations: the matrix is not positive semidefinite, with "
        f"a negative eigenvalue of {values[0]:.4g}, mostly among {listed(involved, most=6)}.",
        place=place,
        hint="Correct the entries, or set repair_covariance = true to clip the negative "
        "eigenvalues and keep the variances.",
    )
