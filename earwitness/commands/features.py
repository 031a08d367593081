"""`earwitness features`: write the course's MFCCs beside audio files."""

from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli
from earwitness.corpus.storing import store_features


def main(argv: Sequence[str]) -> None:
    parser = cli.Parser(
        "earwitness features",
        "Write NAME.mfcc.npy (frames x 13) beside each audio file.",
        "python -m earwitness features my-corpus",
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="an audio file, a folder of them, or a corpus")
    add("--overwrite", action="store_true", help="replace feature files that exist")
    parser.add_force()
    parser.add_workers()
    args = parser.parse(argv)
    counts, rate = store_features(args.paths, args.overwrite, args.force, cli.workers(args))
    print(f"Wrote {len(counts)} feature files: {sum(counts)} frames, from audio at {rate} Hz.")
