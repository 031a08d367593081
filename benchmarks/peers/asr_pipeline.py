"""The transformers pipeline on a folder of clips: `asr_pipeline.py MODEL FOLDER OUTPUT BATCH`."""

import sys
from pathlib import Path

import soundfile
import transformers


def load(model):
    transformers.logging.set_verbosity_error()
    return transformers.pipeline("automatic-speech-recognition", model, device="cpu")


def transcribe(pipeline, paths, batch):
    # Told the language and held to one beam, Whisper's pipeline is at its fastest.
    whisper = pipeline.model.config.model_type == "whisper"
    options = {"generate_kwargs": {"language": "en", "num_beams": 1}} if whisper else {}
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    return [result["text"] for result in pipeline(clips, batch_size=batch, **options)]


if __name__ == "__main__":
    model, folder, output, batch = sys.argv[1:]
    paths = sorted(Path(folder).iterdir())
    texts = transcribe(load(model), paths, int(batch))
    Path(output).write_text("".join(f"{p.stem} {text}\n" for p, text in zip(paths, texts, strict=True)))
