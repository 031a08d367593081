"""The accuracy figures of docs/speakers.md: `python -m benchmarks.speaker_accuracy [PART ...]`. Needs sox.

With `--model NAME`, voices are enrolled with that pretrained network.
"""

import argparse
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED, scratch
from earwitness.audio.features import mfcc
from earwitness.audio.pitch import RATE
from earwitness.audio.reading import read_audio
from earwitness.audio.silence import audible
from earwitness.gmm.frames import Frames
from earwitness.pipelines.augmenting import Plan, augment_corpus
from earwitness.reports.layout import table
from earwitness.speakers import handout
from earwitness.speakers.embedder import Embedder
from earwitness.speakers.evaluation import Performance, evaluate
from earwitness.speakers.folders import read_speakers
from earwitness.speakers.speech import Speech, read_speech
from earwitness.speakers.voices import Voices, enroll
from earwitness.workers import LOCAL

LIBRISPEECH = SHARED / "librispeech"
# sox effects, so that the tests share no code with the augmenter
CHANNELS = {
    "clean": "",
    "light reverberation": "reverb 50 50 100",
    "distant": "reverb 70 50 100 100 0 6",
    "low-passed": "sinc -3400",
    "telephone": "sinc 300-3400 rate 8000",
    "distant, low-passed": "reverb 70 50 100 100 0 6 sinc -3400",
}


def an4(folder: Path) -> tuple[Path, Path]:
    """Folders of links to enrol on and to test on: utterances 0 to 2 are the tests."""
    for path in SHARED.glob("an4/*/*/*.flac"):
        link = folder / ("test" if int(path.stem) < 3 else "enrol") / path.parent.name / path.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    return folder / "enrol", folder / "test"


def recordings(*corpora: Path) -> list[Path]:
    return [path for corpus in corpora for path in sorted(corpus.glob("*/*")) if path.suffix != ".txt"]


def degraded(corpus: Path, effects: str, out: Path) -> Path:
    def convert(path: Path) -> None:
        target = out / path.parent.name / f"{path.stem}.wav"
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["sox", "-R", "-G", "-V1", path, target, *effects.split()], check=True)

    list(LOCAL.map(convert, recordings(corpus)))
    return out


@cache
def _speech(model: Embedder | None, path: Path) -> Speech:
    return read_speech(path, model=model)


def enrolled(corpus: Path, model: Embedder | None) -> Voices:
    return enroll(read_speakers([corpus], model=model), model=model)


def measure(voices: Voices, *corpora: Path, false_accept: float | None = None) -> Performance:
    paths = recordings(*corpora)
    answers = voices.identify(list(LOCAL.map(partial(_speech, voices.model), paths)), false_accept)
    return evaluate(voices.names, [(p.parent.name, a) for p, a in zip(paths, answers, strict=True)])


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def show(title: str, results: Mapping[str, Sequence[Performance]]) -> None:
    """A row for each protocol: the mean of its evaluations."""

    def mean(runs: Sequence[Performance], name: str) -> float | None:
        values = [value for run in runs if (value := getattr(run, name)) is not None]
        return float(np.mean(values)) if values else None

    rows = [
        (
            name,
            sum(run.enrolled_clips for run in runs),
            percent(1 - mean(runs, "accuracy")),
            *(percent(mean(runs, rate)) for rate in ("false_reject", "false_accept", "open_set_eer")),
        )
        for name, runs in results.items()
    ]
    header = (title, "clips", "error %", "false reject %", "false accept %", "open-set EER %")
    print(table(header, rows), end="\n\n", flush=True)


def standard(folder: Path, model: Embedder | None) -> None:
    enrol, tests = an4(folder)
    results = {"AN4": [measure(enrolled(enrol, model), tests)]}
    voices = enrolled(LIBRISPEECH / "enrol", model)
    for asked in (0.05, 0.01, 0.2):
        result = measure(voices, LIBRISPEECH / "other-chapter", LIBRISPEECH / "strangers", false_accept=asked)
        results[f"LibriSpeech, {asked:.0%} asked"] = [result]
    show("standard", results)


def first_seconds(folder: Path, seconds: int, model: Embedder | None) -> list[Speech]:
    samples = np.concatenate([read_audio(path, 16000)[0] for path in sorted(folder.glob("*.flac"))])
    return [read_speech((samples[: seconds * 16000], 16000), model=model)]


