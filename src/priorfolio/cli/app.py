"""The commands. Heavy imports wait until one runs, so that --help is instant."""

import io
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, CycloptsError, Parameter

from priorfolio import __version__
from priorfolio.core.errors import InputError
from priorfolio.report.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

BAD_INPUT, OUR_FAULT, INTERRUPTED = 2, 1, 130
_WIDTH_WHEN_PIPED = 120

app = App(
    name="priorfolio",
    version=__version__,
    help="Bayesian portfolio construction: from prices and views to trades, each with its cause.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
Folder = Annotated[Path, Parameter(help="The folder that holds portfolio.toml.")]
AsOf = Annotated[
    str | None,
    Parameter(
        help="A date like 2026-12-31. Nothing later is seen. Default: the latest price or view."
    ),
]
Out = Annotated[Path | None, Parameter(help="Where to write the files. Default: FOLDER/out.")]
Json = Annotated[bool, Parameter(help="Print only the JSON file.")]


@app.command(sort_key=0)
def init(folder: Path, /, *, example: Literal["fund", "he-litterman"] = "fund") -> None:
    """Write a working example folder.

    Parameters
    ----------
    folder
        Where to write it. No file is ever replaced.
    example
        A multi-asset fund on synthetic prices, or the seven countries of He and Litterman.
    """
    from priorfolio.examples import example_files
    from priorfolio.report.output import write_files

    files = example_files(example)
    if present := [name for name in files if (folder / name).exists()]:
        hint = "Choose a new folder; nothing was changed."
        raise InputError(f"{present[0]} is already here.", place=str(folder), hint=hint)
    write_files(folder, {name: [text] for name, text in files.items()})
    _say(f"Wrote {', '.join(files)} to {folder}.\nNext: priorfolio run {folder}")


@app.command(sort_key=1)
def run(folder: Folder, /, *, as_of: AsOf = None, out: Out = None, json: Json = False) -> None:
    """Find the best weights and the trades, and write result.json, weights.csv and trades.csv."""
    from priorfolio.pipeline.folder import run as run_folder
    from priorfolio.report.documents import run_files
    from priorfolio.report.summary import run_summary

    result = run_folder(folder, as_of)
    paths = result.decision.inputs.paths
    _deliver(run_files(result), run_summary(result), out, paths, json)


@app.command(sort_key=2)
def frontier(folder: Folder, /, *, as_of: AsOf = None, out: Out = None, json: Json = False) -> None:
    """Trace the exact efficient frontier, and write frontier.json and frontier.csv."""
    from priorfolio.pipeline.decision import frame_decision
    from priorfolio.pipeline.folder import load_folder, parse_as_of
    from priorfolio.pipeline.frontier import frontier_of
    from priorfolio.report.documents import frontier_files
    from priorfolio.report.summary import frontier_summary

    inputs = load_folder(folder)
    traced = frontier_of(frame_decision(inputs, parse_as_of(as_of)))
    _deliver(frontier_files(traced), frontier_summary(traced), out, inputs.paths, json)


@app.command(sort_key=3)
def check(folder: Folder, /, *, as_of: AsOf = None) -> None:
    """Show how each file is read, what is inferred, and every problem. Writes nothing."""
    from priorfolio.pipeline.check import check_folder
    from priorfolio.report.summary import check_summary

    findings = check_folder(folder, as_of)
    _show(check_summary(findings))
    findings.problems.raise_any()
    _say("\nNo problems found.")


def _deliver(
    files: Mapping[str, Iterable[str]],
    summary: "Iterable[RenderableType]",
    out: Path | None,
    inputs: Sequence[Path],
    json: bool,
) -> None:
    """The first of `files` is the JSON one, and the first of `inputs` is portfolio.toml."""
    from priorfolio.report.output import write_files

    out, first = out or inputs[0].parent / "out", next(iter(files))
    document = list(files[first]) if json else files[first]
    write_files(out, {**files, first: document}, keep=inputs)
    if json:
        sys.stdout.writelines(document)
    else:
        _show(summary)
        _say(f"\nWrote {', '.join(files)} to {out}.")


def _show(parts: "Iterable[RenderableType]") -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, width=None if sys.stdout.isatty() else _WIDTH_WHEN_PIPED)
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, Text))


def _say(text: str) -> None:
    sys.stdout.write(printable(text) + "\n")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may be in any script
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:  # already shown, with the usage
        return BAD_INPUT
    except InputError as error:
        sys.stderr.write(printable(str(error)) + "\n")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader has seen enough, as with `| head`
        return 0
    except Exception:
        report = f"{traceback.format_exc()}This is a fault in priorfolio, not in your input.\n"
        sys.stderr.write(printable(report))
        return OUR_FAULT
    return 0
