"""senko on 16 kHz wav files: its unmerged turns as RTTM, and on stderr the seconds that they took."""

import sys
import time
from pathlib import Path

import senko

diarizer = senko.Diarizer(device="cpu", warmup=False, quiet=True)
start = time.perf_counter()
for path in sys.argv[1:]:
    for turn in (diarizer.diarize(path) or {"raw_segments": []})["raw_segments"]:
        times = f"{turn['start']:.3f} {turn['end'] - turn['start']:.3f}"
        print("SPEAKER", Path(path).stem, 1, times, "<NA> <NA>", turn["speaker"], "<NA> <NA>")
print(time.perf_counter() - start, file=sys.stderr)
