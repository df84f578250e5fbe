"""Single cells: their text, and the ways of writing "nothing here"."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# A float is a number that the file stores as one, so no locale can change its meaning.
Cell: TypeAlias = str | float
Row: TypeAlias = list[Cell]
Cells: TypeAlias = NDArray[np.object_]

_MISSING = re.compile(
    r"|[-–—.:?]+|\$\s*-+|n[./]?[acdm]\.?|n\.\s?v\.|k\.\s?a\.|nan|nat|null|none|missing|<na>"
    r"|#n/[abd]\b.*|#nv|#i/t|#saknas!",  # the spreadsheet's #N/A, by vendor and language
    re.IGNORECASE,
)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")
_SUMMARY = re.compile(
    r"((account|grand|portfolio|positions?|overall|sub)[ -]?)?"
    r"(totals?|totale|totaal|totalt|sum|summe|somme|suma|gesamt|gesamtsumme|average|mean)"
    r"( (général|general|portfolio|value|account))?:?",
    re.IGNORECASE,
)


def text_of(cell: Cell) -> str:
    """What a person sees in the cell, so that names that look equal are equal."""
    if not isinstance(cell, str):
        return "" if cell != cell else f"{cell:.15g}"
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    elif " " not in cell and "=" not in cell:
        return cell
    text = " ".join(cell.split())
    # ="0700" is how exports stop a spreadsheet from dropping the zero.
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def texts_of(row: Row, width: int = 0) -> list[str]:
    """The text of each cell, padded with blanks to `width`."""
    return [text_of(cell) for cell in row] + [""] * (width - len(row))


def key_of(header: str) -> str:
    """A header without its case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", header).casefold()))


def keys(words: str) -> tuple[str, ...]:
    """The keys of a list of headers written with spaces between them."""
    return tuple(map(key_of, words.split()))


def usual_spellings(texts: Sequence[str], counts: Sequence[int]) -> dict[str, str]:
    """Distinct texts that differ from a more common one only in case, width or a final stop."""
    usual: dict[str, str] = {}
    respelled = {}
    oddness = {
        text: (-count, text.endswith("."), not text.isascii(), text.islower(), text.isupper())
        for text, count in zip(texts, counts, strict=True)
    }
    for text in sorted(texts, key=oddness.__getitem__):
        folded = unicodedata.normalize("NFKC", text).casefold().removesuffix(".") or text
        if usual.setdefault(folded, text) != text:
            respelled[text] = usual[folded]
    return respelled


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text) is not None


def is_summary(label: str) -> bool:
    """Whether this is what people call a row that adds up the others."""
    return _SUMMARY.fullmatch(label) is not None


def is_comment(text: str) -> bool:
    return text.startswith(("# ", "##", "//", "```")) or text == "#"
