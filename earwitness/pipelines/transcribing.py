"""Transcribing many recordings, past any bad ones: to files, into a corpus, or against a reference."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from earwitness.asr.recogniser import Failure, Recogniser
from earwitness.audio.sources import Stored
from earwitness.corpus.layout import load_corpus
from earwitness.corpus.references import match_references
from earwitness.errors import InputError
from earwitness.outputs import check_output, write_text
from earwitness.pipelines.journal import transcribe_corpus
from earwitness.punctuation.model import Punctuator
from earwitness.transcripts.rttm import Turn, with_speakers
from earwitness.transcripts.subtitles import USUAL, CueLimits
from earwitness.transcripts.timed import Transcript
from earwitness.transcripts.writing import ENDINGS, render
from earwitness.workers import Workers

Clips = Mapping[str, Stored]


@dataclass(frozen=True)
class Hearing:
    """What was heard in some clips, beside what was said."""

    clips: dict[str, Transcript]
    references: dict[str, str]
    seconds: float  # of work, with the model already loaded


@dataclass
class Transcriber:
    """Each kind of output checks all that it can before the slow work starts."""

    recogniser: Recogniser
    workers: Workers
    on_failure: Callable[[Failure], None]
    limits: CueLimits = USUAL
    turns: Callable[[str, Stored], Sequence[Turn]] | None = None  # who spoke when, by a clip's id and audio
    punctuator: Punctuator | None = None
    failures: int = 0

    def _readable(self, result: Transcript | Failure) -> bool:
        if isinstance(result, Exception):
            self.on_failure(result)
            self.failures += 1
        return isinstance(result, Transcript)

    def finished(self, heard: Transcript, name: str, audio: Stored) -> Transcript:
        """With its speakers, and then its punctuation, which they are evidence for."""
        if self.turns and heard.words:
            heard = with_speakers(heard, self.turns(name, audio) or [Turn(0, 0, "Speaker 1")])
        return self.punctuator.punctuate(heard, name) if self.punctuator else heard

    def transcripts(self, clips: Clips) -> Iterator[tuple[str, Transcript]]:
        for name, result in zip(
            clips, self.recogniser.transcribe_all(clips.values(), self.workers), strict=True
        ):
            if isinstance(result, Transcript):
                try:
                    result = self.finished(result, name, clips[name])
                except (InputError, OSError) as error:
                    result = error
            if self._readable(result) and isinstance(result, Transcript):
                yield name, result

    def write(
        self, clips: Clips, format: str, output: Path | None, inputs: Sequence[Path] = ()
    ) -> Iterator[str]:
        """Write to a file, or subtitles to a folder. Without `output`, yield the text as it is made."""
        subtitles = format in ("srt", "vtt")
        if subtitles and output and output.is_dir():
            targets = {name: output / f"{name}.{format}" for name in clips}
            for target in targets.values():
                check_output(target, ENDINGS[format], inputs)
            for name, clip in self.transcripts(clips):
                write_text(targets[name], "".join(render({name: clip}, format, limits=self.limits)))
            return
        if subtitles and len(clips) > 1:
            raise InputError("each recording needs its own subtitles; give `output` a folder that exists")
        if output:
            check_output(output, ENDINGS[format], inputs)
        parts = render(self.transcripts(clips), format, self.recogniser.model, self.limits, len(clips) > 1)
        if not output:
            yield from parts
        elif text := "".join(parts):  # if every clip failed, an older file stays
            write_text(output, text)

    def against(self, clips: Clips, reference: Path) -> Hearing:
        references = match_references(clips, reference)
        if not self.workers.scheduler:
            self.recogniser.load()
        start = time.perf_counter()
        return Hearing(dict(self.transcripts(clips)), references, time.perf_counter() - start)

    def into_corpora(self, roots: Sequence[Path], system: str | None, force: bool) -> tuple[int, str]:
        """Give each speaker a transcripts.<System>.txt. Returns the number of new clips, and that name."""
        system = system or Path(self.recogniser.model).name + "-lm" * bool(self.recogniser.lm)
        if not re.fullmatch(r"\w[\w.+-]*", system) or system.lower().split(".")[-1] == "txt":
            raise InputError(
                f"{system!r} cannot name a system; give `system` with letters, digits and hyphens"
            )
        speakers = [speaker for root in roots for speaker in load_corpus(root)]
        if not any(utterance.audio for speaker in speakers for utterance in speaker.utterances):
            raise InputError(f"{roots[0]}: holds no audio; give a corpus with recordings")
        results = transcribe_corpus(speakers, self.recogniser, system, force, self.workers)
        return sum(map(self._readable, results)), f"transcripts.{system}.txt"
