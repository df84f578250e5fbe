"""Numbers as people write them: 1.234,5  $1.2T  (3.1%)  1 234 kr."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from priorfolio.core.arrays import Array, Mask
from priorfolio.core.errors import InputError, Problems
from priorfolio.files.cells import Cell, Cells, is_missing, text_of
from priorfolio.files.options import DecimalMark
from priorfolio.files.sheet import Block, Sheet
from priorfolio.files.units import CURRENCIES, POWERS, Unit

_MINUS = "-−–"
_SPACERS = " \u00a0\u202f\u2009'’"
_AS_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_EVIDENCE_CELLS = 2000
_MOST_REPORTED = 200


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    sign = f"[{_MINUS}+]"
    currency = "|".join(map(re.escape, sorted(CURRENCIES[1:], key=len, reverse=True)))
    suffix = "|".join(word for word in POWERS if not word[0].isdigit())
    return re.compile(
        rf"""\s*(?P<lead>(?:(?:{sign}|\()\s*)?)(?:(?P<before>{currency})\s*)?(?P<inner>(?:{sign}|\()?)
        (?P<digits>
            (?:(?:\d{{1,3}}(?P<group>[{other}{_SPACERS}])\d{{3}}(?:(?P=group)\d{{3}})*|\d+)
               (?:[{mark}]\d*)?|[{mark}]\d+)
            (?:[eE][+-]?\d{{1,3}})?)
        (?P<early>\)?)(?:\s*(?P<suffix>(?i:{suffix}))\.?)?(?:\s*(?P<after>{currency}))?
        \s*(?:(?P<trail>[{_MINUS})])\s*)?""",
        re.VERBOSE,
    )


_GRAMMARS: dict[DecimalMark, re.Pattern[str]] = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_AS_PYTHON = {
    ".": str.maketrans("", "", "," + _SPACERS),
    ",": str.maketrans(",", ".", "." + _SPACERS),
}


class _Form(NamedTuple):
    """How to read every cell of one shape."""

    start: int = 0  # the digits' place in the cell
    stop: int = 0
    sign: int = 0  # 0 where there is no number
    power: int = 0
    currency: int = 0
    grouped: bool = False
    unreadable: bool = False


@lru_cache(maxsize=4096)
def _form(shape: str, mark: DecimalMark) -> _Form:
    match = _GRAMMARS[mark].fullmatch(shape)
    if match is None:
        return _Form(unreadable=not is_missing(text_of(shape)))
    signs = "".join(match[part] or "" for part in ("lead", "inner", "early", "trail")).split()
    if (written := "".join(signs)) not in ("", "+", "()", *_MINUS):
        return _Form(unreadable=True)
    return _Form(
        *match.span("digits"),
        sign=1 if written in ("", "+") else -1,
        power=POWERS.get((match["suffix"] or "").lower(), 0),
        currency=CURRENCIES.index(match["after"] or match["before"] or ""),
        grouped=bool(match["group"]),
    )


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number with either decimal mark."""
    if not isinstance(cell, str):
        return cell == cell
    shape = cell.encode().translate(_AS_NINES).decode()
    return bool(_form(shape, ".").sign or _form(shape, ",").sign)


@dataclass(frozen=True, eq=False)
class Numbers:
    """Cells read as numbers. All four arrays have one shape."""

    values: Array  # already scaled: 4% is 0.04; NaN where missing or unreadable
    powers: NDArray[np.int8]  # the power of ten that was applied
    currencies: NDArray[np.int8]  # positions in CURRENCIES
    unreadable: Mask

    @classmethod
    def plain(cls, values: Array) -> "Numbers":
        small = [np.zeros_like(values, np.int8) for _ in range(2)]
        return cls(values, small[0], small[1], np.isinf(values))

    def __getitem__(self, part: tuple[slice | Mask, slice | int | list[int]]) -> "Numbers":
        return Numbers(*(array[part] for array in vars(self).values()))

    def __setitem__(self, part: tuple[slice, list[int]], numbers: "Numbers") -> None:
        for target, source in zip(vars(self).values(), vars(numbers).values(), strict=True):
            target[part] = source

    def assume(self, unit: Unit) -> None:
        """Give a header's unit to the cells that state none."""
        bare = self.powers == 0
        self.values[bare] = _scaled(self.values[bare], np.int8(unit.power))
        self.powers[bare] = unit.power
        self.currencies[self.currencies == 0] = CURRENCIES.index(unit.currency)


def _scaled(values: Array, powers: NDArray[np.int8] | np.int8) -> Array:
    # Dividing by 100 rounds correctly; multiplying by 0.01 does not.
    with np.errstate(over="ignore"):
        scaled: Array = values * 10.0 ** np.maximum(powers, 0) / 10.0 ** np.maximum(-powers, 0)
    return scaled


def _parse(cells: Cells, mark: DecimalMark) -> Numbers:
    """Cells differ in their digits but share a few shapes, so the grammar runs once a shape."""
    written = np.fromiter((isinstance(cell, str) for cell in cells), bool, len(cells))
    read = Numbers.plain(np.where(written, np.nan, cells).astype(float))
    if not written.any():
        return read
    texts = cells[written]
    shapes = "\0".join(texts).encode().translate(_AS_NINES).split(b"\0")
    codes, distinct = pd.factorize(np.array(shapes, dtype=object))
    forms = [_form(shape.decode(), mark) for shape in distinct]
    _, _, sign, power, currency, grouped, unreadable = np.array(forms).T
    spans = np.array([slice(form.start, form.stop) for form in forms])[codes]
    digits = "\0".join([text[span] or "nan" for text, span in zip(texts, spans, strict=True)])
    sizes = np.array(digits.translate(_AS_PYTHON[mark]).split("\0"), dtype=float)
    values = _scaled(sizes * np.where(sign < 0, -1, 1)[codes], power[codes])
    # 0,123 has the shape of a thousands mark, but nobody groups a leading zero.
    wrong = (unreadable > 0)[codes] | np.isinf(values) | ((grouped > 0)[codes] & (sizes < 1000))
    read.values[written] = np.where(wrong, np.nan, values)
    read.powers[written], read.currencies[written] = power[codes], currency[codes]
    read.unreadable[written] = wrong
    return read


