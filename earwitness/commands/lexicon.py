"""`earwitness lexicon`: a grapheme pronunciation dictionary, as Kaldi's lexicon.txt."""

from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli
from earwitness.errors import InputError
from earwitness.files import read_lines
from earwitness.language.lexicon import DIGRAPHS, build_lexicon, read_exceptions
from earwitness.outputs import TEXT, write_text
from earwitness.text.normalize import headwords


def main(argv: Sequence[str]) -> None:
    parser = cli.Parser(
        "earwitness lexicon",
        "Spell every word of a text as units, one per letter or digraph, in the form of Kaldi's lexicon.txt.",
        "python -m earwitness lexicon text.txt --exceptions exceptions.txt > lexicon.txt",
    )
    add = parser.add_argument
    add("text", type=Path, metavar="TEXT", help="running text or a word list")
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
    args = parser.parse(argv)
    words = headwords(args.language)
    digraphs = words(" ".join(args.digraphs))
    exceptions = read_exceptions(args.exceptions, words, digraphs) if args.exceptions else {}
    vocabulary = {word for line in read_lines(args.text) for word in words(line)}
    if not any(map(str.isalpha, "".join(vocabulary))):
        raise InputError(f"{args.text}: has no words to spell; give a text")
    entries = build_lexicon(vocabulary, digraphs, exceptions)
    lines = "".join(f"{word} {' '.join(units)}\n" for word, units in entries)
    if args.output:
        write_text(args.output, lines)
    else:
        print(lines, end="")
    cli.summary(f"{len(entries)} entries, {len({unit for _, units in entries for unit in units})} units")
