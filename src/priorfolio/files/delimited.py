"""Text files with separators, plain or gzipped."""

import csv
import gzip
import io
import re
import statistics
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices
from priorfolio.core.capacity import FILE_CELLS, Capacity
from priorfolio.core.errors import InputError
from priorfolio.files.cells import Row, is_missing
from priorfolio.files.options import DecimalMark
from priorfolio.files.sheet import SEARCHED_ROWS, Block, Sheet

SEPARATORS = ",;\t|"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]  # the last decodes almost any bytes
_OPENING_BYTES = 1 << 16
_OPENING_LINES = 8  # past those bytes, so that a very wide header is followed by some data
_CORNER = re.compile(r'(?:[^;\t|]{0,99}[;\t|]){20}|(?:(?:"[^"]*"|[^,";\t|]*),){20}')  # 20 cells
_SAMPLED_COLUMNS = 300
_GZIP_BEST_RATIO = 1032


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if it is gzipped."""
    try:
        with path.open("rb") as stream:
            packed = stream.peek(2).startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if packed else stream
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {reason}.", place=str(path)) from error


def refuse_past(limit: Capacity, path: Path, marks: bytes, spare: int = 0) -> None:
    """Count `marks` without keeping the file, and stop as soon as they pass the limit."""
    with opened(path) as stream:
        growth = _GZIP_BEST_RATIO if isinstance(stream, gzip.GzipFile) else 1
        if path.stat().st_size * growth <= limit.most:
            return
        count = -spare
        while chunk := stream.read(1 << 20):
            codes = np.frombuffer(chunk, np.uint8)
            count += sum(int(np.count_nonzero(codes == mark)) for mark in marks)
            if count > limit.most:
                problem = f"past the limit of {limit.most:,} {limit.what}."
                raise InputError(problem, place=path.name, hint=limit.remedy)


def decoded(data: bytes, source: str) -> tuple[str, str]:
    """The text, with line ends as `\\n`, and the name of its encoding."""
    from charset_normalizer import from_bytes

    # A table full of signs is not prose, so how messy it looks must not choose the encoding.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=np.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise InputError("this is not a text file.", place=source, hint="Save it as UTF-8 CSV.")
    text = str(match).replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n"), match.encoding


def separator_in(sample: str) -> str:
    from clevercsv import Detector

    # It favours a split into cells of types that it knows, and "0.01 €" is not among them.
    skeleton = re.sub(rf'[^{SEPARATORS}"\n]+', "1", sample)
    dialect = Detector().detect(skeleton, delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or ","


def split(text: str, separator: str, source: str) -> tuple[list[Row], list[int]]:
    """The rows, and the line that each starts on."""
    written = list(io.StringIO(text))
    reader = csv.reader(written, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    lines = [1]
    try:
        for row in reader:
            if reader.line_num > lines[-1]:  # a stray quote swallows the rows below it
                spanned = written[lines[-1] - 1 : reader.line_num]
                list(csv.reader(spanned, reader.dialect, strict=True))
            rows.append(cast(Row, row))
            lines.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(
            "a quote opens here and is not closed, or a cell is far too long.",
            place=f"{source}, line {lines[-1]}",
            hint='Close the quote. Inside a quoted cell, write " twice.',
        ) from error
    return rows, lines[:-1]


def _sample(text: str) -> str:
    """A small corner of the table, since finding the dialect takes longer than reading."""
    lines = [line for line in text.split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS] if line.strip()]
    corners = [_CORNER.match(line) for line in lines]
    lines = [cut[0] if cut else line[:1000] for cut, line in zip(corners, lines, strict=True)]
    # Titles and disclaimers may outnumber the rows of a short table, but hold fewer separators.
    counts = [len(re.findall(r"[;\t|]|,(?! [^\W\d])", line)) for line in lines]
    typical = statistics.median([count for count in counts if count] or [0])
    tabular = [line for line, count in zip(lines, counts, strict=True) if 2 * count >= typical]
    return "\n".join(tabular[:15])


def read_delimited(path: Path, name: str, whole: bool = False) -> Sheet:
    with opened(path) as stream:
        data = b"".join([*stream.readlines(_OPENING_BYTES), *islice(stream, _OPENING_LINES)])
        more = bool(stream.read(1))
        # UTF-16 and quoted line breaks cannot be cut at a newline byte.
        if more and (whole or b"\0" in data[:100] or data.count(b'"') % 2):
            refuse_past(FILE_CELLS, path, SEPARATORS.encode())
            stream.seek(0)
            data, more = stream.read(), False
    text, encoding = decoded(data, path.name)
    if told := re.match(r'"?sep=([,;\t|])"?.*', text):
        separator, text = told[1], text[told.end() :]
    else:
        separator = separator_in(_sample(text))
    rows, lines = split(text, separator, path.name)
    sheet = Sheet(source=path.name, name=name, rows=rows, lines=lines, separator=separator)
    if more:
        refuse_past(FILE_CELLS, path, f"{separator}\n".encode())
        sheet = _LargeText(**vars(sheet), path=path, encoding=encoding)
    note_dialect(sheet, encoding)
    return sheet


def note_dialect(sheet: Sheet, encoding: str) -> None:
    if encoding not in ("ascii", "utf_8"):
        sheet.note(f"read as {encoding.replace('_', '-')} text.")
    if sheet.separator not in ",":
        shown = "tabs" if sheet.separator == "\t" else f'"{sheet.separator}"'
        sheet.note(f"columns are separated by {shown}.")


@dataclass(frozen=True, eq=False, kw_only=True)
class _LargeText(Sheet):
    """The opening rows give the layout; pandas then turns plain numbers into floats in bulk."""

    path: Path
    encoding: str

    def whole(self) -> Sheet:
        return replace(read_delimited(self.path, self.name, whole=True), notices=self.notices)

    def block(
        self, start: int, text_columns: Collection[int] = (), mark: DecimalMark = "."
    ) -> Block:
        try:
            return self._bulk(start, text_columns, mark)
        except (ValueError, KeyError, OSError, EOFError, zlib.error, OverflowError):
            # Something is irregular. Row by row is slower, but can name the line.
            return self.whole().block(start)

    def _bulk(self, start: int, text_columns: Collection[int], mark: DecimalMark) -> Block:
        opening = cast(list[list[str]], self.rows[start:])
        width, above = len(opening[0]), self.lines[start] - 1
        numeric = [column for column in range(width) if column not in text_columns]
        sampled = numeric[:_SAMPLED_COLUMNS]
        cells = {row[column] for row in opening[:50] if len(row) == width for column in sampled}
        # Any other marker leaves its column as text, to be read cell by cell.
        markers = ["", "NaN", "nan", "null", "NA", "N/A", "#N/A", *filter(is_missing, cells)]
        grouped = mark == "," != self.separator
        read = partial(self._read, skiprows=start, decimal=mark, thousands="." if grouped else None)
        if len(text_columns) < 2:
            frame = read(na_values=markers, converters=dict.fromkeys(text_columns, str))
        else:
            # A long table. Letting pandas find that a column is text is quicker than telling it,
            # but where that fails, a name such as 0700 has become a number.
            read = partial(read, na_values=dict.fromkeys(numeric, markers))
            frame = read()
            if not all(pd.api.types.is_string_dtype(frame[column]) for column in text_columns):
                frame = read(dtype=dict.fromkeys(text_columns, str))
            frame = frame.astype(dict.fromkeys(text_columns, "category"))
        block = Block.of_frame(self.source, frame, self.lines[start])
        unparsed = (cell for j in numeric if j in block.texts for cell in block.cells(j))
        if block.width != max(map(len, self.rows[start - 1 :])) or any(
            "\0" in cell if isinstance(cell, str) else isinstance(cell, bool) for cell in unparsed
        ):
            raise ValueError("pandas read the cells otherwise than they were written")
        if grouped:
            self._check_thousands(block, above)
        last = block.texts.get(width - 1, block.numbers[:, -1])
        if pd.isna(last).any() or (width - 1 in text_columns and "" in last):
            block = replace(block, lengths=self._lengths(above, len(frame)))
        return block

    def _read(self, **how: Any) -> pd.DataFrame:
        with opened(self.path) as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame: pd.DataFrame = pd.read_csv(
                # Given a path, pandas can share the work between cores.
                stream if isinstance(stream, gzip.GzipFile) else self.path,
                compression=None,
                encoding="cp1252" if self.encoding == "cp1252" else "utf-8",
                sep=self.separator,
                header=None,
                skip_blank_lines=False,
                keep_default_na=False,
                **how,
            )
        return frame

    def _lengths(self, above: int, rows: int) -> Indices:
        """pandas pads a short row in silence."""
        separator = self.separator.encode()
        with opened(self.path) as stream:
            lengths = [line.count(separator) + 1 for line in islice(stream, above, None)]
        if len(lengths) != rows:
            raise ValueError("rows are not lines")
        return np.array(lengths)

    def _check_thousands(self, block: Block, above: int) -> None:
        """pandas drops a thousands point wherever it is, and so would read 1.5 as 15."""
        misplaced = re.compile(rb"\.(?:(?!\d{3}(?!\d))|(?<=\d{4}\.)|(?<=\D0\.)|(?<=\D\.))")
        kept = [cell for j in block.texts for cell in block.cells(j) if isinstance(cell, str)]
        with opened(self.path) as stream:
            body = b"".join(islice(stream, above, None))
        in_text = misplaced.findall("\n".join(["", *kept]).encode())
        if len(misplaced.findall(b"\n" + body)) != len(in_text):
            raise ValueError("a point is not a thousands mark")
