"""augment against sox and audiomentations; harvest and lexicon, which have no peer."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, scratch, time_command, time_function
from benchmarks.inputs import demo_audio, made_up_words
from earwitness.audio.augment import simulate_room
from earwitness.corpus.writing import write_audio
from earwitness.language.lexicon import DIGRAPHS, build_lexicon
from earwitness.pipelines.augmenting import Plan, augment_corpus
from earwitness.pipelines.harvest import harvest
from earwitness.text.english import spoken
from earwitness.transcripts.timed import Word


def augmenting(folder: Path, minutes: int) -> Iterator[Row]:
    source, out, room = folder / "in", folder / "out", folder / "room.wav"
    (source / "a").mkdir(parents=True)
    for i, clip in enumerate(np.split(demo_audio(60 * minutes), 6 * minutes)):
        write_audio(source / "a" / f"{i}.wav", clip, 16000)
    write_audio(room, simulate_room(16000, np.random.default_rng(0)) / 99, 16000)

    def clear() -> None:
        shutil.rmtree(out, ignore_errors=True)

    peers = {"sox": time_command(["benchmarks/peers/augment_sox.py", source, out], before=clear)}
    if python := os.environ.get("AUDIOMENTATIONS_PYTHON"):
        script = ["benchmarks/peers/augment_audiomentations.py", source, out, room]
        peers["audiomentations"] = time_command(script, python=python, before=clear)
    else:
        print("AUDIOMENTATIONS_PYTHON is not set, so sox is the only peer", file=sys.stderr)
    name, size = min(peers, key=lambda name: peers[name].seconds), f"{minutes} min, 6 copies"
    others = "; ".join(f"{other}: {peers[other].seconds:.3g} s" for other in peers if other != name)
    ours = time_command(["-m", "earwitness", "augment", source, "-o", out, "--snr", 30], before=clear)
    yield Row("`augment` command", size, ours, name, peers[name], others)
    yield Row(
        "`augment_corpus`", size, time_function(lambda: (clear(), augment_corpus(source, out, Plan(snr=30))))
    )


def harvesting(folder: Path, minutes: int) -> Iterator[Row]:
    rng, said = np.random.default_rng(0), made_up_words(155 * minutes)
    starts = np.cumsum(0.32 + 0.4 * (rng.random(len(said)) < 0.15))
    heard = [Word(word, start, start + 0.28) for word, start in zip(said, starts.tolist(), strict=True)]
    tokens, seconds = [word if rng.random() > 0.05 else "other" for word in said], heard[-1].end + 1
    audio, text, ctm = folder / "a.wav", folder / "text.txt", folder / "a.ctm"
    write_audio(audio, demo_audio(seconds), 16000)
    text.write_text(" ".join(tokens))
    ctm.write_text("".join(f"a 1 {word.start:.2f} 0.28 {word.text}\n" for word in heard))
    yield Row("`harvest`", f"{minutes} min", time_function(lambda: harvest(tokens, heard, seconds, spoken)))
    command = ["-m", "earwitness", "harvest", audio, text, "--ctm", ctm, "-o", folder / "cut"]
    yield Row("`harvest --ctm` command", f"{minutes} min", time_command(command))


def spelling(folder: Path, count: int) -> Iterator[Row]:
    words, text = made_up_words(count), folder / "words.txt"
    text.write_text("\n".join(" ".join(words[i : i + 15]) for i in range(0, count, 15)))
    yield Row(
        "`build_lexicon`", f"{count:,} words", time_function(lambda: build_lexicon(words, DIGRAPHS, {}))
    )
    yield Row("`lexicon` command", f"{count:,} words", time_command(["-m", "earwitness", "lexicon", text]))


def rows(size: str) -> Iterator[Row]:
    with scratch() as folder:
        yield from augmenting(Path(folder), {"small": 1, "usual": 10, "large": 100}[size])
        yield from harvesting(Path(folder), {"small": 2, "usual": 18, "large": 180}[size])
        yield from spelling(Path(folder), {"small": 1000, "usual": 100_000, "large": 1_000_000}[size])
