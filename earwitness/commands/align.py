"""Give the time of every word of a known text, and of every phone with a trained model.

Stretches where the text and the audio disagree are named on stderr, and marked in TextGrid and JSON.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from earwitness.asr.recogniser import WAV2VEC2, is_trained, language_of
from earwitness.audio.sources import Stored
from earwitness.commands import cli
from earwitness.corpus.finding import find_clips, find_texts
from earwitness.errors import InputError, note
from earwitness.outputs import check_output, write_text
from earwitness.pipelines.aligning import TimedText, align_text
from earwitness.pipelines.harvest_files import read_tokens
from earwitness.reports import alignment as report
from earwitness.workers import Workers

_NAMED_DOUBTS = 10  # on stderr; TextGrid and JSON have them all
EXAMPLE = "earwitness align talk.mp3 talk.txt -o talk.srt\nearwitness align corpus --model model.npz -o grids"


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness align", __doc__, EXAMPLE)
    add = flags.add_argument
    add("audio", type=Path, metavar="AUDIO", help="a recording of any length, or a corpus")
    add("text", type=Path, nargs="?", metavar="TEXT", help="what is said in the recording: any transcript")
    add(
        "--model",
        default=WAV2VEC2,
        metavar="NAME",
        help=f"a file from `am train`, or a CTC model ({WAV2VEC2})",
    )
    add("--language", metavar="CODE", help="of the text (default: a trained model's, or en)")
    add("--format", choices=report.FORMATS, type=str.lower, help="default: by the ending of -o, or ctm")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--phones", action="store_true", help="a ctm of phones, not of words")
    flags.add_output(
        "-o", "--output", endings=None, metavar="PATH", help="a file; or a folder, for a file a recording"
    )
    flags.add_workers()
    return flags


def _aligned(
    model: str, language: str, workers: Workers, task: tuple[Stored, str | list[str]]
) -> TimedText | InputError | OSError:
    try:
        return align_text(*task, model, language, workers)
    except (InputError, OSError) as error:
        return error


def main(argv: Sequence[str]) -> int:
    args = (flags := parser()).parse(argv)
    output, model = args.output, str(Path(args.model).resolve()) if Path(args.model).exists() else args.model
    if args.audio.is_dir() == bool(args.text):
        flags.error("give a recording and its text, or a corpus alone")
    folder = bool(output and (output.is_dir() or (not args.text and not output.suffix)))
    named = output.suffix[1:].lower() if output and not folder else "textgrid" if folder else ""
    format = args.format or (named if named in report.FORMATS else "ctm")
    if args.phones and not (format == "ctm" and is_trained(model)):
        flags.error("--phones is for the ctm of a trained model")
    tasks: dict[str, tuple[Stored, str | list[str]]]
    if args.text:
        tasks = {
            name: (audio, read_tokens(args.text, args.audio))
            for name, audio in find_clips([args.audio]).items()
        }
    else:
        tasks = {each.name: (each.audio, each.text) for each in find_texts([args.audio])}
    if format in report.ONE_RECORDING and len(tasks) > 1 and not folder:
        flags.error(f"each recording needs its own {format} file, so give --output a folder")
    if output and not folder:
        check_output(output, (f".{format}", ""), filter(None, [args.audio, args.text]))
    workers, language, found, failures = cli.workers(args), language_of(model, args.language), {}, 0
    if args.text:  # one long recording is itself spread over the workers
        results = iter([_aligned(model, language, workers, *tasks.values())])
    else:
        results = workers.map(
            partial(_aligned, model, language, Workers(1)), list(tasks.values()), "aligning"
        )
    for name, result in zip(tasks, results, strict=True):
        if isinstance(result, Exception):
            cli.failed(result)
            failures += 1
            continue
        if result.doubts:
            longest = sorted(result.doubts, key=lambda span: span[0] - span[1])[:_NAMED_DOUBTS]
            times = ", ".join(f"{start:.1f}-{end:.1f}" for start, end in sorted(longest))
            more = (
                f", and in {count} shorter stretches" if (count := len(result.doubts) - len(longest)) else ""
            )
            note(f"{name}: text and audio disagree at {times} s{more}")
        if folder:
            output.mkdir(exist_ok=True)
            target = output / f"{name.replace('/', '_')}.{'TextGrid' if format == 'textgrid' else format}"
            write_text(target, report.render({name: result}, format, model, args.phones))
        else:
            found[name] = result
    if found:
        text = report.render(found, format, Path(model).name if is_trained(model) else model, args.phones)
        write_text(output, text) if output else print(text, end="")
    return cli.BAD_INPUT if failures else 0
