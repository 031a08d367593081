"""The command behind train.py: `flags` reads them, `report` and `plot` show a study, `label` is --load."""

import argparse
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from earwitness.commands import cli
from earwitness.commands.detection import flags, label
from earwitness.corpus.duplicates import mark_duplicates
from earwitness.corpus.features import FeatureReader, open_features
from earwitness.corpus.layout import load_corpus
from earwitness.deception.examples import REFERENCE, Recordings, load_examples
from earwitness.deception.study import Result, Study, Trainer
from earwitness.errors import InputError, import_extra
from earwitness.reports import detection as report
from earwitness.reports import detection_plot as plot


def main(
    argv: Sequence[str] | None, default_root: str | Path, load_model: Callable[[], type], fit: Trainer
) -> None:
    """`load_model` gives the network's class. It imports torch, so it is called only when needed."""
    args = flags.parse(argv)
    if args.load:
        return label.main(args, args.recordings or [cli.corpus_root(args.source, default_root)], load_model)
    if args.features != "audio":
        import_extra("sklearn", "text")
    speakers = load_corpus(cli.corpus_root(args.source, default_root))
    systems = [name for name in args.transcripts if name != REFERENCE]
    speakers, reader = (
        (mark_duplicates(speakers), None) if args.features == "text" else open_features(speakers)
    )
    examples = load_examples(speakers, args.features != "text", systems)
    protocol = flags.protocol(args)
    study = Study(examples, protocol.splits(examples), cli.workers(args))

    audio = _audio(args, reader, study, load_model, fit) if reader else []
    text = [study.text(name) for name in (REFERENCE, *systems)] if args.features != "audio" else []
    results = [*audio, *text, *(study.both(*pair) for pair in product(audio, text))]
    if args.save:
        audio[0].fits[0].checkpoint.save(args.save)
    if args.plot:
        plot.draw(args.plot, results)
    # With one value for each flag, the last result is the one asked for, and the others explain it.
    headline = results[-1] if len(audio) <= 1 and len(args.transcripts) <= 1 else None
    if args.json:
        cli.print_json(report.figures(study, protocol, results, headline))
    else:
        print(report.text(study, protocol, results, headline))


def _audio(
    args: argparse.Namespace,
    reader: FeatureReader,
    study: Study,
    load_model: Callable[[], type],
    fit: Trainer,
) -> list[Result]:
    if args.input_size not in (None, reader.width):
        raise InputError(
            f"--input_size is {args.input_size}, but the features have width {reader.width}; omit it"
        )
    recordings = Recordings([example.utterance for example in study.examples if example.utterance], reader)
    return study.audio(load_model(), fit, recordings, flags.sweep(args))
