"""The transformers pipeline on a folder of clips: `asr_pipeline.py MODEL FOLDER OUTPUT`."""

import sys
from pathlib import Path

import soundfile
import transformers


def load(model):
    transformers.logging.set_verbosity_error()
    return transformers.pipeline("automatic-speech-recognition", model, device="cpu")


def transcribe(pipeline, paths):
    """One at a time is its best: padding slows wav2vec2, and harms it."""
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    return [result["text"] for result in pipeline(clips)]


if __name__ == "__main__":
    model, folder, output = sys.argv[1:]
    paths = sorted(Path(folder).iterdir())
    texts = transcribe(load(model), paths)
    Path(output).write_text("".join(f"{p.stem} {text}\n" for p, text in zip(paths, texts, strict=True)))
