"""Name the speaker of each clip, or say unknown.

A clip in a folder is labelled by that folder's name. If some labels are enrolled speakers, the
answers are also evaluated, with the other folders as strangers.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import InputError
from earwitness.reports import identification as report
from earwitness.speakers.evaluation import evaluate, trials
from earwitness.speakers.folders import find_queries, identify_files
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


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    queries, voices = list(find_queries(args.clips)), Voices.load(args.voices)
    truths = {query.truth for query in queries}
    labelled = None not in truths and not truths.isdisjoint(voices.names)
    if (args.evaluate and None in truths) or (args.plot and not labelled):
        raise InputError("the clips' true speakers are not known; give only folders, named as at enrolment")
    results = identify_files(voices, [q.audio for q in queries], args.false_accept, args.k, cli.workers(args))
    answers: list[Answer | None] = []
    for result in results:
        if isinstance(result, Exception):
            cli.failed(result)
        answers.append(result if isinstance(result, Answer) else None)
    items = [report.entry(query.shown, answer) for query, answer in zip(queries, answers, strict=True)]
    figures: object = items
    parts = [] if args.evaluate else ["\n".join(map(report.line, items))]
    if args.evaluate or args.plot or (labelled and not args.json):
        judged = [
            (str(query.truth), answer) for query, answer in zip(queries, answers, strict=True) if answer
        ]
        if args.plot:
            report.plot(args.plot, trials(voices.names, judged))
        parts.append(report.text(evaluation := evaluate(voices.names, judged)))
        figures = asdict(evaluation) if args.evaluate else items
    cli.show(args, figures, "\n\n".join(parts))
    return 0 if all(answers) else cli.BAD_INPUT
