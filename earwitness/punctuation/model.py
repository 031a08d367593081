"""A trained punctuator: its file, and restoring a text or a transcript with it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from earwitness.archive import Archive
from earwitness.errors import InputError
from earwitness.punctuation.examples import CAPITAL, LOWER, SPECIAL, Style, scripts
from earwitness.punctuation.network import MARKS, Tagger
from earwitness.punctuation.tokens import COMMA, NONE, QUESTION, STOP, Token, tokens
from earwitness.transcripts.timed import Transcript, Word
from earwitness.workers import LOCAL, Workers

WINDOW = 4096  # words
_ARCHIVE = Archive("punctuator", 1)
_OWN = re.compile(r"\S*(?:[^\S\n]+[%‰°℃℉$€£¥₹»”)]\S*)*")  # what follows a word before its mark, as in 5 %
_SCRIPT_WORDS = 500  # that show a text's script
_LONGEST_QUESTION = 200  # words that wait to know whether they start with ¿
# With no pause, a stop is a quarter as likely as the words say; after a second, thirty times as likely.
_NEUTRAL_PAUSE, _LONGEST_PAUSE = 0.1, 1.3  # seconds
_PAUSE_WEIGHTS = np.array([0, 1, 2, 2])  # for each mark


class WordScorer(Protocol):
    @property
    def reach(self) -> int:
        """The words on each side that can change a word's logits."""

    def logits(self, keys: Sequence[str]) -> np.ndarray:
        """(words, MARKS + 3): for each mark, and then for each case."""

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]: ...


@dataclass(frozen=True)
class Punctuator:
    scorer: WordScorer
    style: Style
    eagerness: float = 0  # taken from the logit of no mark

    def save(self, path: str | Path) -> None:
        settings, arrays = self.scorer.stored()
        _ARCHIVE.save(path, settings | {"style": asdict(self.style), "eagerness": self.eagerness}, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Punctuator:
        with _ARCHIVE.open(path) as (settings, arrays):
            if "encoder" in settings:
                from earwitness.punctuation.encoder import Encoder

                scorer: WordScorer = Encoder.restored(settings, arrays)
            else:
                scorer = Tagger.restored(settings, arrays)
            if len((style := Style(**settings["style"])).glyphs) != MARKS:
                raise ValueError("it lacks marks")
            return cls(scorer, style, float(settings["eagerness"]))

    def check_script(self, keys: Iterable[str], name: str) -> None:
        used = scripts(islice(keys, _SCRIPT_WORDS))
        if 2 * sum(used[script] for script in self.style.scripts) < used.total():
            raise InputError(
                f"{name}: is in the {used.most_common(1)[0][0]} script, and the punctuator knows "
                f"{' and '.join(self.style.scripts)}; train one on text of this language"
            )

    def logits(self, keys: Iterable[str], workers: Workers = LOCAL) -> Iterator[np.ndarray]:
        """For each WINDOW of words. Each is read with all that can affect it, so cuts change nothing."""

        def windows() -> Iterator[tuple[list[str], slice]]:
            held, start, source = list[str](), 0, iter(keys)
            while len(held := held + list(islice(source, start + WINDOW + reach - len(held)))) > start:
                yield held, slice(start, start + WINDOW)
                held, start = held[start + WINDOW - reach :], reach

        reach, parts = self.scorer.reach, windows()
        first = list(islice(parts, 2))
        tasks = chain(first, parts) if len(first) > 1 else first
        return workers.map(lambda part: self.scorer.logits(part[0])[part[1]], tasks)

    def choose(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's mark, and the case that it has inside a sentence."""
        marks = logits[:, :MARKS] - self.eagerness * (np.arange(MARKS) == NONE)
        return marks.argmax(axis=1), logits[:, MARKS:].argmax(axis=1)

    def written(self, labelled: Iterable[tuple[Token, int, int]]) -> Iterator[Token]:
        """Words in their cases, with their marks."""
        style, starts, waiting = self.style, True, list[Token]()
        for token, mark, case in labelled:
            if starts and style.capitals and case == LOWER:
                case = (
                    SPECIAL if token.key in style.forms and style.forms[token.key][0].islower() else CAPITAL
                )
            before, _, after, key = token.bare() if token.after or len(token.before) > 1 else token
            if mark and not (mark == STOP and after[:1] == style.glyphs[STOP]):
                after = _OWN.sub(lambda own: own[0] + style.glyphs[mark], after, 1)  # noqa: B023
            waiting.append(Token(before, style.cased(token, case), after, key))
            starts = mark >= STOP
            if mark == QUESTION and style.opening:
                waiting[0] = waiting[0]._replace(before=f"{waiting[0].before}¿")
            if starts or not style.opening or len(waiting) > _LONGEST_QUESTION:
                yield from waiting
                waiting.clear()
        yield from waiting

    def stream(
        self, lines: Iterable[str], name: str | None = "the text", workers: Workers = LOCAL
    ) -> Iterator[str]:
        """A text of any length, in parts that end in white space, with marks and case restored.

        Without a `name` for messages, its script is not checked.
        """
        ending, held = list[str](), list[Token]()

        def keys() -> Iterator[str]:
            for number, batch in enumerate(batched(tokens(lines), WINDOW, strict=False)):
                if name and not number:
                    self.check_script((token.key for token in batch), name)
                ending.extend(token.before for token in batch[-1:] if not token.word)
                held.extend(words := batch[: len(batch) - len(ending)])
                yield from (token.key for token in words)

        def labelled() -> Iterator[tuple[Token, int, int]]:
            for logits in self.logits(keys(), workers):
                words, held[: len(logits)] = held[: len(logits)], []
                if not held:
                    logits[-1, [NONE, COMMA]] = -np.inf
                yield from zip(words, *(part.tolist() for part in self.choose(logits)), strict=True)

        for batch in batched(self.written(labelled()), WINDOW, strict=False):
            yield "".join(token.before + token.word + token.after for token in batch)
        yield from ending

    def restore(self, text: str) -> str:
        return "".join(self.stream([text]))

    def punctuate(self, transcript: Transcript, name: str = "the transcript") -> Transcript:
        """Pauses count as evidence, and a change of speaker ends a sentence."""
        words = transcript.words
        parts = [[token for token in tokens([word.text]) if token.word] for word in words]
        found = [token for part in parts for token in part]
        if not found:
            return transcript
        self.check_script((token.key for token in found), name)
        logits = np.concatenate(list(self.logits(token.key for token in found)))
        lasts = np.cumsum(list(map(len, parts))) - 1
        for last, word, following in zip(lasts.tolist(), words, [*words[1:], None], strict=True):
            logits[last, :MARKS] += _heard(word, following) if last >= 0 else 0
        done = self.written(zip(found, *(part.tolist() for part in self.choose(logits)), strict=True))
        texts = iter(["".join("".join(token[:3]) for token in islice(done, len(part))) for part in parts])
        segments = (
            replace(
                segment, words=tuple(replace(word, text=next(texts) or word.text) for word in segment.words)
            )
            for segment in transcript.segments
        )
        return replace(transcript, segments=tuple(segments))


def _heard(word: Word, following: Word | None) -> np.ndarray:
    """What the recording adds to the logit of each mark after a word."""
    if following is None or following.speaker != word.speaker:
        return np.array([-np.inf, -np.inf, 0, 0])
    if word.end is None or following.start is None:
        return np.zeros(MARKS)
    pause = min(max(following.start - word.end, 0), _LONGEST_PAUSE)
    return _PAUSE_WEIGHTS * np.log((1 + pause / _NEUTRAL_PAUSE) / 2)
