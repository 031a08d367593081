"""ARPA files, plain or gzipped.

How a model's text was cleaned and split is kept as JSON in a comment before `\\data\\`, where other
programs pass over it.
"""

import gzip
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.errors import InputError
from earwitness.files import decode_lines, open_bytes
from earwitness.language.ngrams import END, MAX_ORDER, NEVER, SPECIAL, START, UNKNOWN, NgramModel
from earwitness.language.subwords import MARKINGS
from earwitness.outputs import atomic_write

FORMAT_VERSION = 2
MAX_NGRAMS = 200_000_000
_COMMENT = "# earwitness "
_VERSION_1 = {"gaps": False}  # so that such a model, or one with no comment, gives the scores that it gave
_BLOCK = 1 << 12  # lines


def write_arpa(path: str | Path, model: NgramModel) -> None:
    """Write atomically: gzipped if the name ends in `.gz`, and as arrays if in `.npz`."""
    if Path(path).suffix.lower() == ".npz":
        from earwitness.language.packed import save_packed

        return save_packed(path, model)
    zipped = Path(path).suffix.lower() == ".gz"
    with atomic_write(path) as file, gzip.GzipFile("", "wb", 1, file, 0) if zipped else file as stream:
        stream.writelines(_parts(model))


def _parts(model: NgramModel) -> Iterator[Any]:
    from earwitness.language.printing import lines  # loads numba

    counts = "".join(f"ngram {n}={size}\n" for n, size in enumerate(model.sizes, 1))
    settings = json.dumps({"format_version": FORMAT_VERSION, **model.settings})
    yield f"{_COMMENT}{settings}\n\\data\\\n{counts}".encode()
    for order in range(1, model.order + 1):
        yield f"\n\\{order}-grams:\n".encode()
        yield from lines(model, order)
    yield b"\n\\end\\\n"


def read_arpa(path: str | Path) -> NgramModel:
    """A model from an ARPA file, plain or gzipped, or from its arrays."""
    with open_bytes(path) as file:
        if file.peek(4).startswith(b"PK\3\4"):
            from earwitness.language.packed import load_packed

            return load_packed(path)
        if file.peek(7).startswith(b"mmap lm"):
            raise InputError(
                f"{path}: is in KenLM's binary format; give the ARPA file that it was built from"
            )
        return _Reader(path, decode_lines(file, path)).model()


