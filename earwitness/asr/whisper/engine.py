"""Running a converted model: samples in, and the probabilities of the next token out."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.asr.pieces import LONGEST, RATE
from earwitness.asr.whisper.conversion import SAFE_LEVELS, converted, overflows
from earwitness.audio.features import split_frames, triangles
from earwitness.errors import InputError, import_extra
from earwitness.inference import CPU, CUDA, runtime, session

HOP = 320  # samples in one of the encoder's frames
FRAMES = LONGEST // HOP
_SIZE = 400  # samples in a frame of the spectrogram
_NEVER = np.float32(-1e9)

Memory = dict[str, Any]  # what the encoder made of a window


@cache
def _mel_bank(bands: int) -> np.ndarray:
    """Slaney's filters: of unit area, evenly spaced up to 1 kHz and in even ratios above."""
    mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), bands + 2)
    edges = np.where(mels < 15, 1000 / 15 * mels, 1000 * 6.4 ** ((mels - 15) / 27))
    bank = triangles(edges, np.fft.rfftfreq(_SIZE, 1 / RATE)) * 2 / (edges[2:] - edges[:-2])[:, None]
    return (bank * _SIZE**2).astype(np.float32)


def log_mels(samples: np.ndarray, bands: int) -> np.ndarray:
    """(bands, 3000). With less padding than to 30 seconds, Whisper drops or repeats words."""
    padded = np.pad(np.pad(samples, (0, LONGEST - len(samples))), _SIZE // 2, "reflect")
    frames = split_frames(padded, _SIZE, HOP // 2)[: min(2 * FRAMES, 2 * len(samples) // HOP + 3)]
    spectra = np.fft.rfft(frames * np.hanning(_SIZE + 1)[:-1].astype(np.float32), norm="forward")
    levels = np.full((bands, 2 * FRAMES), -10, np.float32)
    levels[:, : len(frames)] = np.log10(np.maximum(_mel_bank(bands) @ (np.abs(spectra) ** 2).T, 1e-10))
    return (np.maximum(levels, levels.max() - 8) + 4) / 4


class Engine:
    def __init__(self, name: str, exact: bool, threads: int) -> None:
        self._runtime = runtime("asr")
        self._gpu = CUDA in self._runtime.get_available_providers() and self._has_gpu()
        folder = converted(name, exact or self._gpu)
        try:
            self.settings = json.loads((folder / "settings.json").read_bytes())
            wide = self.settings.get("levels") != SAFE_LEVELS and overflows(folder)  # converted elsewhere
            self._encoder = self._session(folder / "encoder.onnx", threads, wide)
            self._decoder = self._session(folder / "decoder.onnx", 1, wide)  # too short steps to share
            self.tokenizer = import_extra("tokenizers", "asr").Tokenizer.from_file(
                str(folder / "tokenizer.json")
            )
        except InputError, MemoryError:
            raise
        except Exception as error:
            raise InputError(
                f"{folder}: this converted model is damaged; delete it, and it is made again"
            ) from error
        self.languages: dict[str, int] = self.settings["languages"]
        self._inputs = [each.name for each in self._decoder.get_inputs()]

    def _has_gpu(self) -> bool:
        """The GPU build of the runtime also installs where there is no device."""
        try:
            self._runtime.preload_dlls()
            self._runtime.OrtValue.ortvalue_from_numpy(np.zeros(1, np.float32), "cuda")
        except RuntimeError:
            return False
        return True

    def _session(self, path: Path, threads: int = 1, wide: bool = False) -> Any:
        """With `wide`, int8 products take a slower way that cannot overflow."""
        providers = (CUDA, CPU) if self._gpu else (CPU,)
        return session(self._runtime, path, threads, providers, x64quantprecision=str(int(wide)))

    def token(self, name: str) -> int:
        return self.tokenizer.token_to_id(f"<|{name}|>")

    def hear(self, samples: np.ndarray) -> Memory:
        results = self._encoder.run(None, {"mels": log_mels(samples, self.settings["bands"])[None]})
        if self._gpu:  # every token reads them all
            results = [self._runtime.OrtValue.ortvalue_from_numpy(each, "cuda") for each in results]
        return dict(zip((each.name for each in self._encoder.get_outputs()), results, strict=True))

    def step(self, memory: Memory, past: Memory, **feeds: Any) -> tuple[np.ndarray, np.ndarray, Memory]:
        """Log probabilities (wanted, vocabulary), attention (heads, N, frames), and the new past."""
        if not past:
            heads, width = self.settings["heads"]
            empty = {
                "k": np.empty((heads, width, 0), np.float32),
                "v": np.empty((heads, 0, width), np.float32),
            }
            past = {name: empty[name[0]] for name in self._inputs if name.startswith(("keys", "values"))}
        *kept, logits, listened = self._decoder.run(None, {**memory, **past, **feeds})
        logits -= logits.max(axis=1, keepdims=True)
        return (
            logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)),
            listened,
            dict(zip(past, kept, strict=True)),
        )

    def first_tokens(self, memory: Memory, spans: Sequence[slice]) -> np.ndarray:
        """(spans, vocabulary): what would open the transcript if only each span of frames were heard."""
        count = len(spans)
        deaf = np.full((count, FRAMES), _NEVER)
        for row, span in zip(deaf, spans, strict=True):
            row[span] = 0
        tokens, mask = (
            np.full(count, self.token("startoftranscript")),
            _NEVER * (1 - np.eye(count, dtype=np.float32)),
        )
        feeds = {
            "tokens": tokens,
            "positions": 0 * tokens,
            "wanted": np.arange(count),
            "mask": mask,
            "deaf": deaf,
        }
        return self.step(memory, {}, **feeds)[0]


class Reading:
    """The decoder part-way through one window."""

    def __init__(self, engine: Engine, memory: Memory) -> None:
        self.engine, self.memory, self.length = engine, memory, 0
        self._past: Memory = {}

    def read(self, tokens: Sequence[int], wanted: Sequence[int] = (-1,)) -> tuple[np.ndarray, np.ndarray]:
        """The log probabilities of what follows each `wanted` token, and where the last one listened."""
        start, self.length = self.length, self.length + len(tokens)
        scores, listened, self._past = self.engine.step(
            self.memory,
            self._past,
            tokens=np.array(tokens),
            positions=np.arange(start, self.length),
            wanted=np.array(wanted),
            mask=np.triu(np.full((len(tokens), self.length), _NEVER), start + 1),
            deaf=np.zeros((1, FRAMES), np.float32),
        )
        return scores, listened[:, -1]
