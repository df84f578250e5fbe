"""A broker's export of positions, or a plain list of them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Mask, Vector
from priorfolio.core.errors import InputError, listed
from priorfolio.core.table import Table
from priorfolio.files import fields
from priorfolio.files.cells import is_missing, keys
from priorfolio.files.numbers import Numbers, read_numbers
from priorfolio.files.options import DEFAULTS, DecimalMark, ReadOptions
from priorfolio.files.records import Records, find_header, read_records, signs_by_name
from priorfolio.files.sheet import NoTable, Sheet
from priorfolio.files.sources import load
from priorfolio.files.units import CURRENCIES

_DESCRIPTION = keys(
    "description security_description investment_name security_name name "
    "bezeichnung product holding"
)
_AMOUNTS = {
    "shares": (*fields.SHARES, *keys("position")),
    "price": fields.PRICE_NOW,
    "value": keys(
        "market_value current_value mkt_val mkt_value position_value total_value value "
        "marktwert kurswert wert valeur valorisation valor controvalore waarde"
    ),
    "weight": (*fields.WEIGHT, *keys("allocation of_account percent_of_account of_portfolio")),
}
_VOCABULARY = {
    "asset": (
        *(key for key in fields.ASSET if key not in _DESCRIPTION),
        *keys("symbol/cusip symbol/isin financial_instrument"),
    ),
    "description": _DESCRIPTION,
    **_AMOUNTS,
    "currency": fields.CURRENCY,
    "side": keys("long/short side"),
}
_CODE = "|".join(code for code in CURRENCIES if len(code) == 3 and code.isalpha())
_CASH = re.compile(
    rf"(({_CODE}|futures|uninvested|settled|available) |\$ ?)?"
    r"(cash|liquidit(ät|és?|à)|barbestand|efectivo|espèces|us dollars?)"
    rf"( ?(&|and|[+/]) ?(cash|money|sweep|equiv).*"
    rf"| (balance|sweep|reserves?|equivalents?)|[ _]?\(?({_CODE})\)?)?"
    r"|(pending|unsettled)( activity| cash| trades| transactions)?",
    re.IGNORECASE,
)
_SWEEP = re.compile(r"money market|money mkt|sweep|bank deposit|core position|\bcash\b", re.I)


@dataclass(frozen=True, eq=False)
class Holdings:
    # By asset, summed over accounts: shares, price and value (NaN where absent), or only weight.
    table: Table
    cash: float | None  # with sweep funds and net of pending activity; None if the file has none


def load_holdings(path: Path, options: ReadOptions = DEFAULTS) -> Holdings:
    return load(
        path,
        options,
        lambda sheet: _interpret(sheet.whole(), options),
        keys("holding position"),
        lambda holdings: "shares" in holdings.table.frame,
    )


def _interpret(sheet: Sheet, options: ReadOptions) -> Holdings:
    top = find_header(sheet, _VOCABULARY)
    records = None if top is None else read_records(sheet, _VOCABULARY, top)
    known = set(records.known) if records else set()
    if not (records and known & {"asset", "description"} and known & {"shares", "value", "weight"}):
        raise NoTable(
            "found no header with both names and amounts.",
            place=sheet.source,
            hint="Start with one such as: asset,shares",
        )
    used = ["shares", "price", "value"] if known & {"shares", "value"} else ["weight"]
    columns = {name: records.known[name] for name in used if name in known}
    mark = records.mark(list(columns.values()), options.decimal)
    records = records.without_totals(_names(records), mark)

    names = _names(records)
    absent = Numbers.plain(np.full(len(names), np.nan))
    read = {name: records.numbers(column, mark, names) for name, column in columns.items()}
    shares, price, value, weight = (read.get(name, absent).values for name in _AMOUNTS)
    signs = signs_by_name(names, read.get("price", absent), read.get("value", absent))
    codes = records.texts(records.known.get("currency"))
    signs |= {name: code for name, code in zip(names, codes, strict=True) if code.isalpha()}
    is_cash = _cash_rows(records, names, shares, price, value)
    short = np.array([s.lower() == "short" for s in records.texts(records.known.get("side"))], bool)
    shares, value, weight = (np.where(short, -np.abs(x), x) for x in (shares, value, weight))

    in_shares = "shares" in known or {"price", "value"} <= known
    if "shares" not in known and in_shares:
        sheet.note("shares are value divided by price.")
        shares = value / np.where(price > 0, price, np.nan)
    money = np.where(np.isnan(value), shares, value)
    for row in np.flatnonzero(is_cash & np.isnan(money)).tolist() if in_shares else []:
        money[row] = _lone_amount(records, row, mark)
    amounts = (
        np.where(is_cash, money, shares) if in_shares else value if "value" in known else weight
    )
    _check_rows(records, names, amounts, {signs.get(n, "") for n in np.array(names, "O")[is_cash]})

    rows = pd.DataFrame({"asset": names, "line": records.block.lines})
    cash = None
    if in_shares:
        rows = rows.assign(
            shares=shares, **_valuation(records, names, shares, price, value, is_cash)
        )
        if is_cash.any():
            cash = round(float(money[is_cash].sum()), 8)
            sheet.note(f"cash is {cash:,.2f}, from {listed(rows['asset'][is_cash].unique())}.")
    else:
        rows["weight"] = weight if "value" not in known else _shares_of_total(sheet, value)
        if is_cash.any():
            sheet.note(f"{rows['weight'][is_cash].sum():.2%} is in cash, outside the weights.")
    frame = _summed(sheet, rows[~is_cash])
    lines = frame.pop("line").tolist()
    signs = {name: sign for name, sign in signs.items() if name in frame.index}
    return Holdings(Table(frame, sheet.source, lines, tuple(sheet.notices), signs), cash)


def _names(records: Records) -> list[str]:
    """The symbol, or the description of a bond or fund that has none."""
    symbols, descriptions = (records.texts(records.known.get(n)) for n in ("asset", "description"))
    return [
        description if is_missing(symbol) and not symbol.isalpha() else symbol
        for symbol, description in zip(symbols, descriptions, strict=True)
    ]


def _cash_rows(
    records: Records, names: list[str], shares: Vector, price: Vector, value: Vector
) -> Mask:
    """CASH is also a bank's ticker, so a row that is priced at other than 1 is never cash."""
    descriptions = records.texts(records.known.get("description"))
    named = np.array([bool(_CASH.fullmatch(n)) or n.endswith("**") for n in names], dtype=bool)
    fund = np.array(
        [
            bool(_SWEEP.search(f"{name} {description}") or re.fullmatch(r"[A-Z]{3}XX", name))
            for name, description in zip(names, descriptions, strict=True)
        ],
        dtype=bool,
    )
    priced = ((price > 0) & (price != 1)) | ((shares != 0) & (np.abs(shares - value) > 0.01))
    at_par = (price == 1) | (shares == value) | (np.isnan(shares) & ("shares" in records.known))
    rows: Mask = ~priced & (named | (fund & at_par))
    return rows


