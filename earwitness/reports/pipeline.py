"""asrPipeline.txt: what was said, what was heard, how well and how fast."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from earwitness.asr.recogniser import Recogniser
from earwitness.language.cleaning import guess_language
from earwitness.pipelines.transcribing import Hearing
from earwitness.scoring.alignment import Alignment, Counts
from earwitness.scoring.rules import Rules

NAME = "asrPipeline.txt"


def report(recogniser: Recogniser, hearing: Hearing, normalize: str | None, synthetic: bool) -> str:
    clips, references, seconds = hearing.clips, hearing.references, hearing.seconds
    normalize = normalize or ("english" if guess_language(references.values()) == "en" else "standard")
    rules = Rules(normalize)
    alignments = {
        name: rules.align(references[name], clips[name].text) for name in clips if name in references
    }
    audio = sum(clip.seconds for clip in clips.values())
    lines = [
        "ASR pipeline",
        "",
        f"Model: {_describe(recogniser)}",
        f"Recordings: {len(clips)}, {audio:.1f} s in all" + ", of synthetic speech (espeak-ng)" * synthetic,
        f"Procedure: mixed down, resampled to 16 kHz, and scored after the {normalize} normaliser",
    ]
    if unread := [name for name in references if name not in clips]:
        lines.append(f"Unreadable, and not scored: {', '.join(unread)}")
    for name, clip in clips.items():
        score = _score(alignments[name].counts) if name in alignments else "not scored"
        lines += [
            "",
            f"{name}: {clip.seconds:.1f} s, {score}",
            f"  said:  {references.get(name, '')}",
            f"  heard: {clip.text}",
        ]
    lines += [
        "",
        f"Overall: {_score(sum((alignment.counts for alignment in alignments.values()), Counts()))}",
        f"Real-time factor: {seconds / audio:.3f} ({seconds:.1f} s of work, with the model already loaded)",
        f"Errors: {_comment(alignments)}",
    ]
    return "".join(line.rstrip() + "\n" for line in lines)


def _describe(recogniser: Recogniser) -> str:
    if not isinstance(recogniser.lm, Path):
        return f"{recogniser.model}, decoded greedily"
    how, files = recogniser.search, filter(None, [recogniser.lm, recogniser.spellings, recogniser.lexicon])
    weights = f"z {how.z:g}, q {how.q:g}, beam {how.beam}"
    return f"{recogniser.model}, with {' and '.join(path.name for path in files)} ({weights})"


def _score(counts: Counts) -> str:
    kinds = f"S:{counts.substitutions}, I:{counts.insertions}, D:{counts.deletions}"
    return f"WER {counts.wer:.2%} ({kinds} in {counts.words} word{'s' * (counts.words != 1)})"


def _slips(alignment: Alignment) -> Iterator[str]:
    said, heard = alignment.reference, alignment.hypothesis
    for kind, i, j in alignment.edits:
        if kind == "replace":
            yield f'"{said[i]}" heard as "{heard[j]}"'
        else:
            yield f'"{heard[j]}" added' if kind == "insert" else f'"{said[i]}" missed'


def _comment(alignments: Mapping[str, Alignment]) -> str:
    if not (wrong := {name: len(each.edits) for name, each in alignments.items() if each.edits}):
        return "none in the scored recordings."
    slips = Counter(slip for alignment in alignments.values() for slip in _slips(alignment))
    examples = "; ".join(slip + f" ({times} times)" * (times > 1) for slip, times in slips.most_common(5))
    worst = max(wrong, key=wrong.__getitem__)
    return f"in {len(wrong)} of {len(alignments)} recordings, most in {worst}. Commonest: {examples}."
