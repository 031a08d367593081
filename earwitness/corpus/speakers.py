"""A corpus as data: speakers and their utterances, whatever layout they were found in."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from earwitness.audio.sources import Stored
from earwitness.transcripts.marks import nfc

FEATURE_SUFFIX = ".mfcc.npy"
COPY_MARK = "~aug"  # `3~aug1` is a copy of utterance `3`
_TRANSCRIPT = re.compile(r"transcripts(?:\.(.+?))??(?:\.txt)+", re.IGNORECASE)  # Notepad may double .txt

Row = tuple[int, list[str]]  # a line's number, and its fields


def as_index(name: str) -> str:
    """How a file's stem is written in a transcript: one token, and a number without leading zeros."""
    return re.sub(r"^0+(?=\d+(~|$))", "", "_".join(nfc(name).split()))


def system_of(path: Path) -> str | None:
    """The <System> of transcripts.<System>.txt; empty for the reference, and None for any other file."""
    named = _TRANSCRIPT.fullmatch(path.name)
    return named and nfc(named[1] or "")


@dataclass(frozen=True)
class Utterance:
    speaker: str
    index: str
    audio: Stored | None
    features: Path | None
    copy_of: tuple[str, str] | None = None  # the speaker and index of a recording with the same bytes

    @property
    def path(self) -> Stored:
        """What its features come from."""
        path = self.features or self.audio
        assert path is not None
        return path

    @property
    def origin(self) -> tuple[str, str]:
        """The speaker and index of the recording that this is, or is a copy of. Splits keep these as one."""
        return self.copy_of or (self.speaker, self.index.partition(COPY_MARK)[0])

    @property
    def is_copy(self) -> bool:
        """Whether it is augmented or a duplicate, and so must never be tested on."""
        return self.origin != (self.speaker, self.index)


@dataclass(frozen=True)
class Speaker:
    name: str
    folder: Path  # their own, or the Kaldi data folder that they share
    utterances: tuple[Utterance, ...]
    reference: Path | None
    systems: dict[str, Path]  # each recogniser's transcripts, by its name
    ids: dict[str, str] = field(default_factory=dict)  # in a Kaldi folder: each index's utterance id
    rows: dict[Path, list[Row]] = field(default_factory=dict)  # and their own lines of its transcripts

    def __str__(self) -> str:
        return f"{self.folder}, speaker {self.name}" if self.ids else str(self.folder)

    @property
    def root(self) -> Path:
        """The corpus."""
        return self.folder if self.ids else self.folder.parent

    def clip_id(self, index: str) -> str:
        """An utterance's name in the whole corpus."""
        return self.ids.get(index) or f"{'_'.join(self.name.split())}-{index}"

    def feature_path(self, utterance: Utterance) -> Path:
        """Where an utterance's features are, or would be, stored."""
        if isinstance(utterance.audio, Path) and not self.ids:
            return utterance.features or utterance.audio.with_suffix(FEATURE_SUFFIX)
        return self.folder / "mfcc" / (utterance.index + FEATURE_SUFFIX)
