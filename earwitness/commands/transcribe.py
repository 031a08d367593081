"""`earwitness transcribe`: recordings to text, subtitles, a corpus's transcripts, or a scored report."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from earwitness.audio.sources import Stored
from earwitness.commands import cli, recognising
from earwitness.corpus.finding import find_clips
from earwitness.corpus.layout import is_corpus
from earwitness.errors import note
from earwitness.files import bundled
from earwitness.outputs import TEXT, check_output, forced, write_text
from earwitness.pipelines.transcribing import Transcriber
from earwitness.punctuation.model import Punctuator
from earwitness.reports import pipeline
from earwitness.text.normalize import MODES
from earwitness.transcripts.rttm import Turn, turns_of
from earwitness.transcripts.subtitles import USUAL, CueLimits
from earwitness.transcripts.writing import FORMATS

_SAMPLES = bundled("samples") / "asr"


def _parser() -> cli.Parser:
    parser = cli.Parser(
        "earwitness transcribe",
        "Turn speech into <id> <text> lines. In a corpus, write each speaker's transcripts.<System>.txt.\n"
        f"With no recordings, transcribe three synthetic samples into {pipeline.NAME}.",
        "python -m earwitness transcribe talk.mp3 -o talk.srt\n"
        "python -m earwitness transcribe clips/ --lm model.arpa --reference said.txt",
    )
    add = parser.add_argument
    add("audio", type=Path, nargs="*", metavar="AUDIO", help="recordings, folders of them, or a corpus")
    parser.add_source()
    recognising.add_models(parser)
    add("--rttm", type=Path, metavar="FILE", help="take the turns from another diariser")
    add(
        "--line-width",
        type=cli.number(int, 4, 1000),
        default=USUAL.line_width,
        metavar="N",
        help="columns in a subtitle's line (default %(default)s)",
    )
    add(
        "--cue-seconds",
        type=cli.number(float, 0.5),
        default=USUAL.cue_seconds,
        metavar="S",
        help="the longest subtitle (default %(default)s)",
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
        help=f"score against these texts, and write {pipeline.NAME}",
    )
    add("--normalize", choices=MODES, help="how that report compares texts (default english, or standard)")
    add("--system", metavar="NAME", help="the <System> in a corpus's file names (default: the model's)")
    add(
        "--nbest", type=cli.number(int, 1, 250), metavar="N", help="write JSON with N-best lists, for rescore"
    )
    parser.add_workers()
    return parser


def _turns(args: argparse.Namespace, parser: cli.Parser) -> Callable[[str, Stored], Sequence[Turn]] | None:
    settings = args.speakers, args.voices, args.voice_model
    if not (args.diarize or args.rttm or any(settings)):
        return None
    if args.reference or args.system or args.nbest or args.format == "ctm":
        parser.error(
            "speakers go in text, JSON and subtitles, so not with --reference, --system, --nbest or ctm"
        )
    args.format = args.format or "text"
    if args.rttm:
        if any(settings):
            parser.error("--rttm gives the turns, so leave out --speakers, --voices and --voice-model")
        given = turns_of(args.rttm, list(find_clips(args.audio or [_SAMPLES])))
        return lambda name, _: given[name]
    return recognising.turns(args)


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    args = parser.parse(argv)
    recogniser = recognising.recogniser(args, parser)
    args.audio += [args.source] if args.source else []
    named = args.output.suffix[1:].lower() if args.output else ""
    args.format = args.format or ("json" if args.nbest else named if named in FORMATS[1:] else None)
    if args.nbest and args.format != "json":
        parser.error("--nbest writes JSON, so leave out --format")
    if args.reference and args.format:
        parser.error("--reference writes a report, not --format, --nbest, JSON or subtitles")
    turns = _turns(args, parser)
    if not args.audio:
        note("using three bundled clips of synthetic speech; name your own recordings to transcribe them")
        args.audio = [_SAMPLES]
        args.reference = args.reference or (None if args.format else args.audio[0] / "reference.txt")
    limits = CueLimits(args.line_width, args.cue_seconds)
    if args.punctuation and (args.system or args.nbest):
        parser.error("--punctuation is for reading, so not with --system or --nbest")
    punctuator = args.punctuation and Punctuator.load(args.punctuation)
    job = Transcriber(recogniser, cli.workers(args), cli.failed, limits, turns, punctuator)
    inputs = [
        path
        for path in (
            *args.audio,
            args.lm,
            args.spellings,
            args.lexicon,
            args.reference,
            args.rttm,
            args.voices,
            args.punctuation,
        )
        if path
    ]
    if all(map(is_corpus, args.audio)) and not (args.format or args.output or args.reference or punctuator):
        count, name = job.into_corpora(args.audio, args.system, args.force)
        cli.summary(f"transcribed {count:,} clips into {name}")
    elif args.system:
        parser.error("--system names the files in a corpus; give only corpora, and no other output")
    elif args.reference:
        check_output(output := args.output or forced(pipeline.NAME, args.force), TEXT, inputs)
        if (trial := job.against(find_clips(args.audio), args.reference)).clips:
            write_text(
                output, text := pipeline.report(recogniser, trial, args.normalize, args.audio == [_SAMPLES])
            )
            print(text, end="")
            cli.summary(f"wrote {output}")
    else:
        for part in job.write(find_clips(args.audio), args.format or "text", args.output, inputs):
            print(part, end="", flush=True)
    return cli.BAD_INPUT if job.failures else 0
