"""A pretrained speaker network in WeSpeaker's or 3D-Speaker's ONNX form: filter banks in, a vector out."""

import hashlib
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from earwitness import inference
from earwitness.audio.features import COURSE, filter_banks
from earwitness.audio.pitch import RATE
from earwitness.errors import InputError, import_extra
from earwitness.workers import spread

_EXTRA = "voice"
_STEP = COURSE.frame_samples(RATE)[1]
_BANDS = 80  # unless the network says otherwise
_LEAST_FRAMES = 75  # a shorter piece is repeated, since the networks pool over about this many
_BATCH_FRAMES = 1200  # about what fits the cache
_REMEDY = "give a WeSpeaker or 3D-Speaker network in ONNX form"
_loading = threading.Lock()


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-20))


@dataclass(frozen=True)
class Embedder:
    """Which network. Each process loads it once, when it first needs it."""

    source: str  # an absolute path, or a hub name
    digest: str  # the SHA-256 of its file

    @classmethod
    def find(cls, name: str | Path) -> Embedder:
        """From an .onnx file, a folder that holds one, or a hub name such as OWNER/NAME[/FILE.onnx]."""
        source = str(Path(name).resolve() if Path(name).exists() else name)
        with _file(source).open("rb") as stream:
            found = cls(source, hashlib.file_digest(stream, "sha256").hexdigest())
        found._network()
        return found

    def find_again(self, voices: Path, name: str | Path | None = None) -> Embedder:
        """This network, for a file of `voices`: at `name`, or else where it was, or beside that file."""
        source = Path(self.source)
        moved = not name and source.is_absolute() and not source.exists()
        if moved and not (name := voices.with_name(source.name)).exists():
            raise InputError(f"{voices}: its network is no longer at {source}; give it as `model`")
        if (found := self.find(name or self.source)).digest != self.digest:
            raise InputError(
                f"{found.source}: is not the network that {voices} was made with ({self.source}); "
                "give that one as `model`, or enrol again"
            )
        return found

    def _network(self) -> _Network:
        with _loading:
            return _load(self)

    def embed(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        """Pieces of 16 kHz samples, with full scale at 1 -> a unit vector for each."""
        network, lengths = self._network(), np.array(list(map(len, pieces)))
        batches = []
        for length in np.unique(lengths).tolist():
            members = np.flatnonzero(lengths == length)
            size = network.batch or max(1, _BATCH_FRAMES * _STEP // length)
            batches += np.array_split(members, -(-len(members) // size))
        results = spread(lambda batch: network.run([pieces[i] for i in batch.tolist()]), batches)
        return np.concatenate(results)[np.concatenate(batches).argsort()]


def require_model(found: Embedder | None, asked: str | Path | None, voices: Path) -> None:
    """A file keeps no audio, so it cannot gain a network later."""
    if asked and not found:
        raise InputError(
            f"{voices}: was made without a network; leave out `model`, or enrol everyone again with it"
        )


def _file(source: str) -> Path:
    if (path := Path(source)).is_file():
        return path
    if path.is_dir():
        return path / _only(source, [file.name for file in path.iterdir()])
    named = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*(?<!\.onnx))(?:/(.+\.onnx))?", source)
    if not named or Path(path.parts[0]).is_dir():
        raise InputError(f"{source}: no such file or folder, and not a hub name; check the path")
    hub = import_extra("huggingface_hub", _EXTRA)
    try:
        try:  # what is already here needs no network
            folder = Path(
                hub.snapshot_download(named[1], local_files_only=True, allow_patterns=named[2] or "*.onnx")
            )
            (file,) = folder.glob(named[2] or "**/*.onnx")
            return file
        except FileNotFoundError, ValueError:
            return Path(
                hub.hf_hub_download(named[1], named[2] or _only(source, hub.list_repo_files(named[1])))
            )
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{source}: cannot fetch this model ({cause}); check the name, or give its file"
        ) from error


def _only(source: str, names: Sequence[str]) -> str:
    found = sorted(name for name in names if name.endswith(".onnx"))
    if len(found) != 1:
        remedy = f"name one, as in {source}/{found[0]}" if found else _REMEDY
        raise InputError(f"{source}: holds {len(found)} .onnx files; {remedy}")
    return found[0]


class _Network:
    def __init__(self, module: Any, path: Path) -> None:
        self._session = inference.session(module, path)
        (self._input,) = self._session.get_inputs()
        batch, frames, bands = (size if isinstance(size, int) else None for size in self._input.shape)
        if frames or not 20 <= (bands or _BANDS) <= 128:
            raise ValueError(f"it takes {self._input.shape}, not any number of frames of filter banks")
        said = self._session.get_modelmeta().custom_metadata_map
        if int(said.get("sample_rate", RATE)) != RATE:
            raise ValueError(f"it is not for {RATE} Hz audio")
        self.batch, self._bands = batch, bands or _BANDS
        self._hamming = self._input.name == "feats"  # WeSpeaker's name for it, and its window
        noises = np.random.default_rng(0).normal(0, 0.1, (2, RATE)).astype(np.float32)
        short, long = (self.run([noise]) for noise in (noises[0], noises.ravel()))
        if short.ndim != 2 or short.shape != long.shape or not 16 <= short.shape[1] <= 4096:
            raise ValueError("it does not give one vector for a recording")
        if not np.isfinite(short).all() or np.array_equal(short, long):
            raise ValueError("its vectors do not depend on the recording")

    def run(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        banks = np.array([filter_banks(piece, self._bands, self._hamming) for piece in pieces])
        banks -= banks.mean(axis=1, keepdims=True)
        banks = banks[:, np.arange(max(banks.shape[1], _LEAST_FRAMES)) % banks.shape[1]]
        return unit(self._session.run(None, {self._input.name: banks})[0])


@lru_cache(maxsize=2)
def _load(embedder: Embedder) -> _Network:
    module, path = inference.runtime(_EXTRA), _file(embedder.source)
    try:
        return _Network(module, path)
    except MemoryError:
        raise
    except Exception as error:  # the runtime's errors share no class
        ours = type(error) is ValueError and str(error).startswith("it")
        cause = str(error) if ours else "it does not run on (batch, frames, bands) filter banks"
        raise InputError(f"{embedder.source}: is not a speaker embedder, as {cause}; {_REMEDY}") from error
