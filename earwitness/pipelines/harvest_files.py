"""What `harvest` reads and writes: a loose text, timed words, and a speaker's folder of utterances."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from earwitness.asr.pieces import RATE
from earwitness.audio.reading import stream_audio
from earwitness.corpus.transcripts import Line, transcripts_path, write_transcripts
from earwitness.corpus.writing import Job, write_audio
from earwitness.errors import InputError
from earwitness.files import read_lines
from earwitness.outputs import write_text
from earwitness.pipelines.harvest import Cut
from earwitness.text.standard import strip_tags
from earwitness.transcripts.formats import read_ctm
from earwitness.transcripts.timed import Word

_OVERRUN = 2.0  # seconds by which a recogniser's padding may pass the end
_SILENCES = frozenset("<eps> <sil> !sil <s> </s> <blank>".split())
# An amount stays whole, since $5 million is not said in that order. Chinese has no spaces, but has stops.
_TOKEN = re.compile(r"\S*[$£€][\d.,]+ (?i:thousand|\w+illion)\S*|[^\s、。，！？；]+[、。，！？；]*")


def read_tokens(path: Path) -> list[str]:
    """The parts that a text can be cut into, less tags such as `[applause]`."""
    tokens = _TOKEN.findall(" ".join(word for line in read_lines(path) for word in strip_tags(line).split()))
    if not any(character.isalnum() for token in tokens for character in token):
        raise InputError(f"{path}: has no words; give the text of the recording")
    return tokens


def read_heard(ctm: Path, audio: Path, seconds: float) -> list[Word]:
    """A ctm's words: all of them, or where it covers several recordings, those of `audio`."""
    rows = read_ctm(ctm)
    if len({row.recording for row in rows}) != 1:
        rows = [row for row in rows if row.recording in (audio.stem, audio.name)]
    if not rows:
        raise InputError(f"{ctm}: has no words for {audio.stem}; name the recording so in its first column")
    if (last := max(row.start for row in rows)) > seconds + _OVERRUN:
        raise InputError(
            f"{ctm}: has a word at {last:.1f} s, but {audio} lasts {seconds:.1f} s; give its ctm, in seconds"
        )
    spoken = (row for row in rows if row.word.lower() not in _SILENCES)
    # Sphinx numbers pronunciations, as in read(2), and two channels may hold the same words.
    words = (Word(re.sub(r"\(\d+\)$", "", row.word), row.start, row.start + row.duration) for row in spoken)
    return list(dict.fromkeys(words))


def _clips(audio: Path, cuts: Sequence[Cut]) -> Iterator[np.ndarray]:
    """Each cut's samples, in one pass and in the memory of a block."""
    blocks, held, offset = stream_audio(audio, RATE), np.empty(0, np.float32), 0
    for cut in cuts:
        start, end = round(cut.start * RATE), round(cut.end * RATE)
        while offset + len(held) < end and (block := next(blocks, None)) is not None:
            past = min(start - offset, len(held))
            held, offset = np.concatenate([held[past:], block]), offset + past
        yield held[start - offset : end - offset]


def write_speaker(job: Job, name: str, audio: Path, cuts: Sequence[Cut]) -> None:
    """The transcripts come last, so no line ever lacks its audio. A second run spares corrections."""
    (folder := job.folder / name).mkdir(exist_ok=True)
    for index, samples in enumerate(_clips(audio, cuts)):
        write_audio(folder / f"{index}.wav", samples, RATE)
    times = "".join(f"{i} {folder.name} {cut.start:.3f} {cut.end:.3f}\n" for i, cut in enumerate(cuts))
    write_text(folder / "segments", times)
    if job.lacks(target := transcripts_path(folder)):
        write_transcripts(target, ((str(i), Line(cut.text)) for i, cut in enumerate(cuts)))
