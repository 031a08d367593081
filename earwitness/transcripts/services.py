"""Reading the JSON of Earwitness, Whisper, Google Speech-to-Text and Amazon Transcribe."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from earwitness.errors import InputError
from earwitness.transcripts.formats import parse_seconds
from earwitness.transcripts.marks import clip_name
from earwitness.transcripts.timed import Hypothesis, Segment, Transcript, Word, segment_of, transcript_of
from earwitness.transcripts.writing import FORMAT_VERSION

_REMEDY = "give the JSON of Earwitness, Whisper, Google or Amazon, or a manifest with an object on each line"
_REACH = 60  # letters that may lie between one timed word and the next


def read_json(lines: Iterable[str], path: Path) -> dict[str, Transcript]:
    """Transcripts by id. That of a file that names no recording is empty."""
    try:
        whole = json.loads("\n".join(lines))
        if "clips" in whole:
            return _earwitness(whole, path)
        if "text" in whole or "segments" in whole:
            return {"": _whisper(whole, path)}
        if isinstance(whole.get("results"), dict) and "transcripts" in whole["results"]:
            return {"": _amazon(whole["results"], path)}
        return _google(whole, path)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON ({error.msg}); {_REMEDY}") from error
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: not a file of transcripts ({cause}); {_REMEDY}") from error


def _span(entry: dict[str, Any], path: Path, keys: Sequence[str] = ("start", "end")) -> tuple[Any, Any]:
    times = [entry.get(key) for key in keys]
    return (
        (None, None)
        if None in times
        else (parse_seconds(times[0], str(path)), parse_seconds(times[1], str(path)))
    )


def _word(text: str, span: tuple[Any, Any], speaker: Any = None, confidence: Any = None) -> Word:
    name = None if speaker in (None, "") else str(speaker)
    return Word(text.strip(), *span, name, None if confidence is None else float(confidence))


def _earwitness(whole: dict[str, Any], path: Path) -> dict[str, Transcript]:
    def segment(part: dict[str, Any]) -> Segment:
        words = (
            replace(
                _word(w["text"], _span(w, path), w.get("speaker"), w.get("confidence")),
                joined=w.get("joined"),
            )
            for w in part.get("words", ())
        )
        nbest = tuple(Hypothesis(" ".join(h["text"].split()), h["acoustic"]) for h in part.get("nbest", ()))
        if not all(math.isfinite(entry.acoustic) for entry in nbest):
            raise ValueError("a score is not finite")
        return Segment(*_span(part, path), tuple(words), nbest, part.get("language"))

    if whole["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: its format is newer than this release's; upgrade Earwitness")
    clips: dict[str, Transcript] = {}
    for clip in whole["clips"]:
        if (name := str(clip["id"])) in clips:
            raise InputError(f"{path}: the clip {name} appears twice; give each its own id")
        clips[name] = Transcript(tuple(map(segment, clip["segments"])))
        if not clips[name].words and clip.get("text"):
            clips[name] = Transcript((*clips[name].segments, segment_of(clip["text"])))
        elif clip.get("text", clips[name].text).split() != clips[name].text.split():
            raise InputError(f"{path}: the text of {name} differs from its words; correct both alike")
    return clips


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _with_times(segments: Sequence[Segment], pieces: Iterable[Word]) -> Transcript:
    """Give a text's words the times of the pieces that spell them.

    The text is what counts, since services strip their timed words of punctuation and cut them elsewhere.
    """
    words = [word for segment in segments for word in segment.words]
    spelt = [_letters(word.text) for word in words]
    letters, owners, at = "".join(spelt), [i for i, word in enumerate(spelt) for _ in word], 0
    met: set[int] = set()
    for piece in pieces:
        if (own := _letters(piece.text)) and (found := letters.find(own, at, at + len(own) + _REACH)) >= 0:
            i, at = owners[found], found + len(own)
            if i in met:
                words[i] = replace(words[i], end=words[i].end if piece.end is None else piece.end)
            else:
                words[i] = replace(piece, text=words[i].text, speaker=piece.speaker or words[i].speaker)
            met.add(i)
    dealt = iter(words)
    return Transcript(tuple(replace(part, words=tuple(next(dealt) for _ in part.words)) for part in segments))


def _whisper(whole: dict[str, Any], path: Path) -> Transcript:
    """openai-whisper lists words inside each segment, and OpenAI's service beside the segments."""
    parts = whole.get("segments") or []
    segments = [segment_of(part["text"], *_span(part, path), part.get("speaker")) for part in parts]
    timed = whole.get("words") or [word for part in parts for word in part.get("words") or ()]
    pieces = [
        _word(w.get("word", w.get("text")), _span(w, path), w.get("speaker"), w.get("probability"))
        for w in timed
    ]
    if parts:
        return _with_times(segments, pieces)
    return transcript_of(_with_times([segment_of(whole.get("text", ""))], pieces).words)


