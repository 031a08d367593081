"""The figures of `earwitness wer` as tables and sentences, for the terminal and for the page."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from earwitness.reports import layout

Figures = dict[str, Any]
Table = tuple[list[str], list[list[str]]]  # header, rows

_LINE_COLUMNS = 100
_CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f]")


def rate_name(figures: Figures) -> str:
    return "CER" if figures["unit"] == "char" else "WER"


def percent(rate: float | None) -> str:
    return "inf" if rate is None else f"{rate:.2%}"


def mode(rules: Figures) -> str:
    language = f" ({rules['language']})" if rules["language"] else ""
    return f"normalize {rules['normalize']}{language}" + ", fillers dropped" * rules["drop_fillers"]


def settings(figures: Figures) -> str:
    source = f"{figures['reference']}: {counted(figures['utterances'], 'utterances')}"
    return f"{source}; format {figures['format']}; {mode(figures)}; costs {figures['costs']}"


def counted(count: int, plural: str) -> str:
    return f"{count:,} {plural[:-1] if count == 1 else plural}"


def counts_table(figures: Figures, labels: list[str], rows: Sequence[tuple[list[str], Figures]]) -> Table:
    header = [*labels, rate_name(figures), f"{figures['unit']}s", "sub", "ins", "del", "MER", "WIL"]
    counts = ("words", "substitutions", "insertions", "deletions")
    return header, [
        [
            *names,
            percent(row["wer"]),
            *(str(row[key]) for key in counts),
            percent(row["mer"]),
            percent(row["wil"]),
        ]
        for names, row in rows
    ]


def summary(figures: Figures) -> Table:
    return counts_table(figures, ["system"], [([system["name"]], system) for system in figures["systems"]])


def breakdown(figures: Figures, by: str) -> Table:
    """A row for each speaker or utterance, and system."""
    systems, key = figures["systems"], "name" if by == "speaker" else "id"
    rows = [
        ([row[key], system["name"]], row)
        for same in zip(*(system[f"{by}s"] for system in systems), strict=True)
        for system, row in zip(systems, same, strict=True)
    ]
    return counts_table(figures, [by, "system"], rows)


def commonest(system: Figures) -> Table:
    def cell(error: Figures | None) -> str:
        words = filter(None, (error["reference"], error["hypothesis"])) if error else ()
        return " -> ".join(map(visible, words)) + (f" ({error['count']})" if error else "")

    return list(system["commonest"]), [
        list(map(cell, row)) for row in zip_longest(*system["commonest"].values())
    ]


def visible(token: str) -> str:
    """A space is a token when characters are scored."""
    return token.replace(" ", "␣")


def verdict(comparison: Figures) -> str:
    """One sentence on a pair of systems."""
    a, b, difference = comparison["a"], comparison["b"], comparison["difference"]
    groups = counted(comparison["groups"], comparison["resampled"])
    if difference is None:
        return f"{a} and {b} have no reference words in common to be compared on."
    opening = f"{a} - {b} = {100 * difference:+.2f} points"
    if comparison["interval"] is None:
        return f"{opening}; too few to test for significance: {groups}, and it takes 6."
    low, high = (100 * end for end in comparison["interval"])
    p = f"p = {comparison['p_value']:.2g}"
    if comparison["p_adjusted"] != comparison["p_value"]:
        p += f", {comparison['p_adjusted']:.2g} after Holm's correction"
    finding = (
        f"{a if difference < 0 else b} is better" if comparison["significant"] else "no clear difference"
    )
    return (
        f"{opening} (95% interval {low:+.2f} to {high:+.2f}, {p}, paired bootstrap over {groups}): {finding}."
    )


def caveats(figures: Figures) -> Iterator[str]:
    for system in figures["systems"]:
        if system["missing"]:
            yield f"{system['name']}: {system['missing']:,} missing, counted as deletions."
        if system["extra"]:
            yield f"{system['name']}: {system['extra']:,} extra, not scored."
    if any(each["resampled"] == "utterances" and each["interval"] for each in figures["comparisons"]):
        yield "Utterances were taken as independent. If some share a speaker or recording, give --utt2spk."
    if figures["speakers_from_ids"] and any(e["resampled"] == "speakers" for e in figures["comparisons"]):
        names = [speaker["name"] for speaker in figures["systems"][0]["speakers"]]
        some = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
        yield f"Speakers were read from the ids ({some}). If they are not speakers, give --utt2spk."


def _width(text: str) -> int:
    """Terminal columns: two for a wide character, none for a mark."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if unicodedata.category(c) != "Mn")


def aligned(columns: Sequence[tuple[str, str]], gap: str) -> Iterator[str]:
    """Blocks of three lines: the reference, the hypothesis, and S, I or D under each error."""
    blocks: list[list[list[str]]] = [[]]
    used = 0
    for said, heard in columns:
        mark = "" if said == heard else "S" if said and heard else "D" if said else "I"
        width = max(_width(said), _width(heard), 1)
        if used and used + width > _LINE_COLUMNS:
            blocks.append([])
            used = 0
        used += width + len(gap)
        cells = (said or "*" * width, heard or "*" * width, mark)
        blocks[-1].append([cell + " " * (width - _width(cell)) for cell in cells])
    for block in blocks:
        for line, label in enumerate(("REF: ", "HYP: ", "     ")):
            yield (label + gap.join(cells[line] for cells in block)).rstrip()


def report(figures: Figures, by: Sequence[str]) -> str:
    blocks = [settings(figures), layout.table(*summary(figures))]
    blocks.append("\n".join([*map(verdict, figures["comparisons"]), *caveats(figures)]))
    for system in figures["systems"]:
        if (errors := commonest(system))[1]:
            blocks.append(f"Commonest errors of {system['name']}\n{layout.table(*errors, left=3)}")
    for kind in dict.fromkeys(by):
        if (table := breakdown(figures, kind))[1]:
            blocks.append(layout.table(*table, left=2))
    for same in zip(*(system.get("utterances", []) for system in figures["systems"]), strict=True):
        for system, utterance in zip(figures["systems"], same, strict=True):
            if "alignment" in utterance:
                lines = aligned(utterance["alignment"], " " * (figures["unit"] == "word"))
                title = f"{utterance['id']} {system['name']}: {percent(utterance['wer'])}"
                blocks.append("\n".join([title, *lines]).rstrip())
    # A transcript's control characters must not drive the terminal.
    return _CONTROL.sub("\ufffd", "\n\n".join(filter(None, blocks)))
