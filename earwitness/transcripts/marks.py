"""Ids and course labels, which stand beside the words of a transcript and are not speech."""

import re
import unicodedata

from earwitness.files import AUDIO_SUFFIXES

_LABEL = r"[A-Z]+/[A-Z]*:[A-Z]\S*|(?i:[A-Z]{1,2}/[A-Z]{0,2}:[A-Z]\S*|(?:T|LU|LD)/[HE]+:?)"
# As a pattern, less those that also end the names of web sites.
AUDIO_ENDING = rf"\.(?i:{'|'.join(sorted(suffix[1:] for suffix in AUDIO_SUFFIXES if len(suffix) > 3))})"


def without_audio_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and f"{dot}{suffix}".lower() in AUDIO_SUFFIXES else name


def is_label(field: str) -> bool:
    """Whether this is the course's label, as LU/HE:SURVIVAL is."""
    return "/" in field and re.fullmatch(_LABEL, field) is not None


def without_label(text: str) -> str:
    """A text less the course label that it may start with."""
    first, *rest = text.split(None, 1) or [""]
    return "".join(rest) if is_label(first) else text


def nfc(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def clip_name(name: str) -> str:
    """The id that a recording's path stands for: `audio/clip 1.wav` is `clip_1`."""
    return "_".join(without_audio_suffix(nfc(name).replace("\\", "/").rpartition("/")[2]).split())
