"""The assignment's WER report: a line for each utterance and system, then two lines of findings."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path

import numpy as np

from earwitness.corpus.layout import load_corpus
from earwitness.errors import InputError
from earwitness.reports.wer import mode, verdict
from earwitness.scoring import course
from earwitness.scoring.evaluation import Tally
from earwitness.scoring.rules import Rules
from earwitness.scoring.significance import compare_pairs


def line_report(line: course.ScoredLine) -> str:
    counts = line.counts
    errors = f"S:{counts.substitutions}, I:{counts.insertions}, D:{counts.deletions}"
    return f"{line.speaker} {line.system} {line.position} {line.wer:.6f} {errors}"


def spread(system: Tally, lines: Sequence[course.ScoredLine]) -> str:
    rates = np.array([line.wer for line in lines if line.system == system.name and line.counts.words])
    empty = len(system.rows) // 4 - len(rates)
    mean = f"{rates.mean():.4f}" if len(rates) else "undefined"
    deviation = f"{rates.std(ddof=1):.4f}" if len(rates) > 1 else "undefined"
    total = system.total
    return (
        f"{system.name}: mean WER {mean}, standard deviation {deviation} over {len(rates)} lines"
        + f" ({empty} with an empty reference left out)" * (empty > 0)
        + f", pooled WER {total.wer:.4f} ({total.errors} errors in {total.words} words)."
    )


def kinds_of_error(system: Tally) -> str:
    total = system.total
    if not total.errors:
        return f"{system.name} makes no errors."
    kinds = []
    for kind, found in system.commonest(2).items():
        examples = (
            f'"{said}" as "{heard}"' if said and heard else f'"{said or heard}"' for said, heard, _ in found
        )
        counted = " and ".join(
            f"{example} x{times}" for example, (*_, times) in zip(examples, found, strict=True)
        )
        if count := getattr(total, kind):
            kinds.append((count, f"{count / total.errors:.0%} {kind} (most often {counted})"))
    return f"{system.name}'s errors are {', '.join(text for _, text in sorted(kinds, reverse=True))}."


def report(root: Path, rules: Rules, scorer: course.Scorer, seed: int) -> str:
    speakers = load_corpus(root)
    names = course.system_names(speakers)
    if not names:
        raise InputError(f"{root}: no recogniser's output; add a transcripts.<System>.txt to each speaker")
    lines = [line for speaker in speakers for line in course.score_speaker(speaker, names, rules, scorer)]
    if not lines:
        raise InputError(
            f"{root}: nothing to score; a speaker needs both transcripts.txt and a system's file"
        )
    systems = [system for name in names if (system := course.tally(name, lines)).rows]
    pairs = [course.shared_lines(a.name, b.name, lines) for a, b in combinations(systems, 2)]
    tests = [verdict(asdict(comparison)) for comparison in compare_pairs(pairs, seed)]
    findings = [
        f"Scored with --{mode(asdict(rules))}.",
        *(spread(system, lines) for system in systems),
        *(tests or ["One system, so no test."]),
    ]
    return "\n".join([*map(line_report, lines), " ".join(findings), " ".join(map(kinds_of_error, systems))])
