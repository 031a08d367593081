"""The train-and-test cycle of a3_gmm.py and a3_gmm_structured.py."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from earwitness.commands import cli
from earwitness.corpus.features import FeatureReader
from earwitness.corpus.layout import Speaker, Utterance, load_corpus
from earwitness.errors import InputError, note
from earwitness.gmm.em import MAX_COMPONENTS
from earwitness.speakers import holding


def _parser() -> cli.Parser:
    parser = cli.Parser(
        None,
        "Train a Gaussian mixture per speaker, and rank the speakers for one held-out utterance of each.",
        "python a3_gmm.py --source data -M 16 > gmmLiks.txt",
    )
    parser.add_source()
    add = parser.add_argument
    add("-M", type=cli.number(int, 1, MAX_COMPONENTS), default=8, help="components (default 8)")
    add("--maxIter", type=cli.number(int, 0), default=20, metavar="N", help="last EM iteration (default 20)")
    add("--epsilon", type=cli.number(float, 0), default=0.0, help="least gain in log-likelihood (default 0)")
    add("-k", type=cli.number(int, 0), default=5, help="speakers to list for each test (default 5)")
    add("--speakers", type=cli.number(int, 1), metavar="S", help="use this many, at random (default all)")
    add(
        "--fast",
        action="store_true",
        help="compute with the compiled kernel, not with the script's functions",
    )
    parser.add_seed()
    parser.add_workers()
    return parser


def _enrol(
    train: Callable[..., Any], read: FeatureReader, args: argparse.Namespace, speaker: Speaker
) -> tuple[Any, Utterance | None, list[Utterance]]:
    """Only the model outlives this task, so memory holds a few speakers' frames at a time."""
    split = holding.split_speaker(speaker, read, args.seed)
    try:
        model = train(speaker.name, split.training, args.M, args.epsilon, args.maxIter, args.seed, args.fast)
    except InputError as error:
        raise InputError(f"{speaker.folder}: {error}") from error
    return model, split.test, split.silent


def main(argv: Sequence[str] | None, root: str, train: Callable[..., Any], test: Callable[..., int]) -> None:
    """Run a script's `train` and `test` over a corpus. Every file is checked before anything is printed."""
    args = _parser().parse(argv)
    root_folder = cli.corpus_root(args.source, root)
    speakers, read = holding.choose_speakers(load_corpus(root_folder), args.speakers, args.seed)
    tasks = cli.workers(args).map(partial(_enrol, train, read, args), speakers, "training")
    models, held_out, silent = zip(*tasks, strict=True)
    trials = [(i, utterance) for i, utterance in enumerate(held_out) if utterance]
    if not trials:
        raise InputError(f"{root_folder}: no speaker has two utterances, so none can be tested; add some")
    for speaker, utterance, unheard in zip(speakers, held_out, silent, strict=True):
        for each in unheard:
            note(f"{each.path}: left out, as it holds only digital silence")
        if not utterance:
            note(f"{speaker.name} has one utterance, so it is enrolled but not tested")
    correct = sum(test(read(utterance), i, models, args.k, args.fast) for i, utterance in trials)
    if len(models) == 1:
        cli.summary("Accuracy means nothing with one speaker, who cannot be mistaken for another; add more")
    else:
        cli.summary(f"Accuracy: {correct / len(trials):.3f} ({correct} of {len(trials)})")
