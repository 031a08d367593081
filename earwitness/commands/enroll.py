"""Learn voices from folders of speech, and calibrate the threshold that rejects strangers.

A folder's name is its speaker's. Give each speaker 15 seconds or more.
"""

from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import InputError, note
from earwitness.outputs import ARRAYS
from earwitness.reports import layout
from earwitness.speakers.folders import read_speakers
from earwitness.speakers.rejection import FALSE_ACCEPT, FALSE_ACCEPT_RANGE, TYPICAL_SPEAKERS
from earwitness.speakers.voices import Voices, enroll
from earwitness.workers import Workers

EXAMPLE = "earwitness enroll data -o voices.npz\nearwitness enroll recordings/ada -o voices.npz --add"


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness enroll", __doc__, EXAMPLE)
    add = flags.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="a speaker's recordings, or a corpus of them")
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
    flags.add_json()
    flags.add_workers()
    return flags


def main(argv: Sequence[str]) -> None:
    args = parser().parse(argv)
    if args.add and not args.output.exists():
        raise InputError(f"{args.output}: there is no file to add to; check the path, or leave out --add")
    old = Voices.load(args.output) if args.add else None
    speech = read_speakers(args.folders, cli.workers(args))
    for name, recordings in old.speech.items() if old else ():
        speech[name] = recordings + speech.get(name, [])
    false_accept = args.false_accept or (old.false_accept if old else FALSE_ACCEPT)
    del old  # its models are as large as the new ones
    voices = enroll(speech, false_accept, Workers(args.jobs, progress=cli.progress))
    voices.save(args.output)
    if len(voices.names) < TYPICAL_SPEAKERS:
        note("few speakers say little about strangers, so the false-accept rate is a rough guess")
    report(voices, args.output, args.json)


def report(voices: Voices, path: Path, as_json: bool) -> None:
    speakers = [
        {"speaker": name, "recordings": len(own), "seconds": round(sum(s.seconds for s in own), 1)}
        for name, own in voices.speech.items()
    ]
    if as_json:
        settings = {
            "band": str(voices.band),
            "false_accept": voices.false_accept,
            "threshold": voices.threshold,
        }
        return cli.print_json({"speakers": speakers, **settings})
    print(
        layout.table(("speaker", "recordings", "seconds of speech"), (list(row.values()) for row in speakers))
    )
    print(f"\n{path} holds {len(speakers)} speaker{'s' * (len(speakers) > 1)}, heard on {voices.band}.")
    print(f"The threshold, {voices.threshold:.2f}, should pass {100 * voices.false_accept:g}% of strangers.")
