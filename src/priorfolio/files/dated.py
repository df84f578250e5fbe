"""One sheet of dated numbers, wide or long, to a table of dates by assets."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.table import Table
from priorfolio.files import fields
from priorfolio.files.cells import text_of, usual_spellings
from priorfolio.files.columns import Column, Kind, value_columns, without_annotations
from priorfolio.files.dated_rows import check_lengths, observations
from priorfolio.files.dates import DateColumn
from priorfolio.files.joining import pivot
from priorfolio.files.layout import Layout, find_layout
from priorfolio.files.numbers import (
    Numbers,
    assume_unit,
    decimal_mark,
    read_numbers,
    report_unreadable,
)
from priorfolio.files.options import ReadOptions
from priorfolio.files.sheet import Block, Sheet
from priorfolio.files.units import CURRENCIES, Unit, stated_unit

_FRENCH_LIBRARY = re.compile(
    r"missing data are indicated by -99\.99|created (by \S+ )?using the \d{6} \w+ database", re.I
)
_FRENCH_MISSING = (-99.99, -999.0)
_CRSP_PRICES = ("prc", "dlyprc", "mthprc")
_CRSP_RETURNS = ("ret", "dlyret", "mthret")
_CRSP_MISSING = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)
_FAILED_FORMULA = re.compile(r"#[^#\s]+[!?]")


def read_dated(sheet: Sheet, options: ReadOptions, kind: Kind) -> Table:
    layout = find_layout(sheet, kind.name_headers)
    sheet = layout.sheet
    columns = value_columns(layout, kind)
    positions = [column.position for column in columns]
    unused = set(range(len(layout.header))).difference(positions, layout.text_columns)
    mark = decimal_mark(sheet, layout.start, positions, options.decimal, witnesses=unused)
    block = sheet.block(layout.start, layout.text_columns, mark)

    problems = Problems()
    dates = DateColumn(block, layout.date_column)
    rows = observations(layout, block, dates, problems)
    with problems.gather():
        index = dates.settle(sheet, rows, options.dates, series=True)
    block = block.keep(rows)
    check_lengths(layout, block, problems)
    numbers = read_numbers(block, positions, mark)
    if layout.fields is None:
        columns, numbers = without_annotations(layout, block, columns, numbers, problems)
    _read_missing_codes(layout, block, columns, numbers)

    def name_at(row: int, position: int) -> str:
        if layout.asset_column is not None:
            return text_of(block.row(row)[layout.asset_column])
        return next(column.asset for column in columns if column.position == position)

    report_unreadable(block, [c.position for c in columns], numbers.unreadable, name_at, problems)
    problems.raise_any()

    _apply_units(layout, kind, columns, numbers)
    if layout.asset_column is None:
        names, values, lines = [c.asset for c in columns], numbers.values, block.lines.tolist()
        owners = np.broadcast_to(np.arange(len(names)), values.shape)
        adjusted = [column.asset for column in columns if column.field in fields.ADJUSTED_CLOSE]
    else:
        owners, names = _row_owners(layout, block, layout.asset_column, index)
        index, values = pivot(sheet.source, index, owners[:, 0], len(names), numbers.values[:, 0])
        lines = block.lines.tolist() if len(names) == 1 and len(index) == len(owners) else None
        adjusted = names if columns[0].field in fields.ADJUSTED_CLOSE else []
    signs = _currency_signs(layout, block, names, owners, numbers) if kind.money else {}
    frame = pd.DataFrame(values, index=index, columns=names, copy=False)
    if not frame.columns.is_unique:
        frame = _without_copies(sheet, frame)
    return Table(
        frame,
        sheet.source,
        lines,
        tuple(sheet.notices),
        signs,
        frozenset(adjusted),
        bool((numbers.powers < 0).any()),
    )


def _read_missing_codes(
    layout: Layout, block: Block, columns: list[Column], numbers: Numbers
) -> None:
    """Turn the vendors' codes for "no value" into NaN."""
    sheet, values, field = layout.sheet, numbers.values, columns[0].field
    crsp = "permno" in map(str.lower, layout.header) or field in _CRSP_PRICES
    seen: Counter[str] = Counter()
    if numbers.unreadable.any():
        cells = [
            block.cells(column.position) if column.position in block.texts else None
            for column in columns
        ]
        for row, place in np.argwhere(numbers.unreadable).tolist():
            text = "" if (column := cells[place]) is None else text_of(column[row])
            if _FAILED_FORMULA.fullmatch(text) or (
                field in _CRSP_RETURNS and text in tuple("ABCDE")
            ):
                numbers.unreadable[row, place] = False
                seen[text] += 1
    codes: tuple[float, ...] = ()
    if _FRENCH_LIBRARY.search(layout.preamble):
        codes = _FRENCH_MISSING
    elif crsp and field in _CRSP_RETURNS:
        codes = _CRSP_MISSING
    elif field in _CRSP_PRICES:
        codes = (0.0,)
        if (values < 0).any():
            sheet.note("a negative PRC marks a bid-ask midpoint; its sign was dropped.")
            np.abs(values, out=values)
    for code in codes:
        if (coded := values == code).any():
            seen[f"{code:g}"] += int(coded.sum())
            values[coded] = np.nan
    if seen:
        counts = listed(f'"{text}" ({count:,})' for text, count in seen.items())
        sheet.note(f"read cells of {counts} as missing.")


