"""`python -m earwitness COMMAND`: finds the command, and imports only its module."""

import importlib
import sys
from collections.abc import Sequence

from earwitness.commands import cli
from earwitness.errors import InputError
from earwitness.reports import layout

# Each is a module of earwitness.commands with a `main(argv)`.
COMMANDS = {
    "wer": "score transcripts against a reference, and compare systems",
    "enroll": "learn voices from folders of speech",
    "identify": "name the speaker of each clip, or say unknown",
    "diarize": "say who spoke when in a conversation",
    "experiments": "study what speaker identification depends on",
    "pca": "identify speakers from fewer dimensions",
    "transcribe": "turn speech into text",
    "serve": "transcribe, correct and dictate in a web page, or through an API",
    "am": "train a recogniser for any language",
    "align": "give the time of each word of a known text",
    "lm": "train and measure n-gram language models",
    "punctuation": "learn and restore commas, full stops and capitals",
    "rescore": "re-rank n-best lists with a language model",
    "knn": "recognise digits and speakers by nearest neighbour",
    "phonemes": "recognise isolated sounds with a mixture per class",
    "harvest": "cut a corpus from a long recording and a loose text",
    "augment": "add reverberant, faster, slower and narrowband copies",
    "lexicon": "write a grapheme pronunciation dictionary",
    "features": "write the course's MFCCs for audio files",
}


def _dispatch(argv: Sequence[str]) -> int | None:
    if not argv or argv[0] in ("-h", "--help"):
        listing = layout.table(("command", "what it does"), COMMANDS.items(), left=2)
        sys.stdout.write(f"usage: earwitness COMMAND ...\n\n{listing}\n\nexample:\n  earwitness wer --help\n")
        return None
    if argv[0] not in COMMANDS:
        raise InputError(f"unknown command {argv[0]!r}; choose from {', '.join(COMMANDS)}")
    return importlib.import_module(f"earwitness.commands.{argv[0]}").main(argv[1:])


def main(argv: Sequence[str] | None = None) -> None:
    cli.run(lambda: _dispatch(sys.argv[1:] if argv is None else argv))


if __name__ == "__main__":
    main()
