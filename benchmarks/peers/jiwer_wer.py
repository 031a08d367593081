"""S/I/D counts with jiwer: `jiwer_wer.py lines|kaldi REF HYP`."""

import sys
from pathlib import Path

import jiwer

layout, *paths = sys.argv[1:]
said, heard = (Path(path).read_text(encoding="utf-8").splitlines() for path in paths)
if layout == "kaldi":
    references, hypotheses = (dict(line.partition(" ")[::2] for line in lines) for lines in (said, heard))
    said, heard = list(references.values()), [hypotheses.get(name, "") for name in references]
result = jiwer.process_words(said, heard)
print(result.substitutions, result.insertions, result.deletions)
