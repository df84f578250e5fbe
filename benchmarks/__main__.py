"""Prints the table of speeds: python -m benchmarks [--seed N] [--only WORD] [--data FOLDER]."""

import argparse
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks import allocating, solving
from benchmarks.harness import HEADER, combined

JOBS = {
    "factor-500": partial(solving.factor_model, 500, 20),
    "factor-3000": partial(solving.factor_model, 3_000, 50),
    "factor-10000": partial(solving.factor_model, 10_000, 100),
    "tracking": partial(solving.tracking_and_turnover, 3_000, 50),
    "dense": partial(solving.dense, 1_500),
    "frontier": partial(solving.whole_frontier, 500),
    "allocate-20": partial(allocating.from_daily_returns, 20),
    "allocate-500": partial(allocating.from_daily_returns, 500),
    "allocate-1000": partial(allocating.from_daily_returns, 1_000),
    "process": partial(allocating.whole_process, 20),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0, help="the first seed")
parser.add_argument("--seeds", type=int, default=6, help="how many to average; a multiple of 3")
parser.add_argument("--only", default="", help=f"part of a name among {', '.join(JOBS)}")
parser.add_argument("--data", type=Path, help="a folder of real data, with stocks/ in it")
options = parser.parse_args()

print(
    *{
        f"{pool.get('architecture')} kernels, {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
)
print(HEADER)
for name, job in JOBS.items():
    if options.only in name:
        print(combined(job(options.seed + offset) for offset in range(options.seeds)), flush=True)
if options.data and options.only in "allocate-real":
    print(allocating.from_real_stocks(options.data))
print(f"\nHanded to the general solver: {sum(solving.handovers)} of {len(solving.handovers)}.")
