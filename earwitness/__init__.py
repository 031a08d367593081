"""Who spoke, what was said, how well it was transcribed, and whether it was labelled a lie.

These names are the public API; docs/python.md describes them. Each loads its module on first use.
"""

from importlib import import_module

_HOMES = {
    "api": "enroll identify diarize transcribe mfcc find_speech lie_probability",
    "asr.trained.recipe": "train_recogniser",
    "audio.reading": "read_audio",
    "errors": "InputError notes",
    "language.arpa": "read_arpa write_arpa",
    "language.lexicon": "make_lexicon",
    "language.modelling": "train_language_model measure_perplexity",
    "pipelines.aligning": "align_text",
    "pipelines.augmenting": "augment_corpus",
    "pipelines.harvest_files": "harvest_recording",
    "punctuation.jobs": "train_punctuator score_punctuator",
    "punctuation.model": "Punctuator",
    "scoring.alignment": "Counts",
    "scoring.evaluation": "score",
    "scoring.files": "score_files",
    "speakers.voices": "Voices Answer",
    "transcripts.reading": "read_transcript_file",
    "transcripts.rttm": "Turn read_rttm with_speakers",
    "transcripts.timed": "Transcript Word",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'earwitness' has no attribute {name!r}")
    return getattr(import_module(f"earwitness.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
