"""`earwitness rescore`: re-rank n-best lists with a language model, and tune its weights."""

from collections.abc import Sequence
from pathlib import Path

from earwitness.asr.decoding import Search
from earwitness.asr.rescoring import Rescorer
from earwitness.commands import cli
from earwitness.commands.recognising import add_weights
from earwitness.language.arpa import read_arpa
from earwitness.outputs import TEXT, write_text
from earwitness.reports.language import tuning_figures, tuning_report
from earwitness.transcripts.nbest import read_lists
from earwitness.transcripts.writing import render


def _parser() -> cli.Parser:
    parser = cli.Parser(
        "earwitness rescore",
        "Pick from each n-best list the words W with the highest log P(X|W) + z log P(W) + |W| log q,\n"
        "and print <id> <text> lines. With --reference alone, find the best z and q for these lists.",
        "python -m earwitness rescore dev.json --lm large.arpa --reference dev.txt\n"
        "python -m earwitness rescore test.json --lm large.arpa --tune dev.json --reference dev.txt",
    )
    add = parser.add_argument
    add("lists", type=Path, metavar="NBEST", help="the JSON that transcribe --nbest wrote")
    add("--lm", type=Path, required=True, metavar="MODEL", help="an ARPA file, of words or sub-words")
    add_weights(parser)
    add("--tune", type=Path, metavar="NBEST", help="take z and q from these held-out lists")
    add("--reference", type=Path, metavar="PATH", help="texts to tune on: a transcript file, or a corpus")
    parser.add_output("-o", "--output", endings=TEXT, help="write here, not to stdout")
    parser.add_json()
    return parser


def main(argv: Sequence[str]) -> None:
    parser = _parser()
    args = parser.parse(argv)
    reports_tuning = args.reference and not args.tune
    if args.tune and not args.reference:
        parser.error("--tune needs --reference")
    if args.reference and (args.z, args.q) != (None, None):
        parser.error("--reference tunes z and q, so leave them out")
    if (args.json and not reports_tuning) or (args.output and reports_tuning):
        parser.error("--json is for the figures of --reference alone, and -o for transcripts")
    lists, model = read_lists(args.lists), read_arpa(args.lm)
    rescorer = Rescorer(lists, model)
    z, q = Search.z if args.z is None else args.z, args.q or Search.q
    if args.reference:
        held_out = Rescorer(read_lists(args.tune), model) if args.tune else rescorer
        tuning = held_out.tune_on(args.reference)
        z, q = tuning.z, tuning.q
        if args.json:
            cli.print_json(tuning_figures(tuning))
        else:
            (print if reports_tuning else cli.summary)(tuning_report(tuning))
    if not reports_tuning:
        text = "".join(render(rescorer.transcripts(z, q), "text"))
        if args.output:
            write_text(args.output, text)
        else:
            print(text, end="")
