"""A covariance matrix with the assets' names along its top and down one side."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Matrix
from priorfolio.core.capacity import DENSE_ASSETS
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.table import Table
from priorfolio.files.cells import is_comment, is_summary, keys, text_of, texts_of
from priorfolio.files.numbers import decimal_mark, is_number, read_numbers, report_unreadable
from priorfolio.files.options import DEFAULTS, ReadOptions
from priorfolio.files.sheet import NoTable, Sheet, stray_cell
from priorfolio.files.sources import load

_HEADER_WITHIN = 30  # rows


def load_covariance(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    """Rows and columns keep the file's names and order. A blank triangle is filled by symmetry."""
    return load(path, options, lambda sheet: _interpret(sheet, options), keys("cov kovarianz"))


def _find_names(sheet: Sheet) -> tuple[int, int | None]:
    """The row and the column that share the most names; no column if only the top has names."""
    rows = [texts_of(row) for row in sheet.rows[: 2 * _HEADER_WITHIN]]
    best, most = None, 0
    for top, header in enumerate(rows[:_HEADER_WITHIN]):
        names = {
            text.casefold() for text in header if text.isdigit() or (text and not is_number(text))
        }
        for side in (*range(min(3, len(header))), len(header) - 1) if names else ():
            labels = {row[side].casefold() for row in rows[top + 1 :] if side < len(row)}
            if len(names & labels) > most:
                best, most = (top, side), len(names & labels)
    if best:
        return best
    for top, (header, below) in enumerate(pairwise(rows)):
        filled = [text for text in header if text]
        numeric = [text for text in below if is_number(text)]
        if filled and not any(map(is_number, filled)) and len(filled) == len(numeric):
            if len(numeric) == len(list(filter(None, below))):
                return top, None
            return top, 0
    raise NoTable(
        "found no matrix with the same names along the top and down the side.",
        place=sheet.source,
        hint="Put the assets' names in the first row and in the first column.",
    )


def _interpret(sheet: Sheet, options: ReadOptions) -> Table:
    top, side = _find_names(sheet)
    sheet.note_preamble(top)
    header = texts_of(sheet.rows[top])
    DENSE_ASSETS.check(sum(map(bool, header)) - (side is not None), sheet.source)
    labels_at = [] if side is None else [side]
    start = next(row for row in range(top + 1, len(sheet.rows)) if any(texts_of(sheet.rows[row])))
    if side == 0 and header[0] and len(sheet.rows[start]) == len(header) + 1:
        header = [""] * is_number(sheet.rows[start][-1]) + header  # R leaves out the corner cell
    mark = decimal_mark(sheet, start, set(range(len(header))) - {*labels_at}, options.decimal)
    block = sheet.block(start, labels_at, mark)
    header += [""] * (block.width - len(header))
    columns = [column for column in range(block.width) if column != side]
    if not columns:
        raise NoTable("there are names but no numbers.", place=sheet.source)
    read = read_numbers(block, columns, mark)

    labels = [""] * len(block.lines) if side is None else texts_of(block.cells(side).tolist())
    names, present = set(header) - {""}, np.isfinite(read.values)
    is_note = np.array([is_summary(label) or is_comment(label) for label in labels], np.bool_)
    is_asset = np.isin(labels, list(names)) | (present.any(axis=1) & ~is_note)
    others = [row for row in np.flatnonzero(~is_asset).tolist() if any(texts_of(block.row(row)))]
    sheet.note_skipped(block.lines[others].tolist(), "notes, units or totals")
    block, read = block.keep(is_asset), read[is_asset, :]
    labels = [label for label, kept in zip(labels, is_asset, strict=True) if kept]
    has_numbers, known = np.flatnonzero(present[is_asset].any(axis=0)), set(labels) - {""}
    places = sorted(
        {*has_numbers.tolist(), *(p for p, c in enumerate(columns) if header[c] in known)}
    )
    if remarks := list(filter(None, (header[c] for c in np.delete(columns, places)))):
        sheet.note(f"ignored {listed(remarks)}: no numbers, and no row of that name.")
    read, columns = read[:, places], [columns[place] for place in places]
    titles = [header[column] for column in columns]

    problems = Problems()
    report_unreadable(
        block, columns, read.unreadable, lambda r, c: f"{labels[r]} with {header[c]}", problems
    )
    for place in (place for place, title in enumerate(titles) if not title):
        row = int(np.isfinite(read.values[:, place]).argmax())
        problems.add(stray_cell(text_of(block.row(row)[columns[place]]), block.place(row)))
    problems.raise_any()
    if len(labels) != len(titles) or not titles:
        raise NoTable(
            f"there are {len(labels)} rows and {len(titles)} columns of numbers.",
            place=sheet.source,
            hint=_difference(labels, titles),
        )
    if side is None:
        sheet.note("the rows have no names, and were taken in the order of the columns.")
        labels = titles
    values = _completed(sheet, read.values, labels, titles, block.lines.tolist())
    frame = pd.DataFrame(values, index=labels, columns=titles)
    return Table(frame, sheet.source, block.lines.tolist(), tuple(sheet.notices))


def _difference(labels: list[str], titles: list[str]) -> str:
    lone = sorted((set(labels) ^ set(titles)) - {""})
    return f"Only one side has {listed(lone)}." if lone else "Give each asset one of each."


def _completed(
    sheet: Sheet, values: Matrix, labels: list[str], titles: list[str], lines: list[int]
) -> Matrix:
    """Fill blanks from across the diagonal, and refuse what is still not a covariance."""
    if len(set(titles)) == len(titles) and sorted(labels) == sorted(titles):
        own_column = pd.Index(titles).get_indexer(pd.Index(labels))
        if len(titles) > 1 and (values[np.arange(len(labels)), own_column] == 1).all():
            raise InputError(
                "the diagonal is all 1, so these are correlations, not covariances.",
                place=sheet.source,
                hint="Multiply each entry by the two assets' annual volatilities.",
            )
        if np.isnan(values).any():
            mirrored = values[np.ix_(np.argsort(own_column), own_column)].T
            values = np.where(np.isnan(values), mirrored, values)
            sheet.note("filled blank cells from the other side of the diagonal.")
    problems = Problems()
    for row, column in np.argwhere(np.isnan(values))[:_HEADER_WITHIN].tolist():
        problem = f"the covariance of {labels[row]} with {titles[column]} is missing."
        problems.add(InputError(problem, place=f"{sheet.source}, line {lines[row]}"))
    problems.raise_any()
    return values
