"""Which rows under the header of a dated table are its observations."""

import re

import numpy as np

from priorfolio.core.arrays import Mask
from priorfolio.core.errors import InputError, Problems
from priorfolio.files.cells import is_comment, is_missing, is_summary, text_of, texts_of
from priorfolio.files.date_spellings import readings
from priorfolio.files.dates import DateColumn
from priorfolio.files.layout import Layout
from priorfolio.files.numbers import is_number
from priorfolio.files.sheet import Block, changed_header, stray_cell

_MOST_REPORTED = 200


def observations(layout: Layout, block: Block, dates: DateColumn, problems: Problems) -> Mask:
    """Leaves out blanks, notes, totals and later tables; a number is never left out unreported."""
    sheet, dated = layout.sheet, dates.dated
    last = int(np.flatnonzero(dated).max(initial=-1))
    header = [text for text in layout.header if text]
    skipped: list[int] = []
    title = ""  # the text just above the row in hand
    for row in np.flatnonzero(~dated).tolist():
        title = "" if row and dated[row - 1] else title
        filled = [text for text in texts_of(block.row(row)) if text]
        if not filled:
            continue
        label, numeric = dates.text(row), any(map(is_number, filled))
        same_header = filled == header
        full = len(filled) >= max(len(header), 2) and not is_comment(filled[0])
        if row < last and (same_header or (full and not numeric and not _like_a_date(label))):
            if title and not (same_header and _carries_on(dates, dated, row)):
                heading = layout.preamble.rpartition("\n")[2].strip()
                sheet.note(
                    "read the first table" + f' ("{heading}")' * bool(heading) + ", and none "
                    f'of those from line {block.lines[row]} ("{title}") on.'
                )
                dated[row:] = False
                skipped = [line for line in skipped if line < block.lines[dated].max(initial=0)]
                break
            if not same_header and not all(map(is_missing, filled)):
                problems.add(changed_header(block.place(row)))
        elif numeric and not (any(map(is_summary, filled)) or is_comment(filled[0])):
            is_footer = row > last and not is_missing(label) and not _like_a_date(label)
            if not is_footer:
                problems.add(dates.not_a_date(row))
                if len(problems.errors) > _MOST_REPORTED:
                    problems.raise_any()
                continue
        title = filled[0]
        skipped.append(int(block.lines[row]))
    sheet.note_skipped(skipped, "no date: notes, totals or a repeated header")
    return dated


def _like_a_date(label: str) -> bool:
    """Digits and at most the name of a month, unlike "Copyright 2024 by..." or "5-year mean"."""
    if re.fullmatch(r"\d{4} ?[-–] ?\d{4}", label):  # the span that an average covers
        return False
    digits, letters = sum(map(str.isdigit, label)), sum(map(str.isalpha, label))
    return (digits >= 3 and letters <= 9) or (label[:1].isdigit() and letters <= 4)


def _carries_on(dates: DateColumn, dated: Mask, row: int) -> bool:
    """Whether the rows after a repeated header are the next page, and not the same dates again."""
    rows = np.flatnonzero(dated)
    following = dates.text(rows[rows > row][0])
    earlier = {dates.text(before) for before in rows[rows < row]}
    same_form = readings(following).form == readings(dates.text(rows[0])).form
    return same_form and following not in earlier


def check_lengths(layout: Layout, block: Block, problems: Problems) -> None:
    """A separator too many or too few moves every later number to the wrong asset."""
    named = [column for column, text in enumerate(layout.fields or layout.header) if text]
    width = 1 + max(layout.date_column, *named)
    for column in range(width, block.width):
        cells = block.cells(column)
        written = np.flatnonzero((cells != "") & (cells == cells))
        strays = [
            (row, text) for row in written.tolist() if not is_missing(text := text_of(cells[row]))
        ]
        if any(is_number(text) for _, text in strays):
            for row, text in strays[:5]:
                problems.add(stray_cell(text, block.place(row)))
        elif strays:
            layout.sheet.note(f"ignored the text in column {column + 1}, which has no name.")
    # Some programs leave out the empty cells that end a row, but then for a run of rows.
    lengths = np.minimum(block.lengths, width)
    around = np.pad(lengths, 1, constant_values=width)
    lone = (lengths > layout.date_column + 1) & (lengths < np.minimum(around[:-2], around[2:]))
    for row in np.flatnonzero(lone)[:_MOST_REPORTED].tolist():
        problems.add(
            InputError(
                f"this row has {lengths[row]} cells, and the header has {width}.",
                place=block.place(row),
                hint="Keep the separator where a value is missing, or download the file again.",
            )
        )
