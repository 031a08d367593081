"""Name the speaker of each clip, or say unknown.

A clip in a folder is labelled by that folder's name. If some labels are enrolled speakers, the
answers are also evaluated, with the other folders as strangers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from earwitness.commands import cli
from earwitness.errors import InputError, note
from earwitness.reports import identification as identify_report
from earwitness.speakers.evaluation import evaluate, trials
from earwitness.speakers.folders import find_speakers, identify_files
from earwitness.speakers.rejection import FALSE_ACCEPT_RANGE
from earwitness.speakers.voices import Answer, Voices

EXAMPLE = (
    "earwitness identify voices.npz clip.wav\nearwitness identify voices.npz tests --evaluate --plot det.png"
)


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness identify", __doc__, EXAMPLE)
    add = flags.add_argument
    add("voices", type=Path, metavar="VOICES", help="a file from `earwitness enroll`")
    add("clips", nargs="+", metavar="CLIP", help="an audio file, a speaker's folder, or a corpus of them")
    add("-k", type=cli.number(int, 1), default=5, help="speakers to rank for each clip (default 5)")
    add(
        "--false-accept",
        type=cli.number(float, *FALSE_ACCEPT_RANGE),
        metavar="SHARE",
        help="of strangers' clips that may be given a name (default: as at enrolment)",
    )
    add("--evaluate", action="store_true", help="print only accuracy, confusions and equal error rates")
    flags.add_plot("the DET curves of labelled folders")
    flags.add_json()
    flags.add_workers()
    return flags


def find_clips(arguments: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each clip's path as the user would write it, and its label if it was found in a folder."""
    for argument in arguments:
        folder = Path(argument)
        if not folder.is_dir():
            yield argument, None
            continue
        for speaker in find_speakers(folder):
            for path in (utterance.audio for utterance in speaker.utterances if utterance.audio):
                yield str(folder / path.relative_to(folder.absolute())), speaker.name


def entry(file: str, answer: Answer | InputError | OSError) -> dict[str, Any]:
    """One item of the JSON list."""
    if not isinstance(answer, Answer):
        return {"file": file, "speaker": None, "ranking": [], "verdict": "unreadable", "threshold": None}
    verdict = "identified" if answer.speaker else "unknown" if answer.ranking else "no speech"
    found = {"speaker": answer.speaker, "ranking": answer.ranking}
    return {"file": file, **found, "verdict": verdict, "threshold": answer.threshold}


def line(item: dict[str, Any]) -> str:
    ranking = ", ".join(f"{name} {score:.2f}" for name, score in item["ranking"])
    return f"{item['file']}: {item['speaker'] or item['verdict']}" + f"  ({ranking})" * bool(ranking)


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    files, labels = zip(*find_clips(args.clips), strict=True)
    voices = Voices.load(args.voices)
    labelled = None not in labels and not set(labels).isdisjoint(voices.names)
    if (args.evaluate and None in labels) or (args.plot and not labelled):
        raise InputError("the clips' true speakers are not known; give only folders, named as at enrolment")
    evaluated = args.evaluate or args.plot or (labelled and not args.json)
    results = identify_files(voices, list(map(Path, files)), args.false_accept, args.k, cli.workers(args))
    items, truths, answers, stored = [], [], [], len(voices.fitted)
    for file, label, result in zip(files, labels, results, strict=True):
        items.append(entry(file, result))
        if not isinstance(result, Answer):
            cli.summary(f"error: {cli.describe(result)}")
        elif evaluated:
            truths.append(label)
            answers.append(result)
    for band in list(voices.fitted)[stored:]:
        note(f"some clips hold only {band}, so they were compared with the voices on that band")
    if args.plot:
        identify_report.plot(args.plot, trials(voices.names, truths, answers))
    if args.json:
        cli.print_json(asdict(evaluate(voices.names, truths, answers)) if args.evaluate else items)
    else:
        parts = [] if args.evaluate else ["\n".join(map(line, items))]
        if evaluated:
            parts.append(identify_report.text(evaluate(voices.names, truths, answers)))
        print("\n\n".join(parts))
    return cli.BAD_INPUT if any(item["verdict"] == "unreadable" for item in items) else 0
