"""`earwitness transcribe`: recordings to text, subtitles, a corpus's transcripts, or a scored report."""

import argparse
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeGuard

from earwitness.asr.clips import find_clips
from earwitness.asr.decoding import Search
from earwitness.asr.recogniser import WAV2VEC2, WHISPER, Failure, Recogniser
from earwitness.commands import cli
from earwitness.corpus.layout import is_corpus, load_corpus
from earwitness.corpus.references import match_references
from earwitness.errors import InputError, note
from earwitness.files import bundled
from earwitness.outputs import TEXT, check_output, forced, write_text
from earwitness.pipelines.transcribing import transcribe_corpus
from earwitness.reports import pipeline as pipeline_report
from earwitness.text.normalize import MODES
from earwitness.transcripts import subtitles
from earwitness.transcripts.nbest import as_json
from earwitness.transcripts.timed import Transcript

SUBTITLES = {"srt": subtitles.srt, "vtt": subtitles.vtt}
FORMATS = ("text", "json", *SUBTITLES)


def add_weights(parser: cli.Parser) -> None:
    add = parser.add_argument
    add("--z", type=cli.number(float, 0, 100), help=f"the language model's weight (default {Search.z:g})")
    add(
        "--q",
        type=cli.number(float, 1e-30, 1e30),
        help=f"each word's factor; more gives more words (default {Search.q:g})",
    )


def _parser() -> cli.Parser:
    parser = cli.Parser(
        "earwitness transcribe",
        "Turn speech into <id> <text> lines. In a corpus, write each speaker's transcripts.<System>.txt.\n"
        f"With no recordings, transcribe three synthetic samples into {pipeline_report.NAME}.",
        "python -m earwitness transcribe talk.mp3 -o talk.srt\n"
        "python -m earwitness transcribe clips/ --lm model.arpa --reference said.txt",
    )
    add = parser.add_argument
    add("audio", type=Path, nargs="*", metavar="AUDIO", help="recordings, folders of them, or a corpus")
    parser.add_source()
    add("--model", metavar="NAME", help=f"hub name or folder (default {WHISPER}; with --lm, {WAV2VEC2})")
    add("--language", metavar="CODE", help="for Whisper, as in en or lv (default: detected)")
    add(
        "--float32", action="store_true", help="never compute in bfloat16, which is faster on some processors"
    )
    add("--format", choices=FORMATS, help="default: by the ending of -o, or text")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    parser.add_output(
        "-o",
        "--output",
        endings=None,
        metavar="PATH",
        help="a file; or a folder, for several clips' subtitles",
    )
    add(
        "--reference",
        type=Path,
        metavar="PATH",
        help=f"score against these texts, and write {pipeline_report.NAME}",
    )
    add("--normalize", choices=MODES, help="how that report compares texts (default english, or standard)")
    add("--system", metavar="NAME", help="the <System> in a corpus's file names (default: the model's)")
    add("--lm", type=Path, metavar="MODEL", help="search with this ARPA language model (CTC models only)")
    add_weights(parser)
    add("--beam", type=cli.number(int, 1, 2000), metavar="N", help=f"hypotheses kept (default {Search.beam})")
    add(
        "--nbest", type=cli.number(int, 1, 250), metavar="N", help="write JSON with N-best lists, for rescore"
    )
    add("--spellings", type=Path, metavar="FILE", help="how the model spells words; see lm spellings")
    parser.add_workers()
    return parser


def _recogniser(args: argparse.Namespace, parser: cli.Parser) -> Recogniser:
    search = {
        name: getattr(args, name) for name in ("z", "q", "beam", "nbest") if getattr(args, name) is not None
    }
    if (search or args.spellings) and not args.lm:
        parser.error(f"--{next(iter(search), 'spellings')} needs --lm")
    model = args.model or (WAV2VEC2 if args.lm else WHISPER)
    model = str(Path(model).resolve()) if Path(model).is_dir() else model
    lm, spellings = (path and path.absolute() for path in (args.lm, args.spellings))
    return Recogniser(
        model, lm, Search(**search), spellings, args.language and args.language.lower(), args.float32
    )


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    args = parser.parse(argv)
    recogniser = _recogniser(args, parser)
    args.audio += [args.source] if args.source else []
    named = args.output.suffix[1:].lower() if args.output else ""
    args.format = args.format or ("json" if args.nbest else named if named in FORMATS else None)
    if args.nbest and args.format != "json":
        parser.error("--nbest writes JSON, so leave out --format")
    if args.reference and args.format:
        parser.error("--reference writes a report, not --format, --nbest, JSON or subtitles")
    if not args.audio:
        note("using three bundled clips of synthetic speech; name your own recordings to transcribe them")
        args.audio = [bundled("samples") / "asr"]
        args.reference = args.reference or (None if args.format else args.audio[0] / "reference.txt")
    run = _Run(recogniser, args)
    if all(map(is_corpus, args.audio)) and not (args.format or args.output or args.reference):
        run.corpus()
    elif args.system:
        parser.error("--system names the files in a corpus; give only corpora, and no other output")
    else:
        write = run.report if args.reference else run.subtitles if args.format in SUBTITLES else run.texts
        write(find_clips(args.audio))
    return cli.BAD_INPUT if run.failures else 0


