"""Choosing the orders: quick methods first, slower ones only while a limit is broken."""

from priorfolio.core.arrays import Vector
from priorfolio.trading.beam import Effort, recombine
from priorfolio.trading.book import Book
from priorfolio.trading.grid import Grid
from priorfolio.trading.rounding import round_in_stages
from priorfolio.trading.rows import Rows
from priorfolio.trading.scoring import Draft, Scorer
from priorfolio.trading.search import cover_overdraft, descend, wander

_LUMPY = 0.02  # with rounding errors this large, combinations beat single changes by much
_QUICK = Effort(assets=12, work=8_000)
_THOROUGH = Effort(48, 150_000), Effort(48, 150_000, caution=1000.0, reach=4.0)


def choose_orders(book: Book) -> Vector:
    """Orders in the book's order that cash covers."""
    rows = Rows(book, before_fees=True)
    scorer = Scorer(rows)
    natural = rows.within_bounds(book.natural, 0.0, rows.fees + rows.fee_error)
    draft = descend(scorer, natural, round_in_stages(scorer, natural))
    if draft.worst:
        draft = wander(scorer, natural, draft, patience=8)
    if draft.worst or scorer.grain > _LUMPY:
        draft = _rework(scorer, natural, draft, _QUICK, times=3)
    if not draft.lawful:
        draft = _rescue(scorer, draft)
    return _covered(scorer, natural, draft).orders + 0.0


def _rework(scorer: Scorer, grid: Grid, draft: Draft, effort: Effort, times: int) -> Draft:
    for _ in range(times):
        better = recombine(scorer, grid, draft, effort)
        if better is draft:
            break
        draft = descend(scorer, grid, better)
        if not draft.worst:
            break
    return draft


def _rescue(preferring: Scorer, draft: Draft) -> Draft:
    """Give up what is only preferred: whole exits, the target's direction, limits before fees."""
    book = preferring.book
    rows = Rows(book, before_fees=False)
    scorer = Scorer(rows)
    bounded = rows.within_bounds(
        book.grid, draft.fees - rows.fee_error, draft.fees + rows.fee_error
    )
    starts = scorer.draft(draft.orders), round_in_stages(scorer, bounded)
    tried = [descend(scorer, book.grid, _covered(scorer, bounded, start)) for start in starts]
    draft = min(tried, key=lambda one: round(one.cost, 12))
    if not draft.lawful:
        draft = wander(scorer, book.grid, draft, patience=30)
    for effort in _THOROUGH:
        if not draft.lawful:
            draft = _rework(scorer, book.grid, draft, effort, times=3)
    return descend(preferring, book.grid, preferring.draft(draft.orders)) if draft.lawful else draft


def _covered(scorer: Scorer, grid: Grid, draft: Draft) -> Draft:
    book = scorer.book
    if book.borrows or book.spare_cash(draft.orders) >= 0:
        return draft
    return cover_overdraft(scorer, draft, [grid, book.grid])
