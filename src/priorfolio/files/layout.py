"""Where a dated table starts, and what each of its columns is."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from priorfolio.core.errors import InputError
from priorfolio.files import fields
from priorfolio.files.cells import Row, is_comment, is_missing, key_of, text_of, texts_of
from priorfolio.files.date_spellings import is_date
from priorfolio.files.numbers import is_number
from priorfolio.files.sheet import SEARCHED_ROWS, NoTable, Sheet
from priorfolio.files.units import NO_UNIT, Unit, unit_of

_EDGE = 12  # dates and labels sit within this many columns of one end of a row
_MOST_FIELDS = 60  # a vendor's list of fields is never wider; a list of tickers often is
_MOST_HEADER_ROWS = 6


@dataclass(frozen=True, eq=False)
class Layout:
    sheet: Sheet
    start: int  # the first row of data
    date_column: int
    header: list[str]  # the main header row, as wide as the data
    assets: list[str] | None  # by column; None where the header names only fields
    fields: list[str] | None  # by column; None where the header names only assets
    units: list[Unit]  # by column, from a row of units
    asset_column: int | None  # in a long table
    preamble: str

    @property
    def text_columns(self) -> list[int]:
        return [self.date_column, *([] if self.asset_column is None else [self.asset_column])]


def find_layout(sheet: Sheet, name_headers: tuple[str, ...]) -> Layout:
    """`name_headers` are the headers of the column that says whose row it is in a long table."""
    if _dates_run_across(sheet):
        sheet.note("dates run across the columns, with one asset a row.")
        sheet = sheet.turned()
    date_column, start = _find_dates(sheet)
    data = [row for row in sheet.rows[start : start + 20] if is_date(_text(row, date_column))]
    width = max(map(len, data))
    above = _header_rows(sheet, start, date_column, width)
    main = _main_row(above, date_column)
    if main is None:
        raise InputError(
            "there is no row of column names above the first date.",
            place=sheet.place(start),
            hint="Add one, such as: Date,AAPL,MSFT",
        )
    header = above[main]
    asset_column = _asset_column(header, data, sheet.rows[start:], date_column, name_headers)
    assets, field_names, partner = None, None, None
    if asset_column is not None:
        field_names = header
    else:
        assets, field_names, partner = _assets_and_fields(above, main, date_column)
    units_row = next((r for r in above if r > main and _is_units(above[r], date_column)), None)
    units = [NO_UNIT] * len(header) if units_row is None else list(map(unit_of, above[units_row]))
    labels = [row for row in above if not any(_values(above[row], date_column))]
    used = [row for row in (main, partner, units_row) if row is not None]
    sheet.note_preamble(start, [*used, *(row for row in labels if row > main)])
    preamble = "\n".join(" ".join(texts_of(row)) for row in sheet.rows[: min(used)])
    return Layout(
        sheet, start, date_column, header, assets, field_names, units, asset_column, preamble
    )


def _text(row: Row, column: int) -> str:
    return text_of(row[column]) if column < len(row) else ""


def _edges(row: Row) -> list[int]:
    return sorted({*range(len(row))[:_EDGE], *range(len(row))[-3:]})


def _values(texts: list[str], date_column: int) -> list[str]:
    return texts[:date_column] + texts[date_column + 1 :]


def _is_spelled_date(text: str) -> bool:
    """A date that could not also be a price."""
    return not is_number(text) and is_date(text)


def _dates_run_across(sheet: Sheet) -> bool:
    for row, below in zip(sheet.rows[:20], sheet.rows[1:], strict=False):
        texts = [text for text in texts_of(row[:_EDGE]) if text]
        if len(texts) >= 3 and all(map(_is_spelled_date, texts[-3:] if texts[3:] else texts[1:])):
            return any(map(is_number, below)) and not any(map(_is_spelled_date, texts_of(below)))
    return False


def _find_dates(sheet: Sheet) -> tuple[int, int]:
    """The column of dates, and the first row of data."""
    rows = sheet.rows[:SEARCHED_ROWS]
    titled: list[tuple[int, int, int]] = []
    spelled: Counter[int] = Counter()
    for position, row in enumerate(rows):
        for column in _edges(row):
            if not isinstance(cell := row[column], str) or is_number(cell):
                continue
            if (key := key_of(cell)) in fields.DATE:
                titled.append((fields.DATE.index(key), position, column))
            elif is_date(text_of(cell)):
                spelled[column] += 1
        if max(spelled.values(), default=0) > 8:
            break
    # Bare numbers count as dates only under a title that says so, or in the first column.
    candidates = [(column, position + 1) for _, position, column in sorted(titled)]
    if spelled:
        usual = [column for column, count in spelled.items() if 2 * count > max(spelled.values())]
        if max(spelled.values()) > 3:  # then DAY and TIME are tickers, unless they hold these dates
            candidates = [c for c in candidates if c[0] in usual]
        candidates += [(column, 0) for column in sorted(usual)]
    if _first_column_counts_time(rows):
        candidates.append((0, 0))
    for column, top in candidates:
        found = (r for r in range(top, len(rows)) if _is_observation(rows[r], column))
        if (start := next(found, None)) is not None:
            while start > top and _has_lost_its_date(rows[start - 1], column):
                start -= 1
            return column, start
    raise NoTable(
        "found no row with a date and a number.",
        place=sheet.source,
        hint="The file needs a column of dates and, beside it, one column for each asset. "
        "Separate columns with commas, semicolons or tabs.",
    )


def _first_column_counts_time(rows: list[Row]) -> bool:
    """Prices near 2,000 or 45,000 would pass for years or spreadsheet dates, but they wander."""
    texts = [text for row in rows if is_number(text := _text(row, 0)) and is_date(text)]
    if any(len(text) >= 6 and text.isdigit() for text in texts):
        return True
    numbers = [int(text) for text in texts if text.isdigit()]
    return len(numbers) == len(texts) and sorted(numbers) in (numbers, numbers[::-1])


def _is_observation(row: Row, column: int) -> bool:
    if not is_date(_text(row, column)):
        return False
    others = row[:column] + row[column + 1 :]
    return any(map(is_number, others)) or any(
        text and is_missing(text) for text in texts_of(others)
    )


def _has_lost_its_date(row: Row, column: int) -> bool:
    """A first row with a mistyped or empty date, which must not be taken for the header."""
    label = _text(row, column)
    others = [text for text in texts_of(row[:column] + row[column + 1 :]) if text]
    if is_date(label):
        return not others
    numbers = [text for text in others if is_number(text)]
    if re.match(r"\d", label):
        return bool(numbers)
    return (
        is_missing(label)
        and any(not number.isdigit() for number in numbers)
        and (2 * len(numbers) >= len(others))
    )


def _header_rows(sheet: Sheet, start: int, date_column: int, width: int) -> dict[int, list[str]]:
    """The unbroken run of rows above the data, nearest first, all of one length."""
    above: dict[int, list[str]] = {}
    for position in reversed(range(start)):
        texts = texts_of(sheet.rows[position])
        if len(above) == _MOST_HEADER_ROWS or (above and not any(texts)):
            main = _main_row(above, date_column)
            if len(above) == _MOST_HEADER_ROWS or not (main is None or _repeats(above[main])):
                break
        elif any(texts) and not (is_comment(texts[0]) and len(texts) < width):
            short = date_column == 0 and len(texts) == width - 1 and texts[0]
            if short and not above and key_of(texts[0]) not in fields.DATE and width > 2:
                texts.insert(0, "")  # R writes no header over its row names
            above[position] = texts + [""] * (width - len(texts))
    longest = max(map(len, above.values()), default=0)
    return {row: texts + [""] * (longest - len(texts)) for row, texts in above.items()}


def _repeats(texts: list[str]) -> bool:
    """Whether the row alone cannot tell its columns apart."""
    named = list(filter(None, texts))
    return len(set(named)) < len(named)


def _is_units(texts: list[str], date_column: int) -> bool:
    """Not a row of names, although T, BP and COP would each pass for a unit."""
    values = _values(texts, date_column)
    return (
        key_of(texts[date_column]) not in (*fields.DATE, *fields.ASSET)
        and any(values)
        and not any(re.fullmatch("[A-Z]{1,2}", text) for text in values)
        and all(is_missing(text) or unit_of(text) for text in values)
    )


def _main_row(above: dict[int, list[str]], date_column: int) -> int | None:
    """The row that the date column is titled in, else the nearest that could hold names."""
    filled = [row for row, texts in above.items() if any(_values(texts, date_column))]
    worded = [row for row in filled if not _is_units(above[row], date_column)]
    most = max((sum(map(bool, _values(above[row], date_column))) for row in filled), default=0)
    full = [row for row in worded if 2 * sum(map(bool, _values(above[row], date_column))) >= most]
    titled = [
        row
        for row in full
        if key_of(above[row][date_column]) in (*fields.DATE, "ticker", "symbol")
        and not is_date(_values(above[row], date_column)[0])
    ]
    return next(iter(titled or full or filled), None)


def _names_fields(texts: list[str], date_column: int) -> bool:
    """Whether a header row reads Open, High, Low... and not LOW, OPEN and other tickers."""
    headers = set(filter(None, _values(texts, date_column))) - {texts[date_column]}
    if not 0 < len(headers) <= _MOST_FIELDS or key_of(texts[date_column]) in fields.ASSET:
        return False
    known = [key for header in headers if (key := fields.field_of(header)[0])]
    noted = sum(key_of(header) in fields.NOTES for header in headers)
    # "Value" is also a style of investing, but "Close" is nobody's name.
    certain = {"close", "adjclose", "pxlast"} & set(known) or set(fields.RANGE) <= set(known)
    return bool(certain) or 2 * len(known) > len(headers) - noted > 0


def _carried(last: str, text: str) -> str:
    return text or last


def _assets_and_fields(
    above: dict[int, list[str]], main: int, date_column: int
) -> tuple[list[str] | None, list[str] | None, int | None]:
    """Each column's asset and field, and the second header row if one gave either."""

    def spread(texts: list[str]) -> list[str]:
        """Merged cells hold their text in the first column only."""
        blanked = list(texts)
        if any(texts[date_column + 1 : date_column + 2]):  # else it names the next column too
            blanked[date_column] = ""
        return [*accumulate(blanked[:end], _carried), *blanked[end:]]

    header = above[main]
    end = 1 + max(column for texts in above.values() for column, text in enumerate(texts) if text)
    others = [row for row in above if row != main and any(_values(above[row], date_column))]
    field_rows = [row for row in others if _names_fields(above[row], date_column)]
    named = [text for text in _values(header, date_column) if text]
    repeats = _repeats(header)
    if _names_fields(header, date_column):
        for row in sorted(others, key=lambda row: -len(set(above[row])) * repeats):
            values = _values(above[row], date_column)
            complete = all(values[: len(named)]) and (
                key_of(above[row][date_column]) in ("", *fields.ASSET)
            )
            if (
                row not in field_rows
                and not _is_units(above[row], date_column)
                and (repeats or (complete and len(set(filter(None, values))) == 1))
            ):
                return spread(above[row]), header, row
        return None, header, None
    if field_rows:
        return (
            spread(header),
            spread(above[field_rows[0]]),
            field_rows[0],
        )
    if all(map(fields.split_joined, named)):
        pairs = [fields.split_joined(text) or ("", "") for text in header]
        if any(
            fields.field_of(field)[0] in ("close", *fields.ADJUSTED_CLOSE) for _, field in pairs
        ):
            return [asset for asset, _ in pairs], [field for _, field in pairs], None
    return header, None, None


def _asset_column(
    header: list[str],
    sample: list[Row],
    rows: list[Row],
    date_column: int,
    name_headers: tuple[str, ...],
) -> int | None:
    """The column of names that makes a table long."""
    columns = [column for column, name in enumerate(header) if name and column != date_column]
    if not 2 <= len(columns) <= 5 * _MOST_FIELDS:
        return None
    titled = fields.first_named(header, name_headers)
    if titled is not None and titled in columns:
        # RIC, CODE and NAME are tickers too, but then their cells are not names or whole numbers.
        texts = [_text(row, titled) for row in sample]
        if any(texts) and all(text.isdigit() or not is_number(text) for text in texts):
            return titled
    for column in columns if len(columns) == 2 else []:
        if not any(is_number(_text(row, column)) for row in sample):
            pairs = {(_text(row, date_column), _text(row, column)) for row in rows}
            days = [day for day, name in pairs if name and is_date(day)]
            if len(days) > 1.4 * len(set(days)):  # most dates come with several names
                return column
    return None
