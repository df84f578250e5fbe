"""The ledger of views, as text. What a view says is for the language layer to read."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from priorfolio.core.capacity import LEDGER_ROWS
from priorfolio.core.table import Table
from priorfolio.files import fields
from priorfolio.files.cells import Row, is_missing, key_of, keys
from priorfolio.files.dates import DateColumn
from priorfolio.files.delimited import (
    SEPARATORS,
    decoded,
    note_dialect,
    opened,
    refuse_past,
    separator_in,
    split,
)
from priorfolio.files.options import DEFAULTS, ReadOptions
from priorfolio.files.records import Records, find_header, read_records
from priorfolio.files.sheet import SEARCHED_ROWS, NoTable, Sheet
from priorfolio.files.sources import load

_VOCABULARY = {
    "view": keys("view views view_text opinion statement"),
    "date": (*keys("date view_date"), *fields.DATE[1:5], *keys("as_of as_of_date timestamp")),
    "analyst": keys("analyst analyst_name author"),
    "confidence": keys("confidence conviction confidence_level"),
    "horizon": keys("horizon time_horizon"),
}
_QUOTED_WHOLE = re.compile(r'"((?:[^"]|"")*)"')


def load_views(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    """`date` holds dates (NaT if blank); every other column holds stripped text ("" if blank)."""
    return load(
        path,
        options,
        lambda sheet: _interpret(sheet.whole(), options),
        keys("view ledger"),
        lambda table: table.frame.shape[1] > 1,  # any page of notes would pass for one column
        _read_ledger,
    )


def _read_ledger(path: Path, name: str) -> Sheet:
    """Views are full of commas and quotes, so only the header is trusted to show the separator."""
    refuse_past(LEDGER_ROWS, path, b"\n", spare=SEARCHED_ROWS)
    with opened(path) as stream:
        text, encoding = decoded(stream.read(), path.name)
    for line in text.split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS]:
        titles = [key_of(cell) for cell in re.split(f"[{SEPARATORS}]", line)]
        known = [title for title in titles if any(title in keys for keys in _VOCABULARY.values())]
        if len(titles) > 1 and (len(known) > 1 or set(known) & set(_VOCABULARY["view"])):
            separator = separator_in(line)
            rows, lines = split(text, separator, path.name)
            sheet = Sheet(source=path.name, name=name, rows=rows, lines=lines, separator=separator)
            break
    else:
        single: list[Row] = [
            [quoted[1].replace('""', '"') if (quoted := _QUOTED_WHOLE.fullmatch(line)) else line]
            for line in map(str.strip, text.split("\n"))
        ]
        sheet = Sheet(source=path.name, name=name, rows=single, lines=range(1, len(single) + 1))
    note_dialect(sheet, encoding)
    return sheet


def _interpret(sheet: Sheet, options: ReadOptions) -> Table:
    top = find_header(sheet, _VOCABULARY)
    if top is None and max(map(len, sheet.rows), default=0) == 1:
        sheet = replace(sheet, rows=[["view"], *sheet.rows], lines=[0, *sheet.lines])
        top = 0
    records = None if top is None else read_records(sheet, _VOCABULARY, top, prose=True)
    if records is None or "view" not in records.known:
        raise NoTable(
            'no column is called "view".',
            place=sheet.source,
            hint="Start with a header such as: date,analyst,view,confidence,horizon",
        )
    LEDGER_ROWS.check(len(records.block.lines), sheet.source)
    titles = {column: text for column, text in enumerate(records.header) if text}
    titles |= {column: name for name, column in records.known.items()}
    columns: dict[str, pd.Index] = {}
    for column, title in titles.items():
        with records.problems.gather():
            if title == "date":
                columns[title] = _dates(records, column, options)
            else:
                columns[title] = pd.Index(_texts(records, column, title), dtype=str)
    records.problems.raise_any()
    return Table(
        pd.DataFrame(columns), sheet.source, records.block.lines.tolist(), tuple(sheet.notices)
    )


def _texts(records: Records, column: int, title: str) -> list[str]:
    texts = records.categories(column) if title == "analyst" else records.texts(column)
    if title not in ("confidence", "horizon"):
        return texts
    # "none" may be meant as no confidence at all, which is not the same as not stating one.
    blanks = {text for text in set(texts) if is_missing(text) and text.lower() != "none"}
    in_percent = records.units[column].power == -2 and bool(records.sheet.separator)
    if in_percent:
        records.sheet.note(f'read "{records.header[column]}" as percent, as the file states.')
    return [
        "" if text in blanks else text + "%" * (in_percent and text[-1].isdigit()) for text in texts
    ]


def _dates(records: Records, column: int, options: ReadOptions) -> pd.DatetimeIndex:
    dates = DateColumn(records.block, column)
    undated = np.flatnonzero(~dates.dated).tolist()
    for row in [row for row in undated if not is_missing(dates.text(row))][:SEARCHED_ROWS]:
        records.problems.add(dates.not_a_date(row))
    every_row = np.ones(len(records.block.lines), dtype=bool)
    return dates.settle(records.sheet, every_row, options.dates, series=False)
