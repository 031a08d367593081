"""`transcribe` with whisper-small against faster-whisper, as whole commands.

FASTER_WHISPER_PYTHON names a Python with faster-whisper==1.2.1, soundfile and soxr, and FASTER_WHISPER_MODEL
the folder that `ct2-transformers-converter --model openai/whisper-small --quantization int8
--copy_files tokenizer.json` made.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import SHARED, Row, scratch, time_command
from earwitness.asr.recogniser import Recogniser
from earwitness.audio.reading import audio_info, read_audio
from earwitness.corpus.finding import find_clips
from earwitness.corpus.references import read_references, read_sentences
from earwitness.scoring.evaluation import score

READERS = ("1088", "118", "163", "1737", "1867")


def read_speech(folder: Path, readers: tuple[str, ...] = READERS) -> dict[str, str]:
    """One long recording of several readers."""
    homes = [SHARED / "librispeech/enrol" / reader for reader in readers]
    samples = [read_audio(path)[0] for home in homes for path in sorted(home.glob("*.flac"))]
    soundfile.write(folder / "long.flac", np.concatenate(samples), 16000)
    return {"long": " ".join(text for home in homes for text in read_references(home).values())}


def calls(folder: Path) -> dict[str, str]:
    paths = [
        Path(shutil.copy(path, folder)) for path in sorted(SHARED.glob("conversations/calls/*.flac"))[:6]
    ]
    return {p.stem: " ".join(read_sentences(SHARED / "conversations/calls" / f"{p.stem}.txt")) for p in paths}


def short_clips(folder: Path, count: int) -> dict[str, str]:
    """LibriSpeech's shortest."""
    corpus = SHARED / "librispeech/enrol"
    clips, said = find_clips([corpus]), read_references(corpus)
    names = sorted(clips, key=lambda name: audio_info(clips[name]).seconds)[:20][-count:]
    return {Path(shutil.copy(clips[name], folder / f"{name}.flac")).stem: said[name] for name in names}


def row(name: str, audio: Path, said: dict[str, str], settings: tuple[str, ...]) -> Row:
    """We detect the language and time every word. The peer does neither, and gets its best of `settings`."""

    def wer(output: Path) -> str:
        heard = dict(line.partition(" ")[::2] for line in output.read_text().splitlines())
        return f"{score(said.values(), map(heard.get, said), normalize='english', drop_fillers=True).wer:.1%}"

    size = f"{name}, {sum(audio_info(path).seconds for path in audio.iterdir()):.0f} s"
    ours = time_command(["-m", "earwitness", "transcribe", audio, "-o", output := audio.parent / "ours.txt"])
    python, model = (os.environ.get(f"FASTER_WHISPER_{part}") for part in ("PYTHON", "MODEL"))
    if not (python and model):
        print(
            "FASTER_WHISPER_PYTHON or FASTER_WHISPER_MODEL is not set, so there is no peer", file=sys.stderr
        )
        return Row("`transcribe` command", size, ours, remark=f"WER {wer(output)}")
    command = ["benchmarks/peers/whisper_faster.py", model, audio]
    peers = {each: time_command([*command, audio.parent / each, each], python=python) for each in settings}
    best = min(peers, key=lambda each: peers[each].seconds)
    remark = f"WER {wer(output)} against {wer(audio.parent / best)}"
    return Row("`transcribe` command", size, ours, f"faster-whisper, {best}", peers[best], remark)


def rows(size: str) -> Iterator[Row]:
    if not SHARED.is_dir():
        return print("../shared is missing, so Whisper is not timed", file=sys.stderr)
    Recogniser().load()  # converts the model, as the peer's was
    others = tuple(p.name for p in sorted((SHARED / "librispeech/enrol").iterdir()) if p.name not in READERS)
    # Without timestamps, its unbatched decoding is quick on a long file only because it skips a third of it.
    inputs = {
        "small": [("one clip", lambda folder: short_clips(folder, 1), ("plain", "timed"))],
        "usual": [
            ("20 clips", lambda folder: short_clips(folder, 20), ("workers",)),
            ("five readers in one file", read_speech, ("batched",)),
            ("six telephone calls", calls, ("batched", "workers")),
        ],
        "large": [("23 readers in one file", lambda folder: read_speech(folder, others), ("batched",))],
    }
    for name, make, settings in inputs[size]:
        with scratch() as folder:
            (audio := Path(folder, "audio")).mkdir()
            yield row(name, audio, make(audio), settings)
