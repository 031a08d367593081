"""Recognise isolated sounds with a Gaussian mixture per class, and report the phoneme error rate (PER).

TRAIN_DIR and TEST_DIR hold a folder of clips per class. Without TEST_DIR, 2 clips in 7 are held out.
With --load, give a TEST_DIR to measure, or clips (or a folder of only clips) to name.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import note
from earwitness.files import bundled, list_folder
from earwitness.gmm.em import MAX_COMPONENTS
from earwitness.isolated import phonemes
from earwitness.isolated.measuring import measure, name_clips, train_and_measure
from earwitness.outputs import ARRAYS
from earwitness.reports import phonemes as report
from earwitness.reports.phoneme_plots import draw

EXAMPLE = """earwitness phonemes train test --plot figures.png --save sounds.npz
earwitness phonemes --load sounds.npz new.wav"""


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness phonemes", __doc__, EXAMPLE)
    add = flags.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="TRAIN_DIR [TEST_DIR]; with --load, what to test")
    add("-M", type=cli.number(int, 1, MAX_COMPONENTS), help="components (default up to 64; up to 8 if full)")
    add("--covariance", choices=("diag", "full"), help="variances, or covariance matrices (default diag)")
    add("--static", action="store_true", help="12 MFCCs alone, without the level and deltas")
    flags.add_output("--save", endings=ARRAYS, help="store a model of every clip in TRAIN_DIR")
    add("--load", type=Path, metavar="FILE", help="use a stored model")
    flags.add_plot("scatter with ellipses, densities and confusions")
    flags.add_seed()
    flags.add_json()
    flags.add_workers()
    return flags


def main(argv: Sequence[str]) -> None:
    flags = parser()
    args = flags.parse(argv)
    if args.load and (args.save or args.M or args.covariance or args.static):
        flags.error("--save, -M, --covariance and --static are for training, not for --load")
    if args.load and not args.paths:
        flags.error("--load needs clips to name, or a TEST_DIR")
    if not args.load and len(args.paths) > 2:
        flags.error("give TRAIN_DIR and at most one TEST_DIR")
    if not args.paths:
        note("using the bundled Kannada phonemes (synthetic speech); give TRAIN_DIR for your own")
        args.paths = [bundled("samples") / "phonemes" / part for part in ("train", "test")]
    (first, *others), workers = args.paths, cli.workers(args)
    if not args.load:
        options = {"full": args.covariance == "full", "static": args.static, "seed": args.seed}
        train = partial(phonemes.train, components=args.M, **options, workers=workers)
        found = train_and_measure(train, first, others[0] if others else None, args.seed, args.save, workers)
    elif not others and first.is_dir() and any(map(Path.is_dir, list_folder(first))):
        found = measure(phonemes.load(args.load), first, workers)
    elif args.plot:
        flags.error("--plot needs each clip's class; give a TEST_DIR with a folder per class")
    else:
        rows = report.decisions(model := phonemes.load(args.load), name_clips(model, args.paths, workers))
        return cli.show(args, {"clips": rows}, "\n".join(map(report.decision, rows)))
    if args.plot:
        draw(args.plot, found.model, found.test, found.counts)
    cli.show(args, figures := report.figures(found.model, found.counts), report.text(figures))
