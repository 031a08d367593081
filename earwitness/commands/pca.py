"""Identify speakers from the first d' principal components of their features, for each d'.

The projection is fitted on each split's training frames only.
"""

from collections.abc import Sequence

from earwitness.commands import cli, study
from earwitness.reports.pca import plot, text
from earwitness.speakers.studies import projections


def main(argv: Sequence[str]) -> None:
    flags, count = study.parser("pca", __doc__, "bonusPCA.txt"), cli.number(int, 1)
    flags.add_argument(
        "--dimensions", nargs="+", type=count, default=(), metavar="D", help="the d' (default all)"
    )
    args = flags.parse(argv)
    result = projections(plan := study.prepare(args), args.dimensions, cli.workers(args))
    study.deliver(args, result, text(result, plan), plot)
