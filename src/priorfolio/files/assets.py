"""The table of assets: the universe, its benchmark, and what is known of each member."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.files import fields
from priorfolio.files.cells import is_missing, key_of, keys
from priorfolio.files.numbers import Numbers, is_number
from priorfolio.files.options import DEFAULTS, ReadOptions
from priorfolio.files.records import Records, Vocabulary, find_header, read_records, signs_by_name
from priorfolio.files.sheet import NoTable, Sheet
from priorfolio.files.sources import load

_NUMERIC = {
    "market_cap": fields.MARKET_CAP,
    "benchmark": keys(
        "benchmark benchmark_weight bench_weight bm_weight index_weight policy_weight"
    ),
    "shares": fields.SHARES,
    "weight": fields.WEIGHT,
    "price": fields.PRICE_NOW,
    "cost_bps": keys("cost_bps cost_bp trading_cost_bps transaction_cost_bps"),
    "expected_return": keys("expected_return expected_returns"),
    "lot": keys("lot lot_size round_lot board_lot"),
    "dividend_yield": keys("dividend_yield div_yield dvd_yield div_yld dividendenrendite"),
}
_VOCABULARY = {"asset": fields.ASSET, **_NUMERIC, "currency": fields.CURRENCY, "kind": keys("kind")}
_JUDGED_CELLS = 500  # of a long column, to tell numbers from words
_TENOR = re.compile(r"\d+ ?[mM]")


def load_assets(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    """One row for each row of the file, indexed by asset. Known columns get their usual names."""
    return load(
        path,
        options,
        lambda sheet: _interpret(sheet.whole(), options),
        keys("asset universe benchmark"),
        lambda table: bool({"market_cap", "benchmark"} & set(table.frame.columns)),
    )


def load_by_asset(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    """Figures by asset under the user's own headers, such as factor loadings."""
    return load(
        path,
        options,
        lambda sheet: _interpret(sheet.whole(), options, {"asset": fields.ASSET}),
        keys("loading exposure specific"),
        lambda table: all(dtype.kind == "f" for dtype in table.frame.dtypes),
    )


def _interpret(sheet: Sheet, options: ReadOptions, known: Vocabulary = _VOCABULARY) -> Table:
    top = find_header(sheet, known)
    if top is None:
        raise NoTable(
            "found no row of column names.",
            place=sheet.source,
            hint="Start with one such as: asset,market_cap,sector",
        )
    records = read_records(sheet, known, top)
    name_column = _name_column(records, top)
    titles = {column: text for column, text in enumerate(records.header) if text}
    titles |= {column: name for name, column in records.known.items()}
    titles.pop(name_column, None)
    for title, count in Counter(titles.values()).items():
        if count > 1:
            problem = f'{count} columns are called "{title}".'
            raise InputError(
                problem, place=sheet.place(top), hint="Keep one, or rename the others."
            )
    numeric = [c for c, title in titles.items() if title in _NUMERIC or _holds_numbers(records, c)]
    mark = records.mark(numeric, options.decimal)
    records = records.without_totals(records.texts(name_column), mark)

    names = records.texts(name_column)
    for row in (row for row, name in enumerate(names) if not name):
        place = records.block.place(row)
        records.problems.add(InputError("this row names no asset.", place=place))
    numbers = {titles[column]: records.numbers(column, mark, names) for column in numeric}
    records.problems.raise_any()
    if not names:
        raise NoTable("there are no assets under the header.", place=sheet.source)

    columns: dict[str, Vector | list[str | None]] = {
        title: numbers[title].values if title in numbers else _words(records, column)
        for column, title in titles.items()
    }
    if "cost_bps" in numbers:
        columns["cost_bps"] = _in_basis_points(numbers["cost_bps"])
    money = {title: numbers[title] for title in ("price", "market_cap") if title in numbers}
    return Table(
        pd.DataFrame(columns, index=pd.Index(names, name="asset")),
        sheet.source,
        records.block.lines.tolist(),
        tuple(sheet.notices),
        currency_signs=signs_by_name(names, *money.values()),
        signs_in={title: signs_by_name(names, column) for title, column in money.items()},
    )


def _name_column(records: Records, top: int) -> int:
    if "asset" in records.known:
        return records.known["asset"]
    first = records.texts(0)
    distinct = all(first) and len(set(first)) == len(first)
    counter = first in ([str(n + base) for n in range(len(first))] for base in (0, 1))
    if 0 in records.known.values() or not distinct or counter:
        raise NoTable(
            "no column names the assets.",
            place=records.sheet.place(top),
            hint='Call that column "asset".',
        )
    records.sheet.note("the first column names the assets.")
    return 0


def _words(records: Records, column: int) -> list[str | None]:
    is_currency = column == records.known.get("currency")  # GBp is not GBP
    texts = records.texts(column) if is_currency else records.categories(column)
    return [None if _is_blank(text) else text for text in texts]


def _is_blank(text: str) -> bool:
    """Among words, NA is North America and None is a category."""
    return is_missing(text) and (not text.isalpha() or text.lower() in ("nan", "null"))


def _holds_numbers(records: Records, column: int) -> bool:
    """Whether a column that the vocabulary does not know is a quantity, typos and all."""
    if column in records.known.values() or key_of(records.header[column]) in fields.ASSET:
        return False
    texts = [text for text in records.texts(column) if not is_missing(text)]
    if any(text.isdigit() and text[0] == "0" != text for text in texts):  # codes
        return False
    texts = texts[:: 1 + len(texts) // _JUDGED_CELLS]
    count = sum(is_number(text) and not _TENOR.fullmatch(text) for text in texts)
    return 2 * count > len(texts) or (count > 0 and all(map(is_number, texts)))


def _in_basis_points(costs: Numbers) -> Vector:
    """A bare 10 is already in basis points; "10bp" and "0.1%" have become 0.001."""
    return np.where(costs.powers < 0, np.round(costs.values * 1e4, 10), costs.values)
