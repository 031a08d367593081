"""`earwitness lm`: train n-gram language models, measure them, and prepare what they need."""

import argparse
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from earwitness.commands import cli
from earwitness.errors import InputError, note
from earwitness.files import read_lines
from earwitness.language import kneser_ney, subwords
from earwitness.language.arpa import read_arpa, write_arpa
from earwitness.language.cleaning import Cleaner, guess_language, is_unsure
from earwitness.language.ngrams import MAX_ORDER
from earwitness.outputs import ARPA, TEXT, write_text

_TEXT = "a sentence a line; or a corpus, for its references"


def main(argv: Sequence[str]) -> None:
    actions = {"train": _train, "perplexity": _perplexity, "clean": _clean, "spellings": _spellings}
    listing = "\n".join(f"  {name:12}{action.__doc__}" for name, action in actions.items())
    parser = cli.Parser("earwitness lm", listing, "python -m earwitness lm train text.txt -o model.arpa")
    parser.add_argument("action", choices=actions, metavar="ACTION", help="one of those; each has --help")
    name = parser.parse(argv[:1]).action
    actions[name](argv[1:])


def _parser(action: Any, example: str) -> cli.Parser:
    prog = f"earwitness lm {action.__name__[1:]}"
    return cli.Parser(prog, action.__doc__, f"python -m {prog} {example}")


def _add_cleaning(parser: cli.Parser) -> None:
    add = parser.add_argument_group("cleaning").add_argument
    add(
        "--language",
        metavar="CODE",
        help="numbers are spelt out for en, else dropped (default: guessed)",
    )
    add("--raw", action="store_true", help="split on white space, and change nothing")
    add(
        "--word-list", type=Path, metavar="FILE", help="drop sentences with too many words that are not in it"
    )
    add("--max-unknown", type=cli.number(int, 0), default=1, metavar="N", help="how many may be (default 1)")


def _is_reference(path: Path) -> bool:
    """A speaker's transcripts.txt starts each line with an index, which is no word."""
    return path.name == "transcripts.txt" and re.match(r"\s*\d+\s", next(read_lines(path), "")) is not None