def _parse(lines: list[str], order: int, ids: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The words (lines, order), and the log probabilities and back-offs (lines, 2). 1-grams join `ids`."""
    text = " \n ".join([*lines, ""]).replace("\t", " ").replace("<UNK>", "<unk>")
    fields = np.fromiter(filter(None, text.split(" ")), object)  # not split(), as a word may hold U+00A0
    ends = np.flatnonzero(fields == "\n")
    widths = np.diff(ends, prepend=-1) - 1
    starts, backs_off = ends - widths, widths == order + 2
    values = np.zeros((len(lines), 2))
    values[:, 0], values[backs_off, 1] = fields[starts], fields[ends[backs_off] - 1]
    if not ((backs_off | (widths == order + 1)) & (values[:, 0] <= 0) & (values[:, 1] < -NEVER)).all():
        raise ValueError
    words = fields[starts[:, None] + np.arange(1, order + 1)].ravel().tolist()
    for word in words if order == 1 else ():
        ids.setdefault(word, len(ids))
    return np.fromiter(map(ids.__getitem__, words), np.int32).reshape(-1, order), np.maximum(values, NEVER)


class _Reader:
    def __init__(self, path: str | Path, lines: Iterator[str]) -> None:
        self.path = path
        self.lines = ((number, text) for number, line in enumerate(lines, 1) if (text := line.strip(" \t")))
        self.ids = {word: i for i, word in enumerate(SPECIAL)}
        self.number, self.line = 0, ""

    def fault(self, cause: str) -> InputError:
        where = f"{self.path}:{self.number}" if self.number else self.path
        return InputError(f"{where}: {cause}; mend the ARPA file or make it again")

    def step(self, awaited: str) -> str:
        self.number, self.line = next(self.lines, (self.number, ""))
        if not self.line:
            raise self.fault(f"the file ends before {awaited}")
        return self.line

    def expect(self, line: str) -> None:
        if self.line != line:
            raise self.fault(f"found {self.line[:40]!r} where the header's counts put {line}")

    def model(self) -> NgramModel:
        settings: dict[str, Any] = dict(_VERSION_1)
        while self.step("\\data\\, so it is not a language model") != "\\data\\":
            if self.line.startswith(_COMMENT):
                settings = self.settings()
        sizes: list[int] = []
        while count := re.fullmatch(
            rf"ngram\s+{len(sizes) + 1}\s*=\s*(\d{{1,18}})", self.step("its n-grams")
        ):
            sizes.append(int(count[1]))
        if not sizes or not sizes[0] or len(sizes) > MAX_ORDER or sum(sizes) > MAX_NGRAMS:
            raise self.fault(f"the header must count 1 to {MAX_NGRAMS:,} n-grams of orders 1 to {MAX_ORDER}")
        sections = []
        for order, size in enumerate(sizes, 1):
            self.expect(f"\\{order}-grams:")
            blocks = [self.block(order, min(_BLOCK, size - done)) for done in range(0, size or 1, _BLOCK)]
            sections.append([np.concatenate(part) for part in zip(*blocks, strict=True)])
            self.step("\\end\\")
        self.expect("\\end\\")
        self.number = 0
        return self.assemble(sections, settings)

    def settings(self) -> dict[str, Any]:
        try:
            settings = json.loads(self.line.removeprefix(_COMMENT))
            if (version := settings.pop("format_version")) > FORMAT_VERSION:
                raise InputError(f"{self.path}: its format is newer than this release's; upgrade Earwitness")
            if settings.get("marking") not in (None, *MARKINGS):
                raise TypeError
            if not all(n >= 0 for counts in settings.get("usage", {}).values() for n in counts.values()):
                raise TypeError
        except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
            raise self.fault("the settings in this comment are damaged") from error
        return settings | _VERSION_1 if version < 2 else settings

    def block(self, order: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Parse the next lines together. If that fails, go through them to find the one at fault."""
        numbered = list(islice(self.lines, size))
        with suppress(KeyError, ValueError):
            parsed = _parse([line for _, line in numbered], order, self.ids)
            self.number = numbered[-1][0] if numbered else self.number
            return parsed
        for self.number, line in numbered:
            try:
                _parse([line], order, self.ids)
            except KeyError as error:
                raise self.fault(f"the word {error} is not among the 1-grams") from None
            except ValueError:
                break
        wanted = f"a log probability, {order} word{'s' * (order > 1)} and perhaps a back-off weight"
        wanted = f"more {order}-grams, by the header's count" if line[0] == "\\" else wanted
        raise self.fault(f"found {line[:40]!r}, but expected {wanted}")

    def assemble(self, sections: list[list[np.ndarray]], settings: dict[str, Any]) -> NgramModel:
        words, (listed, values) = list(self.ids), sections[0]
        if START not in listed or END not in listed:
            raise self.fault("<s> or </s> is not among the 1-grams")
        if UNKNOWN not in listed:  # a closed vocabulary: make a new word as rare as the rarest
            rarest = values[values[:, 0] > NEVER, 0].min(initial=0)
            sections[0] = [np.vstack([listed, [UNKNOWN]]), np.vstack([values, [rarest, 0]])]
        keys, tables = np.array([-1]), [np.zeros((1, 2))]
        for ngrams, values in sections:
            key, known = ngrams[:, 0].astype(np.int64), np.ones(len(ngrams), bool)
            for column in ngrams.T[1:]:
                node = np.searchsorted(keys, key).clip(max=len(keys) - 1)
                known &= keys[node] == key
                key = node * len(words) + column
            ranking = key.argsort()
            repeats = np.flatnonzero(np.diff(key[ranking]) == 0)
            # Real files list <unk> beside <UNK>, or a copy of <s> as a first </s>. The last entry counts.
            twice = ranking[repeats]
            merged = (ngrams[twice] == UNKNOWN).any(axis=1) | (ngrams[twice] <= END).all(axis=1)
            if merged.any():
                twice, ranking = twice[~merged], len(key) - 1 - np.unique(key[::-1], return_index=True)[1]
            key = key[ranking]
            for bad, cause in (
                (np.flatnonzero(~known), "has no entry for its context"),
                (twice, "appears twice"),
            ):
                if len(bad):
                    raise self.fault(f"the n-gram {' '.join(words[i] for i in ngrams[bad[0]])!r} {cause}")
            keys = np.concatenate([keys, key])
            tables.append(values[ranking])
        tables[-1][:, 1] = 0  # nothing backs off from the highest order
        log_probs, backoffs = np.concatenate(tables).T.copy()
        return NgramModel(words, [len(table) for table in tables[1:]], keys, log_probs, backoffs, settings)
