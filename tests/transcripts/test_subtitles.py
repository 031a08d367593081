import pytest

from earwitness.transcripts import subtitles
from earwitness.transcripts.subtitles import CueLimits, cues
from earwitness.transcripts.timed import Word, text_of


def spoken(text, pace=0.3):
    parts = text.split() if " " in text else list(text)
    return [Word(part, i * pace, (i + 1) * pace, joined=" " not in text) for i, part in enumerate(parts)]


def test_the_two_formats():
    words = [Word("a<b", 3599.9996, 3600.5), Word("&.", 3600.5, 3601), Word("C", 3601, 3601)]
    expected = "1\n01:00:00,000 --> 01:00:01,000\na<b &.\n\n2\n01:00:01,000 --> 01:00:01,010\nC\n\n"
    assert subtitles.srt(words) == expected
    assert subtitles.vtt(words[:2]) == "WEBVTT\n\n01:00:00.000 --> 01:00:01.000\na&lt;b &amp;.\n\n"


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. and Mrs. Brown met Dr. Green.", "So did I.", "J. K. Lee of the U.S. Navy left."],
        ['"Ask Prof. Ng."', "Hr. Weiß kam um 3. mal wieder.", "Why?", "No.", "Try."],
    ],
)
def test_cues_end_at_sentences_and_not_at_titles(sentences):
    assert list(map(text_of, cues(spoken(" ".join(sentences)), CueLimits()))) == sentences


@pytest.mark.parametrize("width", range(12, 30))
def test_no_line_is_too_wide_or_ends_at_a_title(width):
    text = "We met Mr. Brown and Dr. Green at St. Mary near the home of Mrs. White on Friday"
    lines = [
        line for line in subtitles.vtt(spoken(text), CueLimits(width)).splitlines()[1:] if "-->" not in line
    ]
    assert " ".join(lines).split() == text.split()
    assert all(len(line) <= width and not line.endswith(".") for line in lines)


def test_chinese_is_split_by_time_and_by_its_columns():
    words = spoken("今天天气很好我们一起去学校" * 5, pace=0.2)
    found = list(cues(words, CueLimits(20, 3)))
    assert "".join(map(text_of, found)) == text_of(words) and " " not in text_of(words)
    assert all(cue[-1].end - cue[0].start <= 3.001 for cue in found)
    assert (
        max(len(line) for line in subtitles.srt(words, CueLimits(20, 3)).splitlines() if not line.isascii())
        == 10
    )