def _amazon(results: dict[str, Any], path: Path) -> Transcript:
    channels = (results.get("channel_labels") or {}).get("channels", ())
    turns = (results.get("speaker_labels") or {}).get("segments", ())  # older jobs name speakers only here
    speakers = {item["start_time"]: turn["speaker_label"] for turn in turns for item in turn["items"]}
    words: list[Word] = []
    for item in results.get("items") or [item for channel in channels for item in channel["items"]]:
        best = item["alternatives"][0]
        if item["type"] != "punctuation":
            speaker = (
                item.get("speaker_label") or speakers.get(item.get("start_time")) or item.get("channel_label")
            )
            span = _span(item, path, ("start_time", "end_time"))
            words.append(_word(best["content"], span, speaker, best.get("confidence")))
        elif words:
            words[-1] = replace(words[-1], text=words[-1].text + best["content"])
    return transcript_of(words or segment_of(" ".join(t["transcript"] for t in results["transcripts"])).words)


def _field(message: dict[str, Any], *names: str) -> Any:
    """Google's REST interface writes startTime, and its client libraries start_time."""
    spellings = (key for name in names for key in (name, re.sub(r"_(.)", lambda m: m[1].upper(), name)))
    return next((message[key] for key in spellings if message.get(key)), None)


def _google_word(word: dict[str, Any], path: Path) -> Word:
    def seconds(time: Any) -> float:  # a time of nought is left out
        if isinstance(time, dict):
            time = float(time.get("seconds", 0)) + time.get("nanos", 0) / 1e9
        return parse_seconds(str(time or 0).removesuffix("s"), str(path))

    start, end = _field(word, "start_time", "start_offset"), _field(word, "end_time", "end_offset")
    span = (seconds(start), seconds(end)) if end else (None, None)
    text = word.get("word", "").partition("|")[0]  # a Japanese word has its reading after a bar
    return _word(text, span, _field(word, "speaker_label", "speaker_tag"), word.get("confidence") or None)


def _google(whole: dict[str, Any], path: Path) -> dict[str, Transcript]:
    if whole.get("error") or _field(whole, "cloud_storage_result"):
        raise InputError(f"{path}: holds an error or an address, not a transcript; fetch the finished result")
    if inner := _field(whole, "response", "inline_result", "transcript"):
        return _google(inner, path)
    if isinstance(results := whole.get("results"), dict):  # a batch, by each recording's address
        files = {name: _google(result, path)[""] for name, result in results.items()}
        short = {clip_name(name): transcript for name, transcript in files.items()}
        return short if len(short) == len(files) else files
    silent = not whole or _field(
        whole.get("metadata", whole), "total_billed_time", "total_billed_duration", "request_id"
    )
    if results is None and not silent:
        raise KeyError("results")
    texts: list[str] = []
    pieces: list[Word] = []
    for result in results or ():
        if result and not any(key.startswith(("alternatives", "language", "result")) for key in result):
            raise KeyError("alternatives")
        best = (result.get("alternatives") or [{}])[0]
        words, text = [_google_word(word, path) for word in best.get("words", ())], best.get("transcript", "")
        # With speakers told apart, a result lists again every word from the start of the recording.
        again = [(w.text, w.start) for w in words[: len(pieces)]] == [(w.text, w.start) for w in pieces]
        if pieces and again and words[0].speaker:
            pieces = []
            if _letters(text) == _letters("".join(word.text for word in words)):
                texts = []
        texts.append(text)
        pieces += words
    if not any(texts):
        return {"": transcript_of(pieces)}
    return {"": _with_times([segment_of(text) for text in texts if text], pieces)}
