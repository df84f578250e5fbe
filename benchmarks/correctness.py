"""Seeded random problems against cvxpy and Clarabel: python -m benchmarks.correctness [FIRST]."""

import sys

from tests.optimizer.random_problems import compare, random_case
from tests.optimizer.test_against_cvxpy import OTHER_OBJECTIVES

first = int(sys.argv[1]) if len(sys.argv) > 1 else 0
runs = [("utility", False, 2000), ("utility", True, 1000)]
runs += [(objective, True, 200) for objective in OTHER_OBJECTIVES]
print("| Objective | Limits | Problems | Worst shortfall | Worst breach | Handed over |")
print("|---|---|--:|--:|--:|--:|")
for objective, whole_book, count in runs:
    cases = (random_case(seed, whole_book=whole_book) for seed in range(first, first + count))
    found = [compared for case in cases if (compared := compare(case, objective))]
    print(
        f"| {objective} | {'all kinds' if whole_book else 'bounds and bands'} | {len(found):,} "
        f"| {max(f.shortfall for f in found):.0e} | {max(f.breach for f in found):.0e} "
        f"| {sum(f.handovers > 0 for f in found)} |",
        flush=True,
    )
