"""The reports of `punctuation train` and `punctuation score`."""

from collections.abc import Mapping
from pathlib import Path

from earwitness.punctuation.jobs import Learnt
from earwitness.punctuation.scores import Detection, Share
from earwitness.reports import layout


def learnt(done: Learnt, path: Path) -> str:
    marks = " ".join(dict.fromkeys(glyph.strip() for glyph in done.punctuator.style.glyphs)).strip()
    return layout.paragraph(
        f"{path} learnt the marks {marks} from {done.words:,} words.",
        f"On the last {done.held_out_words:,}, which only set how readily it puts a mark,",
        f"its F1 is {100 * done.held_out_f1:.1f}.",
    )


def _cell(share: Share | None) -> str:
    return (
        "{:.1f} ({:.1f}-{:.1f})".format(*(100 * v for v in (share.value, *share.interval))) if share else "-"
    )


def scores(found: Mapping[str, Detection]) -> str:
    rows = (
        (name, f"{each.true:,}", f"{each.given:,}", *map(_cell, (each.precision, each.recall, each.f1)))
        for name, each in found.items()
    )
    header = ("", "in the text", "restored", "precision", "recall", "F1")
    return f"{layout.table(header, rows)}\n\nPer cent, with 95% intervals."
