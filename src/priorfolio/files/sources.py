"""From a path to the one sheet that holds the table: text, workbook or Parquet."""

import datetime as dt
import re
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

import pandas as pd

from priorfolio.core.capacity import FILE_CELLS
from priorfolio.core.errors import InputError, did_you_mean, listed
from priorfolio.files.cells import Cell, Row, key_of
from priorfolio.files.delimited import opened, read_delimited
from priorfolio.files.options import DecimalMark, ReadOptions
from priorfolio.files.sheet import SEARCHED_ROWS, Block, NoTable, Sheet

Loaded = TypeVar("Loaded")

ENDING = re.compile(r"\.(csv|tsv|txt|xls[xmb]?|ods|parquet|pq)(\.gz)?$|\.gz$", re.IGNORECASE)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load(
    path: Path,
    options: ReadOptions,
    interpret: Callable[[Sheet], Loaded],
    sheet_words: Collection[str],
    plausible: Callable[[Loaded], bool] = lambda _: True,
    read_text: Callable[[Path, str], Sheet] = read_delimited,
) -> Loaded:
    """Apply `interpret` to the file's table.

    Among several sheets that hold such a table, one with any of `sheet_words` in its name is
    preferred, then one whose content is `plausible`.
    """
    name = ENDING.sub("", path.name)
    with opened(path) as stream:
        start = stream.read(4)  # brokers call text files .xls, so the ending proves nothing
    if not start:
        raise InputError("the file is empty.", place=path.name, hint="Export it again.")
    if not start.startswith(_WORKBOOK_STARTS):
        return interpret(_parquet(path, name) if start == b"PAR1" else read_text(path, name))

    sheets = _workbook(path, name, options.sheet)
    if len(sheets) == 1:
        return interpret(*sheets.values())
    outcomes: dict[str, Loaded | InputError] = {}
    misfits = []
    for title, sheet in sheets.items():
        sheet.note(f"the only one of the {len(sheets)} sheets that fits.")
        try:
            outcomes[title] = interpret(sheet)
        except NoTable as misfit:
            misfits.append(f"{title}: {misfit.problem}")
        except InputError as fault:  # still a candidate: a typo must not select another sheet
            outcomes[title] = fault
    named = [title for title in outcomes if any(word in key_of(title) for word in sheet_words)]
    likely = [
        title
        for title, outcome in outcomes.items()
        if isinstance(outcome, InputError) or plausible(outcome)
    ]
    titles = [title for title in named if title in likely] or named or likely or list(outcomes)
    if not titles:
        raise InputError("no sheet holds the table.", place=path.name, excerpt="\n".join(misfits))
    if len(titles) > 1:
        raise InputError(
            f"the sheets {listed(titles)} could each be meant.",
            place=path.name,
            hint=f'Choose one, as in sheet = "{titles[0]}".',
        )
    if isinstance(chosen := outcomes[titles[0]], InputError):
        raise chosen
    return chosen


def _cell(stored: object) -> Cell:
    if isinstance(stored, float):
        return stored
    if stored is None or stored is pd.NaT or stored is pd.NA:
        return ""
    if isinstance(stored, bool):
        return str(stored).upper()  # a spreadsheet turns the ticker TRUE into a boolean
    if isinstance(stored, int | Decimal):
        return float(stored)
    if isinstance(stored, dt.date):
        return stored.isoformat().removesuffix("T00:00:00")
    return str(stored).replace("\0", "")


def _workbook(path: Path, name: str, wanted: str | None) -> dict[str, Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    try:
        with opened(path) as stream:
            book = CalamineWorkbook.from_filelike(stream)
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            titles = [t for t in book.sheet_names if t.strip().lower() == wanted.strip().lower()]
            if not titles:
                hint = did_you_mean(wanted, book.sheet_names)
                raise InputError(f'no sheet is called "{wanted}".', place=path.name, hint=hint)
        for title in titles:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # of merged cells, unused here
                page = book.get_sheet_by_name(title)
            FILE_CELLS.check(page.height * page.width, path.name)
            if page.start is not None:
                rows = [[_cell(stored) for stored in row] for row in page.to_python()]
                sheets[title] = Sheet(
                    source=f"{path.name} [{title}]" if len(book.sheet_names) > 1 else path.name,
                    name=name,
                    rows=rows,
                    lines=range(page.start[0] + 1, page.start[0] + 1 + len(rows)),
                )
    except CalamineError as error:
        raise InputError(
            f"cannot be opened as a workbook: {error}.",
            place=path.name,
            hint="Save it again without a password. Unpack a zip archive first.",
        ) from error
    return sheets


def _parquet(path: Path, name: str) -> Sheet:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        hint = 'Install it with: pip install "priorfolio[parquet]"'
        raise InputError("Parquet needs pyarrow.", place=path.name, hint=hint) from error
    try:
        with parquet.ParquetFile(path) as file:
            FILE_CELLS.check(file.metadata.num_rows * file.metadata.num_columns, path.name)
            frame = file.read(use_pandas_metadata=True).to_pandas()
    except (ArrowException, OSError) as error:
        raise InputError(f"cannot be read as Parquet: {error}", place=path.name) from error
    if not pd.api.types.is_integer_dtype(frame.index) or frame.index.name is not None:
        names = [level or "" for level in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    header = [
        [_cell(label) for label in frame.columns.get_level_values(level)]
        for level in range(frame.columns.nlevels)
    ]
    frame.columns = range(frame.shape[1])
    for column, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "fiu":
            codes, distinct = pd.factorize(frame[column], use_na_sentinel=False)
            frame[column] = pd.Series(map(_cell, distinct), dtype=object).to_numpy()[codes]
    body = Block.of_frame(path.name, frame, len(header) + 1)
    rows = header + [body.row(row) for row in range(min(len(frame), SEARCHED_ROWS // 10))]
    lines = range(1, len(header) + len(frame) + 1)
    return _Columnar(source=path.name, name=name, rows=rows, lines=lines, header=header, body=body)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Columnar(Sheet):
    """Keeps stored columns of numbers as they are. Lines are counted as in a CSV."""

    header: list[Row]
    body: Block

    def whole(self) -> Sheet:
        rows = self.header + [self.body.row(row) for row in range(len(self.body.lines))]
        return Sheet(
            source=self.source, name=self.name, rows=rows, lines=self.lines, notices=self.notices
        )

    def block(
        self, start: int, text_columns: Collection[int] = (), mark: DecimalMark = "."
    ) -> Block:
        return self.body.keep(self.body.lines > start)
