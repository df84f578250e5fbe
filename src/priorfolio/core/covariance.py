"""Covariances as operators, so that a factor model never becomes assets × assets."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Array, Indices, Matrix, Vector

Solve: TypeAlias = Callable[[Array], Array]

# An asset that keeps less than this share of its variance once the others are known
# is treated as a combination of them: dividing by the rest would amplify rounding.
_DEPENDENT = 1e-11


class Covariance(ABC):
    """A symmetric positive semidefinite matrix, known by what it does."""

    @property
    @abstractmethod
    def diagonal(self) -> Vector:
        """(assets,) variances."""

    @cached_property
    def specific(self) -> Vector:
        """(assets,) variance known to be shared with no other asset."""
        return np.zeros(len(self.diagonal))

    @abstractmethod
    def __matmul__(self, x: Array) -> Array:
        """The product with (assets,) or (assets, columns)."""

    def common_times(self, x: Array) -> Array:
        """The product with all but the specific variance."""
        return self @ x

    @abstractmethod
    def column(self, asset: int) -> Vector:
        """(assets,) covariances with one asset."""

    @abstractmethod
    def solver(self, assets: Indices, ridge: Vector | None = None) -> Solve | None:
        """Solves with the block of `assets` (ascending) plus diag(`ridge`); None if singular."""

    @abstractmethod
    def widened(self, scale: float, root: Matrix | None = None) -> "Covariance":
        """scale × this + root @ root.T, with the same structure."""

    def variance(self, weights: Vector) -> float:
        return max(float(weights @ (self @ weights)), 0.0)

    def dense(self) -> Matrix:
        return self @ np.eye(len(self.diagonal))


def cholesky(matrix: Matrix) -> Matrix | None:
    """The lower factor, made in place (ignore its upper part); None if the matrix is singular."""
    floor = _DEPENDENT * matrix.diagonal()
    lower: Matrix
    lower, failed = lapack.dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)
    return None if failed or (lower.diagonal() ** 2 <= floor).any() else lower


def cholesky_solve(lower: Matrix, right: Array) -> Array:
    solution: Array = lapack.dpotrs(lower, right, lower=1)[0]
    return solution


def square_root(matrix: Matrix) -> Matrix:
    """(size, rank) with root @ root.T equal to a positive semidefinite matrix."""
    scale = np.sqrt(matrix.diagonal())
    safe = np.where(scale > 0, scale, 1.0)
    values, vectors = np.linalg.eigh(matrix / safe / safe[:, None])
    kept = values > 1e-14 * len(values)
    root: Matrix = scale[:, None] * vectors[:, kept] * np.sqrt(values[kept])
    return root


def _block_solver(block: Matrix, extra: Vector | None) -> Solve | None:
    if extra is not None:
        block.flat[:: len(block) + 1] += extra
    lower = cholesky(block)
    return None if lower is None else partial(cholesky_solve, lower)


@dataclass(frozen=True, eq=False)
class DenseCovariance(Covariance):
    matrix: Matrix  # (assets, assets)

    @cached_property
    def diagonal(self) -> Vector:
        return self.matrix.diagonal().copy()

    def __matmul__(self, x: Array) -> Array:
        return self.matrix @ x

    def column(self, asset: int) -> Vector:
        row: Vector = self.matrix[asset]
        return row

    @cached_property
    def whole_solver(self) -> Solve | None:
        """Kept because checking the input and the optimiser's first step both need it."""
        return _block_solver(self.matrix.copy(), None)

    def solver(self, assets: Indices, ridge: Vector | None = None) -> Solve | None:
        if ridge is None and len(assets) == len(self.matrix):
            return self.whole_solver
        return _block_solver(self.matrix.take(assets, 0).take(assets, 1), ridge)

    def widened(self, scale: float, root: Matrix | None = None) -> "DenseCovariance":
        return DenseCovariance(scale * self.matrix + (0.0 if root is None else root @ root.T))

    def dense(self) -> Matrix:
        return self.matrix


