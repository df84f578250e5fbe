"""Names a smallest set of limits that cannot hold together, and what would end the conflict."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, islice

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.errors import ConflictError, listed
from priorfolio.core.mandate import Limit
from priorfolio.core.units import percent
from priorfolio.optimizer.feasibility import Feasibility

_MOST_SUBSETS = 150  # past this, the set is only known to have no limit to spare
_MOST_REMEDIES = 8


def explain_conflict(limits: Sequence[Limit], feasibility: Feasibility) -> ConflictError:
    conflict = _smallest(list(limits), feasibility.holds)
    remedies, more_remain = [], True
    for limit in conflict[:_MOST_REMEDIES]:
        if found := feasibility.least_widening(limit, [x for x in limits if x is not limit]):
            remedies.append(_remedy(limit, *found))
            more_remain = False
    for limit in conflict[:_MOST_REMEDIES] if more_remain else []:
        if found := feasibility.least_widening(limit, [x for x in conflict if x is not limit]):
            remedies.append(_remedy(limit, *found))
    names = listed([f'"{limit.text}"' for limit in conflict], most=30)
    lead = (
        "Any one of these changes ends this conflict, though another remains:"
        if more_remain
        else "Any one of these changes would be enough:"
    )
    error = ConflictError(
        f"no portfolio can meet {names}{' together' if len(conflict) > 1 else ''}.",
        place="limits",
        hint="\n".join([lead, *remedies]) if remedies else "Loosen or remove one of them.",
    )
    error.limits = tuple(limit.text for limit in conflict)
    return error


def _smallest(limits: list[Limit], holds: Callable[[Sequence[Limit]], bool]) -> list[Limit]:
    known_to_hold: list[set[Limit]] = []

    def conflicts(subset: Sequence[Limit]) -> bool:
        if any(known.issuperset(subset) for known in known_to_hold):
            return False
        if holds(subset):
            known_to_hold.append(set(subset))
            return False
        return True

    best = _irreducible(limits, conflicts)
    while len(best) > 1:
        smaller = islice(combinations(limits, len(best) - 1), _MOST_SUBSETS)
        if (found := next(filter(conflicts, smaller), None)) is None:
            break
        best = _irreducible(list(found), conflicts)
    return best


def _irreducible(limits: list[Limit], conflicts: Callable[[Sequence[Limit]], bool]) -> list[Limit]:
    """Drop limits, in ever smaller runs, for as long as the rest still conflict."""
    run = len(limits)
    while run > 1:
        run, first = (run + 1) // 2, 0
        while first < len(limits):
            rest = limits[:first] + limits[first + run :]
            if rest and conflicts(rest):
                limits = rest
            else:
                first += run
    return limits


def _remedy(limit: Limit, amount: float, shares: Vector) -> str:
    # Rounded outward, so that the figure shown works when it is typed in.
    grain = 1e-4 if limit.in_percent else 10 ** (math.floor(math.log10(max(amount, 1e-9))) - 2)
    amount = max(math.ceil(amount / grain - 1e-4), 1) * grain
    members = (np.abs(shares) > 1e-4 * np.abs(shares).max()).nonzero()[0]
    ends = np.where(shares > 0, limit.upper + amount, limit.lower - amount)[members]
    if limit.role == "budget":
        return f'  "{limit.text}": the other limits reach {percent(1 - ends[0])} invested'
    who = listed([limit.labels[member] for member in members], most=6)
    if "benchmark" in limit.text.lower():  # its ends are not the figures that the user types
        return f'  loosen "{limit.text}" by {limit.show(amount)} ({who})'
    if len(ends) and np.ptp(ends) < 1e-12:
        return (
            f'  loosen "{limit.text}" by {limit.show(amount)}, to {limit.show(ends[0], 4)} ({who})'
        )
    reached = [f"{limit.labels[m]} {limit.show(end)}" for m, end in zip(members, ends, strict=True)]
    return f'  loosen "{limit.text}" by {limit.show(amount)} (to {listed(reached, most=6)})'
