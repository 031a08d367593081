"""A minimal FastAPI wrapper around faster-whisper: `faster_whisper_server.py MODEL PORT`. A worker a core."""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import faster_whisper
import soundfile
import soxr
import uvicorn
from fastapi import FastAPI, UploadFile

app, cores = FastAPI(), os.process_cpu_count()
engine = faster_whisper.WhisperModel(
    sys.argv[1], "cpu", compute_type="int8", cpu_threads=1, num_workers=cores
)


@app.post("/v1/audio/transcriptions")
def transcribe(file: UploadFile):
    samples = soxr.resample(*soundfile.read(file.file, dtype="float32"), 16000)
    segments, _ = engine.transcribe(samples, language="en", beam_size=1, without_timestamps=True)
    return {"text": " ".join(segment.text.strip() for segment in segments)}


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
