"""The view language: "AAPL returns 10%", "Energy beats Tech by 3% ± 2%", "LLY > MRK > PFE"."""

from statistics import NormalDist

from priorfolio.core.errors import InputError
from priorfolio.core.units import fraction, percent, years
from priorfolio.language.names import Name, Vocabulary
from priorfolio.language.ranges import COMPARISONS, parse_range
from priorfolio.language.scanner import Scanner
from priorfolio.language.statements import (
    Basket,
    Claim,
    Estimate,
    Holding,
    PriceTarget,
    Ranking,
    RiskClaim,
    Statement,
    Withdrawal,
    spread,
)

_EXAMPLES = (
    'Views read like "AAPL returns 10%", "Energy beats 40% Tech + 60% Utilities by 3% ± 2%", '
    '"LLY > MRK > PFE", "NVDA reaches 150" or "AAPL volatility 40%".'
)
_RETURNS = r"(?:will )?(?:returns?|earns?)"
_BEATS = r"(?:will )?(?:beats?|outperforms?)"
_TRAILS = r"(?:will )?(?:trails?|lags?|underperforms?)"
_REACHES = r"(?:will )?reach(?:es)?"
_VOLATILITY = r"(?:has (?:a )?)?vol(?:atility)?(?: of)?"
_VERBS = f"{_RETURNS}|{_BEATS}|{_TRAILS}|{_REACHES}|{_VOLATILITY}"
_YEARLY = r"(?:a|per) (?:year|annum)|p\.a\.|annually"
_CONFIDENCE = r",? ?(?:with (.{1,20}?) confidence|confidence (\S{1,20}?)\.?$)"
_CONFIDENCE_WORDS = {"low": 0.25, "medium": 0.5, "high": 0.75, "certain": 1.0}
_LARGEST_DECIMAL = 0.4999  # "by 0.5" is as likely half a percent as fifty
_SDS_IN_INTERVAL = 2 * NormalDist().inv_cdf(0.95)  # "a to b" is a 90% interval


def parse_view(text: str, place: str, vocabulary: Vocabulary) -> tuple[Statement, float | None]:
    """What the view says, and the confidence if the text gives one."""
    scan = Scanner(text, place, vocabulary, _EXAMPLES)
    said = _withdrawal(scan) if scan.keyword("withdraws?") else _claim(scan)
    stated = scan.take(_CONFIDENCE)
    scan.finish()
    return said, parse_confidence(stated[1] or stated[2], place) if stated else None


def _claim(scan: Scanner) -> Claim:
    if scan.keyword("(?:the )?correlation (?:of|between)"):
        first = _basket(scan, "and|with")
        scan.expect("and|with", '"and"')
        pair = first, _basket(scan, rf"is|{COMPARISONS}|[-−]?\.?\d\S*$")
        return RiskClaim("correlation", pair, *_risk_range(scan))
    if scan.keyword("(?:the )?(?:chance|probability) that"):
        return _tail(scan)
    if scan.keyword("(?:the )?volatility of"):
        basket = _basket(scan, rf"is|{COMPARISONS}|\d\S*$")
        return RiskClaim("volatility", (basket,), *_risk_range(scan))
    start, first = scan.at, _basket(scan, _VERBS)
    if scan.take(_VOLATILITY):
        return RiskClaim("volatility", (first,), *_risk_range(scan))
    if scan.take(_REACHES):
        return _price_target(scan, first, start)
    if arrow := scan.take("[<>]"):
        baskets = [first, _basket(scan, "with|confidence")]
        while scan.take(arrow[0]):
            baskets.append(_basket(scan, "with|confidence"))
        return Ranking(tuple(baskets if arrow[0] == ">" else reversed(baskets)))
    winner, loser = (first, None) if scan.take(_RETURNS) else _contest(scan, first)
    if loser is not None:
        scan.expect("by", '"by" and a margin')
    side = 1 if scan.take("at least|more than") else -1 if scan.take("at most|less than") else 0
    margin, sd = _estimate(scan)
    if side and sd is not None:
        raise scan.error("a floor or a ceiling takes no range.", (start, scan.at))
    if loser is None and margin <= -1:
        raise scan.error("an expected return cannot be -100% or less.", (start, scan.at))
    scan.take(_YEARLY)
    return Estimate(winner, loser, margin, sd, side)


