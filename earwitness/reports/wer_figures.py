"""Everything that `earwitness wer` reports, as plain values for JSON, the terminal and the page."""

import math
from dataclasses import asdict
from itertools import combinations

from earwitness.files import natural_key
from earwitness.reports.wer import Figures
from earwitness.scoring.alignment import Counts
from earwitness.scoring.evaluation import Scoreboard, Tally
from earwitness.scoring.files import ScoredFiles


def _measures(counts: Counts, unit: str) -> Figures:
    rate = counts.wer if counts.wer < math.inf else None  # JSON has no infinity
    rates = {"wer": rate, "cer": rate} if unit == "char" else {"wer": rate}
    shares = {"mer": counts.mer, "wil": counts.wil}
    return {**vars(counts), "errors": counts.errors, "hits": counts.hits, **rates, **shares}


def _system(system: Tally, board: Scoreboard, top: int, by_speaker: bool) -> Figures:
    unit = board.rules.unit
    figures = {"name": system.name, **_measures(system.total, unit)}
    figures["commonest"] = {
        kind: [{"reference": said, "hypothesis": heard, "count": times} for said, heard, times in found]
        for kind, found in system.commonest(top).items()
    }
    speakers = system.by_speaker(board.speakers) if by_speaker or board.has_speakers else {}
    figures["speakers"] = [
        {"name": name, **_measures(speakers[name], unit)} for name in sorted(speakers, key=natural_key)
    ]
    if board.keep_ids:
        figures["utterances"] = [
            {"id": name, "speaker": speaker, **_measures(counts, unit)}
            for name, speaker, counts in zip(board.ids, board.speakers, system.utterances(), strict=True)
        ]
    if board.keep_ids and system.keep == math.inf:
        for utterance, alignment in zip(figures["utterances"], system.alignments(), strict=True):
            utterance["alignment"] = alignment.columns()
    return figures


def _comparisons(board: Scoreboard, resample: str, seed: int) -> list[Figures]:
    if len(board.systems) < 2:
        return []
    from earwitness.scoring import significance  # numpy takes longer to load than most runs

    speakers = board.speakers if resample == "speakers" else [None] * len(board.speakers)
    pairs = [(a, b, speakers) for a, b in combinations(board.systems, 2)]
    return [asdict(comparison) for comparison in significance.compare_pairs(pairs, seed)]


def wer_figures(
    scored: ScoredFiles, top: int = 5, by_speaker: bool = False, resample: str = "speakers", seed: int = 0
) -> Figures:
    """`top` is how many of the commonest errors to list. Speakers are listed anyway if any has two lines."""
    pairing, board = scored.pairing, scored.board
    return {
        "reference": str(pairing.paths[0]),
        "format": pairing.formats[0],
        **asdict(board.rules),
        "seed": seed,
        "utterances": len(board.speakers),
        "speakers_from_ids": pairing.speakers_guessed and board.has_speakers,
        "systems": [
            {**_system(system, board, top, by_speaker), "missing": missing.count, "extra": extra.count}
            for system, missing, extra in zip(board.systems, pairing.missing, pairing.extra, strict=True)
        ],
        "comparisons": _comparisons(board, resample, seed),
    }
