"""A cursor over one view or limit.

What is a name depends on the user's assets (BRK-B, 0700, "Oil and Gas", LOW), so the
parsers ask for what they expect next instead of splitting the text into tokens first.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from priorfolio.core.capacity import STATEMENT_CHARACTERS
from priorfolio.core.errors import InputError, did_you_mean, listed
from priorfolio.core.units import NUMBER, UNIT, missing_percent_sign, scaled
from priorfolio.language.names import Name, Vocabulary

_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|„([^“]+)“|‘([^’]+)’|\'([^\']+)\'')
_NAME_END = re.compile(r"(?<=\S)(?=[\s<>=≤≥+,;]|\.?$)")
_AMOUNT = rf"({NUMBER})\s*({UNIT})?(?![\w]|[.,]\d)"
_EXCERPT_WIDTH = 100
_LONGEST_NAME = 200  # characters; a longer name needs quotes


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    """A match may not end inside a word."""
    return re.compile(rf"(?:{pattern})(?:(?<!\w)|(?!\w))", re.IGNORECASE)


@lru_cache(maxsize=64)
def _name_stop(until: str) -> re.Pattern[str]:
    """Anchored on a character, so that the search skips along instead of trying each word."""
    return re.compile(rf" (?:{until})(?!\w)|[<>=≤≥+,]", re.IGNORECASE)


@lru_cache(maxsize=1024)
def _either_spacing(column: str) -> str:
    return "[_ ]".join(map(re.escape, re.split(r"[_\s]+", column)))


class Amount(NamedTuple):
    digits: str
    unit: str | None
    value: float
    span: tuple[int, int]


class Scanner:
    def __init__(self, text: str, place: str, vocabulary: Vocabulary, examples: str) -> None:
        STATEMENT_CHARACTERS.check(len(text), place)
        self.text = " ".join(text.split())
        self.place = place
        self.vocabulary = vocabulary
        self.examples = examples
        self.at = 0

    def _advance(self, to: int) -> None:
        self.at = to + self.text.startswith(" ", to)

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := _compiled(pattern).match(self.text, self.at):
            self._advance(match.end())
        return match

    def sees(self, pattern: str) -> bool:
        return bool(_compiled(pattern).match(self.text, self.at))

    def keyword(self, pattern: str) -> re.Match[str] | None:
        """Like `take`, where a name could also stand: one spelt exactly so comes first."""
        match = _compiled(pattern).match(self.text, self.at)
        if not match or not _NAME_END.match(self.text, match.end()):
            return None
        if any(end >= match.end() and self.vocabulary.knows(text) for text, end in self._spans()):
            return None
        return self.take(pattern)

    def column(self, columns: Iterable[str], *, over_names: bool = False) -> str | None:
        read = self.take if over_names else self.keyword
        for column in sorted(columns, key=len, reverse=True):
            if column and read(_either_spacing(column)):
                return column
        return None

    def expect(self, pattern: str, what: str) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise self.error(f"expected {what} here.")

    def finish(self) -> None:
        self.take(r"\.")
        if self.at < len(self.text):
            raise self.error("this part is not understood.", (self.at, len(self.text)))

    def optional_amount(self) -> Amount | None:
        match = self.take(_AMOUNT)
        if not match:
            return None
        amount = Amount(match[1], match[2], scaled(match[1], match[2]), match.span())
        if "," in amount.digits and re.fullmatch(r"\D*[1-9]\d{0,2},\d{3}", amount.digits):
            problem = f"{amount.digits} could have a decimal comma or a thousands mark."
            raise self.error(problem, amount.span, "Use a decimal point, and no thousands mark.")
        if not abs(amount.value) < 1e18:
            raise self.error("this number is too large.", amount.span)
        return amount

    def amount(self) -> Amount:
        if amount := self.optional_amount():
            return amount
        raise self.error("expected a number here, like 4%.")

    def fraction(self, amount: Amount, bare_limit: float) -> float:
        """The value, refusing a number without a unit that is too large to be a decimal."""
        if amount.unit is None and abs(amount.value) > bare_limit:
            excerpt = self._excerpt(amount.span)
            raise missing_percent_sign(amount.value, place=self.place, excerpt=excerpt)
        return amount.value

    def sharing_unit(self, first: Amount, second: Amount) -> Amount:
        """The first end of a range, where "2 to 8%" gives the unit once."""
        if first.unit or not second.unit or first.value == 0:
            return first
        if abs(first.value) < 1:
            problem = f"{first.digits} could be a decimal or a percentage."
            raise self.error(problem, first.span, "Give both ends a % sign.")
        return first._replace(unit=second.unit, value=scaled(first.digits, second.unit))

    def interval(self, first: Amount, second: Amount, bare_limit: float) -> tuple[float, float]:
        """The two ends of a range, the lower first."""
        lower = self.fraction(self.sharing_unit(first, second), bare_limit)
        upper = self.fraction(second, bare_limit)
        if lower > upper:
            span = first.span[0], second.span[1]
            raise self.error("this range runs backward.", span, "Put the lower end first.")
        return lower, upper

    def _spans(self) -> list[tuple[str, int]]:
        """Each stretch from here that could be a whole name, longest first."""
        text, at = self.text, self.at
        ends = [match.start() for match in _NAME_END.finditer(text, at + 1, at + _LONGEST_NAME + 2)]
        return [(text[at:end], end) for end in reversed(ends) if end <= at + _LONGEST_NAME]

    def sees_weight(self) -> bool:
        """Whether a number comes next that is not the start of a name, as in 0700."""
        return self.sees(_AMOUNT) and not any(
            self.vocabulary.knows(text) for text, _ in self._spans()
        )

    def name(self, until: str, keywords: Iterable[str] = ()) -> Name:
        """An asset or a group.

        `until` matches what may follow, to delimit an unknown name. `keywords` are what
        else the user may have meant.
        """
        start = self.at
        column = self.column(self.vocabulary.qualifiers)
        quoted = _QUOTED.match(self.text, self.at)
        stop = _name_stop(until).search(self.text, self.at + 1)
        phrase = self.text[self.at : stop.start() if stop else None].rstrip()
        spans = [(quoted[quoted.lastindex or 0], quoted.end())] if quoted else self._spans()
        # Without a word that ends the name, a loose match may be longer than an exact one.
        for lookup in (self.vocabulary.exactly, self.vocabulary.loosely)[not stop :]:
            for text, end in spans:
                # "Gold" followed by "Minres" is a misspelt longer name, not Gold.
                if not (found := lookup(text)) or not (
                    quoted or not stop or len(text) >= len(phrase)
                ):
                    continue
                if found := [name for name in found if column in (None, name.column)]:
                    self._advance(end)
                    return self._only(found, bool(quoted), (start, end))
        if column and (found := self.vocabulary.loosely(column)):
            return self._only(found, False, (start, self.at))
        unknown, end = spans[0] if quoted else (phrase, self.at + len(phrase))
        if not unknown:
            raise self.error("expected the name of an asset or group here.")
        hint = did_you_mean(unknown[:200], [*self.vocabulary.spellings, *keywords])
        raise self.error(
            f'no asset or group is called "{unknown[:200]}".',
            (self.at, end),
            hint if stop or quoted else f"{hint}\n{self.examples}",
        )

    def _only(self, found: list[Name], quoted: bool, span: tuple[int, int]) -> Name:
        if len(found) == 1:
            return found[0]
        members = self.vocabulary.members
        assets = [name for name in found if name.column is None]
        if quoted and len(assets) == 1:
            return assets[0]
        found = sorted(found, key=lambda name: (name.column or "", name.text))
        if all(np.array_equal(members(name), members(found[0])) for name in found[1:]):
            return found[0]
        ways = [
            f'{name.column} "{name.text}"' if name.column else f'"{name.text}"' for name in found
        ]
        raise self.error(
            f'"{found[0].text}" has more than one meaning.',
            span,
            f"Write one of {listed(ways)}. A name in quotes, alone, is the asset.",
        )

    def error(
        self, problem: str, span: tuple[int, int] | None = None, hint: str = ""
    ) -> InputError:
        span = span or (self.at, (self.text + " ").find(" ", self.at))
        return InputError(
            problem, place=self.place, excerpt=self._excerpt(span), hint=hint or self.examples
        )

    def _excerpt(self, span: tuple[int, int]) -> str:
        first = max(0, span[0] - _EXCERPT_WIDTH // 2)
        shown = self.text[first : first + _EXCERPT_WIDTH]
        marked = min(len(self.text[span[0] : span[1]].rstrip()), _EXCERPT_WIDTH // 2)
        return f"{shown}\n{' ' * (span[0] - first)}{'^' * max(marked, 1)}"