def _contest(scan: Scanner, first: Basket) -> tuple[Basket, Basket]:
    if scan.take(_TRAILS):
        return _basket(scan, "by"), first
    scan.expect(_BEATS, '"returns", "beats", "trails" or ">"')
    return first, _basket(scan, "by")


def _withdrawal(scan: Scanner) -> Withdrawal:
    """Takes a whole view, or only what it is about: "AAPL", "Energy beats Tech"."""
    start = scan.at
    try:
        return Withdrawal(_claim(scan).subject)
    except InputError:
        if scan.at < len(scan.text.rstrip(".")):
            raise
    scan.at = start
    first = _basket(scan, _VERBS)
    if scan.take(_VOLATILITY):
        return Withdrawal(RiskClaim("volatility", (first,)).subject)
    if scan.take(_RETURNS) or scan.sees(r"\.?$"):
        return Withdrawal(spread(first))
    return Withdrawal(spread(*_contest(scan, first)))


def _price_target(scan: Scanner, basket: Basket, start: int) -> PriceTarget:
    asset = basket[0][0]
    if len(basket) > 1 or not isinstance(asset, Name) or asset.column is not None:
        raise scan.error("only a single asset has a price to reach.", (start, scan.at))
    scan.take("[$€£]")
    amount = scan.amount()
    if amount.unit or amount.value <= 0:
        raise scan.error("expected a price above zero, like 150.", amount.span)
    return PriceTarget(asset, amount.value)


def _tail(scan: Scanner) -> RiskClaim:
    basket = _basket(scan, "falls|loses|drops")
    scan.expect("(?:falls|loses|drops)(?: by| more than)?", '"falls"')
    fall = scan.fraction(scan.amount(), 0.99)
    span = scan.expect(r"in (?:an?|one|(\d+)) ?(day|week|month|quarter|year)s?", '"in a month"')
    count, unit = int(span[1] or 1), span[2].lower()
    period = years(f"{3 * count}m" if unit == "quarter" else f"{count} {unit}", place=scan.place)
    return RiskClaim("tail", (basket,), *_risk_range(scan), -abs(fall), period)


def _risk_range(scan: Scanner) -> tuple[float, float]:
    start = scan.at
    if scan.sees(COMPARISONS):
        if (allowed := parse_range(scan)).relative:
            raise scan.error("give this as a figure of its own.", (start, scan.at))
        return allowed.lower, allowed.upper
    scan.take("is")
    figure = scan.fraction(scan.amount(), 1.0)
    return figure, figure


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
    if scan.sees_weight():
        amount = scan.amount()
        if amount.unit or abs(amount.value) <= 1:
            weight = amount.value
            scan.take(r"[*×]")
        else:
            scan.at = start  # a name that starts with digits, such as 30 Year
    if word := scan.keyword("(cash)|(?:the )?benchmark|the market"):
        return "cash" if word[1] else "benchmark", weight
    return scan.name(until), weight


def _estimate(scan: Scanner) -> tuple[float, float | None]:
    """The expected value and, if it is stated, its standard deviation."""
    ranged = scan.take("between")
    first = scan.amount()
    if scan.expect("and", '"and"') if ranged else scan.take("to|[-–](?= ?[\\d.])"):
        low, high = scan.interval(first, scan.amount(), _LARGEST_DECIMAL)
        return (low + high) / 2, (high - low) / _SDS_IN_INTERVAL
    if not scan.take(r"±|\+/?[-−–]"):
        return scan.fraction(first, _LARGEST_DECIMAL), None
    second = scan.amount()
    if second.value < 0:
        raise scan.error("a standard deviation cannot be negative.", second.span)
    mean = scan.fraction(scan.sharing_unit(first, second), _LARGEST_DECIMAL)
    return mean, scan.fraction(second, _LARGEST_DECIMAL)
