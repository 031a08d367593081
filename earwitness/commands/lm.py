"""`earwitness lm`: train n-gram language models, measure them, and prepare what they need."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from earwitness.commands import cli
from earwitness.commands.lexicon import add_format
from earwitness.language.arpa import read_arpa, write_arpa
from earwitness.language.modelling import clean_text, measure_perplexity, train_language_model
from earwitness.language.ngrams import MAX_ORDER
from earwitness.language.subwords import MARKINGS
from earwitness.outputs import ARPA, TEXT, write_text
from earwitness.reports import language as reports

_TEXT = "a sentence a line, any transcript file, a corpus, or - for stdin"
_OUTPUT = "ARPA, gzipped if it ends in .gz; or .npz, which loads far faster"
_CLEANING = ("format", "language", "raw", "word_list", "max_unknown", "true_case")


def main(argv: Sequence[str]) -> None:
    actions = [_train, _perplexity, _clean, _convert, _spellings]
    cli.dispatch("earwitness lm", actions, "train text.txt -o model.arpa", argv)


_parser = partial(cli.action_parser, "earwitness lm")


def _add_cleaning(parser: cli.Parser) -> None:
    add_format(parser)
    add = parser.add_argument_group("cleaning").add_argument
    add(
        "--language",
        metavar="CODE",
        help="whose words figures are spelt in, as lv (default: en, if it looks so)",
    )
    add("--raw", action="store_true", help="split on white space, and change nothing")
    add("--true-case", action="store_true", help="give each word its usual capitals, as in Latvija or NATO")
    add(
        "--word-list", type=Path, metavar="FILE", help="drop sentences with too many words that are not in it"
    )
    add("--max-unknown", type=cli.number(int, 0), default=1, metavar="N", help="how many may be (default 1)")


def _train(argv: Sequence[str]) -> None:
    """Estimate a modified Kneser-Ney model, and write it as ARPA."""
    parser = _parser(_train, "text.txt -o model.arpa --order 3")
    add = parser.add_argument
    add("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_output("-o", "--output", endings=ARPA, required=True, help=_OUTPUT)
    add("--order", type=cli.number(int, 1, MAX_ORDER), metavar="N", help="default 3, or 6 with --subwords")
    add("--vocabulary", type=cli.number(int, 1), metavar="N", help="keep the N commonest words")
    add("--prune", type=cli.number(int, 0), default=0, metavar="N", help="drop n-grams seen at most N times")
    add("--adapt", type=Path, metavar="TEXT", help="mix in a model of this in-domain text")
    add("--weight", type=cli.number(float, 0, 1), help="that model's share (default: tuned on a fifth of it)")
    add("--subwords", type=cli.number(int, 1, 10**6), metavar="N", help="model N byte-pair units, not words")
    add("--marking", choices=MARKINGS, help="how units show their place in a word (default both)")
    _add_cleaning(parser)
    args = parser.parse(argv)
    passed = ("order", "vocabulary", "prune", "adapt", "weight", "subwords", "marking", *_CLEANING)
    model = train_language_model(args.text, **{name: getattr(args, name) for name in passed})
    write_arpa(args.output, model)
    cli.summary(f"wrote {args.output}: {reports.model_summary(model)}")


def _perplexity(argv: Sequence[str]) -> None:
    """Measure a model on a text, cleaned as the model's own text was."""
    parser = _parser(_perplexity, "model.arpa held-out.txt")
    parser.add_argument("model", type=Path, metavar="MODEL", help="an ARPA file, plain or gzipped")
    parser.add_argument("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_argument("--raw", action="store_true", help="split on white space, and change nothing")
    add_format(parser)
    parser.add_json()
    args = parser.parse(argv)
    result = measure_perplexity(args.model, args.text, raw=args.raw, format=args.format)
    if args.json:
        cli.print_json(asdict(result))
    else:
        print(reports.perplexity_report(result))


def _clean(argv: Sequence[str]) -> None:
    """Print a text as training sees it."""
    parser = _parser(_clean, "text.txt --word-list words.txt > clean.txt")
    parser.add_argument("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_argument("--units", type=Path, metavar="MODEL", help="split words as this sub-word model does")
    _add_cleaning(parser)
    args = parser.parse(argv)
    lines = clean_text(args.text, units_of=args.units, **{name: getattr(args, name) for name in _CLEANING})
    print("\n".join(lines))


def _convert(argv: Sequence[str]) -> None:
    """Store a model in another form: .npz to load quickly, or ARPA for other programs."""
    parser = _parser(_convert, "model.arpa -o model.npz")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_output("-o", "--output", endings=ARPA, required=True, help=_OUTPUT)
    args = parser.parse(argv)
    write_arpa(args.output, model := read_arpa(args.model))
    cli.summary(f"wrote {args.output}: {reports.model_summary(model)}")


def _spellings(argv: Sequence[str]) -> None:
    """Learn how a CTC recogniser spells words, for transcribe --spellings."""
    from earwitness.asr.spellings import spellings_text
    from earwitness.pipelines.spelling import spellings_from_files

    parser = _parser(_spellings, "reference.txt heard.txt -o spellings.txt")
    add = parser.add_argument
    add("reference", type=Path, metavar="REFERENCE", help="what was said: a transcript file, or a corpus")
    add("heard", type=Path, metavar="HEARD", help="what transcribe printed for those clips, without --lm")
    parser.add_output("-o", "--output", endings=TEXT, required=True)
    args = parser.parse(argv)
    spellings, clips = spellings_from_files(args.reference, args.heard)
    write_text(args.output, spellings_text(spellings))
    cli.summary(f"wrote {args.output}: {reports.spellings_summary(len(spellings), clips)}")
