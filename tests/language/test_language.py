import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priorfolio as pf
from priorfolio.core.covariance import DenseCovariance
from priorfolio.core.universe import Universe
from priorfolio.language.limits import LimitParser
from priorfolio.language.names import Vocabulary
from priorfolio.language.views import parse_view
from priorfolio.views.echo import echo

NAMES = [
    "BRK",
    "BRK-B",
    "0700",
    "30 Year",
    "S&P 500",
    "トヨタ",
    "BY",
    "CASH",
    "Oil and Gas",
    "Gold",
]
TABLE = pd.DataFrame(
    {
        "sector": ["US", "US", "Asia", "Bonds", "US", "asia", "US", "US", "Gold", "Gold"],
        "duration": [0, 0, 0, 18, 0, 0, 0, 0, 0, 0],
        "yield": np.linspace(0.01, 0.05, 10),
    },
    NAMES,
)
WORDS = Vocabulary(Universe(TABLE.index, dict(TABLE.items())))
EQUAL, RISK = np.full(10, 0.1), DenseCovariance(0.04 * np.eye(10))


def understood(text):
    return echo(parse_view(text, "here", WORDS)[0], WORDS, EQUAL)


def limits(text):
    return LimitParser(WORDS, RISK, EQUAL, EQUAL).parse(text, "here")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("BRK-B beats BRK by -2%", "BRK-B beats BRK by -2% a year"),
        ("  brk-b   OUTPERFORMS  brk by 150 bps.", "BRK-B beats BRK by 1.5% a year"),
        ("0700 returns 7,5 % a year", "0700 returns 7.5% a year in total"),
        ("30 Year trails S&P 500 by 0.02", "S&P 500 beats 30 Year by 2% a year"),
        ("トヨタ beats cash by −1% +/- 2%", "トヨタ beats cash by -1% ± 2% a year"),
        ("BY beats BY + CASH by 1%", "BY beats 50% BY + 50% CASH by 1% a year"),
        ("60% 0700 + 40% 30 Year returns 5%", "60% 0700 + 40% 30 Year returns 5% a year in total"),
        (
            "Oil and Gas beats the benchmark by 1 to 3%",
            "Oil and Gas beats benchmark by 2% ± 0.61% a year",
        ),
        (
            '"Gold" beats sector Gold by 1%',
            "Gold beats Gold (2 assets, weighted as in the benchmark) by 1% a year",
        ),
        (
            "Asia returns at least 4%",
            "Asia (2 assets, weighted as in the benchmark) returns at least 4% a year in total",
        ),
        ("BRK<0700 < BY", "expected returns rank BY > 0700 > BRK"),
        ("BRK beats cash by 8-10%", "BRK beats cash by 9% ± 0.61% a year"),
        ("BRK volatility 30%", "the volatility of BRK is 30%"),
        (
            "volatility of BRK is between 20% and 30%",
            "the volatility of BRK is between 20% and 30%",
        ),
        (
            "correlation of Oil and Gas and BRK <= -0.2",
            "the correlation of Oil and Gas and BRK is at most -0.2",
        ),
        (
            "chance that BRK falls 20% in 3 months is 5%",
            "the chance that BRK falls 20% in 3 months is 5%",
        ),
    ],
)
def test_views_are_echoed_as_understood(text, meaning):
    assert understood(text) == meaning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("BRK-C returns 5%", 'called "BRK-C"'),
        ("Oil and Gaz returns 5%", 'Did you mean "Oil and Gas"'),
        ("Gold returns 5%", "more than one meaning"),
        ("BRK retruns 5%", 'expected "returns"'),
        ("BRK beats BY", 'expected "by"'),
        ("BRK returns 0.5", "would mean 50%"),
        ("BRK returns 1,500%", "decimal comma or a thousands mark"),
        ("BRK returns 5% in 6 months", "not understood"),
        ("BRK returns 6% to 4%", "backward"),
        ("BRK returns 5% ± -1%", "negative"),
        ("40% BRK + 40% BY returns 5%", "add up to 80%"),
        ("40% BRK + BY returns 5%", "only some"),
        ("BRK > BY < 0700", "not understood"),
        ("US reaches 150", "single asset"),
        ("withdraw BRX", 'called "BRX"'),
        ("", "expected the name"),
    ],
)
def test_a_bad_view_is_refused(text, message):
    with pytest.raises(pf.InputError, match=message):
        parse_view(text, "here", WORDS)


