"""The flags of a3_levenshtein.py."""

from collections.abc import Callable, Sequence

from earwitness.commands import cli
from earwitness.commands.wer import add_normalizing
from earwitness.reports.wer_course import report
from earwitness.scoring import course
from earwitness.scoring.rules import Rules


def main(argv: Sequence[str] | None, root: str, Levenshtein: Callable, align: Callable) -> None:
    description = "Word error rates of every recogniser in a corpus (section 3.1 of the assignment)."
    parser = cli.Parser(None, description, "python a3_levenshtein.py > asrDiscussion.txt")
    parser.add_source()
    add_normalizing(parser, default="handout")
    parser.add_seed()
    args = parser.parse(argv)
    rules = Rules(args.normalize or "handout", language=args.language, drop_fillers=args.drop_fillers)
    print(report(cli.corpus_root(args.source, root), rules, course.Scorer(Levenshtein, align), args.seed))
