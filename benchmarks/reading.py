"""Time read_prices, checks included, beside pandas.read_csv on the same generated files.

python -m benchmarks.reading [--assets 3000] [--days 2500] [--repeats 7] [--only clean]
"""

import argparse
import os
import platform
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import priorfolio as pf

EUROPEAN = str.maketrans(",.", ".,")
EUROPEAN_KEYWORDS = {"sep": ";", "decimal": ",", "thousands": "."}


def random_prices(days, assets):
    steps = np.random.default_rng(0).normal(0.0002, 0.015, (days, assets))
    return pd.DataFrame(
        (200 * np.exp(steps.cumsum(axis=0))).round(4),
        index=pd.bdate_range("2010-01-04", periods=days, name="Date"),
        columns=[f"A{number:04}" for number in range(assets)],
    )


def wide(prices, cell="{:.4f}", separator=",", date="%Y-%m-%d", translation=None):
    yield separator.join(["Date", *prices.columns])
    template = separator.join([cell] * prices.shape[1])
    for day, row in zip(prices.index, prices.to_numpy().tolist(), strict=True):
        cells = template.format(*row).replace("nan", "")
        yield f"{day:{date}}{separator}{cells.translate(translation or {})}"


def long(prices):
    yield "date,ticker,close"
    names = prices.columns.tolist()
    for day, row in zip(prices.index.strftime("%Y-%m-%d"), prices.to_numpy().tolist(), strict=True):
        yield "\n".join(f"{day},{name},{price}" for name, price in zip(names, row, strict=True))


def cases(prices):
    """Name: the prices, the file's lines, and what pandas must be told to read it."""
    late = prices.copy()
    late.iloc[: len(late) // 3, ::-4] = np.nan
    small, narrow = prices.iloc[:60, :4], prices.iloc[:, : max(prices.shape[1] // 10, 1)]
    european = wide(prices, "{:,.4f}", ";", "%d.%m.%Y", EUROPEAN)
    return {
        "clean": (prices, wide(prices), {}),
        "late listings": (late, wide(late), {}),
        "european": (prices, european, EUROPEAN_KEYWORDS),
        "long": (prices, long(prices), {}),
        "dollar signs": (narrow, wide(narrow, "${:.4f}"), {}),
        "small": (small, wide(small), {}),
    }


def median_seconds(readers, repeats):
    """The readers take turns, so that a busy machine slows them alike."""
    seconds = [[] for _ in readers]
    for _ in range(repeats):
        for times, read in zip(seconds, readers, strict=True):
            start = time.perf_counter()
            read()
            times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=3000)
    parser.add_argument("--days", type=int, default=2500)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--only", nargs="*")
    arguments = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores, pandas {pd.__version__}")
    print(f"{'file':15}{'dates x assets':>16}{'read_csv':>12}{'read_prices':>13}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prices.csv")
        every_case = cases(random_prices(arguments.days, arguments.assets))
        for name in arguments.only or every_case:
            prices, lines, keywords = every_case[name]
            with path.open("w") as file:
                file.writelines(f"{line}\n" for line in lines)
            np.testing.assert_allclose(pf.read_prices(path), prices, rtol=1e-12)
            readers = [partial(pd.read_csv, path, **keywords), partial(pf.read_prices, path)]
            theirs, ours = median_seconds(readers, arguments.repeats)
            shape = "{} x {}".format(*prices.shape)
            times = f"{1e3 * theirs:9.1f} ms{1e3 * ours:10.1f} ms"
            print(f"{name:15}{shape:>16}{times}{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
