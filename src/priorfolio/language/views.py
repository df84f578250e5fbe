"""The view language: "AAPL returns 10%", "Energy beats Tech by 3% ± 2%"."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, TypeAlias

from priorfolio.core.errors import InputError
from priorfolio.core.units import fraction, percent
from priorfolio.language.names import Name, Vocabulary
from priorfolio.language.scanner import Scanner

Holding: TypeAlias = Name | Literal["cash", "benchmark"]
Basket: TypeAlias = tuple[tuple[Holding, float], ...]  # weights sum to 1

_EXAMPLES = (
    'Views read like "AAPL returns 10%", "Gold beats cash by 4%" or '
    '"Energy beats 40% Tech + 60% Utilities by 3% ± 2%".'
)
_RETURNS = r"(?:will )?(?:returns?|earns?)"
_BEATS = r"(?:will )?(?:beats?|outperforms?)"
_TRAILS = r"(?:will )?(?:trails?|lags?|underperforms?)"
_VERBS = f"{_RETURNS}|{_BEATS}|{_TRAILS}|reaches"
_YEARLY = r"(?:a|per) (?:year|annum)|p\.a\.|annually"
_CONFIDENCE_WORDS = {"low": 0.25, "medium": 0.5, "high": 0.75, "certain": 1.0}
_LARGEST_DECIMAL = 0.4999  # "by 0.5" is as likely half a percent as fifty
_SDS_IN_INTERVAL = 2 * NormalDist().inv_cdf(0.95)  # "a to b" is a 90% interval


@dataclass(frozen=True)
class Statement:
    """winner − loser is expected to be `margin` a year; with no loser, a total return."""

    winner: Basket
    loser: Basket | None
    margin: float
    sd: float | None = None
    confidence: float | None = None


def parse_view(text: str, place: str, vocabulary: Vocabulary) -> Statement:
    scan = Scanner(text, place, vocabulary, _EXAMPLES)
    winner, loser = _basket(scan, _VERBS), None
    if scan.take(r"[<>]|reaches"):
        raise scan.error(
            "rankings and price targets are not supported yet.",
            (0, len(scan.text)),
            'State a return or a margin, like "A beats B by 2%".',
        )
    if not scan.take(_RETURNS):
        trails = scan.take(_TRAILS)
        if not trails:
            scan.expect(_BEATS, '"returns", "beats" or "trails"')
        loser = _basket(scan, "by")
        scan.expect("by", '"by" and a margin')
        if trails:
            winner, loser = loser, winner
    margin, sd = _estimate(scan)
    if loser is None and margin <= -1:
        raise scan.error("an expected return cannot be -100% or less.", (0, len(scan.text)))
    scan.take(_YEARLY)
    confidence = None
    if stated := scan.take(r",? ?(?:with (.{1,20}?) confidence|confidence (\S{1,20}?)\.?$)"):
        confidence = parse_confidence(stated[1] or stated[2], place)
    scan.finish()
    return Statement(winner, loser, margin, sd, confidence)


def parse_confidence(value: object, place: str) -> float:
    """From 0 to 1, given as "60%", 0.6, "low", "medium", "high" or "certain"."""
    if (word := str(value).strip().lower()) in _CONFIDENCE_WORDS:
        return _CONFIDENCE_WORDS[word]
    hint = 'Write a share from 0% to 100%, like "60%" or 0.6, or low, medium or high.'
    try:
        share = fraction(value, bare_limit=float("inf"))
    except InputError:
        raise InputError(f'"{value}" is not a confidence.', place=place, hint=hint) from None
    if not 0 <= share <= 1:
        if 1 < share <= 100 and "%" not in word:
            hint = f'If you mean {share:g}%, write "{share:g}%" or {share / 100:g}.'
        raise InputError(f"a confidence of {value} is outside 0 to 1.", place=place, hint=hint)
    return share


def _basket(scan: Scanner, until: str) -> Basket:
    start, parts = scan.at, [_part(scan, until)]
    while scan.take(r"\+"):
        parts.append(_part(scan, until))
    weights = [weight for _, weight in parts if weight is not None]
    if not weights:
        return tuple((holding, 1 / len(parts)) for holding, _ in parts)
    total, span = sum(weights), (start, scan.at)
    if len(weights) < len(parts):
        raise scan.error("only some of these have a weight.", span, "Give all a weight, or none.")
    if abs(total - 1) > 0.0101:  # three thirds may be written 33% each
        problem = f"these weights add up to {percent(total)}."
        raise scan.error(problem, span, "Make them add up to 100%.")
    return tuple((part[0], weight / total) for part, weight in zip(parts, weights, strict=True))


def _part(scan: Scanner, until: str) -> tuple[Holding, float | None]:
    weight, start = None, scan.at
    if not scan.sees_name() and (amount := scan.optional_amount()):
        if amount.unit or abs(amount.value) <= 1:
            weight = amount.value
            scan.take(r"[*×]")
        else:
            scan.at = start  # a name that starts with digits, such as 30 Year
    if scan.keyword("cash"):
        return "cash", weight
    if scan.keyword("(?:the )?benchmark|the market"):
        return "benchmark", weight
    return scan.name(until), weight


def _estimate(scan: Scanner) -> tuple[float, float | None]:
    """The expected value and, if it is stated, its standard deviation."""
    ranged = scan.take("between")
    first = scan.amount()
    if scan.expect("and", '"and"') if ranged else scan.take("to"):
        second = scan.amount()
        ends = scan.sharing_unit(first, second), second
        low, high = (scan.fraction(end, _LARGEST_DECIMAL) for end in ends)
        if low > high:
            span = first.span[0], second.span[1]
            raise scan.error("this interval runs backward.", span, "Put the lower end first.")
        return (low + high) / 2, (high - low) / _SDS_IN_INTERVAL
    if not scan.take(r"±|\+/?[-−–]"):
        return scan.fraction(first, _LARGEST_DECIMAL), None
    second = scan.amount()
    if second.value < 0:
        raise scan.error("a standard deviation cannot be negative.", second.span)
    mean = scan.fraction(scan.sharing_unit(first, second), _LARGEST_DECIMAL)
    return mean, scan.fraction(second, _LARGEST_DECIMAL)
