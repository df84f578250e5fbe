"""Errors that say where, what, and what to do."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_ERRORS_SHOWN = 25


class InputError(ValueError):
    """Base of every error that is the user's to fix.

    Attributes
    ----------
    problem
        What is wrong, as a sentence.
    place
        The file and line, or the argument.
    excerpt
        The offending text, with a line of carets under the fault.
    hint
        What to do about it.
    """

    def __init__(self, problem: str, *, place: str = "", hint: str = "", excerpt: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.place = place
        self.hint = hint
        self.excerpt = excerpt

    def __str__(self) -> str:
        head = f"{self.place}: {self.problem}" if self.place else self.problem
        quoted = [f"    {line}" for line in self.excerpt.splitlines()]
        return "\n".join(filter(None, [head, *quoted, self.hint]))


class ViewError(InputError):
    """Views that cannot hold together."""


class ConflictError(InputError):
    """Limits that no portfolio can meet together. `limits` holds their texts."""

    limits: tuple[str, ...] = ()


class InputErrors(InputError):
    """Several mistakes, reported at once."""

    errors: Sequence[InputError] = ()

    def __str__(self) -> str:
        shown = [str(error) for error in self.errors[:_MOST_ERRORS_SHOWN]]
        if hidden := len(self.errors) - len(shown):
            shown.append(f"... and {hidden} more.")
        return "\n\n".join([self.problem, *shown])


class SolverError(RuntimeError):
    """No answer passed the optimality check. This is our fault, not the user's."""


class Problems:
    """Gathers mistakes, so that one attempt shows the user all of them."""

    def __init__(self) -> None:
        self.errors: list[InputError] = []

    def add(self, error: InputError) -> None:
        self.errors.extend(error.errors if isinstance(error, InputErrors) else [error])

    @contextmanager
    def gather(self) -> Iterator[None]:
        """Keep an `InputError` raised in the block, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.add(error)

    def raise_any(self) -> None:
        if len(self.errors) == 1:
            raise self.errors[0]
        if self.errors:
            several = InputErrors(f"{len(self.errors)} problems:")
            several.errors = tuple(self.errors)
            raise several


def nearest(name: str, known: Iterable[str], cutoff: float = 0.5) -> str | None:
    """The known name most like `name`, ignoring case; None if none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint with the nearest name, or else with some of the names there are."""
    names = list(known)
    if match := nearest(name, names):
        return f'Did you mean "{match}"?'
    return f"The choices are {listed(names)}." if names else ""


def listed(items: Iterable[object], most: int = 12) -> str:
    """`A, B and C`, cut to `A, B, ... and 40 more` when long."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