def id_lines(texts: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (f"{name} {text}".rstrip() + "\n" for name, text in texts)


def put(parts: Iterable[str], output: Path | None) -> None:
    """Write a whole file, or print each part as soon as it is made."""
    if not output:
        for part in parts:
            print(part, end="", flush=True)
    elif text := "".join(parts):  # if every clip failed, an older file stays
        write_text(output, text)


class _Run:
    """Each kind of output checks all that it can before the slow work starts."""

    def __init__(self, recogniser: Recogniser, args: argparse.Namespace) -> None:
        self.recogniser, self.args, self.workers, self.failures = recogniser, args, cli.workers(args), 0

    def readable(self, result: Transcript | Failure) -> TypeGuard[Transcript]:
        if isinstance(result, Exception):
            cli.summary(f"error: {cli.describe(result)}")
            self.failures += 1
        return isinstance(result, Transcript)

    def check(self, output: Path | None, clips: Mapping[str, Path]) -> None:
        inputs = [*clips.values(), self.args.lm, self.args.spellings, self.args.reference]
        if output:
            endings = TEXT if self.args.format in (None, "text") else (f".{self.args.format}", "")
            check_output(output, endings, filter(None, [*inputs, *self.args.audio]))

    def transcripts(self, clips: Mapping[str, Path]) -> Iterator[tuple[str, Transcript]]:
        results = self.recogniser.transcribe_all(clips.values(), self.workers)
        for name, result in zip(clips, results, strict=True):
            if self.readable(result):
                yield name, result

    def texts(self, clips: Mapping[str, Path]) -> None:
        self.check(self.args.output, clips)
        if self.args.format != "json":
            put(id_lines((name, clip.text) for name, clip in self.transcripts(clips)), self.args.output)
        elif done := dict(self.transcripts(clips)):
            put([as_json(done, self.recogniser.model)], self.args.output)

    def subtitles(self, clips: Mapping[str, Path]) -> None:
        output, kind = self.args.output, self.args.format
        in_folder = output and output.is_dir()
        if len(clips) > 1 and not in_folder:
            raise InputError("each recording needs its own subtitles; give -o with a folder that exists")
        targets = {name: output / f"{name}.{kind}" if in_folder else output for name in clips}
        for name, target in targets.items():
            self.check(target, {name: clips[name]})
        for name, clip in self.transcripts(clips):
            put([SUBTITLES[kind](clip.words) or "\n"], targets[name])

    def report(self, clips: Mapping[str, Path]) -> None:
        args, output = self.args, self.args.output or forced(pipeline_report.NAME, self.args.force)
        self.check(output, clips)
        references = match_references(clips, args.reference)
        if not args.scheduler:
            self.recogniser.load()  # loading is no part of the real-time factor
        start = time.perf_counter()
        if done := dict(self.transcripts(clips)):
            seconds = time.perf_counter() - start
            synthetic = args.audio == [bundled("samples") / "asr"]
            text = pipeline_report.report(
                self.recogniser, done, references, seconds, args.normalize, synthetic
            )
            write_text(output, text)
            print(text, end="")
            cli.summary(f"wrote {output}")

    def corpus(self) -> None:
        system = self.args.system or Path(self.recogniser.model).name + "-lm" * bool(self.args.lm)
        if not re.fullmatch(r"\w[\w.+-]*", system) or system.lower().split(".")[-1] == "txt":
            raise InputError(
                f"{system!r} cannot name a system; give --system with letters, digits and hyphens"
            )
        speakers = [speaker for root in self.args.audio for speaker in load_corpus(root)]
        if not any(utterance.audio for speaker in speakers for utterance in speaker.utterances):
            raise InputError(f"{self.args.audio[0]}: holds no audio; give a corpus with recordings")
        results = transcribe_corpus(speakers, self.recogniser, system, self.args.force, self.workers)
        cli.summary(f"transcribed {sum(map(self.readable, results)):,} clips into transcripts.{system}.txt")
