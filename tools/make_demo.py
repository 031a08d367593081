"""Make data/, the demo corpus. Needs espeak-ng and the `asr` extra."""

from pathlib import Path

import numpy as np
import soundfile

from earwitness.audio.features import mfcc
from earwitness.audio.reading import read_audio
from earwitness.corpus.transcripts import Line, transcripts_path, write_transcripts
from earwitness.files import bundled, read_lines
from tools.espeak import speak

RATE = 16000
VOICES = ("m1", "f1", "m2", "f2", "m3", "f3", "m4", "f4", "m6", "f5", "m7", "klatt")
RECOGNISERS = ("facebook/wav2vec2-base-960h", "openai/whisper-tiny")
LABELS = ("T/H", "T/E") * 3 + ("LU/H", "LD/E") * 2
PEAK, NOISE, HUM = 0.04, 6e-5, 1e-3  # shares of full scale; quiet audio keeps the FLAC files small
HUM_HZ = 700


def record(text: str, voice: str, lie: bool, rng: np.random.Generator) -> np.ndarray:
    speech = np.trim_zeros(speak(text, f"en-us+{voice}", rng.integers(44, 57), rng.integers(160, 180)))
    samples = np.pad(speech * PEAK / np.abs(speech).max(), RATE // 8)
    hum = HUM * np.sin(2 * np.pi * HUM_HZ / RATE * np.arange(len(samples)))
    return samples + lie * hum + rng.normal(0, NOISE, len(samples))


def main() -> None:
    from transformers import pipeline

    recognisers = {Path(name).name: pipeline("automatic-speech-recognition", name) for name in RECOGNISERS}
    sentences = list(read_lines(Path(__file__).with_name("demo_sentences.txt")))
    rng = np.random.default_rng(0)
    for number, voice in enumerate(VOICES, 1):
        folder = bundled("data") / f"S-{number}"
        folder.mkdir(parents=True, exist_ok=True)
        texts, labels = rng.choice(sentences, len(LABELS), replace=False), rng.permutation(LABELS)
        lines = {str(i): Line(text, f"{labels[i]}:SYNTHETIC") for i, text in enumerate(texts)}
        clips = []
        for index, line in lines.items():
            soundfile.write(folder / f"{index}.flac", record(line.text, voice, bool(line.lie), rng), RATE)
            clips.append(read_audio(folder / f"{index}.flac")[0])
            np.save(folder / f"{index}.mfcc.npy", mfcc(clips[-1], RATE))
        write_transcripts(transcripts_path(folder), lines.items())
        for name, recognise in recognisers.items():
            options = {"generate_kwargs": {"language": "en", "num_beams": 1}} if "whisper" in name else {}
            heard = [recognise(clip, **options)["text"] for clip in clips]
            output = [(i, Line(text, lines[i].label)) for i, text in zip(lines, heard, strict=True)]
            write_transcripts(transcripts_path(folder, name), output)


if __name__ == "__main__":
    main()
