"""Make synthetic digits and Kannada phonemes with espeak-ng: `python -m tools.make_isolated_samples`."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

from earwitness.workers import LOCAL
from tools.espeak import speak

RATE = 8000  # Hz
PEOPLE = {"A": "en-us+m3", "B": "en-gb+f3", "C": "en-gb-scotland+m1", "D": "en-029+f2"}
# The paper's codes. It writes the inherent vowel of ka and ga as 0CBD, a sign that is not spoken.
PHONEMES = "0C85 0C87 0C89 0C8E 0C92".split() + [
    consonant + vowel for consonant in ("0C95", "0C97") for vowel in "0CBD 0CBF 0CC1 0CC6 0CCA".split()
]


def record(job: tuple[int, tuple[Path, str, str]]) -> None:
    """One clip, with its own pitch, pace, pauses, volume, and colour and level of noise."""
    seed, (path, text, voice) = job
    rng = np.random.default_rng(seed)
    speech = speak(text, voice, int(rng.integers(30, 71)), int(rng.integers(130, 211)), RATE)
    sounding = np.flatnonzero(np.abs(speech) > 1e-3)
    speech = speech[sounding[0] : sounding[-1] + 1]
    clip = np.pad(speech, rng.integers(0.08 * RATE, 0.16 * RATE, 2))
    noise = lfilter([1], [1, -rng.choice([0, 0.7, 0.95])], rng.normal(size=len(clip)))
    clip = clip + noise * speech.std() / noise.std() * 10 ** (-rng.uniform(15, 35) / 20)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, clip * rng.uniform(0.3, 0.9) / np.abs(clip).max(), RATE, "ULAW")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("samples"), help="default samples")
    parser.add_argument("--train", type=int, default=10, help="training clips of each phoneme (default 10)")
    parser.add_argument("--test", type=int, default=4, help="test clips of each phoneme (default 4)")
    args = parser.parse_args()
    jobs = [
        (args.output / "digits" / f"{person}{digit}{take}.wav", digit, voice)
        for (person, voice), digit, take in product(PEOPLE.items(), "12345", "abcde")
    ]
    for (part, count), code in product((("train", args.train), ("test", args.test)), PHONEMES):
        text = bytes.fromhex(code.removesuffix("0CBD")).decode("utf-16-be")
        jobs += [(args.output / "phonemes" / part / code / f"{n}.wav", text, "kn") for n in range(count)]
    list(LOCAL.map(record, list(enumerate(jobs))))


if __name__ == "__main__":
    main()
