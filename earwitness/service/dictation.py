"""Speech as it arrives: cut at pauses, recognised, and with its spoken commands carried out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from earwitness.asr.pieces import RATE, quietest
from earwitness.audio.detection import find_speech
from earwitness.errors import InputError
from earwitness.files import read_lines
from earwitness.service.paragraphs import Paragraph
from earwitness.text.normalize import headwords
from earwitness.transcripts.timed import STOPS, Word

ENGLISH = Path(__file__).with_name("commands.txt")
NEW_LINE = "\\n"
type Commands = Mapping[tuple[str, ...], str]

_PAUSE, _MARGIN = 0.4, 0.25  # seconds: that ends a phrase; kept beside speech
_LONG, _LONGEST = 3, 6  # seconds after which a breath, or any moment, ends a phrase, so text comes soon
_SILENCE = 2  # seconds that are kept while nobody speaks, to tell speech from
_MARKS = ",.;:!?…，。！？"
_words = headwords(None)


def read_commands(path: Path) -> Commands:
    """Lines of `what is said = what is written`."""
    commands = {}
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            said, written = (part.strip() for part in [*re.split(r"=|\t", line.strip(), maxsplit=1), ""][:2])
            if not (_words(said) and written):
                raise InputError(f"{path}:{number}: not a command; write one as in: full stop = .")
            commands[tuple(_words(said))] = written
    if not commands:
        raise InputError(f"{path}: holds no commands; write one a line, as in: full stop = .")
    return commands


class Phrases:
    """Takes samples at RATE, and gives (start in seconds, samples) whenever a phrase is over."""

    def __init__(self, start: float = 0) -> None:
        self._held, self._offset = np.empty(0, np.float32), round(start * RATE)

    @property
    def seconds(self) -> float:
        """Up to which everything has been given."""
        return self._offset / RATE

    def add(self, samples: np.ndarray, last: bool = False) -> Iterator[tuple[float, np.ndarray]]:
        self._held = np.concatenate([self._held, samples])
        while len(self._held):
            held = self._held[: (_LONGEST + 1) * RATE]
            speech, seconds = find_speech(held, RATE), len(held) / RATE
            if last and len(held) == len(self._held):
                cut = len(held)
            elif not speech:
                cut = len(held) - _SILENCE * RATE
            elif seconds - speech[-1][1] >= _PAUSE:
                cut = round((speech[-1][1] + _MARGIN) * RATE)
            elif len(speech) > 1 and seconds - speech[0][0] > _LONG:
                cut = round((speech[-2][1] + speech[-1][0]) / 2 * RATE)
            else:
                cut = quietest(held, _LONG * RATE, _LONGEST * RATE) if seconds > _LONGEST else 0
            if cut <= 0:
                return
            if speech:
                first = min(round(max(speech[0][0] - 2 * _MARGIN, 0) * RATE), cut - 1)
                yield (self._offset + first) / RATE, held[first:cut]
            self._held, self._offset = self._held[cut:], self._offset + cut


class Dictation:
    """The paragraphs so far."""

    def __init__(self, commands: Commands, paragraphs: Sequence[Paragraph] = ()) -> None:
        self._commands = commands
        self._lines = [list(each.heard) for each in paragraphs] or [[]]

    def paragraphs(self, first: int = 0) -> list[Paragraph]:
        return [Paragraph.of(words) for words in self._lines[first:] if words]

    def add(self, words: Sequence[Word], start: float) -> int:
        """Take a phrase that began at `start`. Returns the first paragraph that may have changed."""
        first, at = max(len(self._lines) - 2, 0), 0
        while at < len(words):
            size, written = self._command(words[at:])
            line, word = self._lines[-1], words[at]
            word = replace(word, start=start + word.span[0], end=start + word.span[1])
            if written == NEW_LINE:
                self._lines += [[]] * bool(line)
            elif written and line and not written[0].isalnum():  # the recogniser's own mark gives way
                line[-1] = replace(line[-1], text=(line[-1].text.rstrip(_MARKS) or line[-1].text) + written)
            else:
                text, starts = written or word.text, not line or line[-1].text.endswith(STOPS)
                line.append(replace(word, text=text[:1].title() + text[1:] if starts else text))
            at += size
        return first

    def _command(self, words: Sequence[Word]) -> tuple[int, str | None]:
        """The longest that these words start with, and how many of them it takes."""
        for size in range(min(len(words), max(map(len, self._commands))), 0, -1):
            if written := self._commands.get(tuple(_words(" ".join(word.text for word in words[:size])))):
                return size, written
        return 1, None
