"""Tables with one record a row under named columns: assets, holdings, views."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from priorfolio.core.arrays import Mask
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.files.cells import (
    Cells,
    is_comment,
    is_missing,
    is_summary,
    key_of,
    text_of,
    texts_of,
    usual_spellings,
)
from priorfolio.files.numbers import (
    Numbers,
    assume_unit,
    decimal_mark,
    is_number,
    read_numbers,
    report_unreadable,
)
from priorfolio.files.options import DecimalMark
from priorfolio.files.sheet import SEARCHED_ROWS, Block, Sheet, changed_header, stray_cell
from priorfolio.files.units import CURRENCIES, NO_UNIT, Unit, header_keys, unit_of

Vocabulary = Mapping[str, Sequence[str]]  # a column's name here, and the headers that mean it

_FOOTNOTE = re.compile(
    r"\*|©|(sources?|notes?|quelle|fuente|fonte|exported|generated|downloaded)\b.*[:\d]"
    r"|copyright |(data |date )?(as of|downloaded) |end of (report|file)",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=_:+]{3,}")
_TRANSACTIONS = re.compile(r"trade date|transaction|settlement date", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Records:
    sheet: Sheet
    start: int  # the first row under the header
    header: list[str]
    known: dict[str, int]  # the column of each name of the vocabulary that the file has
    units: dict[int, Unit]
    block: Block
    problems: Problems = field(default_factory=Problems)

    def texts(self, column: int | None) -> list[str]:
        """A column's cells; blanks for one that the file does not have."""
        if column is None:
            return [""] * len(self.block.lines)
        codes, texts = self.block.labels(column)
        return [texts[code] for code in codes.tolist()]

    def categories(self, column: int) -> list[str]:
        """A column's cells, where EUROPE must not found a group beside Europe."""
        codes, texts = self.block.labels(column)
        respelled = usual_spellings(texts, np.bincount(codes).tolist())
        self.sheet.note_respelled(respelled)
        return [respelled.get(texts[code], texts[code]) for code in codes.tolist()]

    def keep(self, rows: Mask) -> Self:
        return replace(self, block=self.block.keep(rows))

    def mark(self, numeric: Sequence[int], setting: DecimalMark | None) -> DecimalMark:
        others = set(range(self.block.width)).difference(numeric, self.known.values())
        return decimal_mark(
            self.sheet, self.start, numeric, setting, witnesses=others, amounts=True
        )

    def numbers(self, column: int, mark: DecimalMark, names: Sequence[str]) -> Numbers:
        """(rows,) in the header's unit. Unreadable cells go to `problems`."""
        read = read_numbers(self.block, [column], mark)
        title = self.header[column]
        if read.unreadable.any():  # a column typed by hand beside others that were exported
            other = read_numbers(self.block, [column], "," if mark == "." else ".")
            agree = np.isnan(read.values) | (read.values == other.values)
            if agree.all() and not other.unreadable.any():
                self.sheet.note(f'"{title}" has a decimal mark of its own.')
                read = other
        report_unreadable(
            self.block,
            [column],
            read.unreadable,
            lambda row, _: f"{title} of {names[row]}",
            self.problems,
        )
        unit = self.units.get(column, NO_UNIT)
        is_share = column in (self.known.get("weight"), self.known.get("benchmark"))
        if is_share and unit.power == -2 and 0.25 < np.nansum(read.values) < 1.5:
            return read[:, 0]  # shares of a whole that add up to about 1 are not in percent
        with self.problems.gather():
            assume_unit(self.sheet, read, unit, f'"{title}"')
        return read[:, 0]

    def without_totals(self, names: Sequence[str], mark: DecimalMark) -> Self:
        """Total is also a company, so a row so named goes only if it does add up the others."""
        block = self.block
        suspects = [row for row, name in enumerate(names) if not name or is_summary(name)]
        if not suspects:
            return self
        values = read_numbers(block, range(block.width), mark).values
        parts = np.nan_to_num(values)
        parts[suspects] = 0
        running = np.vstack([np.zeros(block.width), parts.cumsum(axis=0)])
        kept = np.ones(len(names), dtype=bool)
        for row, top in zip(suspects, [0, *suspects], strict=False):
            sums = np.array([running[-1], (running[row] - running[top]) * (row - top > 2)])
            adds_up = (np.isclose(sums, values[row], rtol=5e-3, atol=0) & (sums != 0)).any()
            texts = texts_of(block.row(row))
            words = [text for text in texts if not (is_missing(text) or is_number(text))]
            adds_up &= len(words) <= 1 and (len(names) > 2 or row == 1)
            if not names[row]:
                kept[row] = not (any(map(is_summary, words)) or (adds_up and row == len(names) - 1))
            else:
                company = names[row].lower() in ("total", "sum") and np.isfinite(values[row]).any()
                kept[row] = company and not adds_up
        self.sheet.note_skipped(block.lines[~kept].tolist(), "totals")
        return self.keep(kept)


def signs_by_name(names: Sequence[str], *columns: Numbers) -> dict[str, str]:
    """The currency written in each row, an earlier column winning."""
    return {
        name: CURRENCIES[code]
        for numbers in reversed(columns)
        for name, code in zip(names, numbers.currencies.tolist(), strict=True)
        if code
    }


def _match(header: Sequence[str], vocabulary: Vocabulary) -> dict[str, list[tuple[int, int, Unit]]]:
    """For each name, the columns that could be it: (rank, column, unit), best first."""
    meanings = {
        key: (name, rank) for name, known in vocabulary.items() for rank, key in enumerate(known)
    }
    found: dict[str, list[tuple[int, int, Unit]]] = {}
    for column, text in enumerate(header):
        for looseness, (key, unit) in enumerate(header_keys(text) if 0 < len(text) < 80 else []):
            if key in meanings:
                name, rank = meanings[key]
                rank = 2 * rank + (looseness > 0 and not unit)
                found.setdefault(name, []).append((rank, column, unit))
                break
    return {name: sorted(columns, key=lambda c: c[:2]) for name, columns in found.items()}


