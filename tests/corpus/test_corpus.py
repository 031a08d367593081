import os
import sys

import numpy as np
import pytest
import soundfile

from earwitness.corpus.features import feature_reader
from earwitness.corpus.layout import load_corpus, load_speaker
from earwitness.corpus.transcripts import Line, read_transcripts
from earwitness.errors import InputError

CLEAN = "0 T/H:INTERACTIVE café au lait\n1 LU/HE:SURVIVAL\n10 LD/E:MUSICAL and/or 3\n"
LINES = {
    "0": Line("café au lait", "T/H:INTERACTIVE"),
    "1": Line("", "LU/HE:SURVIVAL"),
    "10": Line("and/or 3", "LD/E:MUSICAL"),
}


def read(folder, content):
    (folder / "transcripts.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_transcripts(load_speaker(folder))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t "),
        CLEAN.replace("\n", "\n \n"),
        CLEAN.rstrip(),
        CLEAN.lower(),
        "Transcripts of S-1\n\n" + CLEAN,
        "S-1\n" + CLEAN,
        CLEAN.replace("0 ", "0.wav ").replace("1 ", "1.WAV "),
        "S-1\n" + CLEAN.replace("0 ", "0.wav ").replace("1 ", "1.WAV "),
        "0" + CLEAN.replace("\n1", "\n001"),
    ],
)
def test_transcripts_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == LINES
    assert [line.lie for line in LINES.values()] == [0, 1, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1 T/H:X again", ":4: index 1 appears twice"),
        (CLEAN + "2 MAYBE/H:X so", ":4: unknown label 'MAYBE/H:X'"),
        (CLEAN + "2 LIE so", ":4: unknown label 'LIE'"),
        (CLEAN + "a wrapped line", ":4: 'a' is not an index"),
        ("just text\nmore text", ":1: 'just' is not an index"),
        (CLEAN.encode("latin-1"), ":1: not valid UTF-8"),
        ("0 plain".encode("utf-16-le"), "NUL bytes"),
    ],
)
def test_bad_transcripts_name_the_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_recordings_of_any_name_pair_with_unlabelled_lines(tmp_path):
    (tmp_path / "take one.WAV").touch()
    assert read(tmp_path, "take_one and/or so") == {"take_one": Line("and/or so")}


def test_ids_need_no_recordings_and_words_are_no_labels(tmp_path):
    assert read(tmp_path, "a-000 and/or:yes\nclip3 so") == {"a-000": Line("and/or:yes"), "clip3": Line("so")}


def test_near_misses_are_named_and_only_litter_is_hidden(tmp_path, caplog):
    for name in ("__ann/0.wav", "__ann/transcripts_Google.txt", "__ann/README.txt", "__MACOSX/0.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [speaker.name for speaker in load_corpus(tmp_path)] == ["__ann"]
    assert len(caplog.messages) == 1 and "transcripts_Google.txt: left out" in caplog.text


def test_systems_and_holes(tmp_path):
    for name in ("S-10/0.mfcc.npy", "S-2/transcripts.Kaldi.txt", "S-2/transcripts.w2v.2.txt", "S-2/3.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    first, second = load_corpus(tmp_path)
    assert (first.name, list(first.systems), first.reference) == ("S-2", ["Kaldi", "w2v.2"], None)
    assert second.utterances[0].audio is None and read_transcripts(second, "Kaldi") == {}
    (tmp_path / "S-2/03.flac").touch()
    with pytest.raises(InputError, match="clashes"):
        load_corpus(tmp_path)


@pytest.mark.parametrize(("rates", "common"), [((44100, 48000), 16000), ((44100, 8000), 8000)])
def test_a_corpus_is_brought_to_one_rate(run, tmp_path, rates, common):
    for rate in rates:
        (tmp_path / str(rate)).mkdir()
        soundfile.write(tmp_path / str(rate) / "a.wav", np.sin(np.arange(rate)) / 2, rate)
    speakers = load_corpus(tmp_path)
    reader = feature_reader(speakers)
    assert reader.rate == common
    computed = [reader(speaker.utterances[0]) for speaker in speakers]
    assert [frames.shape for frames in computed] == [(99, 13)] * 2
    for speaker in speakers:  # one at a time, so each is stored at its own rate
        run("features", speaker.folder)
    speakers = load_corpus(tmp_path)
    reader = feature_reader(speakers)
    assert reader.rate == common and np.array_equal([reader(s.utterances[0]) for s in speakers], computed)


@pytest.mark.skipif(sys.platform != "linux", reason="needs names of any bytes, and a limit on file size")
def test_features_of_an_odd_name_and_a_full_disk(python, tmp_path):
    import resource

    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(8000)) / 2, 16000)
    (tmp_path / "a.wav").rename(tmp_path / os.fsdecode(b"caf\xe9.wav"))
    command = ("-B", "-m", "earwitness", "features", tmp_path)
    full = python(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert full.returncode == 2 and len(list(tmp_path.iterdir())) == 1
    assert python(*command).returncode == 0 and np.load(next(tmp_path.glob("*.npy"))).shape == (49, 13)


def test_a_wholly_transposed_corpus_is_refused(tmp_path):
    for i in range(3):
        np.save(tmp_path / f"{i}.mfcc.npy", np.ones((13, 100)))
    speaker = load_speaker(tmp_path)
    with pytest.raises(InputError, match="transposed"):
        feature_reader([speaker])(speaker.utterances[0])
