"""Sharing out a ctm file's words among an stm file's segments, as sclite does."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress, pairwise
from pathlib import Path

from earwitness.errors import InputError, note
from earwitness.scoring.evaluation import Batch
from earwitness.transcripts.formats import (
    IGNORED,
    CtmLine,
    Record,
    StmLine,
    ctm_lines,
    parse_choices,
    stm_line,
)


class Notes(Counter[str]):
    """Things to tell the user once, each with a count."""

    def report(self) -> None:
        for message, count in self.items():
            if count:
                note(f"{message}: {count}")


def _share_out(words: list[CtmLine], segments: list[StmLine]) -> list[list[str]]:
    """A word goes to the first segment that ends after its middle, or else to the last."""
    shares: list[list[str]] = [[] for _ in segments]
    at = 0
    for word in sorted(words, key=lambda word: word.start):
        while at < len(segments) - 1 and word.start + word.duration / 2 >= segments[at].end:
            at += 1
        shares[at].append(word.text)
    return shares


def _channels(reference: list[Record], path: Path) -> dict[str, list[StmLine]]:
    channels, seen = defaultdict(list), set()
    for record in reference:
        segment = stm_line(record, path)
        if (place := (record[0], segment.speaker, segment.start, segment.end)) in seen:
            raise InputError(f"{path}:{record[1]}: this segment appears twice; remove one")
        seen.add(place)
        channels[record[0]].append(segment)
    return {name: sorted(segments, key=lambda segment: segment.start) for name, segments in channels.items()}


def pair(
    reference: list[Record], hypotheses: list[list[Record]], paths: Sequence[Path], notes: Notes
) -> Batch:
    """One utterance for each segment that is scored."""
    channels = _channels(reference, paths[0])
    notes[f"{paths[0]}: overlapping segments, whose shared words all go to the earlier one"] += sum(
        a.end > b.start for segments in channels.values() for a, b in pairwise(segments)
    )
    places = [(name, segment) for name, segments in channels.items() for segment in segments]
    scored = [segment.text.lower() != IGNORED for _, segment in places]
    texts = []
    for records, path in zip(hypotheses, paths[1:], strict=True):
        lines = defaultdict(list)
        for record in records:
            lines[record[0]].append(record)
        words = {name: list(ctm_lines(lines[name], path)) for name in channels}
        shares = [share for name, segments in channels.items() for share in _share_out(words[name], segments)]
        texts.append([parse_choices(" ".join(share), str(path)) for share in compress(shares, scored)])
        ignored = sum(map(len, shares)) - sum(map(len, compress(shares, scored)))
        notes[f"{path}: words left out, in time that the reference says to ignore"] += ignored
    places = list(compress(places, scored))
    return Batch(
        [f"{name} {segment.start:.2f}-{segment.end:.2f}" for name, segment in places],
        [segment.speaker for _, segment in places],
        [parse_choices(segment.text, f"{paths[0]}:{segment.line}") for _, segment in places],
        texts,
    )
