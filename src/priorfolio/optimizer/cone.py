"""The general solver, Clarabel: behind the fast path, and for questions of feasibility."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import clarabel
import numpy as np
from scipy import sparse

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.covariance import Covariance, LowRankCovariance, square_root
from priorfolio.core.errors import SolverError
from priorfolio.optimizer.program import Infeasible, Point, Program, Unbounded

# A linear expression: by the index of a block of variables, the matrix that multiplies it.
Terms: TypeAlias = dict[int, Any]
WEIGHTS = 0


@dataclass(frozen=True)
class ConeSolution:
    blocks: list[Vector]
    duals: list[Vector]  # of each `restrict`, positive at the upper end


class ConeModel:
    """A cone program over blocks of variables, the first of which is the weights."""

    def __init__(self, assets: int) -> None:
        self.sizes = [assets]
        self.linear: dict[int, Vector] = {}
        self.quadratic: Terms = {}
        self._ranges: list[tuple[Terms, Vector, Vector]] = []
        self._cones: list[tuple[Terms, Vector]] = []

    def variables(self, count: int) -> int:
        self.sizes.append(count)
        return len(self.sizes) - 1

    def identity(self, block: int) -> Any:
        return sparse.eye_array(self.sizes[block], format="csr")

    def restrict(self, terms: Terms, lower: Vector | float, upper: Vector | float) -> int:
        """Require lower <= terms <= upper; returns the index of its duals."""
        rows = np.zeros(next(iter(terms.values())).shape[0])
        self._ranges.append((terms, rows + lower, rows + upper))
        return len(self._ranges) - 1

    def distances(self, anchor: Vector) -> int:
        """A new block that is at least |weights − anchor|."""
        block, eye = self.variables(len(anchor)), self.identity(WEIGHTS)
        self.restrict({WEIGHTS: eye, block: -eye}, -np.inf, anchor)
        self.restrict({WEIGHTS: eye, block: eye}, anchor, np.inf)
        return block

    def exposures(self, loadings: Matrix) -> int:
        """A new block equal to loadings.T @ weights."""
        block = self.variables(loadings.shape[1])
        self.restrict({WEIGHTS: loadings.T, block: -self.identity(block)}, 0.0, 0.0)
        return block

    def cap_norm(self, root: Any, centre: Vector, cap: float, slack: Terms) -> None:
        """Require |root @ (weights − centre)| <= cap + slack."""
        terms = {WEIGHTS: sparse.vstack([sparse.csr_array((1, len(centre))), -root])}
        for block, row in slack.items():
            below = sparse.csr_array((root.shape[0], self.sizes[block]))
            terms[block] = sparse.vstack([-sparse.csr_array(row), below])
        self._cones.append((terms, np.concatenate([[cap], -(root @ centre)])))

    def _matrix(self, terms: Terms, rows: int) -> Any:
        parts = [sparse.csr_array(terms.get(j, (rows, size))) for j, size in enumerate(self.sizes)]
        return sparse.hstack(parts, format="csr")

    def solve(self) -> ConeSolution:
        """Raises `Infeasible`, `Unbounded` or `SolverError`."""
        self.restrict({WEIGHTS: sparse.csr_array((1, self.sizes[0]))}, -1.0, np.inf)  # never empty
        stacked = sparse.vstack([self._matrix(t, len(low)) for t, low, _ in self._ranges], "csr")
        lower = np.concatenate([low for _, low, _ in self._ranges])
        upper = np.concatenate([high for _, _, high in self._ranges])
        equal = lower == upper
        capped, floored = np.isfinite(upper) & ~equal, np.isfinite(lower) & ~equal
        rows = [stacked[equal], stacked[capped], -stacked[floored]]
        rows += [self._matrix(terms, len(right)) for terms, right in self._cones]
        rights = [upper[equal], upper[capped], -lower[floored], *(r for _, r in self._cones)]
        cones = [
            clarabel.ZeroConeT(int(equal.sum())),
            clarabel.NonnegativeConeT(int(capped.sum() + floored.sum())),
            *(clarabel.SecondOrderConeT(len(right)) for _, right in self._cones),
        ]
        blocks = list(enumerate(self.sizes))
        quadratic = sparse.block_diag(
            [sparse.csr_array(self.quadratic.get(j, (size, size))) for j, size in blocks]
        )
        answer = _run(
            sparse.csc_matrix(sparse.triu(quadratic)),
            np.concatenate([self.linear.get(j, np.zeros(size)) for j, size in blocks]),
            sparse.csc_matrix(sparse.vstack(rows)),
            np.concatenate(rights),
            cones,
        )
        on_equal, on_caps, on_floors, _ = np.split(
            answer.z, np.cumsum([len(r) for r in rights[:3]])
        )
        duals = np.zeros(len(lower))
        duals[equal], duals[capped] = on_equal, on_caps
        duals[floored] -= on_floors
        return ConeSolution(
            np.split(np.array(answer.x), np.cumsum(self.sizes)[:-1]),
            np.split(duals, np.cumsum([len(low) for _, low, _ in self._ranges])[:-1]),
        )


def _run(*problem: Any) -> Any:
    # Limits that leave almost no room can defeat the tight tolerance, but not the usual one.
    for tolerance in (1e-11, 1e-8):
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
        settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = 1e3 * tolerance
        settings.reduced_tol_feas = 1e2 * tolerance
        answer = clarabel.DefaultSolver(*problem, settings).solve()
        status = str(answer.status)
        if status.endswith("Solved"):
            return answer
        if status.endswith("PrimalInfeasible"):
            raise Infeasible
        if status.endswith("DualInfeasible"):
            raise Unbounded
    raise SolverError("The general solver did not converge.")


def risk_root(risk: Covariance) -> Any:
    """A sparse matrix with root.T @ root equal to `risk`."""
    if isinstance(risk, LowRankCovariance):
        specific = sparse.diags_array(np.sqrt(risk.specific))
        return sparse.vstack([specific, sparse.csr_array(risk.loadings.T)], format="csr")
    return sparse.csr_array(np.linalg.qr(square_root(risk.dense()).T, mode="r"))


def solve_generally(program: Program) -> Point:
    """An answer that is near the optimum but rests exactly on no knot."""
    if program.root is None or not isinstance(program.risk, LowRankCovariance):
        return _solve_convex(program)
    # Subtracting the root would make a factor model dense, so it is linearised until it settles.
    weights: Vector = np.zeros(len(program.linear))
    for _ in range(50):
        linear = program.linear + program.root @ (weights @ program.root)
        point = _solve_convex(replace(program, linear=linear, root=None))
        if np.abs(point.weights - weights).max() < 1e-9:
            break
        weights = point.weights
    return point


def _solve_convex(program: Program) -> Point:
    region, risk = program.region, program.risk
    unit = max(program.steepness, program.curvature * 1e-3)
    model = ConeModel(len(region.lower))
    model.restrict({WEIGHTS: model.identity(WEIGHTS)}, region.lower, region.upper)
    distances = [model.distances(anchor) for anchor in region.anchors]
    count, ones = len(region.coefficients), np.ones((1, len(region.lower)))
    lower, upper = region.row_lower, region.row_upper
    rows = [model.restrict({WEIGHTS: region.coefficients}, lower[:count], upper[:count])]
    rows += [
        model.restrict({distances[anchor]: ones}, -np.inf, upper[row])
        for row, anchor in enumerate(region.capped, count)
    ]
    if isinstance(risk, LowRankCovariance):
        model.quadratic[WEIGHTS] = sparse.diags_array(risk.specific / unit)
        exposures = model.exposures(risk.loadings / np.sqrt(unit))
        model.quadratic[exposures] = model.identity(exposures)
    else:
        model.solve()  # limits that conflict show far sooner without the dense objective
        model.quadratic[WEIGHTS] = program.hessian.dense() / unit
    model.linear[WEIGHTS] = -program.linear / unit
    if distances:
        model.linear[distances[0]] = np.full(len(region.lower), program.costs / unit)
    solution = model.solve()
    return Point(solution.blocks[WEIGHTS], unit * np.concatenate([solution.duals[j] for j in rows]))