def _lines(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        if path.is_dir() or _is_reference(path):
            from earwitness.corpus.references import read_references

            if not (references := read_references(path)):
                raise InputError(
                    f"{path}: has no transcripts.txt with text; give a corpus, or the text files"
                )
            yield from references.values()
        else:
            yield from read_lines(path)


def _filled(sentences: Iterator[list[str]], *paths: Path) -> Iterator[list[str]]:
    if (first := next(sentences, None)) is None:
        names = ", ".join(map(str, paths))
        raise InputError(
            f"{names}: no words, or none left after cleaning; give a text with a sentence a line"
        )
    return chain([first], sentences)


def _cleaned(args: argparse.Namespace) -> tuple[dict[str, Any], Cleaner, Iterator[list[str]]]:
    """The settings that a model of the text must keep, their cleaner, and the text's sentences."""
    lines = _lines(args.text)
    head = list(islice(lines, 300))
    language = args.language or guess_language(head)
    if language == "en" and not (args.language or args.raw) and is_unsure(head):
        note("too short to tell its language, so figures are spelt in English; --language sets another")
    settings: dict[str, Any] = {} if language == "en" else {"language": language}
    settings = {"raw": True} if args.raw else settings
    cleaner, known = Cleaner(settings), None
    if args.word_list:
        listed = Cleaner(settings).sentences(read_lines(args.word_list))
        known = set(chain.from_iterable(_filled(listed, args.word_list)))
    sentences = cleaner.sentences(chain(head, lines), known, args.max_unknown)
    return settings, cleaner, _filled(sentences, *args.text)


def _note_dropped(cleaner: Cleaner) -> None:
    if count := cleaner.dropped["tokens"]:
        why = "" if cleaner.english else " (numbers are spelt out only with --language en)"
        note(f"dropped {count:,} tokens with digits or symbols{why}")
    if count := cleaner.dropped["sentences"]:
        note(f"dropped {count:,} sentences with too many words outside the word list")


def _train(argv: Sequence[str]) -> None:
    """Estimate a modified Kneser-Ney model, and write it as ARPA."""
    parser = _parser(_train, "text.txt -o model.arpa --order 3")
    add = parser.add_argument
    add("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_output("-o", "--output", endings=ARPA, required=True, help="gzipped if it ends in .gz")
    add("--order", type=cli.number(int, 1, MAX_ORDER), metavar="N", help="default 3, or 6 with --subwords")
    add("--vocabulary", type=cli.number(int, 1), metavar="N", help="keep the N commonest words")
    add("--prune", type=cli.number(int, 0), default=0, metavar="N", help="drop n-grams seen at most N times")
    add("--adapt", type=Path, metavar="TEXT", help="mix in a model of this in-domain text")
    add("--weight", type=cli.number(float, 0, 1), help="that model's share (default: tuned on a fifth of it)")
    add("--subwords", type=cli.number(int, 1, 10**6), metavar="N", help="model N byte-pair units, not words")
    add("--marking", choices=subwords.MARKINGS, help="how units show their place in a word (default both)")
    _add_cleaning(parser)
    args = parser.parse(argv)
    if (args.weight is not None and not args.adapt) or (args.marking and not args.subwords):
        parser.error("--weight needs --adapt, and --marking needs --subwords")
    if args.vocabulary and args.subwords:
        parser.error("--subwords already limits the vocabulary, so leave out --vocabulary")
    settings, cleaner, sentences = _cleaned(args)
    in_domain = _filled(cleaner.sentences(_lines([args.adapt])), args.adapt) if args.adapt else None
    options: dict[str, Any] = {"in_domain": in_domain, "weight": args.weight, "prune": args.prune}
    if args.subwords:
        model = subwords.train(sentences, args.subwords, args.marking or "both", args.order or 6, **options)
    else:
        model = kneser_ney.train(sentences, args.order or 3, vocabulary=args.vocabulary, **options)
    write_arpa(args.output, replace(model, settings=model.settings | settings))
    _note_dropped(cleaner)
    sizes = ", ".join(f"{size:,} {n}-grams" for n, size in enumerate(model.sizes, 1))
    mixed = f"; in-domain weight {model.settings['weight']}" if args.adapt else ""
    cli.summary(f"wrote {args.output}: {sizes}{mixed}")


def _perplexity(argv: Sequence[str]) -> None:
    """Measure a model on a text, cleaned as the model's own text was."""
    from earwitness.language.perplexity import Scorer

    parser = _parser(_perplexity, "model.arpa held-out.txt")
    parser.add_argument("model", type=Path, metavar="MODEL", help="an ARPA file, plain or gzipped")
    parser.add_argument("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_argument("--raw", action="store_true", help="split on white space, and change nothing")
    parser.add_json()
    args = parser.parse(argv)
    model = read_arpa(args.model)
    cleaner = Cleaner({"raw": True} if args.raw else model.settings)
    result = Scorer(model).perplexity(_filled(cleaner.sentences(_lines(args.text)), *args.text))
    _note_dropped(cleaner)
    if args.json:
        cli.print_json(asdict(result))
        return
    size = f"{result.words:,} words in {result.sentences:,} sentences"
    print(f"perplexity {result.perplexity:,.2f} a word ({result.perplexity_known:,.2f} without OOV words)")
    print(f"OOV rate {result.oov_rate:.2%} ({result.oov:,} of {size})")


def _clean(argv: Sequence[str]) -> None:
    """Print a text as training sees it."""
    parser = _parser(_clean, "text.txt --word-list words.txt > clean.txt")
    parser.add_argument("text", type=Path, nargs="+", metavar="TEXT", help=_TEXT)
    parser.add_argument("--units", type=Path, metavar="MODEL", help="split words as this sub-word model does")
    _add_cleaning(parser)
    args = parser.parse(argv)
    _, cleaner, sentences = _cleaned(args)
    if args.units:
        if not (settings := read_arpa(args.units).settings).get("marking"):
            raise InputError(f"{args.units}: is a word model; give one trained with --subwords")
        sentences = map(subwords.Splitter(settings).sentence, sentences)
    print("\n".join(map(" ".join, sentences)))  # at the end, so that a bad line leaves no half text
    _note_dropped(cleaner)


def _spellings(argv: Sequence[str]) -> None:
    """Learn how a CTC recogniser spells words, for transcribe --spellings."""
    from earwitness.asr.spellings import learn_spellings, spellings_text
    from earwitness.corpus.references import match_references, read_references

    parser = _parser(_spellings, "reference.txt heard.txt -o spellings.txt")
    add = parser.add_argument
    add("reference", type=Path, metavar="REFERENCE", help="what was said: <id> <text> lines, or a corpus")
    add("heard", type=Path, metavar="HEARD", help="what transcribe printed for those clips, without --lm")
    parser.add_output("-o", "--output", endings=TEXT, required=True)
    args = parser.parse(argv)
    if not (heard := read_references(args.heard)):
        raise InputError(f"{args.heard}: is empty; give the <id> <text> lines that transcribe printed")
    said = match_references(heard, args.reference)
    clean = Cleaner({"language": guess_language(said.values())})
    spellings = learn_spellings((clean(text), heard[name].lower().split()) for name, text in said.items())
    write_text(args.output, spellings_text(spellings))
    cli.summary(f"wrote {args.output}: other spellings of {len(spellings)} words, from {len(said)} clips")
