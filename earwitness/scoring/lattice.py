"""Alignment through a full table: at sclite's costs, or where a text offers alternatives.

Each side is a graph in topological order, an array of (word, first parent, second parent). Node 0 is the
start. A word has one parent. A join has two, the ends of two alternatives, and no word.
"""

from collections.abc import Callable, Sequence

import numpy as np

from earwitness.errors import InputError
from earwitness.jit import kernel
from earwitness.scoring.alignment import Alignment, Edit
from earwitness.transcripts.formats import Choices

MAX_CELLS = 50_000**2  # over five hours of speech a side; the table takes two bits a cell

_JOIN, _NOTHING = -1, -2
_DIAGONAL, _INSERT, _DELETE = 0, 1, 2  # at a join, a move is instead the parent taken: 0 or 1
# sclite charges this for an empty alternative and adds in float32; both decide its ties.
_SKIP = np.float32(0.001)
_ZERO, _NEVER = np.float32(0), np.float32(np.inf)


class _Graph:
    def __init__(self, numbers: dict[str, int]) -> None:
        self.numbers = numbers  # shared by both sides
        self.nodes = [_NOTHING, 0, 0]
        self.words = [""]

    def add_node(self, number: int, first: int, second: int) -> int:
        self.nodes += number, first, second
        self.words.append("")
        return len(self.words) - 1

    def add_words(self, words: Sequence[str], last: int) -> int:
        nodes, numbers = self.nodes, self.numbers
        for node, word in enumerate(words, len(self.words)):
            nodes += numbers.setdefault(word, len(numbers)), last, last
            last = node
        self.words += words
        return last

    def add(self, text: str | Choices, split: Callable[[str], Sequence[str]], last: int = 0) -> int:
        """Append `text` after node `last`, and return its final node."""
        for part in [text] if isinstance(text, str) else text:
            if isinstance(part, str):
                last = self.add_words(split(part), last)
                continue
            ends = [self.add(choice, split, last) for choice in part]
            ends = [self.add_node(_NOTHING, last, last) if end == last else end for end in ends]
            last = ends[0]
            for end in ends[1:]:
                last = self.add_node(_JOIN, last, end)
        return last


@kernel
def _fill(reference: np.ndarray, hypothesis: np.ndarray, swap: float, gap: float) -> np.ndarray:
    """The best move into each cell, four to a byte. A row of costs lives only until its last use."""
    n, m = len(reference), len(hypothesis)
    last_use = np.zeros(n, np.int64)
    for i in range(n):
        last_use[reference[i, 1]] = last_use[reference[i, 2]] = i
    moves = np.zeros((n, (m + 3) // 4), np.uint8)
    spent = np.full(m, _NEVER)  # stands above the first row
    rows = [spent] * n
    for i in range(n):
        word, first, second = reference[i]
        above, other, row = rows[first], rows[second], np.empty(m, np.float32)
        drop = gap if word >= 0 else _SKIP
        for j in range(m):
            heard, left, right = hypothesis[j, 0], hypothesis[j, 1], hypothesis[j, 2]
            if word == _JOIN:
                best, move = min(above[j], other[j]), int(other[j] < above[j])
            elif j == 0:
                best, move = above[0] + drop if i else _ZERO, _DELETE
            elif heard == _JOIN:
                best, move = min(row[left], row[right]), int(row[right] < row[left])
            else:
                diagonal = above[left] + (swap if word != heard else _ZERO)
                if word < 0 or heard < 0:
                    diagonal = _NEVER
                insert, delete = row[left] + (gap if heard >= 0 else _SKIP), above[j] + drop
                best = min(diagonal, insert, delete)
                move = _DIAGONAL if diagonal == best else _INSERT if insert == best else _DELETE
            row[j] = best
            moves[i, j >> 2] |= move << 2 * (j & 3)
        for parent in (first, second):
            if last_use[parent] == i:
                rows[parent] = spent
        rows[i] = row
    return moves


@kernel
def _best_path(reference: np.ndarray, hypothesis: np.ndarray, swap: float, gap: float) -> np.ndarray:
    """(columns, 2) nodes of the two sides, from first to last. 0 is a gap."""
    moves = _fill(reference, hypothesis, swap, gap)
    i, j = len(reference) - 1, len(hypothesis) - 1
    path, start = np.zeros((i + j, 2), np.int64), i + j
    while i or j:
        move = moves[i, j >> 2] >> 2 * (j & 3) & 3
        if reference[i, 0] == _JOIN:
            i = reference[i, 1 + move]
        elif hypothesis[j, 0] == _JOIN:
            j = hypothesis[j, 1 + move]
        else:
            said = i if move != _INSERT and reference[i, 0] >= 0 else 0
            heard = j if move != _DELETE and hypothesis[j, 0] >= 0 else 0
            if said or heard:
                start -= 1
                path[start, 0], path[start, 1] = said, heard
            i = i if move == _INSERT else reference[i, 1]
            j = j if move == _DELETE else hypothesis[j, 1]
    return path[start:]


def align_choices(
    reference: str | Choices,
    hypothesis: str | Choices,
    split: Callable[[str], Sequence[str]],
    costs: tuple[int, int],
) -> Alignment:
    """The cheapest alignment over all alternatives. `costs` are of a substitution and of a gap.

    Ties go as in sclite: tracing back from the end, the diagonal, then an insertion, then a deletion.
    """
    numbers: dict[str, int] = {}
    said, heard = _Graph(numbers), _Graph(numbers)
    said.add(reference, split)
    heard.add(hypothesis, split)
    if (len(said.words) - 1) * (len(heard.words) - 1) > MAX_CELLS:
        raise InputError(
            f"{len(said.words) - 1:,} x {len(heard.words) - 1:,} words or characters is past the limit of "
            "50,000 x 50,000 for sclite's costs and for alternatives; split it into shorter utterances"
        )
    graphs = (np.array(graph.nodes, np.int64).reshape(-1, 3) for graph in (said, heard))
    path = _best_path(*graphs, *map(np.float32, costs))
    words: list[str] = []
    guesses: list[str] = []
    edits: list[Edit] = []
    for i, j in path.tolist():
        if said.words[i] != heard.words[j]:
            edits.append(("replace" if i and j else "delete" if i else "insert", len(words), len(guesses)))
        if i:
            words.append(said.words[i])
        if j:
            guesses.append(heard.words[j])
    return Alignment(words, guesses, edits)
