"""Harvesting from files: a recording, a loose text and timed words in, and a speaker's folder out."""

import re
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from earwitness.asr.alphabet import UnwritableError
from earwitness.asr.pieces import RATE
from earwitness.asr.recogniser import WAV2VEC2, is_trained, language_of
from earwitness.audio.blocks import excerpts
from earwitness.audio.reading import audio_info, stream_audio
from earwitness.corpus.references import read_sentences
from earwitness.corpus.transcripts import Line, transcripts_path, write_transcripts
from earwitness.corpus.writing import Job, plan_job, write_audio
from earwitness.errors import InputError
from earwitness.outputs import forced, write_text
from earwitness.pipelines.harvest import BIAS, Cut, Harvest, biased_recogniser, harvest
from earwitness.text.english import spoken
from earwitness.text.normalize import headwords
from earwitness.text.standard import strip_tags
from earwitness.transcripts.marks import clip_name
from earwitness.transcripts.reading import PLAIN, TranscriptFile
from earwitness.transcripts.timed import Word
from earwitness.workers import LOCAL, Workers

_OVERRUN = 2.0  # seconds by which a recogniser's padding may pass the end
_SILENCES = frozenset("<eps> <sil> !sil <s> </s> <blank>".split())
# An amount stays whole, since $5 million is not said in that order. Chinese has no spaces, but has stops.
_TOKEN = re.compile(r"\S*[$£€][\d.,]+ (?i:thousand|\w+illion)\S*|[^\s、。，！？；]+[、。，！？；]*")


def _of_recording[T](found: Mapping[str, T], audio: Path) -> list[T]:
    """What a file has under a recording's name; or else all that it has."""
    return [each for name, each in found.items() if clip_name(name) == clip_name(audio.name)] or [
        *found.values()
    ]


_Recorded = namedtuple("Word", "text start end")  # type: ignore[name-match]  # a job record digests this repr


def split_tokens(lines: Iterable[str]) -> list[str]:
    """The parts that a text can be cut into, less tags such as `[applause]`."""
    return _TOKEN.findall(" ".join(word for line in lines for word in strip_tags(line).split()))


def read_tokens(path: Path, audio: Path | None = None, format: str | None = None) -> list[str]:
    """`split_tokens` of a file or a corpus."""
    lines: Iterable[str]
    if path.is_dir():
        lines = read_sentences(path)
    elif (file := TranscriptFile(path, format).find_ids()).has_ids and audio:
        lines = _of_recording(file.texts(), audio)
    else:
        lines = file.sentences()
    tokens = split_tokens(lines)
    if not any(character.isalnum() for token in tokens for character in token):
        raise InputError(f"{path}: has no words; give the text of the recording")
    return tokens


def read_heard(path: Path, audio: Path, seconds: float) -> list[Word]:
    """A file's timed words: all of them, or where it covers several recordings, those of `audio`.

    A cue whose words have no times comes as one word, so it is never cut.
    """
    file = TranscriptFile(path)
    if not file.is_timed or file.format in PLAIN:
        file.format = "ctm"
    own = _of_recording(file.transcripts(), audio)
    if len(own) != 1 or not (heard := own[0].timed_words):
        raise InputError(f"{path}: has no words for {audio.stem}; give that name to its recording there")
    if any(word.start is None for word in heard):
        raise InputError(f"{path}: has words without times; give a ctm, or JSON with the times of words")
    if (last := max(word.span[0] for word in heard)) > seconds + _OVERRUN:
        raise InputError(
            f"{path}: has a word at {last:.1f} s, but {audio} lasts {seconds:.1f} s; give its own, in seconds"
        )
    said = (word for word in heard if word.text.lower() not in _SILENCES)
    # Sphinx numbers pronunciations, as in read(2), and two channels may hold the same words.
    return list(dict.fromkeys(Word(re.sub(r"\(\d+\)$", "", word.text), *word.span) for word in said))


def write_speaker(job: Job, name: str, audio: Path, cuts: Sequence[Cut]) -> None:
    """The transcripts come last, so no line ever lacks its audio. A second run spares corrections."""
    (folder := job.folder / name).mkdir(exist_ok=True)
    spans = [(round(cut.start * RATE), round(cut.end * RATE)) for cut in cuts]
    for index, samples in enumerate(excerpts(stream_audio(audio, RATE), spans)):
        write_audio(folder / f"{index}.wav", samples, RATE)
    times = "".join(f"{i} {folder.name} {cut.start:.3f} {cut.end:.3f}\n" for i, cut in enumerate(cuts))
    write_text(folder / "segments", times)
    if job.lacks(target := transcripts_path(folder)):
        write_transcripts(target, ((str(i), Line(cut.text)) for i, cut in enumerate(cuts)))


def harvest_recording(
    audio: str | Path,
    text: str | Path,
    output: str | Path,
    *,
    language: str | None = None,
    bias: float = BIAS,
    model: str = WAV2VEC2,
    ctm: str | Path | None = None,
    format: str | None = None,
    workers: Workers = LOCAL,
) -> Harvest:
    """Write the stretches where a recording and its text agree as a corpus, in the new folder `output`.

    With `ctm`, a file of timed words in any format, no model runs. Calling again finishes an interrupted job.
    """
    audio, text, ctm = Path(audio), Path(text), Path(ctm) if ctm else None
    model = str(Path(model).resolve()) if is_trained(str(model)) else model
    language = language or "en" if ctm else language_of(model, language)
    words = spoken if language.lower()[:2] == "en" else headwords(language)
    tokens, seconds = read_tokens(text, audio, format), audio_info(audio).seconds
    settings: dict[str, object] = {"command": "harvest", "language": language, "bias": bias, "model": model}
    heard = read_heard(ctm, audio, seconds) if ctm else []
    said = tokens, [_Recorded(word.text, *word.span) for word in heard]
    job = plan_job(forced(output, False), settings, filter(None, [audio, text, ctm]), said)
    if not ctm:
        recogniser = biased_recogniser(model, [word for token in tokens for word in words(token)], bias)
        try:
            heard = recogniser.transcribe(audio, workers).words
        except UnwritableError as error:
            raise InputError(f"{text}: {error}, or give `ctm`") from None
    found = harvest(tokens, heard, seconds, words)
    if found.cuts:
        job.begin()
        name = re.sub(r"\s+", "_", audio.stem).lstrip("._") or "speaker"  # a hidden folder is no speaker
        write_speaker(job, name, audio, found.cuts)
    return found
