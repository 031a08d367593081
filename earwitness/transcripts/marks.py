"""What stands beside the words of a transcript and is not speech: ids, course labels and speakers' names."""

import re

from earwitness.files import AUDIO_SUFFIXES

# The course's label, as in LU/HE:SURVIVAL. Match it against a whole field.
LABEL = re.compile(r"[A-Z]+/[A-Z]*:[A-Z]\S*|(?i:[A-Z]{1,2}/[A-Z]{0,2}:[A-Z]\S*|(?:T|LU|LD)/[HE]+:?)")


def without_audio_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and f"{dot}{suffix}".lower() in AUDIO_SUFFIXES else name
