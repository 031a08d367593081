"""A figure that goes to a file, without a display."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from earwitness.errors import InputError, import_extra
from earwitness.files import atomic_write, check_output

# Users' names are drawn as typed, never as TeX.
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}


def check_plot(path: Path | None, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any long work, a `--plot` that could not be drawn."""
    if path is None:
        return
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: not a picture's name; end it with .png, .svg or .pdf")
    check_output(path, inputs)
    import_extra("matplotlib", "plot")


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Any]:
    """Yield a matplotlib Figure (sizes in inches), and save it when the block ends."""
    with import_extra("matplotlib", "plot").rc_context(_STYLE):
        canvas = import_extra("matplotlib.figure", "plot").Figure((width, height), layout="constrained")
        yield canvas
        with atomic_write(path) as stream:
            canvas.savefig(stream, format=path.suffix[1:].lower(), dpi=120)
