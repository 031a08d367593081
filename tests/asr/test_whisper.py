"""Whisper's engine against transformers, and all that keeps speech from being lost or translated."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from earwitness import notes, read_transcript_file, score
from earwitness.asr.pieces import RATE
from earwitness.asr.recogniser import Recogniser
from earwitness.asr.whisper import drafting, listening
from earwitness.asr.whisper.conversion import cache_folder
from earwitness.asr.whisper.engine import Reading, log_mels
from earwitness.asr.whisper.windows import SECOND, Window, windows
from earwitness.audio.reading import read_audio
from earwitness.corpus.references import read_references
from earwitness.files import bundled
from earwitness.transcripts.timed import Segment

TINY = "openai/whisper-tiny"
SAMPLES = bundled("samples") / "asr"
SAID = read_references(SAMPLES / "reference.txt")


def clip(name):
    return read_audio(SAMPLES / f"{name}.flac")[0]


def joined(*parts, pause=0.5):
    return np.concatenate(
        [x for part in parts for x in (part, np.zeros(int(pause * RATE), np.float32))]
    ), RATE


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    """A folder that holds whisper-tiny, with changes to its generation settings, and a cache of its own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def make(without=(), **changes):
        source = Path(transformers.utils.cached_file(TINY, "model.safetensors")).parent
        (folder := tmp_path / "tuned").mkdir(exist_ok=True)
        for path in (path for path in source.iterdir() if not path.name.startswith(without)):
            shutil.copyfile(path, folder / path.name)
        settings = json.loads((source / "generation_config.json").read_bytes()) | changes
        (folder / "generation_config.json").write_text(json.dumps(settings))
        return str(folder)

    return make


def test_the_engine_computes_what_transformers_does():
    processor = transformers.WhisperProcessor.from_pretrained(TINY)
    original = transformers.WhisperForConditionalGeneration.from_pretrained(TINY, attn_implementation="eager")
    mels = processor(clip("slow"), sampling_rate=RATE, return_tensors="pt").input_features
    np.testing.assert_allclose(log_mels(clip("slow"), 80), mels[0], atol=2e-3)
    with torch.inference_mode():
        tokens = [50258, 50259, 50359, 50363, *original.generate(mels, language="en")[0].tolist()[:6]]
        output = original(mels, decoder_input_ids=torch.tensor([tokens]), output_attentions=True)
    expected = output.logits[0, -1].softmax(0)
    attention = [
        output.cross_attentions[i][0, head, -1] for i, head in original.generation_config.alignment_heads
    ]
    for float32, tolerance in ((True, 1e-3), (False, 0.15)):
        engine = Recogniser(TINY, float32=float32).load()[0].engine
        reading = Reading(engine, engine.hear(clip("slow")))
        reading.read(tokens[:-1])
        scores, listened = reading.read(tokens[-1:])
        np.testing.assert_allclose(np.exp(scores[0]), expected, atol=tolerance)
        np.testing.assert_allclose(listened, np.array(attention), atol=tolerance)


def test_a_converted_model_needs_neither_torch_nor_the_hub_and_sends_no_telemetry(python, tmp_path):
    Recogniser(TINY).load()
    (tmp_path / "earwitness").symlink_to(cache_folder(TINY).parents[1])
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ORT_")} | {
        "XDG_CACHE_HOME": str(tmp_path),
        "HOME": str(tmp_path),
    }
    result = python(
        "-X",
        "importtime",
        "-m",
        "earwitness",
        "transcribe",
        SAMPLES / "word.flac",
        "--model",
        TINY,
        env=environment,
    )
    assert "nformation" in result.stdout and not any(
        f" {name}\n" in result.stderr for name in ("torch", "huggingface_hub")
    )
    assert [path.name for path in tmp_path.iterdir()] == ["earwitness"]  # telemetry would keep its queue here


