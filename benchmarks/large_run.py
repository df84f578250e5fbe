"""Time and peak memory of `priorfolio run` on a synthetic vendor's factor model.

python -m benchmarks.large_run [ASSETS FACTORS VIEWS]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.synthetic import market

SETTINGS = """
[data]
loadings = "loadings.csv"
specific_risk = "specific.csv"
assets = "assets.csv"
views = "views.csv"
[mandate]
cost = "10bp"
limits = ["each <= 2%", "each sector within 2% of benchmark", "tracking error <= 1%"]
"""


def write_folder(folder: Path, assets: int, factors: int, views: int) -> None:
    world, random = market(assets, factors, 0), np.random.default_rng(0)
    shares = (world.current * 1e8).round()
    tables = {
        "loadings": world.loadings.add_prefix("F").round(6),
        "specific": world.specific.rename("specific_variance"),
        "assets": world.assets.assign(benchmark=world.benchmark, shares=shares, price=50.0),
    }
    for name, table in tables.items():
        table.rename_axis("asset").to_csv(folder / f"{name}.csv")
    pairs = random.choice(world.mean.index, (views - 5, 2), replace=False)
    lines = [f"{a} beats {b} by {random.integers(1, 5)}%" for a, b in pairs]
    lines += [f"Sector {k} beats Sector {k + 5} by 1%" for k in range(4)] + ["F1 returns 0.2%"]
    (folder / "views.csv").write_text("\n".join(["view", *lines]))
    (folder / "portfolio.toml").write_text(SETTINGS)


if __name__ == "__main__":
    size = [int(number) for number in sys.argv[1:]] or [10_000, 100, 200]
    with tempfile.TemporaryDirectory() as name:
        write_folder(Path(name), *size)
        start = time.perf_counter()
        command = [sys.executable, "-m", "priorfolio", "run", name]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    print(f"{size[0]:,} assets, {size[1]} factors, {size[2]} views: {seconds:.1f} s, {peak:.0f} MB")
