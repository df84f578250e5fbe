"""Plan trades for seeded synthetic accounts, and check each plan independently.

Run from the repository's root, with the dev extra installed:

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.accounts

Exits with status 1 if any plan overdraws cash, hides a breach or holds an order that is not
allowed.
"""

import argparse
import sys
import time

import pandas as pd

from tests.trading.audit import faults, lawful_orders
from tests.trading.cases import Case, random_case, tiny_case

VALUES = {"5k-50k": 5e4, "50k-500k": 5e5, "500k-5m": 5e6, "5m-50m": float("inf")}


def measure(seed: int, case: Case) -> dict[str, object]:
    start = time.process_time()
    plan = case.plan()
    elapsed = time.process_time() - start
    found = faults(case, plan)
    for fault in found:
        print(f"seed {seed}: {fault}")
    return {
        "value": next(name for name, most in VALUES.items() if case.account.value < most),
        "assets": len(case.target),
        "fault": bool(found),
        "breach": bool(plan.breaches),
        "idle": 100 * (case.target.sum() - plan.weights.sum()),
        "ms": 1000 * elapsed,
    }


def summary(results: pd.DataFrame, by: str) -> pd.DataFrame:
    return results.groupby(by).agg(
        accounts=("ms", "size"),
        faults=("fault", "sum"),
        named_breach=("breach", "sum"),
        median_idle_cash_pct=("idle", "median"),
        median_ms=("ms", "median"),
        slowest_ms=("ms", "max"),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description="Check trade lists on synthetic accounts.")
    parser.add_argument("--accounts", type=int, default=1000, help="of 5 to 500 assets")
    parser.add_argument("--large", type=int, default=5, help="of 10,000 assets and 50 million")
    parser.add_argument("--tiny", type=int, default=500, help="compared with brute force")
    options = parser.parse_args()

    usual = [measure(seed, random_case(seed)) for seed in range(options.accounts)]
    large = [measure(seed, random_case(seed, 10_000, 5e7)) for seed in range(options.large)]
    by_value = summary(pd.DataFrame(usual), "value").reindex(list(VALUES))
    everything = pd.DataFrame(usual + large)
    for table in (by_value, summary(everything, "assets")):
        print(table.to_string(float_format="{:.3g}".format), end="\n\n")

    broken = [case for case in map(tiny_case, range(options.tiny)) if case.plan().breaches]
    missed = sum(len(lawful_orders(case)) > 0 for case in broken)
    print(
        f"{len(broken)} of {options.tiny} tiny accounts keep a named breach; "
        f"brute force cures {missed} of them."
    )
    return int(everything["fault"].any())


if __name__ == "__main__":
    sys.exit(main())
