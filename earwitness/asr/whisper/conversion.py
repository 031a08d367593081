"""A Whisper model as ONNX files in the user's cache. Only making them needs torch and transformers."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.errors import InputError, import_extra, note
from earwitness.inference import runtime, session
from earwitness.outputs import updating, write_text

FULL_LEVELS, SAFE_LEVELS = 127, 64  # the largest int8 weight; with the second, no pair of products overflows
FORMAT_VERSION = 1  # part of the folder's name, so that another release converts the model for itself


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def cache_folder(name: str) -> Path:
    """Where a model's conversions are kept. A folder whose files change gets a new place."""
    source, files = Path(name), []
    if source.is_dir():
        source = source.resolve()
        files = sorted(
            (f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in source.iterdir() if f.is_file()
        )
    root = import_extra("platformdirs", "asr").user_cache_path("earwitness")
    return root / f"{source.name}-{_digest(source)}" / f"{FORMAT_VERSION}-{_digest(files)}"


def converted(name: str, exact: bool) -> Path:
    """The folder of the model's graphs, weights and tokenizer: in float32 if `exact`, else in int8."""
    folder = cache_folder(name) / ("float32" if exact else "int8")
    if not folder.is_dir():
        (home := folder.parent.parent).mkdir(parents=True, exist_ok=True)
        with updating(home):
            if not folder.is_dir():  # another process may have made it meanwhile
                shutil.rmtree(draft := home / "draft", ignore_errors=True)
                draft.mkdir()
                _convert(name, exact, draft)
                for outdated in set(home.glob(f"{FORMAT_VERSION}-*")) - {folder.parent}:
                    shutil.rmtree(outdated, ignore_errors=True)
                folder.parent.mkdir(exist_ok=True)
                draft.rename(folder)
                note(f"{name} was converted for speed, once, into {home}")
    return folder


def overflows(folder: Path) -> bool:
    """Whether products with weights of FULL_LEVELS overflow here, as on x86 processors without VNNI."""
    (mean,) = session(runtime("asr"), folder / "probe.onnx").run(None, {"ones": np.ones((1, 64), np.float32)})
    return bool(mean.min() < 0.99)


def _write(path: Path, graph: bytes) -> None:
    with path.open("xb") as file:
        file.write(graph)


def _convert(name: str, exact: bool, folder: Path) -> None:
    import_extra("onnx", "asr")
    from earwitness.asr.network import load_weights
    from earwitness.asr.whisper import graphs
    from earwitness.pretrained import loading

    with loading(name) as transformers:
        tokenizer = transformers.WhisperTokenizer.from_pretrained(name)
        network = load_weights(transformers.WhisperForConditionalGeneration, name, "float32")
        codes = transformers.models.whisper.tokenization_whisper.TO_LANGUAGE_CODE
    config, generation, vocabulary = network.config, network.generation_config, tokenizer.get_vocab()
    if vocabulary.get("<|startoftranscript|>") != config.decoder_start_token_id:
        raise InputError(
            f"{name}: has no tokenizer of its own; copy in that of the model that it was tuned from"
        )
    weights = {key: value.numpy() for key, value in network.state_dict().items()}
    with (folder / "weights.bin").open("xb") as store:
        _write(folder / "probe.onnx", graphs.probe(store))
        levels = 0 if exact else SAFE_LEVELS if overflows(folder) else FULL_LEVELS
        _write(folder / "encoder.onnx", graphs.encoder(weights, config, levels, store))
        _write(
            folder / "decoder.onnx",
            graphs.decoder(weights, config, levels, store, _aligning(config, generation)),
        )
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    multilingual = config.vocab_size > 51_864
    languages = {code: vocabulary[f"<|{code}|>"] for code in codes.values() if f"<|{code}|>" in vocabulary}
    settings = {
        "levels": levels,
        "bands": config.num_mel_bins,
        "heads": (config.decoder_attention_heads, config.d_model // config.decoder_attention_heads),
        "positions": config.max_target_positions,
        "languages": languages if multilingual else {},
        "codes": codes,
        "language": _own_language(config, generation, languages, codes) if multilingual else "en",
        "suppressed": generation.suppress_tokens or [],
    }
    write_text(folder / "settings.json", json.dumps(settings))


def _aligning(config: Any, generation: Any) -> list[tuple[int, int]]:
    """The (layer, head) pairs that follow the speech: those listed, or else the whole upper half."""
    layers, heads = config.decoder_layers, config.decoder_attention_heads
    listed = getattr(generation, "alignment_heads", None) or []  # a distilled model may list lost layers
    upper = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    return [(layer, head) for layer, head in listed if layer < layers] or upper


def _own_language(
    config: Any, generation: Any, languages: dict[str, int], codes: dict[str, str]
) -> str | None:
    """The language that a fine-tuned model asks for, in any of the ways that transformers has had."""
    if isinstance(named := getattr(generation, "language", None), str):
        return codes.get(named.lower(), named.lower().strip("<|>"))
    by_token = {token: code for code, token in languages.items()}
    newer, older = (
        by_token.get(dict(getattr(c, "forced_decoder_ids", None) or ()).get(1, -1))
        for c in (generation, config)
    )
    # OpenAI's config.json says English of every model, and stands in for a missing generation_config.json.
    if newer and hasattr(generation, "lang_to_id"):
        return newer
    return next((code for code in (newer, older) if code and code != "en"), None)
