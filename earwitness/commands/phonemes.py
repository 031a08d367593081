"""Recognise isolated sounds with a Gaussian mixture per class, and report the phoneme error rate (PER).

TRAIN_DIR and TEST_DIR hold a folder of clips per class. Without TEST_DIR, 2 clips in 7 are held out.
With --load, give a TEST_DIR to measure, or clips (or a folder of only clips) to name.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.commands import cli
from earwitness.corpus.features import common_rate
from earwitness.errors import InputError, note
from earwitness.files import bundled, list_folder
from earwitness.gmm.em import MAX_COMPONENTS
from earwitness.isolated import phonemes
from earwitness.isolated.classes import (
    Classes,
    all_clips,
    characters,
    hold_out,
    load_classes,
    numbered,
    unseen,
)
from earwitness.isolated.clips import audio_files
from earwitness.isolated.phonemes import LowRateError, Model
from earwitness.outputs import ARRAYS
from earwitness.reports.phoneme_plots import draw
from earwitness.reports.phonemes import figures, report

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


def _train(args: argparse.Namespace, classes: Classes, rate: int) -> Model:
    options = {"full": args.covariance == "full", "static": args.static, "seed": args.seed}
    return phonemes.train(classes, rate, args.M, **options, workers=cli.workers(args))


def _measure(args: argparse.Namespace, model: Model, test: dict[int, list[Path]]) -> dict[str, Any]:
    counts = phonemes.confusions(model, test, cli.workers(args))
    if args.plot:
        draw(args.plot, model, test, counts)
    return figures(model, counts)


def train_and_test(args: argparse.Namespace) -> dict[str, Any]:
    everything = load_classes(args.paths[0])
    if len(everything) < 2:
        raise InputError(f"{args.paths[0]}: only one class ({min(everything)}); add a folder for another")
    held_out = len(args.paths) == 1
    training, tests = (
        hold_out(everything, args.seed) if held_out else (everything, load_classes(args.paths[1]))
    )
    if not (held_out or args.paths[0].samefile(args.paths[1])):
        tests = unseen(tests, training, args.paths[1])
    test = numbered(tests, training, args.paths[-1])
    clips = all_clips(everything) + ([] if held_out else all_clips(test))
    if held_out:
        note(f"no TEST_DIR, so {len(all_clips(test))} of the {len(clips)} clips are held out as tests")
    elif args.paths[0].samefile(args.paths[1]):
        note("the test clips are the training clips, so the error rate is too low")

    def run(rate: int) -> dict[str, Any]:
        model = _train(args, training, rate)
        result = _measure(args, model, test)
        if args.save:
            phonemes.save(_train(args, everything, rate) if held_out else model, args.save)
        return result

    try:  # clips nearly always share a rate, and opening each twice would add a quarter to the run
        return run(common_rate(clips[:1]))
    except LowRateError:
        return run(common_rate(clips))


def _load(args: argparse.Namespace, clips: list[Path]) -> Model:
    return phonemes.load(args.load)


def measure_stored(args: argparse.Namespace) -> dict[str, Any]:
    tests = load_classes(args.paths[0])
    model = _load(args, all_clips(tests))
    return _measure(args, model, numbered(tests, model.names, args.paths[0]))


def name_clips(args: argparse.Namespace) -> None:
    if args.plot:
        raise InputError("--plot needs each clip's class; give a TEST_DIR with a folder per class")
    clips: list[Path] = []
    for path in args.paths:
        if not (found := audio_files(path) if path.is_dir() else [path]):
            raise InputError(f"{path}: holds no audio; give clips, or a folder of them")
        clips += found
    model, rows = _load(args, clips), []
    scores = phonemes.score(model, [clip.absolute() for clip in clips], cli.workers(args))
    for clip, joint in zip(clips, scores, strict=True):
        best, second = np.argsort(-joint, kind="stable")[:2]
        decision = {"class": model.names[best], "characters": characters(model.names[best])}
        doubt = {"runner_up": model.names[second], "log_odds": float(joint[best] - joint[second])}
        rows.append({"file": str(clip), **decision, **doubt})
    if args.json:
        cli.print_json({"clips": rows})
        return
    for row in rows:
        print(
            f"{row['file']}\t{row['characters']}\t{row['log_odds']:.1f} over {characters(row['runner_up'])}"
        )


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
    first = args.paths[0]
    if not args.load:
        result = train_and_test(args)
    elif len(args.paths) == 1 and first.is_dir() and any(map(Path.is_dir, list_folder(first))):
        result = measure_stored(args)
    else:
        return name_clips(args)
    if args.json:
        cli.print_json(result)
    else:
        print(report(result))
