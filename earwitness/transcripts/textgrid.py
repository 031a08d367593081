"""Praat's TextGrid, in its long text form."""

from collections.abc import Iterator, Mapping, Sequence

Interval = tuple[float, float, str]


def _filled(intervals: Sequence[Interval], seconds: float) -> Iterator[Interval]:
    """Praat wants a tier without gaps, overlaps or empty spans. A label with no time joins the next."""
    now, waiting = 0.0, list[str]()
    for start, end, label in intervals:
        start, end = max(round(start, 3), now), min(round(end, 3), seconds)
        waiting.append(label)
        if start < end:
            yield from [(now, start, "")] * (now < start)
            yield start, end, " ".join(waiting)
            now, waiting = end, []
    if now < seconds:
        yield now, seconds, " ".join(waiting)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def textgrid(tiers: Mapping[str, Sequence[Interval]], seconds: float) -> str:
    # The last millisecond is always free, for labels that wait.
    seconds = round(max([seconds, *(end + 0.001 for tier in tiers.values() for _, end, _ in tier)]), 3)
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {seconds}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        filled = list(_filled(intervals, seconds))
        head = 'class = "IntervalTier"', f"name = {_quoted(name)}", "xmin = 0", f"xmax = {seconds}"
        lines += [
            f"    item [{number}]:",
            *(" " * 8 + line for line in (*head, f"intervals: size = {len(filled)}")),
        ]
        for index, (start, end, label) in enumerate(filled, 1):
            fields = f"xmin = {start}", f"xmax = {end}", f"text = {_quoted(label)}"
            lines += [f"        intervals [{index}]:", *(" " * 12 + field for field in fields)]
    return "\n".join(lines) + "\n"
