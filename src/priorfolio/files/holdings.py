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
from priorfolio.files.date_spellings import readings
from priorfolio.files.numbers import Numbers, read_numbers
from priorfolio.files.options import DEFAULTS, DecimalMark, ReadOptions
from priorfolio.files.records import Records, find_header, read_records
from priorfolio.files.sheet import NoTable, Sheet
from priorfolio.files.sources import load
from priorfolio.files.units import CURRENCIES, header_keys
from priorfolio.history.currency import WHOLE_UNITS, is_hundredth, possible_codes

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
_DEBT = re.compile(
    rf"(({_CODE}) )?(margin (balance|loan|debit|debt)|(debit|loan) balance|overdraft)"
    rf"( \(?({_CODE})\)?)?",
    re.IGNORECASE,
)
_NAMED_CURRENCY = re.compile(rf"^({_CODE}|\$|US(?= dollar))|({_CODE})(?=\)?$)", re.IGNORECASE)
_SNAPSHOT = re.compile(
    r"(asof|asat|snapshot|report(ing)?|statement|positions?|holdings?|valuation|business)(date)?"
    r"|stichtag"
)
_SNAPSHOT_DATES = set(fields.DATE) - set(keys("trade_date price_date"))
_SWEEP = re.compile(r"money market|money mkt|sweep|bank deposit|core position|\bcash\b", re.I)


@dataclass(frozen=True, eq=False)
class Holdings:
    # By asset, summed over accounts: shares, price and value (NaN where absent), or only weight.
    table: Table
    # By currency as written ("" if bare), with sweep funds, and net of debts and pending activity.
    cash: dict[str, float]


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
    _refuse_snapshots(records)

    names = _names(records)
    absent = Numbers.plain(np.full(len(names), np.nan))
    read = {name: records.numbers(column, mark, names) for name, column in columns.items()}
    shares, price, value, weight = (read.get(name, absent).values for name in _AMOUNTS)
    codes = [c if c.isalpha() else "" for c in records.texts(records.known.get("currency"))]
    price_signs, value_signs = (
        [CURRENCIES[code] for code in read.get(name, absent).currencies.tolist()]
        for name in ("price", "value")
    )
    is_cash = _cash_rows(records, names, shares, price, value)
    short = np.array([s.lower() == "short" for s in records.texts(records.known.get("side"))], bool)
    shares, value, weight = (np.where(short, -np.abs(x), x) for x in (shares, value, weight))

    in_shares = "shares" in known or {"price", "value"} <= known
    if "shares" not in known and in_shares:
        sheet.note("shares are value divided by price.")
        shares = value / np.where(price > 0, price, np.nan)
    money = np.where(np.isnan(value), shares, value)
    for row in np.flatnonzero(is_cash).tolist():
        codes[row] = _currency_named(names[row]) or codes[row]
        if np.isnan(value[row]):
            value_signs[row] = ""  # the header of an empty cell says nothing of the quantity
        if in_shares and np.isnan(money[row]):
            money[row], value_signs[row] = _lone_amount(records, row, mark)
    price_signs = list(map(_stated, price_signs, codes))
    # Beside a code for pence, a value is still in pounds.
    whole = [("" if is_hundredth(code) else code) for code in codes]
    value_signs = list(map(_stated, value_signs, whole))
    amounts = (
        np.where(is_cash, money, shares) if in_shares else value if "value" in known else weight
    )
    _check_rows(records, names, amounts, value)

    rows = pd.DataFrame({"asset": names, "line": records.block.lines})
    cash: dict[str, float] = {}
    if in_shares:
        rows = rows.assign(shares=shares, price=price, value=value)
        rows = _valued(sheet, rows.assign(price_sign=price_signs, value_sign=value_signs), is_cash)
        for row in np.flatnonzero(is_cash).tolist():
            cash[value_signs[row]] = round(cash.get(value_signs[row], 0) + float(money[row]), 8)
        if cash:
            shown = listed(f"{amount:,.2f} {sign}".strip() for sign, amount in cash.items())
            sheet.note(f"cash is {shown}, from {listed(rows['asset'][is_cash].unique())}.")
    else:
        if "value" in known:
            weight = _shares_of_total(sheet, value, value_signs, is_cash)
        rows["weight"] = weight
        if is_cash.any():
            sheet.note(f"{rows['weight'][is_cash].sum():.2%} is in cash, outside the weights.")
    frame = _summed(sheet, rows[~is_cash])
    lines = frame.pop("line").tolist()
    signs_in: dict[str, dict[str, str]] = {}
    if in_shares:
        signs_in["price"] = _by_name(frame.pop("price_sign"))
        of_values = _by_name(frame.pop("value_sign"))
        if "shares" not in known:  # these shares are right only if the two currencies agree
            signs_in["value"] = of_values
    signs = {
        name: sign
        for written in (value_signs, price_signs)
        for name, sign in zip(names, written, strict=True)
        if sign and name in frame.index
    }
    table = Table(frame, sheet.source, lines, tuple(sheet.notices), signs, signs_in=signs_in)
    return Holdings(table, cash)


