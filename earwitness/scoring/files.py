"""Scoring transcript files against a reference."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earwitness.errors import InputError
from earwitness.files import STDIN, unzipped
from earwitness.scoring.alignment import Counts
from earwitness.scoring.evaluation import Batch, Scoreboard, Tally
from earwitness.scoring.pairing import Pairing
from earwitness.scoring.rules import Rules


@dataclass(frozen=True)
class ScoredFiles:
    pairing: Pairing
    board: Scoreboard

    @property
    def totals(self) -> dict[str, Counts]:
        """Each system's pooled errors, by its file's name."""
        return {system.name: system.total for system in self.board.systems}


def system_names(paths: Sequence[Path]) -> list[str]:
    """The shortest names that tell the files apart."""
    stems = ["stdin" if str(path) == STDIN else unzipped(path).stem for path in paths]
    for names in (stems, [path.name for path in paths], list(map(str, paths))):
        if len(set(names)) == len(names):
            return names
    return [f"{path} ({number})" for number, path in enumerate(paths, 1)]


def score_files(
    reference: str | Path,
    *hypotheses: str | Path,
    format: str | None = None,
    whole: bool = False,
    utt2spk: str | Path | None = None,
    by_utterance: bool = False,
    alignments: float = 0,
    progress: Callable[[Iterable[Batch]], Iterable[Batch]] = iter,
    **rules: Any,
) -> ScoredFiles:
    """Score each system's file. With `whole`, each file is one recording however its lines are broken.

    `by_utterance` keeps ids, in the reference's order, and `alignments` that many of each system's worst.
    The other keywords are the fields of `Rules`.
    """
    if not hypotheses:
        raise InputError("nothing to score; give a reference and at least one hypothesis file")
    paths = [Path(path) for path in (reference, *hypotheses)]
    board = Scoreboard(Rules(**rules), [Tally(n, alignments) for n in system_names(paths[1:])], by_utterance)
    pairing = Pairing(paths, format, whole, Path(utt2spk) if utt2spk else None, by_utterance)
    for batch in progress(pairing):
        board.add(batch)
    return ScoredFiles(pairing, board)
