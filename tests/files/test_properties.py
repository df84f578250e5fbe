"""Whatever a file holds, it is read or refused; and what is read is what was written."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.files.assets import load_assets
from priorfolio.files.covariance import load_covariance
from priorfolio.files.holdings import load_holdings
from priorfolio.files.market import load_caps, load_prices, load_returns
from priorfolio.files.views import load_views

SAMPLES = Path(__file__).parents[1] / "samples"
READERS = {
    load_prices: ["clean.csv", "yfinance.csv", "bloomberg.csv", "excel_de.csv", "single/BRVO.csv"],
    load_returns: ["ken_french.csv", "crsp.csv", "single/DLTA.csv"],
    load_caps: ["clean.csv"],
    load_assets: ["assets.csv", "caps.csv"],
    load_holdings: ["holdings_fidelity.csv", "holdings_schwab.csv"],
    load_views: ["views.csv"],
    load_covariance: ["cov_reordered.csv"],
}
PIECES = st.sampled_from(
    [
        *',;\t|\n\r"%$-.( \0é',
        *[
            "Date",
            "ticker",
            "Close",
            "asset",
            "shares",
            "view",
            "A",
            "Total",
            "Cash",
            "NA",
            "2024-01-31",
            "01/02/03",
            "1.234",
            "1,5",
        ],
        *["1e999", "0", "202401", "(%)", "\n\n", ",,"],
    ]
) | st.text(max_size=3)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), PIECES), max_size=5)


def assert_read_or_refused(read, path):
    try:
        loaded = read(path)
    except pf.InputError as error:
        refusal = error
    else:
        table = getattr(loaded, "table", loaded)
        assert table.lines is None or len(table.lines) == len(table.frame)
        return
    assert all(error.place for error in getattr(refusal, "errors", [refusal]))


@pytest.mark.parametrize("read", READERS)
@given(data=st.data(), edits=EDITS)
def test_damaged_samples(saved, read, data, edits):
    name = data.draw(st.sampled_from(READERS[read]))
    text = "\n".join((SAMPLES / name).read_text("utf-8").split("\n")[:12])
    for where, length, piece in edits:
        start = int(where * len(text))
        text = text[:start] + piece + text[start + length :]
    assert_read_or_refused(read, saved(text))


@given(content=st.binary(max_size=60) | st.lists(PIECES, max_size=30).map("".join))
def test_anything_at_all(saved, content):
    for read in READERS:
        assert_read_or_refused(read, saved(content))


@given(
    cents=st.lists(
        st.tuples(st.integers(1, 10**9), st.integers(1, 10**5)), min_size=14, max_size=20
    ),
    start=st.dates(pd.Timestamp("1980-01-01").date(), pd.Timestamp("2020-01-01").date()),
    step=st.sampled_from(["B", "W", "MS", "ME"]),
    spelling=st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%b %d, %Y", "%Y%m%d"]
    ),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    dress=st.sampled_from(["{}", "${}", "{} €", " {} "]),
    separator=st.sampled_from(",;\t|"),
    title=st.sampled_from(["", "Prices, daily; unaudited\n\n"]),
)
def test_any_locale_round_trips(
    saved, cents, start, step, spelling, marks, dress, separator, title
):
    prices = pd.DataFrame(cents, pd.date_range(start, periods=len(cents), freq=step)) / 100
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(["Date", "A", "B"])
    for day, row in zip(prices.index, prices.to_numpy(), strict=True):
        cells = [f"{price:,.2f}".translate(str.maketrans(",.", marks)) for price in row]
        writer.writerow([day.strftime(spelling), *map(dress.format, cells)])

    frame = load_prices(saved(title + text.getvalue())).frame

    assert list(frame.index) == list(prices.index)
    assert_allclose(frame, prices, rtol=1e-15)
