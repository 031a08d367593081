"""`earwitness punctuation`: learn marks and capitals from text, restore them, and score that."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.commands import cli
from earwitness.commands.lexicon import add_format
from earwitness.outputs import ARRAYS, TEXT, atomic_write
from earwitness.punctuation.jobs import restore_file, score_punctuator, train_punctuator
from earwitness.punctuation.model import Punctuator
from earwitness.reports import punctuation as reports

_TEXT = "text with its marks and capitals, any transcript file, or - for stdin"


def main(argv: Sequence[str]) -> None:
    cli.dispatch("earwitness punctuation", [_train, _restore, _score], "train text.txt -o marks.npz", argv)


def _parser(action: cli.Action, example: str) -> cli.Parser:
    parser = cli.action_parser("earwitness punctuation", action, example)
    if action is not _train:
        parser.add_argument("model", type=Path, metavar="MODEL", help="a file from punctuation train")
    add_format(parser)
    parser.add_workers(cluster=False)
    return parser


def _train(argv: Sequence[str]) -> None:
    """Learn commas, sentence ends, question marks and capitals from ordinary text."""
    parser = _parser(_train, "text.txt -o marks.npz")
    parser.add_argument("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_output("-o", "--output", endings=ARRAYS, required=True, help="the model to write (.npz)")
    parser.add_argument(
        "--base", metavar="MODEL", help="fine-tune this pretrained encoder: a hub name or folder"
    )
    parser.add_seed()
    args = parser.parse(argv)
    done = train_punctuator(
        args.text, base=args.base, seed=args.seed, format=args.format, workers=cli.workers(args)
    )
    done.punctuator.save(args.output)
    print(reports.learnt(done, args.output))


def _restore(argv: Sequence[str]) -> None:
    """Put marks and capitals into a text. Its words and its lines stay as they are."""
    parser = _parser(_restore, "marks.npz heard.txt -o readable.txt")
    parser.add_argument(
        "text", type=Path, metavar="TEXT", help="plain text, <id> <text> lines, or - for stdin"
    )
    parser.add_output("-o", "--output", endings=TEXT)
    args = parser.parse(argv)
    parts = restore_file(Punctuator.load(args.model), args.text, args.format, cli.workers(args))
    if args.output:
        with atomic_write(args.output) as stream:
            stream.writelines(map(str.encode, parts))
    else:
        for part in parts:
            print(part, end="")


def _score(argv: Sequence[str]) -> None:
    """Take the marks and capitals out of a text, restore them, and compare."""
    parser = _parser(_score, "marks.npz held-out.txt")
    parser.add_argument("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_json()
    args = parser.parse(argv)
    found = score_punctuator(args.model, args.text, format=args.format, workers=cli.workers(args))
    cli.show(args, {name: asdict(each) for name, each in found.items()}, reports.scores(found))
