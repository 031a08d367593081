"""What every command shares: flags, notes, progress, and how errors end a run."""

import argparse
import atexit
import gc
import io
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from earwitness.errors import InputError, listeners, note
from earwitness.files import bundled

if TYPE_CHECKING:
    from earwitness.workers import Workers

BAD_INPUT = 2


class Parser(argparse.ArgumentParser):
    """Ends `--help` with an example, and reports a bad flag in one line."""

    def __init__(self, prog: str | None, description: str | None, example: str) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="example:\n  " + example.replace("\n", "\n  "),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")

    def add_source(self) -> None:
        self.add_argument("--source", type=Path, metavar="DIR", help="a corpus: one folder per speaker")

    def add_seed(self) -> None:
        self.add_argument("--seed", type=number(int, 0, 2**32 - 1), default=0, help="random seed (default 0)")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print the figures as JSON")

    def add_plot(self, what: str) -> None:
        self.add_argument("--plot", type=Path, metavar="FILE", help=f"draw {what} (.png, .svg or .pdf)")

    def add_workers(self) -> None:
        self.add_argument("--jobs", type=number(int, 1, 1024), metavar="N", help="cores to use (default all)")
        self.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def number(kind: type, low: float = -math.inf, high: float = math.inf) -> Callable[[str], Any]:
    """An argparse type: a finite int or float from `low` to `high`, inclusive."""

    def parse(text: str) -> Any:
        value = kind(text)
        if not (low <= value <= high and abs(value) < math.inf):
            limits = [f"at least {low}"] * (low > -math.inf) + [f"at most {high}"] * (high < math.inf)
            raise argparse.ArgumentTypeError(f"must be {' and '.join(limits) or 'finite'}, not {text}")
        return value

    parse.__name__ = kind.__name__  # argparse quotes it: "invalid int value"
    return parse


def corpus_root(source: Path | None, default: str | Path) -> Path:
    """`--source` if given, else the default, announced if that is the demo."""
    if source is None and Path(default) == bundled("data"):
        note("using the bundled demo corpus (synthetic speech); give --source DIR for your own")
    return Path(default) if source is None else source


def progress(items: Iterable[Any], label: str, total: int | None = None) -> Iterable[Any]:
    """Show a bar on stderr for work that takes over a second, if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, delay=1)


def workers(args: argparse.Namespace) -> "Workers":
    """The executor that `--jobs` and `--scheduler` ask for."""
    from earwitness.workers import Workers  # not for `wer`, whose whole run can be 50 ms

    return Workers(args.jobs, args.scheduler, progress)


def summary(text: str) -> None:
    """A closing line on stderr, after the report."""
    sys.stdout.flush()
    print(text, file=sys.stderr)


def print_json(figures: Any) -> None:
    import json

    print(json.dumps(figures, indent=2, ensure_ascii=False, allow_nan=False))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def padded(row: list[str]) -> Iterator[str]:
        return (cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row))

    return "\n".join("  ".join(padded(row)).rstrip() for row in cells)


def describe(error: InputError | OSError) -> str:
    """An error as one line."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}; check the path, its permissions and the free space"
    return " ".join(line.strip() for line in str(error).splitlines())


def run(command: Callable[[], int | None]) -> None:
    """Run a command as a process does: UTF-8 report on stdout, notes on stderr, and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # not Windows' code page
    atexit.register(gc.freeze)  # collecting what numba and torch leave would add 0.2 s or more to the exit
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)  # imports and word lists make many objects, and next to no cycles
    listeners.append(lambda message: print(f"note: {message}", file=sys.stderr))
    try:
        status = command()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the flush at exit would fail too
        status = 141
    except KeyboardInterrupt:
        import threading

        status = 130
        with suppress(OSError):
            sys.stdout.flush()
        if sys.stdout is sys.__stdout__ and threading.active_count() > 1:
            os._exit(status)  # an ordinary exit waits for other threads' tasks
    except (InputError, OSError) as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        status = BAD_INPUT
    except MemoryError:
        print("error: out of memory; use a smaller input or fewer --jobs", file=sys.stderr)
        status = BAD_INPUT
    finally:
        listeners.pop()
        gc.set_threshold(*thresholds)
    if status:
        sys.exit(status)
