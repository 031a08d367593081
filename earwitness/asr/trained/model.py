"""A trained acoustic model, and its file."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earwitness.archive import Archive
from earwitness.asr.trained import tdnn
from earwitness.asr.trained.features import REACH, WIDTH, mapped
from earwitness.asr.trained.phones import Phones
from earwitness.gmm.mixture import Mixture
from earwitness.hmm.emissions import Emissions, emissions
from earwitness.hmm.graphs import POSITIONS
from earwitness.simd import LANES

if TYPE_CHECKING:
    from earwitness.language.lexicon import Lexicon

_ARCHIVE = Archive("recogniser", 1)
_MIXTURE = ("weights", "means", "variances")


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """S tied states, each with a mixture; and perhaps a network, which is then what recognises."""

    phones: Phones
    language: str  # how its texts were cleaned
    tying: np.ndarray  # (phones, phones, phones, POSITIONS) -> state
    transform: np.ndarray  # for `features.mapped`
    mixtures: Mixture  # as `emissions` takes them
    # Log probabilities (POSITIONS + 1, POSITIONS + 1) of each step, at the rate that recognises. The last row
    # is for entering a phone, and the last column for leaving it.
    steps: np.ndarray
    shortfall: float = 0  # how far a frame on a right text's path usually is below its likeliest state
    network: tuple[np.ndarray, ...] = ()  # as `tdnn.shapes`
    log_priors: np.ndarray | None = None  # (S,), with a network

    @cached_property
    def _terms(self) -> Emissions:
        return emissions(np.empty((0, 0)), self.mixtures)

    def mixture_scores(self, frames: np.ndarray) -> Emissions:
        """Of `features.measure`'s frames."""
        return self._terms._replace(frames=mapped(frames, self.transform))

    @cached_property
    def phone_of(self) -> np.ndarray:
        """(S,): each state's own phone."""
        owners = np.zeros(len(self.mixtures.weights), int)
        for phone in range(len(self.tying)):
            owners[self.tying[:, phone]] = phone
        return owners

    def save(self, path: str | Path) -> None:
        words = self.phones.lexicon or {}
        lines = (
            f"{word}\t{share!r}\t{' '.join(way)}" for word in words for way, share in words[word].items()
        )
        arrays = {name: getattr(self.mixtures, name).astype(np.float32) for name in _MIXTURE}
        arrays |= {"tying": self.tying, "transform": self.transform, "steps": self.steps}
        arrays |= {"lexicon": np.frombuffer("\n".join(lines).encode(), np.uint8)}
        if self.log_priors is not None:
            arrays |= {"log_priors": self.log_priors} | {f"network{i}": a for i, a in enumerate(self.network)}
        settings = {"phones": self.phones.names, "language": self.language, "shortfall": self.shortfall}
        _ARCHIVE.save(path, settings, arrays)

    @classmethod
    def load(cls, path: str | Path) -> AcousticModel:
        with _ARCHIVE.open(path) as (settings, arrays):
            lexicon: dict[str, dict[tuple[str, ...], float]] = {}
            for line in filter(None, arrays["lexicon"].tobytes().decode().split("\n")):
                word, share, way = line.split("\t")
                lexicon.setdefault(word, {})[tuple(way.split())] = float(share)
            known: Lexicon | None = lexicon or None
            model = cls(
                Phones(tuple(settings["phones"]), known),
                str(settings["language"]),
                arrays["tying"].astype(np.int16),
                arrays["transform"],
                Mixture(*(arrays[name].astype(float) for name in _MIXTURE)),
                arrays["steps"].astype(float),
                float(settings["shortfall"]),
                tuple(
                    arrays[f"network{i}"].astype(np.float32)
                    for i in range(sum("network" in name for name in arrays))
                ),
                arrays.get("log_priors"),
            )
            model._check()
        return model

    def _check(self) -> None:
        """The kernels check no bounds."""
        states, d, count = len(self.mixtures.weights), self.transform.shape[-1], len(self.phones.names)
        parts = [self.tying, self.transform, self.steps, *(getattr(self.mixtures, name) for name in _MIXTURE)]
        shapes = [(count, count, count, POSITIONS), (2 * REACH + 1, WIDTH, d), (POSITIONS + 1, POSITIONS + 1)]
        shapes += [(states, LANES), *[(states, LANES, d)] * 2]
        if self.network or self.log_priors is not None:
            parts += [self.log_priors, *self.network]
            shapes += [(states,), *tdnn.shapes(len(self.network[1]), states)]
        inside = self.tying.min() >= 0 and self.tying.max() < states and self.mixtures.variances.min() > 0
        if list(map(np.shape, parts)) != shapes or not inside:
            raise ValueError("its parts do not fit together")


@lru_cache(maxsize=2)
def _loaded(path: Path, version: int) -> AcousticModel:
    return AcousticModel.load(path)


def load_model(path: str | Path) -> AcousticModel:
    """Each process reads a file once, until it changes."""
    return _loaded(Path(path), Path(path).stat().st_mtime_ns)
