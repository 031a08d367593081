import json

import numpy as np
import pytest

import train


@pytest.fixture
def corpus(tmp_path):
    """Make a corpus whose lies are shifted by `shift` in one column, and say "maybe" if `tell`."""

    def make(speakers=10, label=lambda speaker, index: index % 2, shift=2.0, tell=False):
        rng = np.random.default_rng(0)
        for speaker in range(speakers):
            folder, lines = tmp_path / "corpus" / f"S-{speaker}", []
            folder.mkdir(parents=True)
            for index in range(6):
                lie = label(speaker, index)
                frames = rng.normal(size=(rng.integers(20, 60), 13))
                frames[:, 2] += shift * lie
                np.save(folder / f"{index}.mfcc.npy", frames)
                words = " ".join(rng.choice(["we", "camped", "a", "lot", "um,"], 8)) + " Maybe." * (
                    lie and tell
                )
                lines.append(f"{index} {'LU' if lie else 'T'}/H:SURVIVAL {words}\n")
            (folder / "transcripts.txt").write_text("".join(lines))
            (folder / "transcripts.Kaldi.txt").write_text("".join(lines).replace(" Maybe.", ""))
        return tmp_path / "corpus"

    return make


@pytest.fixture
def figures(run):
    """train.py's JSON."""

    def call(*args):
        result = run("--json", *args, main=train.main)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return call
