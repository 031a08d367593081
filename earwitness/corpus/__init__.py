"""The corpus layout: `layout` finds and pairs the files, `transcripts` and `features` read them."""
