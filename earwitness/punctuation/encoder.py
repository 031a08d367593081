"""A pretrained encoder, fine-tuned. The punctuator's file holds all of it, so it needs no download later."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, pairwise
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from earwitness import descent
from earwitness.errors import InputError, import_extra
from earwitness.pretrained import loading
from earwitness.punctuation.examples import Examples
from earwitness.punctuation.learning import loss
from earwitness.punctuation.network import OUTPUTS
from earwitness.workers import Workers, cores

_CONTEXT, _APART, _LONGEST = 24, 32, 80  # words: beside a passage; between cuts, at least and at most
_MOST_PIECES = 3  # of a word: its first, and its last two
_TRAINING_WORDS, _BATCH = 96, 8  # in a passage; passages
_RATE, _WIDTH = 1e-4, 768  # the learning rate for an encoder of this width. Narrower ones take more.
_SEEN_WORDS, _MOST_EPOCHS = 1_000_000, 6


def _passages(keys: Sequence[str]) -> Iterator[slice]:
    """Cut where the words themselves say, and so in the same places wherever a window falls."""
    hashes = np.array(
        [zlib.crc32(" ".join(keys[i : i + 3]).encode(errors="replace")) for i in range(len(keys))]
    )
    around = sliding_window_view(np.pad(hashes, _APART, constant_values=2**32), 2 * _APART + 1)
    cuts = sorted({0, *np.flatnonzero(around.argmin(axis=1) == _APART).tolist(), len(keys)})
    for start, stop in pairwise(cuts):
        yield from (slice(first, min(first + _LONGEST, stop)) for first in range(start, stop, _LONGEST))


@dataclass(frozen=True)
class Encoder:
    network: Any
    tokenizer: Any
    reach: int = 512

    def outputs(self, passages: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        """For each passage, (words, OUTPUTS): at each word's last piece."""
        opening, *blank, closing = self.tokenizer.encode(".").ids
        rows, lasts = [], []
        for keys in passages:
            row, ends = [opening], []
            for key in keys:
                pieces = self.tokenizer.encode(f" {key}", add_special_tokens=False).ids or blank
                row += pieces if len(pieces) <= _MOST_PIECES else pieces[:1] + pieces[1 - _MOST_PIECES :]
                ends.append(len(row) - 1)
            rows.append(torch.tensor([*row, closing]))
            lasts.append(ends)
        ids = torch.nn.utils.rnn.pad_sequence(rows, True, -1).to(self.network.device)
        padded = ids.masked_fill(ids < 0, self.network.config.pad_token_id or 0)
        logits = self.network(input_ids=padded, attention_mask=ids >= 0).logits
        return [each[ends].float() for each, ends in zip(logits, lasts, strict=True)]

    def logits(self, keys: Sequence[str]) -> np.ndarray:
        parts = []
        with torch.inference_mode():
            for own in _passages(keys):
                first = max(own.start - _CONTEXT, 0)
                (found,) = self.outputs([keys[first : own.stop + _CONTEXT]])
                parts.append(found[own.start - first : own.stop - first].cpu().numpy())
        return np.concatenate(parts)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {name: value.cpu().half().numpy() for name, value in self.network.state_dict().items()}
        arrays["tokenizer"] = np.frombuffer(self.tokenizer.to_str().encode(), np.uint8)
        return {
            "encoder": json.loads(self.network.config.to_json_string(use_diff=False)) | {"_name_or_path": ""}
        }, arrays

    @classmethod
    def restored(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Encoder:
        with loading("the punctuator's encoder", "train it again") as transformers:
            config = transformers.AutoConfig.for_model(**settings["encoder"])
            network = transformers.AutoModelForTokenClassification.from_config(
                config, trust_remote_code=False
            )
            tokenizer = import_extra("tokenizers", "asr").Tokenizer.from_str(
                arrays.pop("tokenizer").tobytes().decode()
            )
        network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        return cls(network.float().eval().to(descent.hardware()[0]), tokenizer)


def fine_tune(base: str, examples: Examples, seed: int, workers: Workers) -> Encoder:
    (device, dtype), rng = descent.hardware(), np.random.default_rng(seed)
    torch.manual_seed(seed)
    with loading(
        base, "give the hub name or folder of a BERT-like encoder with safetensors weights"
    ) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            base, trust_remote_code=False
        ).backend_tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if len(tokenizer.encode(".").ids) < 2 + len(tokenizer.encode(".", add_special_tokens=False).ids):
            raise InputError(
                f"{base}: is not an encoder of BERT's kind; give one, such as FacebookAI/xlm-roberta-base"
            )
        network = transformers.AutoModelForTokenClassification.from_pretrained(
            base,
            num_labels=OUTPUTS,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
        )
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):  # with so few epochs, it only costs time
            module.p = 0
        elif isinstance(module, torch.nn.Embedding):  # so words that the text lacks stay comparable
            module.requires_grad_(False)
    encoder, words = Encoder(network.to(device).train(), tokenizer), len(examples.keys)
    starts = [
        start
        for _ in range(int(np.clip((_SEEN_WORDS / words) ** 0.5, 1, _MOST_EPOCHS)))
        for start in rng.permutation(
            np.arange(rng.integers(_TRAINING_WORDS), words, _TRAINING_WORDS)
        ).tolist()
    ]
    batches = list(batched(starts, _BATCH, strict=False))
    weights = [each for each in network.parameters() if each.requires_grad]
    optimiser = descent.Descent([], 0, 0, {_RATE * _WIDTH / network.config.hidden_size: weights})
    with descent.threads(workers.jobs or cores()):
        for step, batch in enumerate(workers.shown(batches, "fine-tuning"), 1):
            parts = [examples[start : start + _TRAINING_WORDS] for start in batch]
            with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
                outputs = torch.cat(encoder.outputs([part.keys for part in parts]))
            marks, cases = (np.concatenate([getattr(p, name) for p in parts]) for name in ("marks", "cases"))
            loss(outputs, marks, cases).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimiser.step(step / len(batches))
    network.half().float().eval()  # as its file will hold it
    return encoder
