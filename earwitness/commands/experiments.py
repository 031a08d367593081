"""Measure what the handout's speaker identification depends on, and answer its three questions."""

from collections.abc import Sequence

from earwitness.commands import cli, study
from earwitness.reports.experiments import plot, text
from earwitness.speakers.studies import experiments


def main(argv: Sequence[str]) -> None:
    args = study.parser("experiments", __doc__, "gmmDiscussion.txt").parse(argv)
    result = experiments(plan := study.prepare(args), cli.workers(args))
    study.deliver(args, result, text(result, plan), plot)
