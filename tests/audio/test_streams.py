"""Long recordings: streaming gives what the whole would, in memory that does not hold the samples."""

import tracemalloc

import numpy as np
import pytest
import soundfile

from earwitness.audio import blocks, features, reading
from earwitness.audio.features import mfcc, read_mfcc
from earwitness.audio.reading import read_audio
from earwitness.corpus.layout import load_corpus
from earwitness.corpus.transcripts import read_transcripts
from earwitness.pipelines.augmenting import Plan, augment_corpus
from earwitness.speakers import speech
from earwitness.speakers.speech import read_speech
from earwitness.workers import Workers


@pytest.fixture(scope="module")
def said(root):
    return read_audio(root / "data/S-1/0.flac")[0]


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a few seconds a long recording."""

    def shrink():
        monkeypatch.setattr(reading, "BLOCK", 9001)
        monkeypatch.setattr(blocks, "_HELD", 20_000)

    return shrink


def corpus_of(folder, samples, rate=16000):
    (folder / "ann").mkdir(parents=True)
    soundfile.write(folder / "ann/0.wav", samples, rate)
    return folder


@pytest.mark.parametrize("count", [1, 400, 561, *(16382 * 160 + extra for extra in (400, 560, 561, 99_999))])
def test_streamed_mfccs_are_those_of_the_whole(said, count):
    samples = np.resize(said, count)
    np.testing.assert_allclose(read_mfcc((samples, 16000), 16000), mfcc(samples, 16000), atol=1e-3)


def test_speech_does_not_depend_on_blocks_or_on_zeros_at_the_ends(said, small_blocks, monkeypatch):
    whole = read_speech((said, 16000)).rows
    small_blocks()
    monkeypatch.setattr(speech, "_BLOCK", 7)
    assert np.abs(read_speech((np.pad(said, 30_000), 16000)).rows - whole.astype(int)).max() <= 1


def test_copies_do_not_depend_on_blocks(said, small_blocks, tmp_path):
    source = corpus_of(tmp_path / "in", said)
    augment_corpus(source, tmp_path / "whole", Plan(snr=20))
    small_blocks()
    augment_corpus(source, tmp_path / "streamed", Plan(snr=20))
    for name in (f"ann/0~aug{number}.wav" for number in range(1, 7)):
        whole, streamed = (soundfile.read(tmp_path / folder / name)[0] for folder in ("whole", "streamed"))
        np.testing.assert_allclose(streamed, whole, atol=1e-4)


@pytest.mark.parametrize(
    "job",
    [
        lambda corpus: read_speech(corpus / "ann/0.wav"),
        lambda corpus: read_mfcc(corpus / "ann/0.wav", 48000),
        lambda corpus: augment_corpus(corpus, corpus.with_suffix(".out"), Plan((1.1,), False, snr=20)),
    ],
)
def test_memory_does_not_hold_the_samples(said, small_blocks, tmp_path, job, monkeypatch):
    small_blocks()
    monkeypatch.setattr(speech, "_STRETCH_SECONDS", 10)
    monkeypatch.setattr(features, "_PART", 256)
    monkeypatch.setattr(features, "LOCAL", Workers(1))
    peaks = []
    for count in (2_000_000, 4_000_000):
        corpus = corpus_of(tmp_path / str(count), np.resize(np.repeat(said, 3), count), 48000)
        tracemalloc.start()
        job(corpus)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2_000_000  # a quarter of the extra samples' bytes


def test_stretches_and_files_of_other_names_are_augmented_under_their_index(said, tmp_path):
    folder = corpus_of(tmp_path / "in", said) / "ann"
    audio = folder / "0.wav"
    (folder / "utt2spk").write_text("2 ann\n")
    (folder / "transcripts.Kaldi.txt").write_text("2 two\n")
    (folder / "wav.scp").write_text("2 0.wav\n")
    assert augment_corpus(folder, tmp_path / "whole", Plan((0.9,), False)).copies == 1
    assert (tmp_path / "whole/ann/2.wav").read_bytes() == audio.read_bytes()
    (folder / "segments").write_text("2 2 0.5 1.5\n")
    assert augment_corpus(folder, tmp_path / "cut", Plan((0.9,), False)).copies == 1
    assert np.array_equal(read_audio(tmp_path / "cut/ann/2.wav")[0], read_audio(audio)[0][8000:24000])
    for name in ("whole", "cut"):
        assert read_transcripts(*load_corpus(tmp_path / name), "Kaldi")["2"].text == "two"
