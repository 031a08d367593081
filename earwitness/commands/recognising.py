"""The flags that choose a recogniser and what follows it, which `transcribe` and `serve` share."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from earwitness.asr.decoding import Search
from earwitness.asr.recogniser import WAV2VEC2, WHISPER, Recogniser
from earwitness.audio.sources import Stored
from earwitness.commands import cli
from earwitness.transcripts.rttm import Turn


def add_weights(parser: cli.Parser) -> None:
    add = parser.add_argument
    add("--z", type=cli.number(float, 0, 100), help=f"the language model's weight (default {Search.z:g})")
    add(
        "--q",
        type=cli.number(float, 1e-30, 1e30),
        help=f"each word's factor; more gives more words (default {Search.q:g})",
    )


def add_models(parser: cli.Parser) -> None:
    add = parser.add_argument
    add(
        "--model",
        metavar="NAME",
        help=f"hub name, folder, or file from `am train` (default {WHISPER}; with --lm, {WAV2VEC2})",
    )
    add("--language", metavar="CODE", help="for Whisper, as in en or lv (default: detected)")
    add("--float32", action="store_true", help="compute in float32, not in the faster int8 or bfloat16")
    add("--prompt", metavar="TEXT", help="for Whisper: names and terms, spelt as they should come out")
    add("--lm", type=Path, metavar="MODEL", help="search with this ARPA language model (not for Whisper)")
    add_weights(parser)
    add("--beam", type=cli.number(int, 1, 2000), metavar="N", help=f"hypotheses kept (default {Search.beam})")
    add("--spellings", type=Path, metavar="FILE", help="how the model spells words; see lm spellings")
    add("--lexicon", type=Path, metavar="FILE", help="a pronunciation dictionary, for words that sound alike")
    add("--punctuation", type=Path, metavar="FILE", help="restore marks and capitals; see punctuation train")
    add("--diarize", action="store_true", help="put the speaker on each turn; the next three flags imply it")
    parser.add_speakers("--voice-model")


def recogniser(args: argparse.Namespace, parser: cli.Parser) -> Recogniser:
    search = {
        name: value
        for name in ("z", "q", "beam", "nbest")
        if (value := getattr(args, name, None)) is not None
    }
    for name in (*search, "spellings", "lexicon"):
        if getattr(args, name) is not None and not args.lm:
            parser.error(f"--{name} needs --lm")
    if args.model and args.model.endswith(".onnx") and not args.voice_model:  # as `diarize` takes it
        args.voice_model, args.model = args.model, None
    model = args.model or (WAV2VEC2 if args.lm else WHISPER)
    model = str(Path(model).resolve()) if Path(model).exists() else model
    lm, spellings, lexicon = (path and path.absolute() for path in (args.lm, args.spellings, args.lexicon))
    language = args.language and args.language.lower()
    return Recogniser(model, lm, Search(**search), spellings, language, args.float32, lexicon, args.prompt)


def turns(args: argparse.Namespace) -> Callable[[str, Stored], Sequence[Turn]] | None:
    settings = args.speakers, args.voices, args.voice_model
    if not (args.diarize or any(settings)):
        return None
    from earwitness.speakers.diarisation import Diariser

    diariser = Diariser.of(*settings)
    return lambda _, audio: diariser.turns(audio)
