"""Train model.py's LieDetector on a corpus's truth and lie labels, and test it on unseen speakers.

Section 2.5. The flags are in `earwitness.commands.detection`, and the loop in
`earwitness.deception.training`.
"""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

from earwitness.commands import cli, detection
from earwitness.corpus.layout import default_root

dataDir = default_root()


def load_model() -> type:
    """LieDetector from the model.py beside this file, in a clone or in an installed package.

    A class loaded by path is sent whole to a cluster's workers, which need no copy of model.py.
    """
    spec = importlib.util.spec_from_file_location("model", Path(__file__).with_name("model.py"))
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.LieDetector


def main(argv: Sequence[str] | None = None) -> None:
    cli.run(lambda: detection.main(argv, dataDir, load_model))


if __name__ == "__main__":
    main()
