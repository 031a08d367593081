"""Times and speakers' names at the start of a text's lines, and how to tell them from prose."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from earwitness.transcripts.marks import without_label

# Patterns are compiled when first used, since most texts need none of them.
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d+)?"
_SPAN = rf"{_CLOCK}(?:\s*(?:-->|->|[-–])\s*{_CLOCK}|,{_CLOCK})?"  # the comma is of YouTube's .sbv
_SECONDS = r"\d+\.\d+s?\s*(?:-->|->|[-–])\s*\d+\.\d+s?"
_TIME = rf"\s*(?:[\[(](?:{_SPAN}|{_SECONDS})[\])]|({_SPAN})(?![^\s:]))[:\s-]*"
_NAME = r"[^\W\d][\w.'’-]*(?:,? [\w#][\w.'’-]*){0,3}?(?: \([^()]{1,30}\))??"
_NAMED = (
    rf"\s*(?:>>|[-–])?\s*(?:\*\*|\[)?({_NAME})(?:\]|\*\*)?"
    rf"(?:\s*[\[(]{_SPAN}[\])]:?| ?[:：](?:\*\*)?(?![\d/])|(?:\t|\s\s)\s*{_CLOCK}\s*$)\s*"
)
_ROLE = (
    r"(?i)(?:speaker|spkr?|participant|person|interviewer)[ _#-]?(?:\d+|[a-z])|s\d+|speaker|agent|caller"
    r"|customer|operator|interviewer|interviewee|respondent|moderator|narrator|unknown speaker"
)
_OPENERS = frozenset(
    "note nb ps warning caution attention important example update tip hint source reminder remember "
    "summary result error first second third finally step subject title date".split()
)


class Prefixes(NamedTuple):
    """What a text's lines start with, judged from its first ones."""

    times: bool = False
    bare_times: bool = False  # without brackets, as prose may have them
    course: bool = False
    names: frozenset[str] = frozenset()  # of speakers
    dialogue: bool = False  # so other capitalised names are speakers too
    every_name: bool = False

    def split(self, text: str) -> tuple[str | None, str]:
        """A line's speaker, if it names one, and its speech."""
        text = self._untimed(without_label(text) if self.course else text)
        if (self.names or self.every_name) and (named := re.match(_NAMED, text)) and self._speaks(named[1]):
            return named[1], self._untimed(text[named.end() :])
        return None, text

    def speech(self, text: str) -> str:
        return self.split(text)[1]

    def _untimed(self, text: str) -> str:
        time = self.times and re.match(_TIME, text)
        return text[time.end() :] if time and (self.bare_times or not time[1]) else text

    def _speaks(self, name: str) -> bool:
        if self.every_name or name in self.names or re.fullmatch(_ROLE, name):
            return True
        return self.dialogue and _could_be_name(name) and name[0].isupper()


def _could_be_name(name: str) -> bool:
    """Not `Note`, and not `He said`."""
    words = name.split()
    capitals = len(words) == 1 or not (words[0][0].islower() or words[-1][0].islower())
    return capitals and words[0].lower().replace(".", "") not in _OPENERS


def find_prefixes(head: Sequence[str], subtitles: bool = False) -> tuple[Prefixes, str | None]:
    """What is surely no speech, and a name that starts a line if it is unclear whether such names are."""
    lines = [line[:120] for line in head if line and not line.isspace()]
    course = any("/" in line and without_label(line) != line for line in lines)
    marked = [line for line in lines if ":" in line or "：" in line or line.lstrip()[:1] == "["]
    if not marked:
        return Prefixes(course=course), None
    times = [time for line in marked if (time := re.match(_TIME, line))]
    bare = [time[1] for time in times if time[1]]
    # A recording's clock starts near nought and never runs back. A timetable's starts at 9:30.
    clock = len(bare) >= len(lines) / 5 and (bare[0].startswith(("00:", "0:")) or bare[0].count(":") > 1)
    found = Prefixes(clock or len(times) > len(bare), clock, course)
    starts = (re.match(_NAMED, found.speech(line)) for line in marked)
    counts = Counter(named[1] for named in starts if named)
    roles = {name for name in counts if re.fullmatch(_ROLE, name)}
    counts = Counter({name: n for name, n in counts.items() if name in roles or _could_be_name(name)})
    share = counts.total() / len(lines)
    repeated = {name for name, n in counts.items() if n > 1}
    recur = 2 * sum(counts[name] for name in repeated | roles) >= max(counts.total(), 1)
    opens = re.match(_NAMED, found.speech(lines[0]))
    if recur and (share >= 0.3 or (opens and opens[1] in repeated | roles and len(counts) > 1)):
        names = counts if share > 0.8 else repeated | roles
        return found._replace(names=frozenset(names), dialogue=True), None
    if subtitles:  # captions name a speaker in capitals, and only when the speaker changes
        roles |= {name for name in counts if name.isupper()}
    doubtful = [name for name in counts if name not in roles]
    return found._replace(names=frozenset(roles)), doubtful[0] if share > 0.8 and len(doubtful) > 1 else None
