"""Whisper on ONNX Runtime.

`conversion` turns a model into `graphs`, once, and `engine` runs them. `windows` fills each 30 seconds with
speech, `drafting` decodes one, and `listening` checks that no speech and no change of language was missed.
"""
