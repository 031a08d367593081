"""A corrected transcript as a file."""

import io
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import quote

from earwitness.service.paragraphs import Paragraph, plain, transcript_from
from earwitness.transcripts.writing import render

type Format = Literal["txt", "srt", "vtt", "json", "docx"]
TYPES = {
    "txt": "text/plain",
    "srt": "application/x-subrip; charset=utf-8",
    "vtt": "text/vtt",
    "json": "application/json",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}
_LONGEST_NAME = 200
_OVERRIDES = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)])  # they can disguise an ending


def file_name(given: str | None) -> str:
    """Only ever shown: no file has this name."""
    last = plain(given or "").translate(_OVERRIDES).replace("\\", "/").rpartition("/")[2]
    return " ".join(last.split())[-_LONGEST_NAME:] or "recording"


def disposition(name: str, format: Format) -> str:
    stem = PurePosixPath(name).stem.strip(". ") or "transcript"
    return f"attachment; filename=\"transcript.{format}\"; filename*=UTF-8''{quote(stem, '')}.{format}"


def _is_right_to_left(text: str) -> bool:
    kinds = map(unicodedata.bidirectional, text)
    return next((kind for kind in kinds if kind in ("L", "R", "AL")), "L") != "L"


def _word_file(name: str, paragraphs: Sequence[Paragraph]) -> bytes:
    import docx
    from docx.oxml import OxmlElement

    document = docx.Document()
    document.core_properties.title, document.core_properties.author, document.core_properties.comments = (
        name,
        "",
        "",
    )
    document.add_heading(name, 1)
    for each in paragraphs:
        paragraph, backwards = document.add_paragraph(), _is_right_to_left(each.text)
        if each.speaker:
            paragraph.add_run(f"{plain(each.speaker)}: ").bold = True
        paragraph.add_run(plain(each.text)).font.rtl = backwards or None
        if backwards:
            paragraph.paragraph_format.element.get_or_add_pPr().append(OxmlElement("w:bidi"))
    document.save(whole := io.BytesIO())
    return whole.getvalue()


def content(name: str, model: str, paragraphs: Sequence[Paragraph], format: Format) -> bytes:
    paragraphs = [each for each in paragraphs if each.text.strip()]
    if format == "docx":
        return _word_file(name, paragraphs)
    if format == "txt":
        return "\n".join(
            f"{each.speaker}: " * bool(each.speaker) + f"{each.text}\n" for each in paragraphs
        ).encode()
    return "".join(render({PurePosixPath(name).stem: transcript_from(paragraphs)}, format, model)).encode()