def _lone_amount(records: Records, row: int, mark: DecimalMark) -> float:
    """Fidelity writes pending activity under another heading, and Schwab writes none as dashes."""
    found = read_numbers(records.block, range(records.block.width), mark)
    amounts = found.values[row][found.currencies[row] > 0]
    if len(amounts) == 1:
        return float(amounts[0])
    return 0.0 if "--" in records.block.row(row) and not len(amounts) else np.nan


def _check_rows(records: Records, names: list[str], amounts: Vector, cash_signs: set[str]) -> None:
    reported = {error.place for error in records.problems.errors}
    for row, name in enumerate(names):
        if (place := records.block.place(row)) in reported:
            continue
        if not name:
            records.problems.add(InputError("this row names no asset.", place=place))
        elif np.isnan(amounts[row]):
            hint = "Fill it in, or delete the row if nothing is held."
            records.problems.add(InputError(f"{name} has no quantity.", place=place, hint=hint))
    if len(cash_signs - {""}) > 1:
        problem = f"cash is held in {listed(sorted(cash_signs - {''}))}."
        hint = "Replace these rows with one amount in the base currency."
        records.problems.add(InputError(problem, place=records.sheet.source, hint=hint))
    records.problems.raise_any()
    if not names:
        raise NoTable("there are no positions under the header.", place=records.sheet.source)


def _valuation(
    records: Records, names: list[str], shares: Vector, price: Vector, value: Vector, is_cash: Mask
) -> dict[str, Vector]:
    """Price and value, where a zero is the broker's way of saying that it has no quote."""
    price = np.where(price == 0, np.nan, price)
    value = np.where((value == 0) & (shares != 0), np.nan, value)
    with np.errstate(all="ignore"):
        each = value / shares
        # Bonds are quoted per 100 of face value, and options per share of a 100-share contract.
        rescaled = (np.abs(np.abs(np.log10(each / price)) - 2) < 0.01) & ~is_cash
    pence = records.units.get(records.known.get("price", -1))
    if rescaled.any() and not (pence and pence.currency in ("p", "GBp", "GBX")):
        named = listed(np.array(names, dtype=object)[rescaled])
        records.sheet.note(f"the quote for {named} is not for one unit; used value ÷ quantity.")
        price = np.where(rescaled, each, price)
    return {"price": price, "value": value}


def _shares_of_total(sheet: Sheet, value: Vector) -> Vector:
    if not value.sum() > 0:
        raise InputError("the values do not add up to a positive amount.", place=sheet.source)
    sheet.note("there are no quantities, so each weight is a value's share of the total.")
    weights: Vector = value / value.sum()
    return weights


def _summed(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each asset. A value that one account lacks leaves the sum unknown."""
    repeated = rows["asset"][rows["asset"].duplicated()].unique()
    if not len(repeated):
        return rows.set_index("asset")
    sheet.note(f"added up the rows for {listed(repeated)}.")
    groups = rows.groupby("asset", sort=False)
    frame = groups.first()
    for column in {"shares", "value", "weight"} & set(rows.columns):
        frame[column] = groups[column].sum().where(groups[column].count() == groups.size())
    return frame
