"""The figures of `earwitness wer` as one HTML page, with no scripts and nothing to fetch."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from earwitness.reports import wer as wer_text
from earwitness.reports.wer import Figures, Table
from earwitness.scoring.alignment import Alignment

MAX_SPEAKER_ROWS = 2000

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Transcription errors</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em;
  color: #1a1a1a; background: #fff; overflow-wrap: anywhere }
h2 { margin-top: 1.6em }
table { border-collapse: collapse; display: block; overflow-x: auto; font-variant-numeric: tabular-nums }
th, td { padding: .2em .8em; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
.left { text-align: left }
svg { width: 100%; max-width: 40em; font-size: 13px; text-anchor: middle }
summary { cursor: pointer }
details p { margin: .3em 0 1em 1.1em; line-height: 1.8 }
del, ins, mark { padding: 0 .15em; border-radius: .2em; color: inherit; white-space: pre-wrap }
del { background: #ffcfcf } ins { background: #c5e1ff } mark { background: #ffe9a8 } s { color: #666 }
</style>
<h1>Transcription errors</h1>"""
_KEY = (
    "<p>Key: <del>deleted</del>, <ins>inserted</ins>, <mark><s>said</s> heard instead</mark>. "
    "Words are shown as they were scored, after normalising."
)


def _table(table: Table, left: int) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(
            f"<{tag}{' class=left' * (i < left)}>{escape(c)}" for i, c in enumerate(cells)
        )

    return "\n".join(["<table>", row(table[0], "th"), *(row(cells, "td") for cells in table[1]), "</table>"])


def _interval(comparison: Figures, reach: float) -> str:
    """The difference and its interval, on an axis from -reach to +reach."""
    low, middle, high = (
        round(320 + 300 * value / reach, 1)
        for value in sorted([*comparison["interval"], comparison["difference"]])
    )
    colour = "#1558b0" if comparison["significant"] else "#777"
    return (
        '<svg viewBox="0 0 640 52" role="img" aria-label="95% interval of the difference">'
        '<path d="M20 18H620M320 2V34" stroke="#bbb"/>'
        f'<path d="M{low} 18H{high}" stroke="{colour}" stroke-width="5"/>'
        f'<circle cx="{middle}" cy="18" r="7" fill="{colour}"/><text x="320" y="48">0</text>'
        f'<text x="160" y="48">← {escape(comparison["a"][-30:])} better</text>'
        f'<text x="480" y="48">{escape(comparison["b"][-30:])} better →</text></svg>'
    )


def _coloured(alignment: Alignment, gap: str) -> Iterator[str]:
    """One element for each run of like columns, which keeps an hour-long call light."""
    columns = alignment.columns()
    for (same, said, heard), run in groupby(columns, lambda pair: (pair[0] == pair[1], *map(bool, pair))):
        before, after = (escape(gap.join(side)) for side in zip(*run, strict=True))
        if same:
            yield before
        elif said and heard:
            yield f"<mark><s>{before}</s>{gap}{after}</mark>"
        else:
            yield f"<del>{before}</del>" if said else f"<ins>{after}</ins>"


def _worst(figures: Figures, worst: Sequence[tuple[str, Alignment]]) -> Iterator[str]:
    gap = " " * (figures["unit"] == "word")
    for rank, (name, alignment) in enumerate(worst):
        if (counts := alignment.counts).errors:
            rate = wer_text.percent(counts.wer if counts.words else None)
            yield (
                f"<details{' open' * (rank < 5 and len(alignment.reference) < 500)}><summary>{escape(name)}: "
                f"{rate}, {counts.errors:,} wrong in {counts.words:,}</summary>"
                f'<p dir="auto">{gap.join(_coloured(alignment, gap))}</details>'
            )


def page(figures: Figures, worst: Sequence[Sequence[tuple[str, Alignment]]]) -> str:
    """`worst` holds each system's alignments to show, by utterance id."""
    parts = [_HEAD, f"<p>{escape(wer_text.settings(figures))}", _table(wer_text.summary(figures), 1)]
    parts += [f"<p>{escape(caveat)}" for caveat in wer_text.caveats(figures)]
    ends = [abs(end) for comparison in figures["comparisons"] for end in comparison["interval"] or ()]
    if figures["comparisons"]:
        parts.append("<h2>Which is better</h2>")
    for comparison in figures["comparisons"]:
        parts.append(f"<p>{escape(wer_text.verdict(comparison))}</p>")
        if comparison["interval"]:
            parts.append(_interval(comparison, max(ends) or 1))
    for system, kept in zip(figures["systems"], worst, strict=True):
        if system["errors"]:
            parts += [f"<h2>Where {escape(system['name'])} fails</h2>", _table(wer_text.commonest(system), 3)]
            parts += ["<h3>Utterances with the most errors</h3>", _KEY, *_worst(figures, kept)]
    header, rows = wer_text.breakdown(figures, "speaker")
    if rows:
        parts += ["<h2>By speaker</h2>", _table((header, rows[:MAX_SPEAKER_ROWS]), 2)]
    if len(rows) > MAX_SPEAKER_ROWS:
        parts.append(f"<p>{len(rows) - MAX_SPEAKER_ROWS:,} more rows are in the output of --by speaker.")
    return "\n".join(parts) + "\n"
