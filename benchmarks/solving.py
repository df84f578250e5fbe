"""`optimize` and `frontier` against the fastest peers, each given its best formulation.

Our time is the whole public call, from labelled inputs. A peer's is its set-up and solve on
matrices that were built beforehand.
"""

import cvxpy as cp
import numpy as np
import piqp
from cvxcla import CLA
from scipy import sparse

import priorfolio as pf
from benchmarks.harness import Row, peak_bytes, timed
from benchmarks.synthetic import Market, market

AVERSION, COST, BAND = 2.5, 0.001, 0.02
TURNOVER = 0.10
handovers: list[int] = []  # for each of our solves, how often it needed the general solver


def _cap(world: Market) -> float:
    return max(0.02, 1.5 * world.current.max())


def _ours(world: Market, *more: str):
    limits = [f"each <= {_cap(world)}", f"each sector within {BAND} of benchmark", *more]
    return pf.optimize(
        world.mean,
        pf.FactorCovariance(world.loadings, world.specific),
        risk_aversion=AVERSION,
        limits=limits,
        assets=world.assets,
        benchmark=world.benchmark,
        current=world.current,
        cost=COST,
    )


def _check(world: Market, answer, theirs: np.ndarray, cost: float = COST) -> float:
    """Our objective is no worse than theirs; returns the largest difference in a weight."""

    def utility(w: np.ndarray) -> float:
        variance = np.sum((w @ world.loadings) ** 2) + world.specific @ w**2
        return world.mean @ w - AVERSION / 2 * variance - cost * np.abs(w - world.current).sum()

    ours = answer.weights.to_numpy()
    assert utility(ours) >= utility(theirs) - 1e-8
    assert abs(ours.sum() - 1) < 1e-8
    assert ours.min() > -1e-8
    if cost:
        assert ours.max() < _cap(world) + 1e-8
        assert np.abs(world.sector_rows @ (ours - world.benchmark)).max() < BAND + 1e-8
    handovers.append(answer.allocation.search.handovers)
    return float(np.abs(ours - theirs).max())


def _row(job: str, size: str, peer: str, peer_seconds: float, ours, difference: float) -> Row:
    return Row(job, size, peer, peer_seconds, timed(ours), peak_bytes(ours), difference)


def factor_model(assets: int, factors: int, seed: int) -> Row:
    """PIQP gets a sparse problem in weights, exposures and purchases: the best of three tried."""
    world = market(assets, factors, seed)
    held, specific = world.current.to_numpy(), world.specific.to_numpy()
    loadings, sectors = world.loadings.to_numpy(), world.sector_rows
    eye, middle = sparse.eye_array(assets), sectors @ world.benchmark.to_numpy()
    hessian = sparse.diags_array(AVERSION * np.r_[specific, np.ones(factors), np.zeros(assets)])
    linear = np.r_[-world.mean.to_numpy() - COST, np.zeros(factors), np.full(assets, 2 * COST)]
    equalities = np.zeros((factors + 1, 2 * assets + factors))
    equalities[:factors, : assets + factors] = np.c_[loadings.T, -np.eye(factors)]
    equalities[factors, :assets] = 1
    nothing = sparse.csr_array((len(sectors), factors))
    ranges = sparse.block_array([[sparse.csr_array(sectors), nothing, None], [eye, None, -eye]])
    arguments = (
        *(sparse.csc_matrix(hessian), linear),
        *(sparse.csc_matrix(equalities), np.r_[np.zeros(factors), 1.0]),
        sparse.csc_matrix(ranges),
        *(np.r_[middle - BAND, np.full(assets, -np.inf)], np.r_[middle + BAND, held]),
        np.r_[np.zeros(assets), np.full(factors, -np.inf), np.zeros(assets)],
        np.r_[np.full(assets, _cap(world)), np.full(factors + assets, np.inf)],
    )

    def peer() -> np.ndarray:
        solver = piqp.SparseSolver()
        solver.setup(*arguments)
        solver.solve()
        return solver.result.x[:assets].copy()

    difference = _check(world, _ours(world), peer())
    size = f"{assets:,} × {factors}"
    return _row(
        "`optimize`, factor model", size, "piqp", timed(peer), lambda: _ours(world), difference
    )


def tracking_and_turnover(assets: int, factors: int, seed: int) -> Row:
    """Against Clarabel's own solve time, without cvxpy's."""
    world = market(assets, factors, seed)
    loadings, sd = world.loadings.to_numpy(), np.sqrt(world.specific.to_numpy())
    error = 0.7 * _ours(world, f"turnover <= {TURNOVER}").tracking_error  # so that it binds
    more = f"tracking error <= {error}", f"turnover <= {TURNOVER}"
    w, exposures = cp.Variable(assets), cp.Variable(factors)
    benchmark, traded = world.benchmark.to_numpy(), cp.norm1(w - world.current.to_numpy())
    variance = cp.sum_squares(exposures) + cp.sum_squares(cp.multiply(sd, w))
    active = cp.hstack([exposures - benchmark @ loadings, cp.multiply(sd, w - benchmark)])
    problem = cp.Problem(
        cp.Maximize(world.mean.to_numpy() @ w - AVERSION / 2 * variance - COST * traded),
        [
            *(exposures == loadings.T @ w, cp.sum(w) == 1, w >= 0, w <= _cap(world)),
            cp.abs(world.sector_rows @ (w - benchmark)) <= BAND,
            cp.norm2(active) <= error,
            traded <= 2 * TURNOVER,
        ],
    )
    problem.solve(cp.CLARABEL)
    answer = _ours(world, *more)
    assert abs(answer.tracking_error - error) < 1e-8, "the cap on tracking error should bind"
    assert abs(answer.turnover - TURNOVER) < 1e-8, "the cap on turnover should bind"
    return _row(
        "`optimize`, tracking error and turnover binding",
        f"{assets:,} × {factors}",
        "clarabel",
        problem.solver_stats.solve_time,
        lambda: _ours(world, *more),
        _check(world, answer, w.value),
    )


def dense(assets: int, seed: int) -> Row:
    world = market(assets, 20, seed)
    covariance = world.covariance
    hessian, budget = np.asfortranarray(AVERSION * covariance), np.ones((1, assets), order="F")

    def peer() -> np.ndarray:
        solver = piqp.DenseSolver()
        solver.setup(hessian, -world.mean.to_numpy(), budget, np.ones(1), x_l=np.zeros(assets))
        solver.solve()
        return solver.result.x.copy()

    def ours():
        return pf.optimize(world.mean, covariance, risk_aversion=AVERSION)

    difference = _check(world, ours(), peer(), cost=0.0)
    return _row(
        "`optimize`, dense, long-only", f"{assets:,}", "piqp", timed(peer), ours, difference
    )


def whole_frontier(assets: int, seed: int) -> Row:
    world = market(assets, 20, seed)
    covariance = world.covariance
    mean, matrix = world.mean.to_numpy(), np.ascontiguousarray(covariance)

    def peer() -> CLA:
        ends = {"lower_bounds": np.zeros(assets), "upper_bounds": np.ones(assets)}
        return CLA(mean=mean, covariance=matrix, a=np.ones((1, assets)), b=np.ones(1), **ends)

    def ours():
        return pf.frontier(world.mean, covariance)

    traced = ours()
    difference = max(
        np.abs(traced.at_return(mean @ point.weights).vector - point.weights).max()
        for point in peer().turning_points
    )
    return _row("whole `frontier`", f"{assets:,}", "cvxcla", timed(peer), ours, difference)
