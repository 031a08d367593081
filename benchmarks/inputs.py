"""Generated inputs that more than one benchmark uses."""

from pathlib import Path

import numpy as np

from earwitness.audio.reading import read_audio
from earwitness.corpus.transcripts import Line, transcripts_path, write_transcripts
from earwitness.files import bundled, read_lines

SPREAD = np.linspace(12, 5, 13)  # roughly that of real MFCCs


def speech_like(rng: np.random.Generator, sounds: np.ndarray, frames: int) -> np.ndarray:
    """(frames, 13) float64: runs of 8 frames about one of a voice's `sounds`."""
    runs = rng.integers(len(sounds), size=frames // 8 + 1).repeat(8)[:frames]
    return (sounds[runs] + 0.6 * rng.standard_normal((frames, 13), np.float32)) * SPREAD


def course_corpus(folder: Path, speakers: int = 32, utterances: int = 9, frames: int = 8000) -> Path:
    """A labelled synthetic corpus of features and references. Lies are shifted in one coefficient."""
    rng = np.random.default_rng(7)
    language = rng.normal(size=(40, 13))
    words = " ".join(read_lines(Path(__file__).parent.parent / "tools" / "demo_sentences.txt")).split()
    for number in range(speakers):
        home = Path(folder, f"S-{number + 1}")
        home.mkdir(parents=True)
        sounds, lines = language + 0.25 * rng.normal(size=language.shape), []
        for index in range(utterances):
            lie = (index + number) % 2
            features = speech_like(rng, sounds, frames)
            features[:, 1] += 4 * lie
            np.save(home / f"{index}.mfcc.npy", features)
            text = " ".join(rng.choice(words, frames // 40 + 1))
            lines.append((str(index), Line(text, "LU/H:SYNTHETIC" if lie else "T/H:SYNTHETIC")))
        write_transcripts(transcripts_path(home), lines)
    return Path(folder)


def demo_audio(seconds: float) -> np.ndarray:
    """The demo corpus's speech at 16 kHz, repeated to the length asked for."""
    clips = [read_audio(path)[0] for path in sorted(bundled("data").glob("*/*.flac"))]
    return np.resize(np.concatenate(clips), int(seconds * 16000))


def made_up_words(count: int, seed: int = 0) -> list[str]:
    """Words of one made-up language of 50,000, at Zipf's frequencies."""
    rng = np.random.default_rng(0)
    letters, ends = "".join(rng.choice(list("aeiukmnrst"), 500_000)), rng.integers(2, 9, 50_000)
    vocabulary = [letters[10 * i : 10 * i + end] for i, end in enumerate(ends)]
    return [vocabulary[i] for i in np.random.default_rng(seed).zipf(1.15, count) % 50_000]