def _apply_units(layout: Layout, kind: Kind, columns: list[Column], numbers: Numbers) -> None:
    sheet = layout.sheet
    if numbers.powers.any() and (numbers.powers < 0).any():
        sheet.note("read cells with a % sign as percent.")
    units: dict[Unit, list[int]] = {}
    for place, column in enumerate(columns):
        # Over a price, "(B)" is a share class and not billions.
        unit = (
            column.unit
            if column.unit.power in (-2, *kind.powers)
            else Unit(0, column.unit.currency)
        )
        if unit:
            units.setdefault(unit, []).append(place)
    for unit, places in units.items():
        part = numbers[:, places]
        assume_unit(sheet, part, unit, listed((columns[place].asset for place in places), 4))
        numbers[:, places] = part
    stated = Unit(-2) if _FRENCH_LIBRARY.search(layout.preamble) else stated_unit(layout.preamble)
    if stated.power in kind.powers:
        assume_unit(sheet, numbers, stated, f"the {kind.name}")


def _row_owners(
    layout: Layout, block: Block, column: int, dates: pd.DatetimeIndex
) -> tuple[Indices, list[str]]:
    """The names in a long table, and (rows, 1) each row's place among them."""
    codes, names = block.labels(column)
    if "" in names:
        row = int((codes == names.index("")).argmax())
        problem = f'this row has nothing under "{layout.header[column]}".'
        raise InputError(problem, place=block.place(row), hint="Name its asset, or delete it.")
    if respelled := usual_spellings(names, np.bincount(codes).tolist()):
        merged, fewer = pd.factorize(pd.Index([respelled.get(name, name) for name in names]))
        # Two spellings with a value on one date are two assets, as BCpC and BCPC are.
        if len(set(zip(dates, merged[codes], strict=True))) == len(
            set(zip(dates, codes, strict=True))
        ):
            layout.sheet.note_respelled(respelled)
            codes, names = merged[codes], fewer.tolist()
    if layout.header[column].upper() == "<TICKER>" and any(name.endswith(".US") for name in names):
        layout.sheet.note('dropped the ".US" that Stooq adds to tickers.')
        names = [name.removesuffix(".US") for name in names]
    return codes[:, None], names


def _currency_signs(
    layout: Layout, block: Block, names: list[str], owners: Indices, numbers: Numbers
) -> dict[str, str]:
    found: set[tuple[str, str]] = set()
    if numbers.currencies.any():
        signed = numbers.currencies > 0
        pairs = pd.unique(owners[signed] * len(CURRENCIES) + numbers.currencies[signed])
        found = {(names[p // len(CURRENCIES)], CURRENCIES[p % len(CURRENCIES)]) for p in pairs}
    column = None if layout.assets else fields.first_named(layout.header, fields.CURRENCY)
    if column is not None:  # a column of codes is more exact than the signs
        codes, written = block.labels(column)
        pairs = pd.unique(owners[:, 0] * len(written) + codes)
        coded = {(names[p // len(written)], written[p % len(written)]) for p in pairs}
        found = {pair for pair in coded if pair[1].isalpha()} or found
    signs: dict[str, str] = {}
    for name, sign in sorted(found):
        if signs.setdefault(name, sign) != sign:
            raise InputError(
                f"{name} is partly in {signs[name]} and partly in {sign}.",
                place=block.source,
                hint="Give each asset one currency.",
            )
    return signs


def _without_copies(sheet: Sheet, frame: pd.DataFrame) -> pd.DataFrame:
    repeated = frame.columns[frame.columns.duplicated()].unique()
    if differing := [name for name in repeated if len(frame[[name]].T.drop_duplicates()) > 1]:
        raise InputError(
            f"{listed(differing)}: several columns have this name, with different numbers.",
            place=sheet.source,
            hint="Keep one, or rename the others.",
        )
    sheet.note(f"dropped a second, identical column of {listed(repeated)}.")
    return frame.loc[:, ~frame.columns.duplicated()]
