"""The flags of a3_gmm.py and a3_gmm_structured.py."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

from earwitness.commands import cli
from earwitness.gmm.em import MAX_COMPONENTS
from earwitness.reports.handout import accuracy
from earwitness.speakers.holding import train_and_test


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


def main(argv: Sequence[str] | None, root: str, train: Callable, test: Callable) -> None:
    args = _parser().parse(argv)
    if args.fast:  # here, since threads that share a failing import don't all see its cause
        import_module("earwitness.gmm.frames")
    train = partial(
        train, M=args.M, epsilon=args.epsilon, maxIter=args.maxIter, seed=args.seed, fast=args.fast
    )
    test, corpus = partial(test, k=args.k, fast=args.fast), cli.corpus_root(args.source, root)
    cli.summary(accuracy(*train_and_test(corpus, train, test, args.speakers, args.seed, cli.workers(args))))
