"""train.py's flags."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from earwitness.commands import cli
from earwitness.commands.cli import number
from earwitness.corpus.layout import load_corpus
from earwitness.deception.settings import LEARNING_RATES, MAX_HIDDEN, Settings
from earwitness.deception.splits import Protocol
from earwitness.deception.study import Study, Trainer
from earwitness.errors import InputError, note
from earwitness.outputs import ARRAYS
from earwitness.reports import detection as report
from earwitness.reports import detection_plot
from earwitness.workers import Workers

_DESCRIPTION = """Train a GRU on a corpus's truth and lie labels, and test it on unseen speakers.
It models those labels, and is not fit to judge a person."""
_EXAMPLE = """python train.py --hidden_size 10 --save detector.npz
python train.py --hidden_size 5 10 50 --folds 5 > detectionDiscussion.txt
python train.py --features both --folds 5 > bonusDetectionDiscussion.txt
python train.py --load detector.npz answer.wav"""


def _parser() -> cli.Parser:
    parser = cli.Parser(None, _DESCRIPTION, _EXAMPLE)
    parser.add_source()

    def option(name: str, help: str, default: object = None, **rest: Any) -> None:
        parser.add_argument(
            name, default=default, help=help + " (default %(default)s)" * bool(default), **rest
        )

    count, share = (
        {"type": number(int, 1, 100_000), "metavar": "N"},
        {"type": _positive(1), "metavar": "SHARE"},
    )
    units = number(int, 1, MAX_HIDDEN)
    option(
        "--hidden_size",
        f"GRU units; several are compared (default {Settings.hidden_size})",
        type=units,
        nargs="+",
        metavar="N",
    )
    option("--input_size", "feature width, checked against the corpus's", **count)
    option(
        "--pooling", "classify the last state, or the mean state", Settings.pooling, choices=("last", "mean")
    )
    option("--optimizer", "sgd has momentum 0.9", Settings.optimizer, choices=LEARNING_RATES)
    rates = ", ".join(f"{rate} for {name}" for name, rate in LEARNING_RATES.items())
    option("--lr", f"learning rate (default {rates})", type=_positive(1e31))
    option("--batch_size", "most utterances in a step", Settings.batch_size, **count)
    option("--epochs", "passes over the training data; validation picks the best", Settings.epochs, **count)
    option("--train_split", f"share that trains (default {Protocol.train_share})", **share)
    option("--val_split", "share that validates (default half of what does not train)", **share)
    option(
        "--split", "utterance puts speakers on both sides", Protocol.unit, choices=("speaker", "utterance")
    )
    option("--folds", "cross-validate, so that everything is tested once", type=number(int, 2), metavar="N")
    option("--features", "GRU (default), words, or each and their sum", choices=("audio", "text", "both"))
    option(
        "--transcripts", "compare a recogniser's words with the reference's", [], nargs="+", metavar="SYSTEM"
    )
    parser.add_output("--save", endings=ARRAYS, help="keep the trained GRU")
    option("--load", "label recordings, or --source, with a kept GRU", type=Path, metavar="FILE")
    option("recordings", "for --load: audio, .mfcc.npy files, or folders", [], type=Path, nargs="*")
    option("--no_cuda", "use the CPU even if there is a GPU", False, action="store_true")
    parser.add_seed()
    parser.add_json()
    parser.add_plot("learning curves and each configuration's score")
    parser.add_workers()
    return parser


def _positive(limit: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < float(text) < limit:
            raise argparse.ArgumentTypeError(f"must be above 0 and below {limit}, not {text}")
        return float(text)

    return number


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse(argv)
    given = {name for name, value in vars(args).items() if value != parser.get_default(name)}
    args.features = args.features or ("text" if args.transcripts else "audio")
    args.hidden_size, args.transcripts = (
        sorted(set(args.hidden_size or [Settings.hidden_size])),
        list(dict.fromkeys(args.transcripts)),
    )
    one_gru = len(args.hidden_size) == 1 and not args.folds and args.features != "text"
    split = protocol(args)
    clashes = {
        "recordings are labelled with --load FILE; to train, give --source DIR": args.recordings
        and not args.load,
        "give recordings or --source, not both": args.recordings and args.source,
        "--load trains nothing, so it cannot --save or --plot": args.load and (args.save or args.plot),
        "--save keeps one GRU: use audio, one --hidden_size and no --folds": args.save and not one_gru,
        "--transcripts needs --features text or both": args.transcripts and args.features == "audio",
        "--folds sets the training share, so omit --train_split": args.folds and args.train_split,
        f"--train_split {split.train_share} and --val_split {split.validation_share} leave nothing to test": (
            not args.folds and split.train_share + split.validation_share > 1 - 1e-9
        ),
    }
    for message, clash in clashes.items():
        if clash:
            parser.error(message)
    if args.load:
        _note_unused(given - {"load", "recordings", "source", "json", "jobs", "no_cuda"}, "--load")
    elif args.features == "text":
        _note_unused(
            given & {"hidden_size", "input_size", "pooling", "optimizer", "lr", "batch_size", "epochs"},
            "words alone",
        )
    return args


def _note_unused(names: set[str], when: str) -> None:
    if names:
        note(f"{', '.join(f'--{name}' for name in sorted(names))}: no effect with {when}")


def protocol(args: argparse.Namespace) -> Protocol:
    training = args.train_split or Protocol.train_share
    return Protocol(args.split, args.folds, training, args.val_split or (1 - training) / 2, args.seed)


def sweep(args: argparse.Namespace) -> list[Settings]:
    lr = args.lr or LEARNING_RATES[args.optimizer]
    return [
        Settings(
            size, args.pooling, args.optimizer, lr, args.batch_size, args.epochs, args.seed, not args.no_cuda
        )
        for size in args.hidden_size
    ]


def main(argv: Sequence[str] | None, root: str, load_model: Callable[[], type], fit: Trainer) -> None:
    """`load_model` gives the network's class. It imports torch, so it is called only when needed."""
    args = parse(argv)
    paths = args.recordings or [cli.corpus_root(args.source, root)]
    if args.load:
        from earwitness.deception.labelling import label_recordings

        found = label_recordings(args.load, load_model(), paths, Workers(args.jobs, None, cli.progress))
        note(report.CAUTION)
        return cli.show(args, figures := report.labels(found), report.labels_text(figures))
    split, audio, text = protocol(args), args.features != "text", args.features != "audio"
    study = Study.of(
        load_corpus(paths[0]), split, audio, args.transcripts if text else None, cli.workers(args)
    )
    if study.reader and args.input_size not in (None, study.reader.width):
        raise InputError(
            f"--input_size is {args.input_size}, but the features have width {study.reader.width}; omit it"
        )
    results = study.results(study.audio(load_model(), fit, sweep(args)) if audio else [])
    if args.save:
        results[0].fits[0].checkpoint.save(args.save)
    if args.plot:
        detection_plot.draw(args.plot, results)
    # With one value for each flag, the last result is the one asked for, and the others explain it.
    single = (len(args.hidden_size) == 1 or not audio) and len(args.transcripts) <= 1
    parts = study, split, results, results[-1] if single else None
    cli.show(args, report.figures(*parts), report.text(*parts))