def find_header(sheet: Sheet, vocabulary: Vocabulary) -> int | None:
    """The first of the rows that name the most known columns."""
    best, most = None, 0.0
    for position, row in enumerate(sheet.rows[:SEARCHED_ROWS]):
        texts = texts_of(row)
        if any(map(is_number, texts[:2])):
            if best is not None and most >= 2:
                break
            continue
        # "Name: growth fund" in a preamble has a known word too, but fewer cells.
        score = len(_match(texts, vocabulary))
        if score and (weighed := score + min(sum(map(bool, texts)), 99) / 100) > most:
            best, most = position, weighed
    return best


def read_records(sheet: Sheet, vocabulary: Vocabulary, top: int, *, prose: bool = False) -> Records:
    """The records under the header in row `top`. With `prose`, a sentence alone is a record."""
    header = texts_of(sheet.rows[top], max(map(len, sheet.rows)))
    sheet.note_preamble(top)
    known, units = {}, {}
    for name, [(rank, column, unit), *rivals] in _match(header, vocabulary).items():
        if rivals and rivals[0][0] == rank:
            raise InputError(
                f'"{header[column]}" and "{header[rivals[0][1]]}" both mean {name}.',
                place=sheet.place(top),
                hint="Keep one of them, or rename the other.",
            )
        known[name], units[column] = column, unit
    if renamed := [
        f'"{header[c]}" as {n}' for n, c in known.items() if key_of(header[c]) != key_of(n)
    ]:
        sheet.note(f"read {listed(renamed)}.")

    start = top + 1
    below = texts_of(sheet.rows[start]) if start < len(sheet.rows) else []
    first = known.get(next(iter(vocabulary)), 0)
    in_units = all(is_missing(text) or unit_of(text) for text in below) and any(below)
    if in_units and is_missing("".join(below[first : first + 1]).replace("NA", "name")):
        units |= {column: unit_of(text) for column, text in enumerate(below) if unit_of(text)}
        sheet.note(f"read line {sheet.lines[start]} as units.")
        start += 1
    block = sheet.block(start)
    records = Records(sheet, start, header, known, units, block)
    records = records.keep(_record_rows(records, vocabulary, prose))
    for column in (column for column, text in enumerate(header) if not text):
        _check_unnamed(records, column)
    return records


def _record_rows(records: Records, vocabulary: Vocabulary, prose: bool) -> Mask:
    """Leaves out blanks, repeated headers, section titles, footnotes and later tables."""
    sheet, block = records.sheet, records.block
    grid = np.array([records.texts(column) for column in range(block.width)], dtype=object)
    counts = (grid != "").sum(axis=0)
    kept: Mask = counts > 0
    # Only a row that holds no quantity can be a heading or a footnote.
    doubtful = kept & (counts == 1 if prose else ~_where(is_number, grid).any(axis=0))
    doubtful |= _where(is_comment, grid[0])
    for column in records.known.values():
        doubtful |= grid[column] == records.header[column]
    last = np.flatnonzero(kept & ~doubtful & ~_where(is_summary, grid[0])).max(initial=-1)
    titles = list(filter(None, records.header))
    skipped, after_gap = [], False
    for row in np.flatnonzero(doubtful).tolist():
        words = list(filter(None, grid[:, row]))
        noted = bool(grid[0, row] and _FOOTNOTE.match(words[0]))
        if prose:  # a view may start with anything
            is_note = noted and 0 not in (records.known.get("view"), block.width - 1)
        else:
            if words != titles and _ends_the_table(records, row, words, vocabulary):
                kept[row:] = False
                break
            after_gap = row > 0 and (not counts[row - 1] or (after_gap and not kept[row - 1]))
            sentence = len(words[0].split()) >= 4 or words[0].endswith((".", ":"))
            is_footer = row > last and after_gap and sentence
            is_title = list(filter(None, grid[:, row + 1 : row + 2].flat)) == titles
            is_note = noted or (len(words) < len(titles) and (is_footer or is_title))
        if is_note or words == titles or is_comment(words[0]) or all(map(_RULE.fullmatch, words)):
            kept[row] = False
            skipped.append(int(block.lines[row]))
    sheet.note_skipped(skipped, "headings and notes")
    return kept


def _where(test: Callable[[str], bool], texts: Cells) -> Mask:
    return np.fromiter(map(test, texts.ravel().tolist()), np.bool_, texts.size).reshape(texts.shape)


def _ends_the_table(records: Records, row: int, words: list[str], vocabulary: Vocabulary) -> bool:
    """Brokers append their transactions under a header of the same sort."""
    known = len(_match(words, vocabulary))
    if known >= 2 and _TRANSACTIONS.search(" ".join(words)):
        records.sheet.note(f"skipped the transactions from line {records.block.lines[row]} on.")
        return True
    if known >= 2 and 2 * known > len(words):
        raise changed_header(records.block.place(row))
    return False


def _check_unnamed(records: Records, column: int) -> None:
    """Left of every name, a column is an index; further right, its cells have slipped."""
    if any(records.header[:column]):
        for row, cell in enumerate(records.block.cells(column)):
            if text := text_of(cell):
                records.problems.add(stray_cell(text, records.block.place(row)))
                if len(records.problems.errors) > SEARCHED_ROWS:
                    break
