"""Word error rates of every recogniser in a corpus (section 3.1 of the assignment)."""

from collections.abc import Sequence

from earwitness.commands import cli, wer_course
from earwitness.commands.wer import add_normalizing
from earwitness.corpus.layout import default_root
from earwitness.scoring.alignment import align
from earwitness.scoring.rules import Rules

dataDir = default_root()


def Levenshtein(r: Sequence[str], h: Sequence[str]) -> list[float]:
    """[WER, substitutions, insertions, deletions] of hypothesis `h` against reference `r`, at unit costs.

    WER = (substitutions + insertions + deletions) / len(r).

    >>> Levenshtein("who is there".split(), "is there".split())
    [0.3333333333333333, 0, 0, 1]
    >>> Levenshtein([], "who is there".split())
    [inf, 0, 3, 0]
    """
    counts = align(r, h).counts
    return [counts.wer, counts.substitutions, counts.insertions, counts.deletions]


def _score_corpus(argv: Sequence[str] | None) -> None:
    parser = cli.Parser(None, __doc__, "python a3_levenshtein.py > asrDiscussion.txt")
    parser.add_source()
    add_normalizing(parser, default="handout")
    parser.add_seed()
    args = parser.parse_args(argv)
    rules = Rules(args.normalize or "handout", language=args.language, drop_fillers=args.drop_fillers)
    print(wer_course.report(cli.corpus_root(args.source, dataDir), rules, args.seed))


def main(argv: Sequence[str] | None = None) -> None:
    """Print `<speaker> <system> <i> <WER> S:<n>, I:<n>, D:<n>` for each line, then the findings."""
    cli.run(lambda: _score_corpus(argv))


if __name__ == "__main__":
    main()
