"""Name the speaker of each clip, or say unknown.

A clip in a folder is labelled by that folder's name. If some labels are enrolled speakers, the
answers are also evaluated, with the other folders as strangers. Enrolled recordings are left out of that.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import InputError, note
from earwitness.reports import identification as report
from earwitness.speakers.embedder import require_model
from earwitness.speakers.evaluation import evaluate, trials
from earwitness.speakers.folders import find_queries, identify_files
from earwitness.speakers.rejection import FALSE_ACCEPT_RANGE
from earwitness.speakers.repeats import is_among
from earwitness.speakers.voices import Voices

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
    flags.add_voice_model("the network of the enrolment, if it has moved")
    flags.add_plot("the DET curves of labelled folders")
    flags.add_json()
    flags.add_workers()
    return flags


def main(argv: Sequence[str]) -> int:
    args = parser().parse(argv)
    queries, voices = list(find_queries(args.clips)), Voices.load(args.voices, args.model)
    require_model(voices.model, args.model, args.voices)
    truths = {query.truth for query in queries}
    labelled = None not in truths and not truths.isdisjoint(voices.names)
    if (args.evaluate and None in truths) or (args.plot and not labelled):
        raise InputError("the clips' true speakers are not known; give only folders, named as at enrolment")
    results = identify_files(voices, [q.audio for q in queries], args.false_accept, args.k, cli.workers(args))
    evaluating = args.evaluate or args.plot or (labelled and not args.json)
    items, judged, repeated = [], [], 0
    for query, result in zip(queries, results, strict=True):
        if isinstance(result, Exception):
            cli.failed(result)
            items.append(report.entry(query.shown, None))
            continue
        speech, answer = result
        items.append(report.entry(query.shown, answer))
        if evaluating and answer.ranking and is_among(speech, voices.speech[answer.ranking[0][0]]):
            repeated += 1
        else:
            judged.append((str(query.truth), answer))
    if repeated and not judged and (args.evaluate or args.plot):
        raise InputError("every clip was enrolled, so it would prove nothing; evaluate on other recordings")
    if repeated:
        note(f"{repeated} clips are left out of the evaluation, as they were enrolled")
    figures: object = items
    parts = [] if args.evaluate else ["\n".join(map(report.line, items))]
    if evaluating and (judged or args.evaluate):
        if args.plot:
            report.plot(args.plot, trials(voices.names, judged))
        parts.append(report.text(evaluation := evaluate(voices.names, judged), repeated))
        figures = {**asdict(evaluation), "left_out": repeated} if args.evaluate else items
    cli.show(args, figures, "\n\n".join(parts))
    return cli.BAD_INPUT if any(item["verdict"] == "unreadable" for item in items) else 0