def read_numbers(block: Block, columns: Sequence[int], mark: DecimalMark) -> Numbers:
    """(rows, columns). May share memory with the block."""
    run = range(columns[0], columns[0] + len(columns))
    whole_run = list(columns) == list(run)
    values = block.numbers[:, slice(run.start, run.stop) if whole_run else list(columns)]
    read = Numbers.plain(values if values.flags.writeable else values.copy())
    pending = [position for position, column in enumerate(columns) if column in block.texts]
    batch = max(1, 100_000 // max(len(block.lines), 1))  # bounds the memory of the pieces
    for first in range(0, len(pending), batch):
        positions = pending[first : first + batch]
        parsed = _parse(np.concatenate([block.cells(columns[p]) for p in positions]), mark)
        read[:, positions] = Numbers(
            *(part.reshape(len(positions), -1).T for part in vars(parsed).values())
        )
    return read


def report_unreadable(
    block: Block,
    columns: Sequence[int],
    unreadable: Mask,
    name_at: Callable[[int, int], str],
    problems: Problems,
) -> None:
    """One error for each cell of `unreadable` (rows, columns), named by `name_at(row, column)`."""
    if not unreadable.any():
        return
    found = np.argwhere(unreadable).tolist()
    for row, position in found[:_MOST_REPORTED]:
        column = columns[position]
        text = text_of(block.row(row)[column])
        hint = "Correct it, or leave the cell empty."
        if is_number(text):
            hint = 'Use one decimal mark throughout, and check any decimal = "." or "," setting.'
        problem = f'"{text}" ({name_at(row, column)}) is not a number.'
        problems.add(InputError(problem, place=block.place(row), hint=hint))
    if len(found) > _MOST_REPORTED:
        more = f"{len(found) - _MOST_REPORTED:,} more cells are not numbers."
        problems.add(InputError(more, place=block.source))


def decimal_mark(
    sheet: Sheet,
    start: int,
    columns: Collection[int],
    setting: DecimalMark | None,
    *,
    witnesses: Collection[int] = (),
    amounts: bool = False,
) -> DecimalMark:
    """The mark that `columns` prove from row `start` on, or an error if they leave 1.234 open.

    The `witnesses` are other columns, heard only if these are silent. `amounts` says that the
    numbers may well be whole thousands, as share counts are.
    """
    if setting:
        return setting

    def written(chosen: Collection[int]) -> list[str]:
        cells = (
            row[column] for row in sheet.rows[start:] for column in chosen if column < len(row)
        )
        return [cell for cell in cells if isinstance(cell, str)]

    quoted = (row for row in sheet.rows[start:] if "," in "".join(cast(list[str], row)))
    if sheet.separator == "," and not (any(quoted) and "," in "".join(written(columns))):
        return "."
    texts = written(columns)
    for sample in (texts[:: len(texts) // _EVIDENCE_CELLS + 1], texts, texts + written(witnesses)):
        point, comma = (_parse(np.array(sample, dtype=object), mark) for mark in _GRAMMARS)
        if (point.unreadable != comma.unreadable).any():
            if point.unreadable.sum() <= comma.unreadable.sum():
                return "."
            sheet.note("read with a decimal comma.")
            return ","
    if (whole := sheet.whole()) is not sheet:
        return decimal_mark(whole, start, columns, None, witnesses=witnesses, amounts=amounts)
    as_point, as_comma = point.values[: len(texts)], comma.values[: len(texts)]
    open_cells = np.isfinite(as_point) & (as_point != as_comma)
    if not open_cells.any():
        return "."
    first = int(open_cells.argmax())
    text, value = texts[first].strip(), f"{as_point[first]:.15g}"
    if sheet.separator == "," and (amounts or (as_point == as_comma).any()):
        sheet.note(f'read "{text}" as {value}, as commas separate the columns.')
        return "."
    row = next(row for row in range(start, len(sheet.rows)) if texts[first] in sheet.rows[row])
    raise InputError(
        f'"{text}" could be {value} or {as_comma[first]:.15g}, and no other cell settles it.',
        place=sheet.place(row),
        hint='Set decimal = "." for the first or decimal = "," for the second.',
    )


def assume_unit(sheet: Sheet, numbers: Numbers, unit: Unit, what: str) -> None:
    """Apply the unit that a header or title gives to `what`, and say so."""
    sizes = np.abs(numbers.values[(numbers.powers == 0) & np.isfinite(numbers.values)])
    if unit.power == -2 and not sheet.separator and 0 < sizes.max(initial=0) < 1:
        # A workbook stores a cell that shows 4% as 0.04, and the format cannot be seen here.
        raise InputError(
            f"{what} is labelled as percent, but {sizes.max():g} could be "
            f"{sizes.max():g}% or a cell that shows {100 * sizes.max():g}%.",
            place=sheet.source,
            hint="Format the cells as percentages and take the % out of the label, or save as CSV.",
        )
    if unit.power and len(sizes):
        name = {-4: "basis points", -2: "percent"}.get(unit.power, f"units of {10**unit.power:,}")
        sheet.note(f"read {what} as {name}, as the file states.")
    if unit:
        numbers.assume(unit)
