import json
import re

import numpy as np
import pytest
import soundfile
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

import earwitness
from benchmarks import diarisation_accuracy
from earwitness import Turn, Word, read_rttm, with_speakers
from earwitness.scoring.diarisation import TurnErrors, turn_errors
from earwitness.speakers.clustering import cluster
from earwitness.transcripts.timed import transcript_of
from earwitness.transcripts.writing import render

CTC = "facebook/wav2vec2-base-960h"


def truth(talk):
    return read_rttm(talk.with_suffix(".rttm"))["talk"]


@pytest.mark.parametrize("seed", range(20))
def test_the_error_rate_is_pyannotes(seed):
    rng, sides, oracles = np.random.default_rng(seed), [], []
    for count in rng.integers(1, 5, 2):
        edges = {str(speaker): np.sort(rng.uniform(0, 90, 8)).reshape(-1, 2) for speaker in range(count)}
        sides.append([Turn(*span, speaker) for speaker, spans in edges.items() for span in spans])
        oracles.append(Annotation())
        for start, end, speaker in sides[-1]:
            oracles[-1][Segment(start, end), speaker] = speaker
    metric = DiarizationErrorRate(collar=0.5, skip_overlap=True)
    parts, ours = metric(*oracles, uem=Timeline([Segment(0, 90)]), detailed=True), turn_errors(*sides)
    expected = [parts[name] for name in ("total", "missed detection", "false alarm", "confusion")]
    assert [ours.speech, ours.missed, ours.false_alarm, ours.confused] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("voices", [1, 2, 7, 20])
@pytest.mark.parametrize("scale", [0.01, 100])
def test_planted_voices_are_counted_at_any_scale(voices, scale):
    rng = np.random.default_rng(voices)
    owners = np.repeat(rng.permutation(np.arange(6 * voices) % voices), 5)
    vectors = scale * (5 + rng.normal(size=(voices, 100))[owners] + rng.normal(size=(len(owners), 100)))
    spans = 150 * np.arange(len(owners))[:, None] + [0, 150]
    labels, _ = cluster(vectors, spans, np.full(len(owners), 1.5), 1.2)
    assert len(set(labels)) == len(set(zip(labels, owners, strict=True))) == voices


def test_turns_as_text_json_and_rttm(run, talk, tmp_path):
    result = run("diarize", talk, "-o", path := tmp_path / "t.rttm", "--plot", tmp_path / "t.svg")
    turns = read_rttm(path)["talk"]
    assert turn_errors(truth(talk), turns).rate < 0.05 and "talk: 2 speakers" in result.stdout
    (clip,) = json.loads(run("diarize", talk, "--json").stdout)["clips"]
    assert [turn["start"] for turn in clip["turns"]] == [turn.start for turn in turns]
    assert sum(clip["speakers"].values()) == pytest.approx(sum(end - start for start, end, _ in turns))
    text = run("diarize", talk, "--reference", path).stdout
    assert re.search(r"Speaker 1 +0:00\.\d +0:0\d\.\d\n", text) and "error 0.0%" in text


def test_times_survive_leading_silence_and_another_rate(talk):
    samples, rate = earwitness.read_audio(talk, 22050)
    turns = earwitness.diarize((np.pad(samples, (7 * rate, 0)), rate))
    assert turn_errors([Turn(a + 7, b + 7, name) for a, b, name in truth(talk)], turns).rate < 0.05


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_given_number_of_speakers_is_kept(talk, onnx_file, count):
    for model in (None, onnx_file("toy.onnx")):
        assert len({turn.speaker for turn in earwitness.diarize(talk, count, model=model)}) == count


def test_enrolled_voices_are_named_and_the_rest_numbered(talk, demo):
    turns = earwitness.diarize(talk, voices=earwitness.enroll(sorted(demo.glob("enrol/S-[1-6]"))))
    assert list(dict.fromkeys(turn.speaker for turn in turns)) == ["S-1", "Speaker 1"]


