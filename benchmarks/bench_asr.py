"""wav2vec2 against the transformers pipeline, and the beam search against pyctcdecode.

The clips are AN4's test set. PYCTCDECODE_PYTHON names a Python with pyctcdecode==0.5.0 and kenlm.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, SHARED, Row, Timing, scratch, time_command, time_function
from benchmarks.peers import asr_pipeline
from earwitness.asr.decoding import Decoder, Search
from earwitness.asr.network import one_core
from earwitness.asr.pieces import RATE
from earwitness.asr.recogniser import WAV2VEC2, Recogniser
from earwitness.audio.reading import audio_info, read_audio
from earwitness.corpus.finding import find_clips
from earwitness.corpus.references import read_references
from earwitness.files import bundled
from earwitness.language.arpa import write_arpa
from earwitness.language.cleaning import Cleaner
from earwitness.language.kneser_ney import train
from earwitness.language.ngrams import NgramModel
from earwitness.scoring.evaluation import score
from earwitness.transcripts.formats import read_kaldi
from earwitness.workers import LOCAL

PEER_SETTINGS = (0.3, 3, 10)  # alpha and beta, the best on an4/train, and a beam that loses nothing there
TRAIN, TEST = (SHARED / "an4" / part for part in ("train", "test"))
if not TEST.is_dir():
    print(f"{TEST} is missing, so the clips are the synthetic demo corpus", file=sys.stderr)
    TRAIN = TEST = bundled("data")


def log_probs(path: Path) -> np.ndarray:
    model, _ = Recogniser(WAV2VEC2).load()
    with one_core():
        return model.log_probs(read_audio(path, RATE)[0])


def alphabet() -> list[str]:
    return Recogniser(WAV2VEC2).load()[0].alphabet


def pyctcdecode(frames: Mapping[str, np.ndarray], model: NgramModel) -> tuple[Timing, list[str]] | None:
    """Its best time of three, and its texts."""
    if not (python := os.environ.get("PYCTCDECODE_PYTHON")):
        print("PYCTCDECODE_PYTHON is not set, so the beam search has no peer", file=sys.stderr)
        return None
    with scratch() as folder:
        np.savez(stored := Path(folder, "frames.npz"), alphabet=alphabet(), **frames)
        write_arpa(arpa := Path(folder, "model.arpa"), model)
        script = ROOT / "benchmarks/peers/decode_pyctcdecode.py"
        command = [python, script, stored, arpa, *map(str, PEER_SETTINGS)]
        seconds, texts = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return Timing(seconds), texts


def _wers(names: Iterable[str], *systems: Sequence[str]) -> str:
    references = read_references(TEST)
    said = [references[name] for name in names]
    return "WER " + " against ".join(
        f"{score(said, texts, normalize='english').wer:.1%}" for texts in systems
    )


def _spaced(count: int) -> dict[str, Path]:
    clips = sorted(find_clips([TEST]).items())
    return dict(clips[:: max(1, len(clips) // count)][:count])


def _size(clips: Mapping[str, Path]) -> str:
    return f"{len(clips)} clips, {sum(audio_info(path).seconds for path in clips.values()):.0f} s"


def _function(model: str, clips: Mapping[str, Path]) -> Row:
    recogniser, pipeline, paths, texts = Recogniser(model), asr_pipeline.load(model), [*clips.values()], {}
    recogniser.transcribe(paths[0])
    asr_pipeline.transcribe(pipeline, paths[:1])
    ours = time_function(lambda: texts.update(ours=[clip.text for clip in recogniser.transcribe_all(paths)]))
    peer = time_function(lambda: texts.update(peer=asr_pipeline.transcribe(pipeline, paths)))
    return Row(
        f"`transcribe_all`, {model}", _size(clips), ours, "pipeline", peer, _wers(clips, *texts.values())
    )


def _command(model: str, clips: Mapping[str, Path], *flags: str) -> Row:
    with scratch() as folder:
        audio, *outputs = (Path(folder, name) for name in ("audio", "ours.txt", "peer.txt"))
        audio.mkdir()
        for name, path in clips.items():
            shutil.copy(path, audio / f"{name}{path.suffix}")
        ours = time_command(
            ["-m", "earwitness", "transcribe", audio, "--model", model, "-o", outputs[0], *flags]
        )
        peer = time_command([asr_pipeline.__file__, model, audio, outputs[1]])
        remark = _wers(clips, *([texts[name] for name in clips] for texts in map(read_kaldi, outputs)))
    return Row(
        f"`{' '.join(['transcribe', *flags])}` command, {model}", _size(clips), ours, "pipeline", peer, remark
    )


@cache
def _frames() -> dict[str, np.ndarray]:
    clips = _spaced(26)
    return dict(zip(clips, LOCAL.map(log_probs, clips.values()), strict=True))


def _search(copies: int) -> Row:
    names = list(_frames()) * copies
    frames = {str(i): _frames()[name] for i, name in enumerate(names)}
    model = train(Cleaner({}).sentences(read_references(TRAIN).values()))
    decoder = Decoder(model, alphabet(), Search())
    texts = [[decoder.decode(clip)[1][0].text for clip in frames.values()]]
    ours, peer = time_function(lambda: list(map(decoder.decode, frames.values()))), pyctcdecode(frames, model)
    size, remark = f"{len(names):,} clips' frames", _wers(names, *texts, *(peer[1:] if peer else ()))
    return Row("`Decoder.decode`, trigram", size, ours, "pyctcdecode", peer and peer[0], remark)


def rows(size: str) -> Iterator[Row]:
    """Networks are slow, so commands are timed at the two ends, and functions at the two smaller sizes."""
    clips = _spaced({"small": 2, "usual": 13, "large": 130}[size])
    if size != "large":
        yield _function(WAV2VEC2, clips)
    if size != "usual":
        yield _command(WAV2VEC2, clips)
    if size == "large":
        yield _command(WAV2VEC2, clips, "--float32")
    yield _search({"small": 1, "usual": 5, "large": 50}[size])