def test_an_error_points_at_the_fault():
    with pytest.raises(pf.InputError) as raised:
        parse_view("BRK beats Bnods by 2%", "views.csv, line 3", WORDS)

    assert str(raised.value).splitlines() == [
        'views.csv, line 3: no asset or group is called "Bnods".',
        "    BRK beats Bnods by 2%",
        "              ^^^^^",
        'Did you mean "Bonds"?',
    ]


@pytest.mark.parametrize(
    ("text", "members", "lower", "upper"),
    [
        ("each <= 10%", 10, -np.inf, 0.1),
        ("Each asset at most 0.1", 10, -np.inf, 0.1),
        ("each in US between -1 and 5%", 5, -0.01, 0.05),
        ("each within 50bp of benchmark", 10, 0.095, 0.105),
        ("each <= 2 times benchmark", 10, -np.inf, 0.2),
        ("BRK-B≥2%", 1, 0.02, np.inf),
        ("CASH = 3%", 1, 0.03, 0.03),
        ("cash = 3%", 1, 0.03, 0.03),
        ("US + Asia <= benchmark + 5%", 1, -np.inf, 0.75),
        ("each sector within 2% of benchmark", 3, 0.18, 0.22),
        ("duration between 1.5 and 6", 1, 1.5, 6),
        ("duration <= 80% of benchmark", 1, -np.inf, 1.44),
        ("yield >= 3%", 1, 0.03, np.inf),
        ("beta within 0.1 of benchmark", 1, 0.9, 1.1),
        ("gross exposure <= 1.6", 1, -np.inf, 1.6),
        ("do not buy Oil and Gas, BY and 0700", 3, -np.inf, 0.1),
        ("do not trade Asia", 2, 0.1, 0.1),
        ("do not hold BRK", 1, 0, 0),
    ],
)
def test_limits(text, members, lower, upper):
    limit = limits(text)[0]

    assert len(limit.labels) == members
    assert (limit.lower[0], limit.upper[0]) == pytest.approx((lower, upper))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("turnovr <= 5%", 'Did you mean "turnover"'),
        ("tracking error <= 1", "would mean 100%"),
        ("turnover >= 5%", "only a cap"),
        ("each sectr <= 5%", 'Did you mean "sector"'),
        ("US between 8% and 2%", "backward"),
        ("US between 0.02 and 8%", "decimal or a percentage"),
        ("duration <= 5%", "in percent"),
        ("yield <= 3", 'write "3%"'),
    ],
)
def test_a_bad_limit_is_refused(text, message):
    with pytest.raises(pf.InputError, match=message):
        limits(text)


TOKENS = [
    *NAMES,
    *("US", "Asia", "sector", "duration", "yield", "cash", "benchmark", "each", "in", "of"),
    *("within", "between", "and", "to", "by"),
    *("beats", "returns", "trails", "reaches", "withdraw", "volatility", "correlation of", "is"),
    *("chance that", "falls", "in a month", "in 0 days", "at least", "with", "confidence", "high"),
    *("turnover", "tracking error", "beta", "gross", "do not buy", "times", "<=", ">", "=", "+"),
    *("±", ",", '"', "'", ".", "5%", "-5%", "0", "0%", "1", "12", "1e999", "0.3", "٣%", "\n"),
]
TEXTS = st.one_of(st.lists(st.sampled_from(TOKENS), max_size=8).map(" ".join), st.text(max_size=30))
VALID = [
    "BRK beats US by 2% ± 1%",
    "each sector within 2% of benchmark",
    "BRK > BY",
    "BRK volatility 30%",
]
EDITED = st.builds(
    lambda text, at, token: " ".join([*text.split()[:at], token, *text.split()[at + 1 :]]),
    st.sampled_from([*VALID, "40% BRK + 60% BY returns 1% to 4%", "duration between 1 and 6"]),
    st.integers(0, 8),
    st.sampled_from(TOKENS),
)


@settings(max_examples=600)
@given(text=st.one_of(TEXTS, EDITED), kind=st.sampled_from(["views", "limits"]))
def test_any_text_gives_weights_or_an_input_error(text, kind):
    with contextlib.suppress(pf.InputError):
        given = {"benchmark": EQUAL, "assets": TABLE, "cash_rate": 0.03, kind: [text]}
        result = pf.allocate(covariance=RISK.matrix, **given)
        assert np.isfinite(result.weights).all()
        assert len(result.views) <= 1
