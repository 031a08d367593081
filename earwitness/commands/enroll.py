"""Learn voices from recordings, and calibrate the threshold that rejects strangers.

A folder's name is its speaker's. So is a lone file's, unless that is only a number.
Give each speaker 15 seconds or more.
"""

from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import InputError, note
from earwitness.outputs import ARRAYS
from earwitness.reports import identification as report
from earwitness.speakers.embedder import Embedder, require_model
from earwitness.speakers.folders import enroll_into, read_speakers
from earwitness.speakers.rejection import FALSE_ACCEPT, FALSE_ACCEPT_RANGE, TYPICAL_SPEAKERS
from earwitness.speakers.voices import Voices
from earwitness.transcripts.marks import nfc
from earwitness.workers import Workers

EXAMPLE = "earwitness enroll data -o voices.npz\nearwitness enroll recordings/ada -o voices.npz --add"


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness enroll", __doc__, EXAMPLE)
    add = flags.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a recording, a speaker's folder, or a corpus")
    add("--name", help="the one speaker of all these recordings")
    flags.add_output(
        "-o", "--output", endings=ARRAYS, required=True, metavar="VOICES", help="the file to write (.npz)"
    )
    add(
        "--add", action="store_true", help="keep the file's speakers; a name that it has gains the new speech"
    )
    add(
        "--false-accept",
        type=cli.number(float, *FALSE_ACCEPT_RANGE),
        metavar="SHARE",
        help=f"of strangers' clips that may be given a name (default {FALSE_ACCEPT}, or the file's)",
    )
    flags.add_voice_model("a pretrained speaker network, for fewer errors")
    flags.add_json()
    flags.add_workers()
    return flags


def main(argv: Sequence[str]) -> None:
    args = parser().parse(argv)
    if args.add and not args.output.exists():
        raise InputError(f"{args.output}: there is no file to add to; check the path, or leave out --add")
    if args.add:
        model = Voices.load(args.output, args.model).model
        require_model(model, args.model, args.output)
    else:
        model = Embedder.find(args.model) if args.model else None
    speech = read_speakers(args.paths, cli.workers(args), model)
    if args.name:
        speech = {nfc(args.name): [recording for own in speech.values() for recording in own]}
    voices = enroll_into(
        args.output, speech, args.add, args.false_accept, Workers(args.jobs, None, cli.progress), model
    )
    if not model and len(voices.names) < TYPICAL_SPEAKERS:
        note("few speakers say little about strangers, so the false-accept rate is a rough guess")
    cli.show(args, figures := report.enrolled(voices), report.enrolled_text(figures, args.output))
