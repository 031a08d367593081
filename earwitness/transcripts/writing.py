"""The one way out for transcripts: text, JSON, subtitles or ctm."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from earwitness.errors import InputError
from earwitness.outputs import TEXT
from earwitness.transcripts import subtitles
from earwitness.transcripts.rttm import one_field
from earwitness.transcripts.subtitles import USUAL, CueLimits
from earwitness.transcripts.timed import Transcript

FORMATS = ("text", "json", "srt", "vtt", "ctm")
ENDINGS = {name: TEXT if name == "text" else (f".{name}", "") for name in FORMATS}
FORMAT_VERSION = 1  # of the JSON

Clips = Iterable[tuple[str, Transcript]]


def render(
    transcripts: Mapping[str, Transcript] | Clips,
    format: str,
    model: str = "",
    limits: CueLimits = USUAL,
    headed: bool = False,
) -> Iterator[str]:
    """A file's text in parts, and no part if there are no clips. Subtitles hold one clip.

    Given (id, transcript) pairs as they are made, text and ctm yield each clip before asking for the next.
    Text with speakers has a line for each turn, under the clip's id if it is `headed`.
    """
    clips = transcripts.items() if isinstance(transcripts, Mapping) else transcripts
    if format == "text":
        yield from (_text(one_field(name), clip, headed) for name, clip in clips)
    elif format == "ctm":
        yield from ("".join(_ctm_lines(one_field(name), clip)) for name, clip in clips)
    elif format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    elif not (done := dict(clips)):
        return
    elif format == "json":
        yield _json(done, model)
    elif len(done) > 1:
        raise InputError(f"subtitles hold one recording, not {len(done)}; write a file for each")
    else:
        (clip,) = done.values()
        yield (subtitles.srt if format == "srt" else subtitles.vtt)(clip.timed_words, limits) or "\n"


def _text(name: str, clip: Transcript, headed: bool) -> str:
    if not any(word.speaker for word in clip.words):
        return f"{name} {clip.text}".rstrip() + "\n"
    lines = "".join(f"{turn.words[0].speaker}: {turn.text}\n" for turn in clip.turns)
    return f"{name}\n{lines}\n" if headed else lines


def _ctm_lines(name: str, clip: Transcript) -> Iterator[str]:
    if not clip.words:
        yield f";; {name} has no words\n"
    for word in clip.words:
        start, end = word.span
        confidence = "" if word.confidence is None else f" {word.confidence:.3f}"
        yield f"{name} 1 {start:.3f} {end - start:.3f} {one_field(word.text)}{confidence}\n"


def _json(transcripts: Mapping[str, Transcript], model: str) -> str:
    def known(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: round(v, 3) if isinstance(v, float) else v for key, v in fields if v is not None}

    def turns(clip: Transcript) -> dict[str, Any]:
        found = [
            known([("speaker", t.words[0].speaker), ("start", t.start), ("end", t.end), ("text", t.text)])
            for t in clip.turns
        ]
        return {"turns": found} if any(word.speaker for word in clip.words) else {}

    clips = [
        {
            "id": name,
            "seconds": clip.seconds,
            "text": clip.text,
            **turns(clip),
            **asdict(clip, dict_factory=known),
        }
        for name, clip in transcripts.items()
    ]
    whole = {"format_version": FORMAT_VERSION, "model": model, "clips": clips}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"