def harder(folder: Path, model: Embedder | None) -> None:
    """Less enrolment, 8 kHz audio, and few speakers."""
    libri = [LIBRISPEECH / name for name in ("enrol", "other-chapter", "strangers")]
    results = {}
    for name, (enrol, *tests) in {"AN4": an4(folder), "LibriSpeech": libri}.items():
        brief = {speaker.name: first_seconds(speaker, 15, model) for speaker in enrol.iterdir()}
        results[f"{name}, 15 s of enrolment"] = [measure(enroll(brief, model=model), *tests)]
        enrol, *tests = (degraded(each, "rate 8000", folder / name / each.name) for each in (enrol, *tests))
        results[f"{name}, 8 kHz"] = [measure(enrolled(enrol, model), *tests)]
    speech, rng = read_speakers(libri[:1], model=model), np.random.default_rng(0)
    tested = sorted(path.name for path in libri[1].iterdir())
    for count in (2, 3, 10):
        groups = [rng.choice(tested, count, replace=False) for _ in range(12)]
        runs = [
            measure(enroll({name: speech[name] for name in group}, model=model), *libri[1:])
            for group in groups
        ]
        results[f"LibriSpeech, {count} speakers, 12 draws"] = runs
    show("harder", results)


def intrusions(folder: Path, model: Embedder | None) -> None:
    """How many of LibriSpeech's first places change when another sound, 10 dB louder, comes first."""
    time, rng = np.arange(2 * RATE) / RATE, np.random.default_rng(0)
    sounds = {
        "ringing": np.sin(2 * np.pi * 440 * time) + np.sin(2 * np.pi * 480 * time),
        "a beep": np.sin(2 * np.pi * 1000 * time[: RATE // 2]),
        "knocks": rng.normal(size=RATE) * np.exp(-50 * (time[:RATE] % (1 / 3))),
        "hum": sum(np.sin(2 * np.pi * 60 * k * time) / k for k in range(1, 12)),
        "a guitar": read_audio(SHARED.parent / "cases/recordings/guitar.wav", RATE)[0],
    }
    enrol, tests = recordings(LIBRISPEECH / "enrol"), recordings(LIBRISPEECH / "other-chapter")

    def after(sound: np.ndarray, path: Path) -> Speech:
        samples = read_audio(path, RATE)[0]
        return read_speech((np.r_[sound / sound.std() * samples.std() * 10**0.5, samples], RATE), model=model)

    def firsts(voices: Voices, clips: Iterable[Speech]) -> np.ndarray:
        return np.array(
            [answer.ranking[0][0] if answer.ranking else "" for answer in voices.identify(list(clips))]
        )

    clean, clips, rows = enrolled(LIBRISPEECH / "enrol", model), [_speech(model, path) for path in tests], []
    for name, sound in sounds.items():
        speakers = defaultdict(list)
        for path, speech in zip(enrol, LOCAL.map(partial(after, sound), enrol), strict=True):
            speakers[path.parent.name].append(speech)
        both = (
            firsts(clean, LOCAL.map(partial(after, sound), tests)),
            firsts(enroll(speakers, model=model), clips),
        )
        rows.append((name, *((each != firsts(clean, clips)).sum() for each in both)))
    print(table((f"changed, of {len(tests)}", "in the tests", "in enrolment"), rows), end="\n\n")


def handout_error(enrol: Path) -> Callable[[Path], float]:
    """The error of the handout's mixtures (M = 64) on a corpus, with audio brought to 16 kHz."""

    def frames(path: Path) -> np.ndarray:
        return mfcc(*read_audio(path, 16000))

    def fit(speaker: Path) -> object:
        paths = [path for path in sorted(speaker.iterdir()) if path.suffix != ".txt"]
        return handout.train_mixture(np.concatenate([frames(path) for path in paths]), 64, 0.0, 20)

    speakers = sorted(path for path in enrol.iterdir() if path.is_dir())
    mixtures = list(LOCAL.map(fit, speakers))

    def wrong(path: Path) -> bool:
        return (
            speakers[Frames(audible(frames(path), 1)).log_likelihoods(mixtures).argmax()].name
            != path.parent.name
        )

    return lambda tests: float(np.mean(list(LOCAL.map(wrong, recordings(tests)))))


def augmented(folder: Path, model: Embedder | None) -> None:
    """AN4 tests through other channels, with and without augmented enrolment."""
    enrol, tests = an4(folder)
    channels = [degraded(tests, effects, folder / name) for name, effects in CHANNELS.items()]
    rows = []
    for name, plan in {"plain": None, "augmented": Plan()}.items():
        corpus = folder / name if plan else enrol
        if plan:
            augment_corpus(enrol, corpus, plan)
        voices, error = enrolled(corpus, model), handout_error(corpus)
        rows.append(("enroll", name, *(percent(1 - measure(voices, each).accuracy) for each in channels)))
        rows.append(("handout", name, *(percent(error(each)) for each in channels)))
    print(table(("error %", "enrolment", *CHANNELS), sorted(rows, key=lambda row: row[0]), left=2))


def main() -> None:
    parts = {part.__name__: part for part in (standard, harder, intrusions, augmented)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of: {' '.join(parts)}")
    parser.add_argument("--model", type=Embedder.find)
    args = parser.parse_args()
    for name in args.parts:
        with scratch() as folder:
            parts[name](Path(folder), args.model)


if __name__ == "__main__":
    main()
