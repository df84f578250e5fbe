"""Which columns of a dated table hold the numbers, and whose they are."""

import re
from dataclasses import dataclass

import numpy as np

from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.files import fields
from priorfolio.files.cells import key_of, text_of, texts_of
from priorfolio.files.date_spellings import is_date, month_named
from priorfolio.files.layout import Layout
from priorfolio.files.numbers import (
    Numbers,
    is_number,
)
from priorfolio.files.sheet import Block, NoTable, stray_cell
from priorfolio.files.units import NO_UNIT, Unit, bracketed_unit

_DOWNLOAD_WORDS = re.compile(r"( (stock price history|historical data))?( \(\d\))?$", re.I)


@dataclass(frozen=True)
class Kind:
    """What sort of numbers a dated table should hold."""

    name: str
    field_keys: tuple[str, ...]  # the vendors' fields that hold them, best first
    sheet_words: tuple[str, ...]  # the first is also a field
    powers: range = range(0)  # the units that a title may state
    name_headers: tuple[str, ...] = fields.ASSET
    money: bool = False


@dataclass(frozen=True)
class Column:
    position: int
    asset: str
    field: str = ""
    unit: Unit = NO_UNIT


def value_columns(layout: Layout, kind: Kind) -> list[Column]:
    return _wide_columns(layout) if layout.fields is None else _field_columns(layout, kind)


def _wide_columns(layout: Layout) -> list[Column]:
    if len(layout.header) < 20 and sum(bool(month_named(key_of(h))) for h in layout.header) >= 10:
        raise InputError(
            "the columns are months, not assets.",
            place=layout.sheet.source,
            hint="Give each month a row with its date, and each asset a column.",
        )
    columns = []
    last = max(position for position, header in enumerate(layout.header) if header)
    for position, header in enumerate(layout.header[: last + 1]):
        if position != layout.date_column:
            stem, unit = bracketed_unit(header)
            # Only "(%)" is not part of the name: "(B)" is a share class, "(USD)" a listing.
            name, unit = (
                (stem, unit) if unit.power == -2 and stem else (header, Unit(0, unit.currency))
            )
            columns.append(Column(position, name, "", layout.units[position] or unit))
    return columns


def _field_columns(layout: Layout, kind: Kind) -> list[Column]:
    """For each asset, the column with the best of the fields that hold this kind of number."""
    sheet, headers = layout.sheet, layout.fields or []
    owners = layout.assets or [_DOWNLOAD_WORDS.sub("", text_of(sheet.name))] * len(headers)
    offered = [
        Column(position, owners[position], field, layout.units[position] or unit)
        for position, (field, unit) in enumerate(map(fields.field_of, headers))
        if headers[position] and position not in layout.text_columns
    ]
    # Investing.com's "Change %" is a return; Stooq's "Change" in points is not.
    wanted = [
        c for c in offered if c.field in kind.field_keys and (c.field != "change" or c.unit.power)
    ]
    if not wanted and layout.asset_column is not None:
        opening = sheet.rows[layout.start : layout.start + 30]
        numeric = [
            column
            for column in offered
            if key_of(headers[column.position]) not in fields.ASSET
            and any(any(map(is_number, row[column.position :][:1])) for row in opening)
        ]
        wanted = numeric if len(numeric) == 1 and not numeric[0].field else []
    if not wanted:
        raise NoTable(
            f"none of the columns {listed(dict.fromkeys(headers[c.position] for c in offered))} "
            f"holds {kind.name}.",
            place=sheet.source,
            hint=f'Check that this is the right file, or call the column "{kind.sheet_words[0]}".',
        )
    rank = {field: place for place, field in enumerate((*kind.field_keys, ""))}
    best: dict[str, str] = {}
    for column in sorted(wanted, key=lambda column: rank[column.field]):
        best.setdefault(column.asset, column.field)
    chosen = [column for column in wanted if best[column.asset] == column.field]
    if layout.assets is None and len(chosen) > 1:
        raise InputError(
            f'{len(chosen)} columns are called "{headers[chosen[0].position]}".',
            place=sheet.source,
            hint="Put each asset's name above its column.",
        )
    _refuse_own_dates(layout, [column.position for column in chosen])
    used = listed(dict.fromkeys(f'"{headers[column.position]}"' for column in chosen))
    if layout.asset_column is not None:
        sheet.note(f'{kind.name} are from {used}, and names from "{headers[layout.asset_column]}".')
    else:
        named = ", and are named after the file" * (layout.assets is None)
        sheet.note(f"{kind.name} are from {used}{named}.")
    return chosen


def _refuse_own_dates(layout: Layout, positions: list[int]) -> None:
    """Side-by-side downloads each bring their dates, and the rows then do not line up."""
    first = texts_of(layout.sheet.rows[layout.start], len(layout.header))
    for column in range(positions[0] + 1, positions[-1]):
        titled = layout.header[column].lower() in ("date", "dates")
        if column == layout.date_column or not (titled or not is_number(first[column])):
            continue
        if is_date(first[column]):
            for row, cells in enumerate(layout.sheet.whole().rows[layout.start :], layout.start):
                texts = texts_of(cells, len(first))
                if texts[column] != texts[layout.date_column] and is_date(texts[column]):
                    raise InputError(
                        f"column {column + 1} has its own dates, which differ from the first.",
                        place=layout.sheet.whole().place(row),
                        hint="Use one column of dates, or a folder with one file an asset.",
                    )


def without_annotations(
    layout: Layout, block: Block, columns: list[Column], numbers: Numbers, problems: Problems
) -> tuple[list[Column], Numbers]:
    """Drop the columns of a wide table that are remarks or row numbers, not assets."""
    kept, ignored = [], []
    for place, column in enumerate(columns):
        unnamed = not column.asset or column.asset.startswith("Unnamed: ")
        left = column.position < layout.date_column
        if not (unnamed or left or column.position in block.texts):
            kept.append(place)
            continue
        values, key = numbers.values[:, place], key_of(column.asset)
        if np.isnan(values).all():
            cells = texts_of(block.cells(column.position)[numbers.unreadable[:, place]].tolist())
            # Prices in a form that cannot be read are a fault, not a remark.
            words = not all(is_number(re.sub(r"[^\d.,]", "", text)) for text in cells[:20])
            annotation = words or unnamed or key in (*fields.NOTES, *fields.DATE)
            annotation = annotation or (bool(cells) and is_date(cells[0]))
        else:
            counter = left and (values % 1 == 0).all() and not numbers.unreadable[:, place].any()
            annotation = key in (*fields.NOTES, "date") or bool(
                counter and (unnamed or key in ("", "index", "no", "row", "id", *fields.DATE))
            )
            if unnamed and not annotation:
                row = int(np.isfinite(values).argmax())
                problems.add(stray_cell(text_of(block.row(row)[column.position]), block.place(row)))
        if not annotation:
            kept.append(place)
        elif column.asset:
            ignored.append(f'"{column.asset}"')
    if not kept:
        raise NoTable("no column beside the dates holds numbers.", place=block.source)
    if ignored:
        layout.sheet.note(f"ignored {listed(ignored)}: text or row numbers, not an asset.")
    if len(kept) == len(columns):
        return columns, numbers
    _refuse_own_dates(layout, [columns[place].position for place in kept])
    return [columns[place] for place in kept], numbers[:, kept]
