"""How clean and how large a harvest is, on joined recordings whose text is damaged in known ways.

    python -m benchmarks.harvest_accuracy [--development]

The true time of each word comes from forcing the true text through wav2vec2, clip by clip.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED, scratch
from earwitness.asr.recogniser import WAV2VEC2, Recogniser
from earwitness.audio.reading import read_audio
from earwitness.corpus.layout import load_corpus
from earwitness.corpus.transcripts import read_transcripts
from earwitness.corpus.writing import write_audio
from earwitness.scoring.alignment import Counts, align

RATE = 16000
# The defaults were chosen on the development speakers.
DEVELOPMENT = {"librispeech/enrol": slice(0, 8), "an4/train": slice(0, 14)}
TEST = {"librispeech/enrol": slice(8, 28), "an4/test": slice(0, 10)}


@dataclass(frozen=True)
class Recording:
    samples: np.ndarray
    words: list[str]
    times: np.ndarray  # (words, 2) seconds


def force(log_probs: np.ndarray, alphabet: list[str], text: str) -> np.ndarray:
    """(words, 2): each word's first and last frame on the likeliest CTC path that spells `text`."""
    states = np.zeros(2 * len(text) + 1, int)
    states[1::2] = [alphabet.index(letter) for letter in text]
    skip = np.where((states > 0) & (states != np.roll(states, 2)), 0, -np.inf)
    score, steps = np.r_[0, np.full(len(states) - 1, -np.inf)], []
    for frame in log_probs:
        options = np.array([score, np.r_[-np.inf, score[:-1]], np.r_[-np.inf, -np.inf, score[:-2]] + skip])
        steps.append(options.argmax(axis=0))
        score = options.max(axis=0) + frame[states]
    path = [len(states) - 2 + score[-2:].argmax()]
    for step in steps[:0:-1]:
        path.append(path[-1] - step[path[-1]])
    path, ends = np.array(path[::-1]), np.cumsum([len(word) + 1 for word in text.split()])
    return np.c_[path.searchsorted(2 * np.r_[0, ends[:-1]] + 1), path.searchsorted(2 * ends - 2)]


def join(corpus: str, speakers: slice) -> Recording:
    model, _ = Recogniser(WAV2VEC2).load()
    clips, words, times = [], [], []
    for speaker in load_corpus(SHARED / corpus)[speakers]:
        lines = read_transcripts(speaker)
        for utterance in speaker.utterances:
            clip, text = read_audio(utterance.audio, RATE)[0], lines[utterance.index].text
            frames = model.log_probs(clip)
            marks = force(frames, model.alphabet, text) * len(clip) / len(frames)
            times.append((marks + sum(map(len, clips))) / RATE)
            clips.append(clip)
            words += text.split()
    return Recording(np.concatenate(clips), words, np.concatenate(times))


def damage(words: list[str], seed: int = 0) -> tuple[str, np.ndarray]:
    """A text with 5% of words damaged, a passage missing and one invented; and which words are intact."""
    rng, size = np.random.default_rng(seed), min(100, len(words) // 12)
    intact, text = np.ones(len(words), bool), []
    missing = range(len(words) // 3, len(words) // 3 + size)
    for i, word in enumerate(words):
        if i == 2 * len(words) // 3:
            text += list(rng.choice(words, size))
        kind = (
            "drop" if i in missing else rng.choice(["change", "drop", "add"]) if rng.random() < 0.05 else ""
        )
        other = rng.choice([each for each in rng.choice(words, 20) if each != word])
        text += {"": [word], "change": [other], "drop": [], "add": [word, other]}[kind]
        intact[i] = kind in ("", "add")
    return " ".join(text), intact


def measure(recording: Recording, intact: np.ndarray, cuts: list[dict]) -> str:
    middles, lengths = recording.times.mean(axis=1), np.diff(recording.times)[:, 0]
    counts, kept = Counts(), np.zeros(len(middles), bool)
    for cut in cuts:
        inside = (cut["start"] <= middles) & (middles < cut["end"])
        counts += align([recording.words[i] for i in np.flatnonzero(inside)], cut["text"].split()).counts
        kept |= inside
    share = lengths[kept & intact].sum() / lengths[intact].sum()
    return f"{len(cuts)} utterances, WER {counts.wer:.2%}, {share:.1%} of the undamaged speech kept"


def main() -> None:
    for corpus, speakers in (DEVELOPMENT if "--development" in sys.argv else TEST).items():
        recording = join(corpus, speakers)
        text, intact = damage(recording.words)
        with scratch() as folder:
            audio, minutes = Path(folder, "joined.wav"), Path(folder, "text.txt")
            write_audio(audio, recording.samples, RATE)
            minutes.write_text(text)
            for flags in (["--bias", "0"], []):
                out = Path(folder, f"out{len(flags)}")
                command = [sys.executable, "-m", "earwitness", "harvest", audio, minutes, "-o", out, "--json"]
                cuts = json.loads(subprocess.check_output([*command, *flags]))["cuts"]
                name = (
                    f"{corpus}, {len(recording.samples) / RATE / 60:.0f} min, {' '.join(flags) or 'default'}"
                )
                print(f"{name}: {measure(recording, intact, cuts)}", flush=True)


if __name__ == "__main__":
    main()
