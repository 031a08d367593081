"""Speaker identification, speech recognition, error scoring and lie-label models."""
