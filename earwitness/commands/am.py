"""Train an acoustic model for any language, from recordings and their untimed transcripts.

Nothing is downloaded. Run it again to finish an interrupted job.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from earwitness.commands import cli
from earwitness.outputs import ARRAYS
from earwitness.reports import training as report

EXAMPLE = (
    "earwitness am train corpus -o model.npz\n"
    "earwitness lm train corpus -o model.arpa\n"
    "earwitness transcribe talk.mp3 --model model.npz --lm model.arpa"
)


def parser() -> cli.Parser:
    flags = cli.Parser("earwitness am", __doc__, EXAMPLE)
    add = flags.add_argument
    add("action", choices=["train"])
    add("corpora", nargs="+", type=Path, metavar="CORPUS", help="speakers' folders, or a Kaldi data folder")
    flags.add_output("-o", "--output", endings=ARRAYS, required=True, help="the model to write (.npz)")
    add(
        "--lexicon",
        type=Path,
        metavar="FILE",
        help="in Kaldi's or CMU's form (default: a sound for each letter)",
    )
    add("--language", metavar="CODE", help="whose words figures are spelt in (default: en, if it looks so)")
    add(
        "--gmm-only",
        action="store_true",
        help="stop before the neural network: far quicker, with more errors",
    )
    flags.add_json()
    flags.add_workers()
    return flags


def main(argv: Sequence[str]) -> None:
    args = parser().parse(argv)
    from earwitness.asr.trained.recipe import train_recogniser

    options = {name: getattr(args, name) for name in ("lexicon", "language", "gmm_only")}
    options |= {"workers": cli.workers(args), "on_stage": lambda stage: cli.summary(report.stage_line(stage))}
    done = train_recogniser(args.corpora, args.output, **options)
    cli.show(args, asdict(done), report.text(done, args.output))
