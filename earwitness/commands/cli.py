"""What every command shares: flags, notes, progress, and how errors end a run."""

import argparse
import atexit
import gc
import io
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from earwitness.errors import InputError, import_extra, note, notes
from earwitness.files import bundled
from earwitness.outputs import PICTURE, check_output, forced

if TYPE_CHECKING:
    from earwitness.workers import Workers

BAD_INPUT = 2
type Action = Callable[[Sequence[str]], None]


_flags: dict[str, str] = {}  # the running command's, by the name of their setting


class Parser(argparse.ArgumentParser):
    """Ends `--help` with an example, reports a bad flag in one line, and checks every output's name."""

    def __init__(self, prog: str | None, description: str | None, example: str) -> None:
        columns = os.get_terminal_size(1).columns if os.isatty(1) else 0  # argparse would load shutil for it
        super().__init__(
            prog,
            description=description,
            epilog="example:\n  " + example.replace("\n", "\n  "),
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=(columns or 80) - 2),
        )
        self.outputs: dict[str, Sequence[str] | None] = {}  # each output's endings

    def parse(self, argv: Sequence[str] | None) -> argparse.Namespace:
        """Flags may stand anywhere among the other arguments."""
        args = self.parse_intermixed_args(argv)
        _flags.clear()
        _flags.update(
            {each.dest: each.option_strings[-1] for each in self._actions[::-1] if each.option_strings}
        )
        values = (value for name, value in vars(args).items() if name not in self.outputs)
        inputs = [
            each for v in values for each in (v if isinstance(v, list) else [v]) if isinstance(each, Path)
        ]
        named: dict[Path, str] = {}
        for name, endings in self.outputs.items():
            if path := getattr(args, name):
                if named.setdefault(path.resolve(), name) != name:
                    self.error(f"{_flags[named[path.resolve()]]} and {_flags[name]} name the same file")
                if endings:
                    check_output(path, endings, inputs)
                setattr(args, name, forced(path, args.force))
        if getattr(args, "plot", None):
            import_extra("matplotlib", "plot")
        return args

    def add_output(self, *flags: str, endings: Sequence[str] | None, **options: Any) -> None:
        """A file to write; or, without `endings`, a folder or a path that the command checks itself."""
        action = self.add_argument(*flags, type=Path, **{"metavar": "FILE", **options})
        if not self.outputs:
            self.add_force()
        self.outputs[action.dest] = endings

    def add_force(self) -> None:
        self.add_argument("--force", action="store_true", help="keep no NAME.~1~ of a file that is replaced")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")

    def add_source(self) -> None:
        self.add_argument("--source", type=Path, metavar="DIR", help="a corpus: one folder per speaker")

    def add_seed(self) -> None:
        self.add_argument("--seed", type=number(int, 0, 2**32 - 1), default=0, help="random seed (default 0)")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print the figures as JSON")

    def add_plot(self, what: str) -> None:
        self.add_output("--plot", endings=PICTURE, help=f"draw {what} (.png, .svg or .pdf)")

    def add_voice_model(self, purpose: str, flag: str = "--model") -> None:
        flags = dict.fromkeys(["--voice-model", flag])  # the first is its name in every command
        dest = flag[2:].replace("-", "_")
        self.add_argument(
            *flags, dest=dest, metavar="NAME", help=f"{purpose}: an .onnx file, its folder, or a hub name"
        )

    def add_speakers(self, model_flag: str) -> None:
        add = self.add_argument
        add("--speakers", type=number(int, 1), metavar="N", help="how many there are (default: found)")
        add(
            "--voices", type=Path, metavar="FILE", help="name the speakers that this file from `enroll` holds"
        )
        self.add_voice_model("a pretrained speaker network, for far fewer errors", model_flag)

    def add_workers(self, cluster: bool = True) -> None:
        self.add_argument("--jobs", type=number(int, 1, 1024), metavar="N", help="cores to use (default all)")
        self.set_defaults(scheduler=None)
        if cluster:
            self.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def dispatch(prog: str, actions: Sequence[Action], example: str, argv: Sequence[str]) -> None:
    """Run the action that `argv` starts with. Its function is named `_action`."""
    named = {action.__name__[1:]: action for action in actions}
    listing = "\n".join(f"  {name:12}{action.__doc__}" for name, action in named.items())
    parser = Parser(prog, listing, f"python -m {prog} {example}")
    parser.add_argument("action", choices=named, metavar="ACTION", help="one of those; each has --help")
    named[parser.parse(argv[:1]).action](argv[1:])


def action_parser(prog: str, action: Action, example: str) -> Parser:
    prog = f"{prog} {action.__name__[1:]}"
    return Parser(prog, action.__doc__, f"python -m {prog} {example}")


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


def workers(args: argparse.Namespace) -> Workers:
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


def show(args: argparse.Namespace, figures: Any, text: str) -> None:
    """Print a report, or with --json its figures."""
    print_json(figures) if args.json else print(text)


def _with_flags(message: str) -> str:
    """The library's `format=kaldi` becomes --format kaldi."""

    def flag(setting: re.Match[str]) -> str:
        return f"{_flags[setting[1]]} {setting[2] or ''}".strip() if setting[1] in _flags else setting[0]

    return re.sub(r"`(\w+)(?:=([^`]+))?`", flag, message)


def describe(error: InputError | OSError) -> str:
    """An error as one line."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}; check the path, its permissions and the free space"
    return _with_flags(" ".join(line.strip() for line in str(error).splitlines()))


def failed(error: InputError | OSError) -> None:
    """Print one file's failure, in a job that goes on with the others."""
    summary(f"error: {describe(error)}")


def _skip_collection() -> None:
    """Collecting what numba and torch leave would add 0.2 s or more to the exit."""
    if "triton" not in sys.modules:  # which reports what is left as leaks
        gc.freeze()


def run(command: Callable[[], int | None]) -> None:
    """Run a command as a process does: UTF-8 report on stdout, notes on stderr, and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # not Windows' code page
    atexit.register(_skip_collection)
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)  # imports and word lists make many objects, and next to no cycles
    try:
        with notes(
            cache(lambda message: print(f"note: {_with_flags(message)}", file=sys.stderr))
        ):  # each once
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
        gc.set_threshold(*thresholds)
    if status:
        sys.exit(status)
