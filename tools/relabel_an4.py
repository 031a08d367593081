"""Relabel AN4 for the lie detector's controls: `python -m tools.relabel_an4 AN4 OUT sex|random`.

AN4 holds `train` and `test` in the course's layout. A speaker's name starts with f or m.
"""

import sys
from pathlib import Path

import numpy as np

from earwitness.corpus.layout import load_corpus
from earwitness.corpus.transcripts import Line, transcripts_path, write_transcripts


def relabel(an4: Path, out: Path, control: str) -> Path:
    """Link the audio into `out`. Lies are the women's utterances, or those of a random half of speakers."""
    speakers = load_corpus(an4 / "train") + load_corpus(an4 / "test")
    lying = {
        "sex": [speaker.name.startswith("f") for speaker in speakers],
        "random": np.random.default_rng(0).permutation(len(speakers)) % 2,
    }[control]
    for speaker, lies in zip(speakers, lying, strict=True):
        folder, line = out / speaker.name, Line("", "LU/H:CONTROL" if lies else "T/H:CONTROL")
        folder.mkdir(parents=True)
        for utterance in speaker.utterances:
            (folder / utterance.path.name).symlink_to(utterance.path)
        write_transcripts(transcripts_path(folder), ((each.index, line) for each in speaker.utterances))
    return out


if __name__ == "__main__":
    relabel(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
