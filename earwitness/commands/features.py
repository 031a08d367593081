"""`earwitness features`: write the course's MFCCs beside audio files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from earwitness.audio.features import mfcc
from earwitness.audio.reading import read_audio
from earwitness.commands import cli
from earwitness.corpus.arrays import write_features
from earwitness.corpus.features import storing_rate
from earwitness.corpus.layout import FEATURE_SUFFIX, Utterance, find_recordings
from earwitness.corpus.staleness import find_stale
from earwitness.errors import note


def _write(rate: int, utterance: Utterance) -> int:
    assert utterance.audio
    frames = mfcc(*read_audio(utterance.audio, rate))
    write_features(utterance.features or utterance.audio.with_suffix(FEATURE_SUFFIX), frames)
    return len(frames)


def main(argv: Sequence[str]) -> None:
    parser = cli.Parser(
        "earwitness features",
        "Write NAME.mfcc.npy (frames x 13) beside each audio file.",
        "python -m earwitness features my-corpus",
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="an audio file, a folder of them, or a corpus")
    add("--overwrite", action="store_true", help="replace feature files that exist")
    parser.add_workers()
    args = parser.parse(argv)
    found = find_recordings(args.paths)
    recorded = [utterance for utterance in found if utterance.audio]
    wanted = [utterance for utterance in recorded if args.overwrite or not utterance.features]
    if len(wanted) < len(recorded):
        note(f"kept {len(recorded) - len(wanted)} existing feature files; --overwrite replaces them")
    rate = storing_rate([replace(u, features=None) for u in recorded] if args.overwrite else found)
    if not args.overwrite and find_stale(found, rate):
        note("--overwrite makes those files again")
    counts = list(cli.workers(args).map(partial(_write, rate), wanted, "features"))
    print(f"Wrote {len(counts)} feature files: {sum(counts)} frames, from audio at {rate} Hz.")
