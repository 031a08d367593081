"""Serve a recogniser: a page to transcribe, correct and dictate in, and an API with OpenAI's protocol."""

import os
from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli, recognising
from earwitness.errors import import_extra
from earwitness.pipelines.transcribing import Transcriber
from earwitness.punctuation.model import Punctuator
from earwitness.service import dictation
from earwitness.service.limits import ServiceLimits

EXAMPLE = (
    "earwitness serve --diarize\nearwitness serve --model model.npz --lm model.arpa --punctuation marks.npz"
)


def main(argv: Sequence[str]) -> None:
    parser = cli.Parser("earwitness serve", __doc__, EXAMPLE)
    add = parser.add_argument
    add(
        "--port", type=cli.number(int, 0, 65535), default=8000, help="default %(default)s; 0 takes a free one"
    )
    add("--host", default="127.0.0.1", help="any other address needs a token in EARWITNESS_TOKEN")
    add(
        "--data",
        type=Path,
        default=Path("earwitness-data"),
        metavar="FOLDER",
        help="for jobs (default %(default)s)",
    )
    add(
        "--commands",
        type=Path,
        default=dictation.ENGLISH,
        metavar="FILE",
        help="spoken commands (default: English)",
    )
    add(
        "--max-megabytes",
        type=cli.number(int, 1),
        default=ServiceLimits.megabytes,
        metavar="N",
        help="of an upload (default %(default)s)",
    )
    add(
        "--max-hours",
        type=cli.number(float, 1e-4),
        default=ServiceLimits.hours,
        metavar="H",
        help="of a recording (default %(default)s)",
    )
    add(
        "--max-queue",
        type=cli.number(int, 1),
        default=ServiceLimits.queue,
        metavar="N",
        help="recordings that wait (default %(default)s)",
    )
    recognising.add_models(parser)
    parser.add_workers()
    args = parser.parse(argv)
    for module in ("fastapi", "uvicorn", "python_multipart", "websockets", "docx"):
        import_extra(module, "serve")
    from earwitness.service.app import serve

    pipeline = Transcriber(
        recognising.recogniser(args, parser),
        cli.workers(args),
        cli.failed,
        turns=recognising.turns(args),
        punctuator=args.punctuation and Punctuator.load(args.punctuation),
    )
    serve(
        pipeline,
        args.data,
        (args.host, args.port),
        os.environ.get("EARWITNESS_TOKEN") or None,
        dictation.read_commands(args.commands),
        ServiceLimits(args.max_megabytes, args.max_hours, args.max_queue),
        lambda address: cli.summary(f"serving {address} with jobs in {args.data}; Ctrl+C stops it"),
    )
