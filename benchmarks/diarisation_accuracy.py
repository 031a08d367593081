"""The figures of docs/diarize.md: `python -m benchmarks.diarisation_accuracy [--model NAME] [PART ...]`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein

import earwitness
from benchmarks.harness import SHARED, scratch
from earwitness.audio.pitch import RATE
from earwitness.reports.layout import table
from earwitness.scoring.diarisation import TurnErrors, turn_errors
from earwitness.speakers.diarisation import Diariser
from earwitness.text.normalize import headwords
from earwitness.transcripts.rttm import Turn, read_rttm, total_seconds, with_speakers
from earwitness.workers import LOCAL

CALLS = sorted(SHARED.glob("conversations/calls/*.flac"))
MEETINGS = sorted(SHARED.glob("conversations/meetings/*.flac"))
# Settings were chosen on these.
DEVELOPMENT = {
    *CALLS[6:],
    *SHARED.glob("conversations/meetings/trn0[0-7].flac"),
}
GROUPS = {
    "calls": CALLS,
    "ES2004a_948": MEETINGS[:1],
    "the other meetings": MEETINGS[1:],
    "all meetings": MEETINGS,
    "held-out calls": [path for path in CALLS if path not in DEVELOPMENT],
    "held-out meetings": [path for path in MEETINGS if path not in DEVELOPMENT],
}
HEADER = ("error %", "missed", "false alarm", "confused")


def reference(audio: Path) -> list[Turn]:
    return read_rttm(audio.with_suffix(".rttm"))[audio.stem]


def figures(errors: TurnErrors) -> list[str]:
    parts = errors.missed, errors.false_alarm, errors.confused
    return [f"{100 * seconds / errors.speech:.1f}" for seconds in (sum(parts), *parts)]


def show(found: dict[Path, Sequence[Turn]]) -> None:
    rows = [
        (name, *figures(sum((turn_errors(reference(path), found[path]) for path in paths), TurnErrors())))
        for name, paths in GROUPS.items()
    ]
    print(table(("", *HEADER), rows), end="\n\n")


def readers_in_turn(path: Path, minutes: float, readers: int = 10) -> list[Turn]:
    """Write a mock conversation of LibriSpeech readers, whose speech is used again when it runs out."""
    rng, turns, now = np.random.default_rng(0), [], 0.0
    folders = rng.choice(sorted(SHARED.glob("librispeech/enrol/*")), readers, replace=False)
    speech = [
        np.concatenate([earwitness.read_audio(clip, RATE)[0] for clip in sorted(folder.glob("*.flac"))])
        for folder in folders
    ]
    with soundfile.SoundFile(path, "w", RATE, 1) as out:
        while now < 60 * minutes:
            length, reader = int(rng.uniform(2, 15) * RATE), rng.integers(readers)
            samples = speech[reader][rng.integers(len(speech[reader]) - length) :][:length]
            spans = earwitness.find_speech((samples, RATE))
            turns += [Turn(now + start, now + end, folders[reader].name) for start, end in spans]
            out.write(samples := np.pad(samples, (0, int(rng.uniform(0, 0.6) * RATE))))
            now += len(samples) / RATE
    return turns


def conversations(diariser: Diariser) -> None:
    paths = [*CALLS, *MEETINGS]
    show(dict(zip(paths, LOCAL.map(diariser.turns, paths), strict=True)))


def hour(diariser: Diariser) -> None:
    """The reference's pauses are the detector's own, so only the confusion is a measure."""
    with scratch() as folder:
        truth = readers_in_turn(path := Path(folder, "hour.wav"), 60)
        found = diariser.turns(path)
    row = "an hour, ten readers", len(total_seconds(found)), figures(turn_errors(truth, found))[-1]
    print(table(("", "speakers", "confused %"), [row]), end="\n\n")


def words(diariser: Diariser) -> None:
    """Of the words that Whisper has right or substituted, those that go to the other speaker."""
    wrong, total, split = 0.0, 0, headwords(None)
    for path in CALLS:
        lines = (line.split(":", 1) for line in path.with_suffix(".txt").read_text().splitlines())
        said = [(word, who) for who, text in lines for word in split(text)]
        transcript = with_speakers(earwitness.transcribe(path, language="en"), diariser.turns(path))
        heard = [(w, turn.words[0].speaker) for turn in transcript.turns for w in split(turn.text)]
        steps = Levenshtein.opcodes([word for word, _ in said], [word for word, _ in heard])
        pairs = [
            (said[i][1], heard[j][1])
            for _, a, b, c, d in steps
            for i, j in zip(range(a, b), range(c, d), strict=False)
        ]
        sides = ([Turn(n, n + 1, pair[side]) for n, pair in enumerate(pairs)] for side in (0, 1))
        wrong, total = wrong + turn_errors(*sides, collar=0).confused, total + len(pairs)
    print(f"{wrong:.0f} of {total} words ({wrong / total:.1%}) go to the wrong speaker")


def main() -> None:
    parts = {part.__name__: part for part in (conversations, hour, words)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of: {' '.join(parts)}")
    parser.add_argument("--model")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](Diariser.of(model=args.model))


if __name__ == "__main__":
    main()
