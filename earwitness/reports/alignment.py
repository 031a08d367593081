"""What `align` writes."""

import json
from collections.abc import Mapping

from earwitness.pipelines.aligning import TimedText
from earwitness.transcripts import writing
from earwitness.transcripts.textgrid import textgrid
from earwitness.transcripts.timed import Segment, Transcript, Word

FORMATS = ("ctm", "textgrid", "json", "srt", "vtt")
ONE_RECORDING = ("textgrid", "srt", "vtt")


def render(found: Mapping[str, TimedText], format: str, model: str, phones: bool = False) -> str:
    """With `phones`, a ctm has those in place of the words."""
    if format == "textgrid":
        (each,) = found.values()
        tiers = {"words": [(*word.span, word.text) for word in each.transcript.words]}
        tiers |= {"phones": each.phones} if each.phones else {}
        tiers |= (
            {"doubts": [(*span, "text and audio disagree") for span in each.doubts]} if each.doubts else {}
        )
        return textgrid(tiers, each.transcript.seconds)
    clips = {name: each.transcript for name, each in found.items()}
    if phones and format == "ctm":
        sounds = {name: tuple(Word(text, a, b) for a, b, text in each.phones) for name, each in found.items()}
        clips = {name: Transcript((Segment(words=words),)) for name, words in sounds.items()}
    text = "".join(writing.render(clips, format, model))
    if format != "json":
        return text
    whole = json.loads(text)
    for clip, each in zip(whole["clips"], found.values(), strict=True):
        clip["phones"] = [{"text": name, "start": start, "end": end} for start, end, name in each.phones]
        clip["doubts"] = each.doubts
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"
