"""Say who spoke when in an interview, a call or a meeting."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from earwitness.audio.sources import Stored
from earwitness.commands import cli
from earwitness.corpus.finding import find_clips
from earwitness.errors import InputError
from earwitness.outputs import TEXT, check_output, write_text
from earwitness.reports import turns as report
from earwitness.speakers.diarisation import Diariser
from earwitness.transcripts.rttm import Turn, turns_of

EXAMPLE = (
    "earwitness diarize call.wav\n"
    "earwitness diarize meeting.m4a --model campplus.onnx --voices voices.npz -o meeting.rttm"
)
_ENDINGS = {"text": TEXT, "json": (".json", ""), "rttm": (".rttm", "")}


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness diarize", __doc__, EXAMPLE)
    add = flags.add_argument
    add("audio", nargs="+", type=Path, metavar="AUDIO", help="recordings, or folders of them")
    flags.add_speakers("--model")
    add("--format", choices=_ENDINGS, help="default: by the ending of -o, or text")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    flags.add_output("-o", "--output", endings=None, help="write the turns here, and print only the totals")
    add("--reference", type=Path, metavar="RTTM", help="also give the error against these true turns")
    flags.add_plot("a timeline")
    flags.add_workers()
    return flags


def _turns(diariser: Diariser, audio: Stored) -> list[Turn] | InputError | OSError:
    try:
        return diariser.turns(audio)
    except (InputError, OSError) as error:
        return error


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    named = args.output.suffix[1:].lower() if args.output else ""
    format, clips = args.format or (named if named in _ENDINGS else "text"), find_clips(args.audio)
    if args.output:
        inputs = [path for path in (*args.audio, args.voices, args.reference) if path]
        check_output(args.output, _ENDINGS[format], inputs)
    if args.plot and len(clips) > 1:
        raise InputError(f"a timeline shows one recording, not {len(clips)}; give one, or leave out `plot`")
    truths = turns_of(args.reference, list(clips)) if args.reference else None
    work, found = partial(_turns, Diariser.of(args.speakers, args.voices, args.model)), {}
    for name, result in zip(
        clips, cli.workers(args).map(work, list(clips.values()), "diarising"), strict=True
    ):
        if isinstance(result, Exception):
            cli.failed(result)
        else:
            found[name] = result
    if found:
        errors = report.errors(truths, found) if truths else None
        if args.plot:
            report.plot(args.plot, *next(iter(found.items())))
        if args.output:
            write_text(args.output, report.render(found, format, errors))
        print(report.render(found, "totals" if args.output else format, errors), end="")
        if errors and format == "rttm" and not args.output:
            cli.summary(report.error_line(errors))
    return cli.BAD_INPUT if len(found) < len(clips) else 0