def test_windows_are_full_hold_all_the_speech_and_keep_its_times():
    samples, _ = joined(*[clip("sentence")] * 20, pause=4)
    cut = list(windows(np.array_split(samples, 37)))
    assert all(23 * SECOND <= len(window) <= 30 * SECOND for window in cut[:-1]) and len(cut) <= 5
    rebuilt = np.zeros((-(-len(samples) // 320), 320), np.float32)
    for window in cut:
        rebuilt[window.places] = window.frames
    assert np.array_equal(rebuilt.ravel()[: len(samples)], samples) and cut[-1].ends == len(samples) / RATE


def test_loud_noise_between_words_is_not_cut_out():
    samples, _ = joined(clip("sentence"), clip("slow") / 3, pause=3)
    noisy = samples + np.random.default_rng(0).normal(0, clip("sentence").std(), len(samples))
    assert sum(map(len, windows([noisy.astype(np.float32)]))) >= len(samples) // 320


@pytest.mark.parametrize(
    ("tokens", "pace", "kept"),
    [
        ([9, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5], 0, 6),  # a loop, long before it would end
        ([9, *[7] * 8], 0, 2),
        ([9, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5], 10, None),  # said twice
        ([*[1, 2, 3] * 10], 50 / 36, None),  # one letter's bytes again and again, at 36 tokens a second
        ([1, 2, 3, 1, 2, 4, 1, 2, 5, 1, 2, 3], 0, None),
    ],
)
def test_only_repeats_that_stand_still_are_a_loop(tokens, pace, kept):
    assert drafting.stalled(tokens, [round(pace * i) for i in range(len(tokens))]) == kept


def test_a_window_with_more_tokens_than_fit_is_finished(monkeypatch):
    recogniser, recording = Recogniser(TINY), joined(clip("sentence"), clip("slow"))
    whole = recogniser.transcribe(recording).text
    monkeypatch.setitem(recogniser.load()[0].engine.settings, "positions", 4 + len(whole.split()) // 2)
    assert score(whole, recogniser.transcribe(recording).text, normalize="english").wer < 0.2


def test_repeats_and_a_quiet_voice_are_all_written():
    words = Recogniser(TINY).transcribe(joined(*[clip("sentence")] * 4, clip("slow") / 32)).words
    texts = [word.text.lower().strip(".,") for word in words]
    assert (texts.count("minutes"), texts.count("luggage")) == (4, 1)
    assert [word.start for word in words] == sorted(word.start for word in words)


def test_speech_that_gets_no_words_is_reported_by_its_times(monkeypatch):
    monkeypatch.setattr(listening, "_believed", lambda *_: False)
    with notes() as heard:
        result = Recogniser(TINY).transcribe(joined(np.zeros(40 * RATE, np.float32), clip("sentence")))
    ((start, end),) = result.missed
    assert (
        40 < start < 41 and end > 43 and f"speech at {start:.1f}-{end:.1f} s" in heard[0] and not result.text
    )


def test_an_unclear_window_takes_the_recordings_language_and_a_clear_one_keeps_its_own():
    def part(**odds):
        window, likeliest = Window(*[np.ones(500, bool)] * 3), max(odds, key=odds.get)
        return listening.Heard([Segment(0, 1, language=likeliest)], [], Counter(odds), window, 9.0)

    parts = [part(lv=0.95), part(lt=0.6, lv=0.3), part(lv=0.6, lt=0.3), part(zh=0.7, lv=0.05)]
    result = listening.settle(parts, lambda again: [part(**{window.language: 1}) for window in again])
    assert [segment.language for segment in result.segments] == ["lv", "lv", "lv", "zh"]


@pytest.mark.parametrize(
    ("changes", "language"),
    [({"language": "german"}, "de"), ({"forced_decoder_ids": [[1, 50265], [2, 50358]]}, "fr"), ({}, "en")],
)
def test_a_tuned_models_own_language_is_obeyed(tuned, changes, language):
    folder = tuned(**changes)
    assert Recogniser(folder).transcribe(SAMPLES / "sentence.flac").segments[0].language == language
    assert (
        Recogniser(folder, language="es").transcribe(SAMPLES / "sentence.flac").segments[0].language == "es"
    )


def test_openais_own_config_forces_no_language(tuned):
    Path(folder := tuned(), "generation_config.json").unlink()
    assert Recogniser(folder).load()[0].language is None


def test_a_folder_is_converted_again_when_it_changes(tuned, tmp_path):
    for language in ("de", "fr"):
        assert Recogniser(tuned(language=language)).load()[0].language == language
    assert len(list(tmp_path.glob("cache/earwitness/*/*"))) == 1


def test_a_folder_with_no_tokenizer_gets_one_line(tuned, refused):
    folder = tuned(without=("tokenizer", "vocab", "merges", "added", "special"))
    assert "tokenizer" in refused("transcribe", SAMPLES / "word.flac", "--model", folder)


def test_a_prompt_sets_a_spelling_and_words_have_confidence(run, refused, tmp_path):
    command = "transcribe", SAMPLES / "sentence.flac", "--model", TINY
    run(*command, "--prompt", "PLATFORM SEVEN. THE NEXT TRAIN WILL LEAVE.", "-o", tmp_path / "a.json")
    prompted = read_transcript_file(tmp_path / "a.json")["sentence"]
    assert prompted.text.isupper() and not run(*command).stdout.split(None, 1)[1].isupper()
    assert all(0 < word.confidence <= 1 for word in prompted.words) and prompted.segments[0].language == "en"
    assert "shorten it" in refused(*command, "--prompt", "word " * 300)


def test_a_long_recording_of_several_speakers_is_whole(shared):
    corpus = shared / "data/librispeech/enrol"
    said, readers = read_references(corpus), sorted(path.name for path in corpus.iterdir())[-14:]
    result = Recogniser(TINY).transcribe(
        joined(*(read_audio(corpus / name / "4.flac")[0] for name in readers), pause=0)
    )
    counts = score(" ".join(said[f"{name}-4"] for name in readers), result.text, normalize="english")
    assert counts.deletions < 0.02 * counts.words and counts.wer < 0.13


def test_the_default_model_follows_a_change_of_language(shared, run, tmp_path):
    cases, english = shared / "cases/recordings", shared / "data/librispeech/enrol/118/2.flac"
    mixed = Recogniser().transcribe(
        joined(*(read_audio(path, RATE)[0] for path in (english, cases / "de.flac")))
    )
    assert "apparent miracles" in mixed.text and "über das Wetter" in mixed.text
    assert [segment.language for segment in mixed.segments] == ["en", "de"]
    result = run("transcribe", cases / "zh.flac", "-o", tmp_path / "zh.srt", "--cue-seconds", 5)
    chinese = read_transcript_file(tmp_path / "zh.srt")["zh"].segments
    assert "language is zh" in result.stderr and "北京" in "".join(
        cue.text.replace(" ", "") for cue in chinese
    )
    assert all(cue.end - cue.start <= 5 for cue in chinese)