def test_one_voice_is_one_speaker_and_silence_or_a_tune_is_none(root, intrusions):
    alone = np.concatenate([earwitness.read_audio(path, 16000)[0] for path in root.glob("data/S-4/*.flac")])
    for samples in (alone, np.tile(alone, 4)):
        assert {turn.speaker for turn in earwitness.diarize((samples, 16000))} == {"Speaker 1"}
    for samples in (0 * alone, *(np.tile(sound, 5) for sound in intrusions.values())):
        assert earwitness.diarize((samples, 16000)) == []


def test_identify_says_when_a_clip_holds_two_voices(run, voices_file, talk, demo):
    first, second = run("identify", voices_file, talk, demo / "test/S-1/7.flac").stdout.splitlines()
    assert "more than one voice" in first and "more than one" not in second


def test_transcripts_carry_speakers(run, talk, tmp_path):
    lines = run("transcribe", talk, "--model", CTC, "--diarize").stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == ["Speaker 1", "Speaker 2"] * 6
    given = "--rttm", talk.with_suffix(".rttm")
    for name in ("t.srt", "t.vtt", "t.json"):
        run("transcribe", talk, "--model", CTC, *given, "-o", tmp_path / name)
        (read,) = earwitness.read_transcript_file(tmp_path / name).values()
        assert [turn.words[0].speaker for turn in read.turns] == ["S-1", "S-8"] * 6, name
        assert [turn.text for turn in read.turns] == [line.split(": ")[1] for line in lines]


def test_a_word_goes_to_the_turn_it_overlaps_most_and_names_stay_text():
    words = [Word("a", 0, 1), Word("b", 2.2, 2.4), Word("c", 2.8, 4), Word("d", 9, 10)]
    told = with_speakers(transcript_of(words), [Turn(0, 3, "<Ann>"), Turn(2, 5, "Bo")])
    assert [word.speaker for word in told.words] == ["<Ann>", "<Ann>", "Bo", "Bo"]
    assert "<v &lt;Ann&gt;>a" in "".join(render({"x": told}, "vtt"))


def test_music_is_announced_and_not_transcribed(run, intrusions, tmp_path):
    soundfile.write(path := tmp_path / "tune.wav", np.tile(intrusions["tune"], 3) / 10, 16000)
    for model in (CTC, "openai/whisper-tiny"):
        result = run("transcribe", path, "--model", model)
        assert result.stdout == "tune\n" and "only music or tones" in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SPEAKER talk 1 0.5 1.0", "not an RTTM line"),
        ("SPEAKER talk 1 0.5 -1 <NA> <NA> ann <NA> <NA>", "not a time"),
        ("SPEAKER talk 1 nan 1 <NA> <NA> ann <NA> <NA>", "not a time"),
        ("SPEAKER talk 1 0.5 1 <NA> <NA> <NA> <NA> <NA>", "names no speaker"),
        ("0.5 1.5 ann", "not an RTTM line"),
    ],
)
def test_a_malformed_rttm_line_is_named(refused, talk, tmp_path, line, cause):
    (path := tmp_path / "t.rttm").write_text(f";; made by hand\n{line}\n")
    assert re.search(rf"t\.rttm:2: .*{cause}", refused("transcribe", talk, "--rttm", path))


def test_rttm_as_other_tools_write_it(tmp_path):
    lines = (
        "SPKR-INFO a 1 <NA> <NA> <NA> unknown ann <NA>",
        "SPEAKER\ta\t1\t2\t1,5\t<NA>\t<NA>\tAnn Lee\t<NA>\t<NA>",
    )
    (path := tmp_path / "t.rttm").write_text(
        "\r\n".join([*lines, "", "SPEAKER a 1 0 1 <NA> <NA> 7 0.9"]), "utf-16"
    )
    assert read_rttm(path) == {"a": [Turn(0, 1, "7"), Turn(2, 3.5, "Ann Lee")]}


def test_more_speakers_than_the_speech_can_hold(refused, root):
    assert "cannot hold 9 speakers" in refused("diarize", root / "data/S-1/0.flac", "--speakers", 9)


def test_calls_have_fewer_errors_than_the_resemblyzer_pipeline(shared):
    errors = (
        turn_errors(diarisation_accuracy.reference(p), earwitness.diarize(p))
        for p in diarisation_accuracy.CALLS
    )
    assert sum(errors, TurnErrors()).rate < 0.258
