"""A factor model that keeps its factors' names, for priors and views on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorfolio.core.arrays import Matrix, Vector, read_only
from priorfolio.core.covariance import LowRankCovariance, square_root
from priorfolio.core.errors import InputError


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Returns are loadings @ factors plus a part that each asset shares with no other."""

    names: Sequence[str]
    loadings: Matrix  # (assets, factors)
    covariance: Matrix  # (factors, factors) annual, positive semidefinite
    specific: Vector  # (assets,) annual variances
    means: Vector | None = None  # (factors,) historical annual returns, in excess of cash
    # (assets, count) loadings on uncorrelated factors of unit annual variance that have no name
    # and earn no premium: what the assets share beyond the named factors.
    unnamed: Matrix | None = None

    def __post_init__(self) -> None:
        assets, factors = len(self.specific), len(self.names)
        shapes = {
            "loadings": (assets, factors),
            "covariance": (factors, factors),
            "specific": (assets,),
            **({} if self.means is None else {"means": (factors,)}),
            **({} if self.unnamed is None else {"unnamed": (assets, self.unnamed.shape[-1])}),
        }
        for field, shape in shapes.items():
            array = np.asarray(getattr(self, field), dtype=float)
            if array.shape != shape or not np.isfinite(array).all():
                raise InputError(
                    f"expected finite numbers of shape {shape}; the shape is {array.shape}.",
                    place=field,
                    hint="Give one row an asset and one column a factor, with no blanks.",
                )
            object.__setattr__(self, field, read_only(array))

    @cached_property
    def operator(self) -> LowRankCovariance:
        loadings = self.loadings @ square_root(self.covariance)
        if self.unnamed is not None:
            loadings = np.hstack([loadings, self.unnamed])
        return LowRankCovariance(self.specific, loadings)
