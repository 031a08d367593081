"""The real wav2vec2 and whisper-tiny models, on the synthetic samples."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from earwitness.asr import network
from earwitness.asr.convolutions import speed_up
from earwitness.asr.pieces import RATE, Piece, pieces
from earwitness.asr.recogniser import WAV2VEC2, Recogniser
from earwitness.audio.reading import read_audio, resample
from earwitness.files import bundled
from earwitness.scoring.evaluation import score
from earwitness.transcripts.formats import read_kaldi
from earwitness.workers import Workers

TINY = "openai/whisper-tiny"
SAMPLES = bundled("samples") / "asr"
SAID = read_kaldi(SAMPLES / "reference.txt")
WORD = SAMPLES / "word.flac"
both = pytest.mark.parametrize("model", [TINY, WAV2VEC2])


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clip(name):
    return read_audio(SAMPLES / f"{name}.flac")[0]


def test_pieces_tile_the_recording_and_are_cut_in_pauses():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=100 * RATE).astype(np.float32)
    samples.reshape(-1, 10 * RATE)[:, : RATE // 2] *= 0.01
    cut = list(pieces(np.array_split(samples, 37)))
    assert np.array_equal(np.concatenate([piece.samples[piece.own] for piece in cut]), samples)
    assert [piece.span for piece in cut] == [piece.span for piece in pieces([samples])]
    assert all(len(piece.samples) <= 30 * RATE and piece.span[0] % 10 < 0.5 for piece in cut)


@both
def test_a_long_stereo_recording_has_each_word_once_and_on_time(model):
    gap = np.zeros(27 * RATE, np.float32)
    samples = resample(np.concatenate([clip("sentence"), gap, clip("slow"), clip("word")]), RATE, 44100)
    soundfile.write("long.wav", np.stack([samples, 0.5 * samples], 1), 44100)
    result = Recogniser(model).transcribe("long.wav")
    assert len(result.segments) == 1 + (model == WAV2VEC2)  # Whisper's one window holds all the speech
    assert (
        score(" ".join([SAID["sentence"], SAID["slow"], SAID["word"]]), result.text, normalize="english").wer
        < 0.3
    )
    texts = [word.text.lower().strip(".,") for word in result.words]
    assert [texts.count(word) for word in ("next", "minutes", "please", "luggage", "information")] == [1] * 5
    starts = {word.text.lower().strip(".,"): word.start for word in result.words}
    assert starts["please"] == pytest.approx(len(clip("sentence")) / RATE + 27.15, abs=0.3)
    assert starts["information"] == pytest.approx(result.seconds - 1, abs=0.3)


def test_a_word_cut_in_two_is_kept_by_one_piece():
    samples, recogniser = clip("word"), Recogniser(WAV2VEC2)
    for cut in (len(samples) // 3, 2 * len(samples) // 3):
        halves = [Piece(samples, 0, own) for own in (slice(0, cut), slice(cut, len(samples)))]
        assert [word.text for half in halves for word in recogniser.recognise(half).words] == ["information"]


@both
def test_silence_and_noise_have_no_text(model, run):
    rng, time = np.random.default_rng(0), np.arange(3 * RATE) / RATE
    click = np.where((time > 1) & (time < 1.01), 0.5, 1e-4) * rng.normal(size=len(time))
    sounds = {
        "zeros": 0 * time,
        "hiss": rng.normal(0, 0.01, len(time)),
        "hum": 0.1 * np.sin(314 * time),
        "click": click,
        "swell": rng.normal(0, 0.01, len(time)) * np.maximum(time - 1, 0),
        "blip": time[:9],
    }
    for name, samples in sounds.items():
        soundfile.write(f"{name}.wav", samples, RATE)
    assert run("transcribe", *(f"{name}.wav" for name in sounds), "--model", model).stdout.split() == list(
        sounds
    )


@pytest.mark.parametrize("packs", {False, torch.backends.mkldnn.is_available()})
@pytest.mark.parametrize("kind", ["Wav2Vec2", "Hubert", "WavLM"])
def test_the_faster_layers_equal_transformers(kind, packs, tmp_path, monkeypatch):
    import transformers

    monkeypatch.setattr(network, "PACKS", packs)
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "intermediate_size": 8, "conv_dim": [16] * 7}
    config = getattr(transformers, f"{kind}Config")(conv_bias=packs, **sizes)
    original = transformers.AutoModelForCTC.from_config(config).eval()
    original.save_pretrained(tmp_path)
    ours = network.load_network(transformers.AutoModelForCTC, str(tmp_path), exact=True)
    speed_up(ours.base_model)
    for frames in (1, 32, 33, 127, 128, 129, 256):  # around the ends of blocks
        samples = torch.randn(1, 320 * frames + 80 + frames) + 0.5
        with torch.no_grad():
            torch.testing.assert_close(ours(samples).logits, original(samples).logits, atol=1e-4, rtol=1e-3)


def test_results_depend_neither_on_the_batch_nor_on_where_they_run(scheduler):
    recogniser, paths = Recogniser(TINY), [WORD, SAMPLES / "sentence.flac", WORD]
    alone = [recogniser.transcribe(path, Workers(1)) for path in paths]
    assert list(recogniser.transcribe_all(paths, Workers(3))) == alone
    assert list(recogniser.transcribe_all(paths, Workers(scheduler=scheduler))) == alone


def test_a_language_model_mends_words_and_its_lists_rescore_alike(run):
    run("lm", "train", bundled("samples") / "text/trains.txt", "-o", "m.arpa")
    assert (
        "will leave from platform"
        not in run("transcribe", SAMPLES / "sentence.flac", "--model", WAV2VEC2).stdout
    )
    run("transcribe", SAMPLES / "sentence.flac", "--lm", "m.arpa", "--nbest", 5, "-o", "lists.json")
    (result,) = json.loads(Path("lists.json").read_bytes())["clips"]
    assert "will leave from platform" in result["text"]
    assert len({entry["text"] for entry in result["segments"][0]["nbest"]}) == 5
    assert run("rescore", "lists.json", "--lm", "m.arpa").stdout == f"sentence {result['text']}\n"


def test_the_default_report_is_scored_and_spares_a_students_writing(run, refused, tmp_path):
    result, report = run("transcribe", "--model", TINY), tmp_path / "asrPipeline.txt"
    assert report.read_text() == result.stdout
    counts = score(
        re.findall("said: (.*)", result.stdout), re.findall("heard: (.*)", result.stdout), normalize="english"
    )
    assert f"Overall: WER {counts.wer:.2%}" in result.stdout
    assert all(part in result.stdout for part in (TINY, "synthetic", "word: 1.1 s", "Real-time factor"))
    assert run("transcribe", WORD, "--model", TINY, "--reference", SAMPLES / "reference.txt").returncode == 0
    report.write_text(result.stdout + "My own remarks.\n")
    assert "--force" in run("transcribe", "--model", TINY).stderr
    assert max(tmp_path.glob("asrPipeline.txt.~*~")).read_text().endswith("My own remarks.\n")


def test_equal_names_get_their_own_subtitles(run, refused, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy(WORD, tmp_path / folder / "my clip.flac")
    command = "transcribe", "a", "b", "--model", WAV2VEC2, "--format", "srt"
    assert "give --output a folder" in refused(*command)
    run(*command, "-o", ".")
    assert (tmp_path / "b-my_clip.srt").read_text().endswith("\ninformation\n\n")
    (tmp_path / "b-my_clip.srt").write_text("edited")
    run(*command, "-o", ".")
    assert [path.read_text() for path in tmp_path.glob("*~")] == ["edited"]


def test_an_unreadable_clip_is_named_and_the_rest_are_kept(run, tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    result = run("transcribe", "bad.wav", WORD, "lost.wav", "--model", WAV2VEC2)
    assert (result.returncode, result.stdout) == (2, "word information\n")
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == ["bad.wav", "lost.wav"]


def test_a_corpus_resumes_and_keeps_finished_files(run, tmp_path, monkeypatch):
    for speaker in ("S-1", "S-2"):
        (folder := tmp_path / "corpus" / speaker).mkdir(parents=True)
        (folder / "transcripts.txt").write_text("0 T/H:X Information\n1 LU/H:X Information\n")
        for index in "01":
            shutil.copy(WORD, folder / f"{index}.flac")
    calls, recognise = [], Recogniser.recognise

    def interrupted_once(self, piece):
        calls.append(piece)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return recognise(self, piece)

    monkeypatch.setattr(Recogniser, "recognise", interrupted_once)
    command = "transcribe", "corpus", "--model", WAV2VEC2, "--jobs", 1
    first, second = (
        tmp_path / "corpus" / name / "transcripts.wav2vec2-base-960h.txt" for name in ("S-1", "S-2")
    )
    assert run(*command).returncode == 130
    assert not second.exists()
    first.write_text("0 edited\n")
    assert "kept the existing" in run(*command).stderr
    assert (len(calls), first.read_text()) == (5, "0 edited\n")
    assert second.read_text() == "0 T/H:X information\n1 LU/H:X information\n"
    (first.parent / "1.flac").write_text("damaged")
    assert run(*command, "--force").returncode == 2
    assert first.read_text() == "0 T/H:X information\n"
    shutil.copy(WORD, first.parent / "1.flac")
    edited = shutil.copytree(tmp_path / "corpus", tmp_path / "edited") / "S-1" / first.name
    edited.write_text("0 edited\n")
    os.utime(edited, (edited.stat().st_mtime + 2,) * 2)  # later, even by a coarse clock
    run("transcribe", "edited", *command[2:])
    assert edited.read_text() == "0 edited\n"
    assert run(*command).returncode == 0
    assert first.read_text() == second.read_text()
    assert not list(tmp_path.glob("corpus/*/.*"))


def test_bad_settings_get_one_line(refused, tmp_path, monkeypatch):
    (tmp_path / "m.arpa").write_text("\\data\\\nngram 1=1\n\\1-grams:\noops\n")
    assert "cannot use a language model" in refused("transcribe", WORD, "--model", TINY, "--lm", "m.arpa")
    assert "m.arpa:4: found 'oops'" in refused("transcribe", WORD, "--lm", "m.arpa")
    assert "no language 'xx'" in refused("transcribe", WORD, "--model", TINY, "--language", "xx")
    assert "--nbest needs --lm" in refused("transcribe", WORD, "--nbest", 3)
    shutil.copy(WORD, "own.flac")
    assert "also an input" in refused("transcribe", "own.flac", "-o", "own.flac")
    assert "cannot load this model" in refused("transcribe", WORD, "--model", tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install ".[asr]"' in refused("transcribe", WORD, "--model", "any")


def test_an4_is_recognised_better_with_its_own_language_model(run, shared):
    speaker = shared / "data/an4/test" / "fcaw"
    run("lm", "train", shared / "data/an4/train", "-o", "m.arpa")
    reports = [
        run("transcribe", *speaker.glob("[0-5].flac"), "--reference", speaker, *how).stdout
        for how in (["--model", WAV2VEC2], ["--lm", "m.arpa"])
    ]
    greedy, searched = (float(re.search(r"Overall: WER ([\d.]+)", report)[1]) for report in reports)
    assert searched < greedy / 2


@pytest.mark.parametrize("name", ["word", "sentence", "slow"])
def test_long_silences_do_not_garble_a_ctc_model(name, tmp_path):
    recogniser, gap = Recogniser(WAV2VEC2), np.zeros(9 * RATE)
    soundfile.write(tmp_path / "a.wav", np.concatenate([gap, clip(name), gap]), RATE)
    alone, padded = (
        recogniser.transcribe(path).words for path in (SAMPLES / f"{name}.flac", tmp_path / "a.wav")
    )
    assert score(" ".join(w.text for w in alone), " ".join(w.text for w in padded), unit="char").wer < 0.1
    assert padded[0].start == pytest.approx(9 + alone[0].start, abs=0.1)


def test_an_output_never_replaces_a_recording_or_a_corpus_reference(refused, root, tmp_path):
    corpus = shutil.copytree(root / "data/S-1", tmp_path / "corpus/S-1").parent
    reference, notes = corpus / "S-1/transcripts.txt", shutil.copy(root / "README.md", tmp_path)
    assert "does not fit" in refused("transcribe", "-o", corpus / "S-1/0.flac", WORD)
    assert "also an input" in refused("transcribe", corpus, "--reference", corpus, "-o", reference)
    assert "also an input" in refused("lm", "train", corpus, "-o", reference)
    assert "does not fit" in refused("lm", "train", corpus, "-o", notes)
