"""The transcription service: an API, a page and dictation, on the pipeline of `transcribe`."""