@dataclass(frozen=True, eq=False)
class LowRankCovariance(Covariance):
    """diag(specific) + loadings @ loadings.T, never formed."""

    specific: Vector = field()  # (assets,) variances, zero allowed
    loadings: Matrix  # (assets, factors) on uncorrelated factors of unit variance

    @cached_property
    def diagonal(self) -> Vector:
        total: Vector = self.specific + np.einsum("ij,ij->i", self.loadings, self.loadings)
        return total

    def __matmul__(self, x: Array) -> Array:
        return (self.specific * x.T).T + self.common_times(x)

    @cached_property
    def _has_weak_assets(self) -> bool:
        return bool((self.specific <= _DEPENDENT * self.diagonal).any())

    def common_times(self, x: Array) -> Array:
        return self.loadings @ (self.loadings.T @ x)

    def column(self, asset: int) -> Vector:
        column: Vector = self.loadings @ self.loadings[asset]
        column[asset] += self.specific[asset]
        return column

    def solver(self, assets: Indices, ridge: Vector | None = None) -> Solve | None:
        loadings = self.loadings.take(assets, 0)
        specific = self.specific[assets] if ridge is None else self.specific[assets] + ridge
        if len(assets) <= loadings.shape[1]:
            return _block_solver(loadings @ loadings.T, specific)
        if self._has_weak_assets and (specific <= _DEPENDENT * self.diagonal[assets]).any():
            return None
        scale = specific**-0.5
        loadings *= scale[:, None]
        inner = loadings.T @ loadings
        inner.flat[:: len(inner) + 1] += 1.0
        lower, failed = lapack.dpotrf(inner.T, lower=1, clean=0, overwrite_a=1)

        def solve(right: Array) -> Array:
            by_asset = scale if right.ndim == 1 else scale[:, None]
            whitened: Array = by_asset * right
            whitened -= loadings @ cholesky_solve(lower, loadings.T @ whitened)
            whitened *= by_asset
            return whitened

        return None if failed else solve

    def widened(self, scale: float, root: Matrix | None = None) -> "LowRankCovariance":
        loadings = [scale**0.5 * self.loadings] + ([] if root is None else [root])
        return LowRankCovariance(scale * self.specific, np.hstack(loadings))


@dataclass(frozen=True, eq=False)
class ReducedCovariance(Covariance):
    """scale × (base − root @ root.T): what is left of a covariance once views are known."""

    base: Covariance
    root: Matrix  # (assets, rank)
    scale: float = 1.0

    @classmethod
    def of(cls, base: Covariance, scale: float = 1.0) -> "ReducedCovariance":
        """Before any view: nothing is subtracted yet."""
        return cls(base, np.empty((len(base.diagonal), 0)), scale)

    @cached_property
    def diagonal(self) -> Vector:
        left = self.base.diagonal - np.einsum("ij,ij->i", self.root, self.root)
        variances: Vector = self.scale * np.maximum(left, 0.0)
        return variances

    def __matmul__(self, x: Array) -> Array:
        return self.scale * (self.base @ x - self.root @ (self.root.T @ x))

    def column(self, asset: int) -> Vector:
        column: Vector = self.scale * (self.base.column(asset) - self.root @ self.root[asset])
        return column

    def solver(self, assets: Indices, ridge: Vector | None = None) -> Solve | None:
        solve_base = self.base.solver(assets, None if ridge is None else ridge / self.scale)
        if solve_base is None:
            return None
        if not self.root.shape[1]:
            return lambda right: solve_base(right) / self.scale
        root = self.root.take(assets, 0)
        solved_root = solve_base(root)
        lower = cholesky(np.eye(root.shape[1]) - root.T @ solved_root)
        if lower is None:
            return None

        def solve(right: Array) -> Array:
            regained = solved_root @ cholesky_solve(lower, solved_root.T @ right)
            return (solve_base(right) + regained) / self.scale

        return solve

    def widened(self, scale: float, root: Matrix | None = None) -> "ReducedCovariance":
        total = scale * self.scale
        return ReducedCovariance(self.base.widened(total, root), total**0.5 * self.root)

    def minus(self, root: Matrix) -> "ReducedCovariance":
        """Subtract root @ root.T."""
        joined = np.hstack([self.root, root / np.sqrt(self.scale)])
        if joined.shape[1] > len(joined):  # more views than assets: the same product, narrower
            joined = np.linalg.qr(joined.T).R.T
        return ReducedCovariance(self.base, joined, self.scale)
