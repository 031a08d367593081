"""faster-whisper on a folder: `whisper_faster.py MODEL FOLDER OUTPUT SETTING`.

Always int8, greedy and told the language. SETTING is `plain`, `timed` (with timestamp tokens), `batched` (its
batched pipeline, on the speech that its own detector finds), or `workers` (a file on each core).
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # its detector runs on ONNX Runtime

import faster_whisper
import soundfile
import soxr


def main(model, folder, output, setting):
    paths, cores = sorted(Path(folder).iterdir()), len(os.sched_getaffinity(0))
    workers = cores if setting == "workers" else 1
    engine = faster_whisper.WhisperModel(
        model, "cpu", compute_type="int8", cpu_threads=cores // workers, num_workers=workers
    )
    options = {"language": "en", "beam_size": 1, "without_timestamps": setting != "timed"}
    if setting == "batched":
        engine, options = faster_whisper.BatchedInferencePipeline(engine), options | {"batch_size": 4}

    def text(path):
        samples = soxr.resample(*soundfile.read(path, dtype="float32"), 16000)
        return " ".join(segment.text.strip() for segment in engine.transcribe(samples, **options)[0])

    with ThreadPoolExecutor(workers) as pool:
        Path(output).write_text(
            "".join(f"{p.stem} {t}\n" for p, t in zip(paths, pool.map(text, paths), strict=True))
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
