"""`enroll` and `identify` against Resemblyzer, `diarize` against senko, and the two studies.

RESEMBLYZER_PYTHON names the Python of an environment that has Resemblyzer, and SENKO_PYTHON of one that has
senko. VOICE_MODEL names a speaker network for `diarize`.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import soundfile

from benchmarks.diarisation_accuracy import readers_in_turn
from benchmarks.harness import SHARED, Row, Timing, scratch, time_command, time_function
from benchmarks.inputs import course_corpus
from benchmarks.speaker_accuracy import an4, recordings
from earwitness.audio.reading import read_audio, resample
from earwitness.files import bundled
from earwitness.speakers.folders import read_speakers
from earwitness.speakers.speech import read_speech
from earwitness.speakers.voices import enroll

PEER = "benchmarks/peers/resemblyzer_voices.py"


def demo(folder: Path, speeds: int) -> tuple[Path, Path]:
    """The 12 synthetic voices, each at so many speeds: seven utterances to enrol, and three to test."""
    for path in bundled("data").glob("*/*.flac"):
        samples, rate = read_audio(path)
        for step in range(speeds):
            home = folder / ("test" if int(path.stem) < 3 else "enrol") / f"{path.parent.name}-{step}"
            home.mkdir(parents=True, exist_ok=True)
            speed = 1.4 ** ((step - speeds // 2) / speeds)
            soundfile.write(home / path.name, resample(samples / 2, rate * speed, rate), rate)
    return folder / "enrol", folder / "test"


def both(first: Timing, second: Timing) -> Timing:
    return Timing(first.seconds + second.seconds, max(first.megabytes, second.megabytes))


def voices(size: str, folder: Path) -> Iterator[Row]:
    real = size == "usual" and SHARED.is_dir()
    enrol, tests = an4(folder) if real else demo(folder, {"small": 1, "usual": 7, "large": 70}[size])
    clips, stored, repeats = recordings(tests), folder / "voices.npz", 1 if size == "large" else 3
    described = f"{'AN4' if real else 'synthetic'}: {len(list(enrol.iterdir()))} speakers, {len(clips)} clips"
    enrolling = time_command(["-m", "earwitness", "enroll", enrol, "-o", stored], repeats)
    identifying = time_command(["-m", "earwitness", "identify", stored, tests, "--json"], repeats)
    remark, peer = f"`enroll` {enrolling.seconds:.2g} s, `identify` {identifying.seconds:.2g} s", None
    if size == "large":
        remark += "; Resemblyzer would take minutes"
    elif python := os.environ.get("RESEMBLYZER_PYTHON"):
        commands = (
            [PEER, "enroll", enrol, folder / "peer.npz"],
            [PEER, "identify", folder / "peer.npz", tests],
        )
        peer = both(*(time_command(command, 1, python) for command in commands))
    else:
        print("RESEMBLYZER_PYTHON is not set, so there is no peer for `enroll`", file=sys.stderr)
    yield Row("`enroll` + `identify`", described, both(enrolling, identifying), "Resemblyzer", peer, remark)
    if size != "large":
        fitted, speech = enroll(read_speakers([enrol])), [read_speech(clip) for clip in clips]
        yield Row("`Voices.identify`", described, time_function(lambda: fitted.identify(speech), 3))


def diarising(size: str, folder: Path) -> Iterator[Row]:
    minutes = {"small": 1, "usual": 20, "large": 180}[size]
    readers_in_turn(audio := folder / "talk.wav", minutes, 2 if size == "small" else 10)
    described, command = f"{minutes} min of readers in turn", ["-m", "earwitness", "diarize", audio]
    yield Row("`diarize`", described, time_command(command, 2))
    if model := os.environ.get("VOICE_MODEL"):
        python = os.environ.get("SENKO_PYTHON") if size != "large" else None
        peer = time_command(["benchmarks/peers/senko_turns.py", audio], 1, python) if python else None
        ours = time_command([*command, "--model", model], 2)
        yield Row("`diarize --model`", described, ours, "senko", peer)


def rows(size: str) -> Iterator[Row]:
    with scratch() as name:
        folder = Path(name)
        yield from voices(size, folder)
        if SHARED.is_dir():
            yield from diarising(size, folder)
        if size == "usual":
            corpus = course_corpus(folder / "course")
            for command in ("experiments", "pca"):
                timing = time_command(
                    ["-m", "earwitness", command, "--source", corpus, "-o", folder / "out"], 1
                )
                yield Row(f"`{command}`", "32 speakers x 9 x 8,000 frames", timing)
