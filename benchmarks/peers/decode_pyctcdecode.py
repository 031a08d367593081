"""pyctcdecode on stored frames: `decode_pyctcdecode.py FRAMES.npz MODEL.arpa ALPHA BETA BEAM`.

Prints JSON: the seconds that decoding took at best, without loading, and the clips' texts.
"""

import json
import sys
import time

import numpy as np
from pyctcdecode import build_ctcdecoder

stored, model, alpha, beta, beam = sys.argv[1:]
clips, seconds = dict(np.load(stored)), []
decoder = build_ctcdecoder(clips.pop("alphabet").tolist(), model, alpha=float(alpha), beta=float(beta))
for _ in range(3):
    start = time.perf_counter()
    texts = [decoder.decode(frames, int(beam)) for frames in clips.values()]
    seconds.append(time.perf_counter() - start)
print(json.dumps([min(seconds), texts]))
