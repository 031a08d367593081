"""A figure that goes to a file, without a display."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from earwitness.errors import import_extra
from earwitness.outputs import atomic_write

# Users' names are drawn as typed, never as TeX.
_STYLE: dict[str, object] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
# The same figure gives the same bytes, so a second run has nothing to back up.
_STYLE["svg.hashsalt"] = "earwitness"
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Any]:
    """Yield a matplotlib Figure (sizes in inches), and save it when the block ends."""
    with import_extra("matplotlib", "plot").rc_context(_STYLE):
        canvas = import_extra("matplotlib.figure", "plot").Figure((width, height), layout="constrained")
        yield canvas
        with atomic_write(path) as stream:
            canvas.savefig(stream, format=(kind := path.suffix[1:].lower()), dpi=120, metadata=_UNDATED[kind])
