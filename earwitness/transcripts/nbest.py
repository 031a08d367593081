"""The n-best lists in a JSON transcript."""

from pathlib import Path

from earwitness.errors import InputError
from earwitness.files import read_lines
from earwitness.transcripts.services import read_json
from earwitness.transcripts.timed import Hypothesis

Lists = dict[str, list[list[Hypothesis]]]  # by clip, an n-best list for each segment


def read_lists(path: str | Path) -> Lists:
    """A silent segment has none."""
    clips = read_json(read_lines(path), Path(path))
    lists = {name: [list(s.nbest) for s in clip.segments if s.nbest] for name, clip in clips.items()}
    if not any(lists.values()):
        raise InputError(f"{path}: holds no n-best lists; transcribe with a language model, and ask for them")
    return lists
