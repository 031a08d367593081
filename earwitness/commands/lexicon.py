"""`earwitness lexicon`: a grapheme pronunciation dictionary, as Kaldi's lexicon.txt."""

from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli
from earwitness.language.lexicon import DIGRAPHS, lexicon_text, make_lexicon
from earwitness.outputs import TEXT, write_text
from earwitness.reports.language import lexicon_summary
from earwitness.transcripts.formats import FORMATS


def add_format(parser: cli.Parser) -> None:
    listed = ", ".join(FORMATS)
    parser.add_argument(
        "--format", choices=FORMATS, metavar="NAME", help=f"of the text, if unclear: {listed}"
    )


def main(argv: Sequence[str]) -> None:
    parser = cli.Parser(
        "earwitness lexicon",
        "Spell every word of a text as units, one per letter or digraph, in the form of Kaldi's lexicon.txt.",
        "python -m earwitness lexicon text.txt --exceptions exceptions.txt > lexicon.txt",
    )
    add = parser.add_argument
    add(
        "text",
        type=Path,
        nargs="+",
        metavar="TEXT",
        help="a text, word list, transcript file or corpus; - is stdin",
    )
    parser.add_output("-o", "--output", endings=TEXT, help="write here, not to stdout")
    add(
        "--digraphs",
        nargs="*",
        default=DIGRAPHS,
        metavar="XY",
        help="letters that are one unit (ai au ei ie)",
    )
    add("--exceptions", type=Path, metavar="FILE", help="lines of `word respelling` or `word unit unit ...`")
    add("--language", metavar="CODE", help="for its casing rules, as in tr")
    add_format(parser)
    args = parser.parse(argv)
    entries = make_lexicon(args.text, args.digraphs, args.exceptions, args.language, args.format)
    if args.output:
        write_text(args.output, lexicon_text(entries))
    else:
        print(lexicon_text(entries), end="")
    cli.summary(lexicon_summary(entries))