def _by_name(signs: "pd.Series[str]") -> dict[str, str]:
    return {str(name): sign for name, sign in signs.dropna().items()}


def _stated(sign: str, code: str) -> str:
    """An amount's own sign wins over its row's code, unless the code says which "$" it is."""
    meanings = possible_codes(sign)
    return code if not sign or (possible_codes(code) and possible_codes(code) < meanings) else sign


def _currency_named(name: str) -> str:
    """The currency in the name of a cash row, such as "EUR Cash"."""
    found = (_CASH.fullmatch(name) or _DEBT.fullmatch(name)) and _NAMED_CURRENCY.search(name)
    if not found or name.lower().startswith("pending"):  # not Peru's PEN
        return ""
    return "USD" if found[0].upper() == "US" else found[0].upper()


def _refuse_snapshots(records: Records) -> None:
    """Under a bare "Date", rows may be lots to add up or snapshots to choose from."""
    for column, header in enumerate(records.header):
        if column not in records.known.values() and any(
            key in _SNAPSHOT_DATES or _SNAPSHOT.fullmatch(key) for key, _ in header_keys(header)
        ):
            days = {readings(text)[:3]: text for text in dict.fromkeys(records.texts(column))}
            if len(dates := [text for day, text in days.items() if any(day)]) > 1:
                raise InputError(
                    f'"{header}" has several dates ({listed(dates)}), and snapshots do not add up.',
                    place=records.sheet.source,
                    hint="Keep the rows of one date. If they are tax lots, call the column "
                    '"Purchase date".',
                )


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
    named = np.array(
        [bool(_CASH.fullmatch(n) or _DEBT.fullmatch(n)) or n.endswith("**") for n in names], bool
    )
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


def _lone_amount(records: Records, row: int, mark: DecimalMark) -> tuple[float, str]:
    """Fidelity writes pending activity under another heading, and Schwab writes none as dashes."""
    found = read_numbers(records.block, range(records.block.width), mark)
    amounts = found.values[row][found.currencies[row] > 0]
    if len(amounts) == 1:
        return float(amounts[0]), CURRENCIES[found.currencies[row].max()]
    return 0.0 if "--" in records.block.row(row) and not len(amounts) else np.nan, ""


def _check_rows(records: Records, names: list[str], amounts: Vector, value: Vector) -> None:
    reported = {error.place for error in records.problems.errors}
    for row, name in enumerate(names):
        if (place := records.block.place(row)) in reported:
            continue
        if not name:
            records.problems.add(InputError("this row names no asset.", place=place))
        elif np.isnan(amounts[row]):
            hint = "Fill it in, or delete the row if nothing is held."
            if abs(value[row]) > 0:
                hint = 'Fill it in. If this is cash, or a debt (negative), call the row "Cash".'
            records.problems.add(InputError(f"{name} has no quantity.", place=place, hint=hint))
        elif amounts[row] > 0 and _DEBT.fullmatch(name):
            hint = 'Write a debt as a negative amount, or call a credit "Cash".'
            records.problems.add(InputError(f"{name} may be a debt.", place=place, hint=hint))
    records.problems.raise_any()
    if not names:
        raise NoTable("there are no positions under the header.", place=records.sheet.source)


def _valued(sheet: Sheet, rows: pd.DataFrame, is_cash: Mask) -> pd.DataFrame:
    """Each row with the price of one unit and its currency. A broker's zero means no quote."""
    price = rows["price"].mask(rows["price"] == 0)
    value = rows["value"].mask((rows["value"] == 0) & (rows["shares"] != 0))
    each, sign, value_sign = value / rows["shares"], rows["price_sign"], rows["value_sign"]
    with np.errstate(all="ignore"):
        power = np.log10((each / price).to_numpy())
    # Bonds are quoted per 100 of face value, and options per share of a 100-share contract.
    in_pence = np.array([is_hundredth(written) for written in sign], bool)
    rescaled = (np.abs(np.abs(power) - 2) < 0.01) & ~is_cash & ~in_pence
    if rescaled.any():
        named = listed(rows["asset"][rescaled])
        sheet.note(f"value is not quantity × price for {named}; used value ÷ quantity.")
    # A price that is value ÷ quantity is in the value's currency.
    sign = sign.mask(
        (rescaled | ((np.abs(power) < 1e-4) & (sign == ""))) & (value_sign != ""), value_sign
    )
    sign = sign.mask(rescaled & (sign == ""), WHOLE_UNITS)
    return rows.assign(
        price=price.mask(rescaled, each), value=value, price_sign=sign.mask(price.isna())
    )


def _shares_of_total(sheet: Sheet, value: Vector, signs: list[str], is_cash: Mask) -> Vector:
    written = set(np.array(signs, object)[value != 0])
    stated = [possible_codes(sign) for sign in written if sign]
    cash_apart = "" in written and any(np.array(signs, object)[is_cash & (value != 0)])
    if cash_apart or (stated and not frozenset.intersection(*stated)):
        shown = listed(sorted(sign or "no stated currency" for sign in written))
        raise InputError(
            f"the values are in {shown}, so they do not add up.",
            place=sheet.source,
            hint='Give quantities, or values in one currency under a header like "Value (USD)".',
        )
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
