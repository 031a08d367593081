"""Kaldi data folders, lone files and two spellings of a name, through the commands that take them."""

import json
import re
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile

import a3_gmm
import a3_levenshtein
import train
from earwitness.corpus.finding import find_clips
from earwitness.corpus.layout import load_corpus
from earwitness.errors import InputError
from earwitness.speakers.voices import Voices

SPEAKERS = [f"S-{n}" for n in range(1, 6)]


@pytest.fixture
def twins(root, tmp_path, monkeypatch):
    """Five demo speakers as `course`, and as `data/train`: a Kaldi folder of one long recording each."""
    monkeypatch.chdir(tmp_path)
    Path("data/train").mkdir(parents=True)
    files = {name: [] for name in ("wav.scp", "segments", "utt2spk", "text", "transcripts.tiny.txt")}
    for name in SPEAKERS:
        folder = shutil.copytree(
            root / "data" / name, Path("course", name), ignore=shutil.ignore_patterns("*.npy", "*960h*")
        )
        (folder / "transcripts.whisper-tiny.txt").rename(folder / "transcripts.tiny.txt")
        clips = [soundfile.read(folder / f"{i}.flac", dtype="int16")[0] for i in range(10)]
        soundfile.write(f"long {name}.flac", np.concatenate(clips), 16000)
        ends = np.cumsum([0, *map(len, clips)]) / 16000
        files["wav.scp"].append(f"rec{name} long {name}.flac")
        files["segments"] += [
            f"{name}-{i} rec{name} {ends[i]} {ends[i + 1] if i < 9 else -1}" for i in range(10)
        ]
        files["utt2spk"] += [f"{name}-{i} {name}" for i in range(10)]
        for ours, theirs in (("text", "transcripts.txt"), ("transcripts.tiny.txt",) * 2):
            files[ours] += [f"{name}-{line}" for line in (folder / theirs).read_text().splitlines()]
    for name, lines in files.items():
        Path("data/train", name).write_text("\n".join(lines) + "\n")
    return "course", "data/train"


def test_a_kaldi_folder_gives_the_reports_of_the_same_corpus(run, twins):
    for main, flags in ((a3_gmm.main, []), (train.main, ["--epochs", 2])):
        course, kaldi = (run("--source", source, *flags, main=main).stdout for source in twins)
        assert course == kaldi != ""
    course, kaldi = (
        run("--source", source, main=a3_levenshtein.main).stdout.splitlines() for source in twins
    )
    assert course[-2:] == kaldi[-2:] and len(course) == 52
    for command in (["enroll", "-o", "v.npz", "--json"], ["identify", "v.npz"], ["lexicon"], ["lm", "clean"]):
        course, kaldi = (run(*command, source).stdout for source in twins)
        course, kaldi = (re.sub(r"(?m)^\S+: ", "", text) for text in (course, kaldi))  # less clips' names
        assert course.split()[-40:] == kaldi.split()[-40:] != []


def test_a_kaldi_folder_keeps_features_copies_and_transcripts(run, twins):
    report = run("--source", "data/train", main=a3_gmm.main)
    assert "Wrote 50" in run("features", "data/train").stdout
    assert all(u.features for speaker in load_corpus("data/train") for u in speaker.utterances)
    stored = run("--source", "data/train", main=a3_gmm.main)
    assert (stored.stdout, stored.stderr) == (report.stdout, report.stderr)
    assert "50 originals" in run("augment", "data/train", "-o", "more", "--speeds", 1.1, "--no-reverb").stdout
    first, second = (run("--source", source, main=a3_levenshtein.main) for source in ("more", "data/train"))
    assert first.stdout == second.stdout and "no reference" not in first.stderr
    for name in ("segments", "utt2spk", "text"):
        lines = Path("data/train", name).read_text().splitlines()
        Path("data/train", name).write_text("\n".join(lines[9:11]))
    run("transcribe", "data/train", "--model", "facebook/wav2vec2-base-960h", "--system", "new")
    assert [line.split()[0] for line in Path("data/train/transcripts.new.txt").read_text().splitlines()] == [
        "S-1-9",
        "S-2-0",
    ]


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("wav.scp", "x touch ran.txt |", "wav.scp:6: is a command"),
        ("wav.scp", "x audio.ark:17", "wav.scp:6: names no audio file"),
        ("wav.scp", "recS-1 again.wav", "wav.scp:6: the id 'recS-1' appears twice"),
        ("segments", "x recS-1 2 1", "segments:51: 2 to 1"),
        ("segments", "x recS-1 0,5 1,5", "segments:51: not a segment"),
        ("segments", "x elsewhere 0 1", "not in wav.scp"),
        ("segments", "x recS-1 0 1", "no speaker for 'x'"),
    ],
)
def test_bad_kaldi_lines_are_named(refused, twins, name, line, cause):
    with Path("data/train", name).open("a") as file:
        file.write(line)
    assert cause in refused("enroll", "data/train", "-o", "v.npz") and not Path("ran.txt").exists()


def test_kaldi_utterances_without_audio_are_named(run, twins):
    path = Path("data/train/segments")
    path.write_text("\n".join(path.read_text().splitlines()[2:]))
    assert (
        "no audio for 2 utterances of utt2spk, such as S-1-0" in run("enroll", twins[1], "-o", "v.npz").stderr
    )


def test_kaldi_ids_cannot_lead_out_of_a_folder(run, root, tmp_path):
    (source := tmp_path / "a/b/in").mkdir(parents=True)
    (source / "wav.scp").write_text(f"../../x {root / 'data/S-1/0.flac'}")
    (source / "utt2spk").write_text("../../x ../y")
    assert (
        run("features", source).returncode
        == run("augment", source, "-o", tmp_path / "a/b/out").returncode
        == 0
    )
    assert {path.relative_to(tmp_path).parts[:3] for path in tmp_path.rglob("*.*")} == {
        ("a", "b", "in"),
        ("a", "b", "out"),
    }


def test_enroll_takes_single_files(run, root, tmp_path):
    ada = shutil.copy(root / "data/S-3/0.flac", tmp_path / "ada.flac")
    files = root / "data/S-1/0.flac", root / "data/S-1/1.flac", ada, "-o", tmp_path / "v.npz", "--json"
    for flags, expected in (([], {"S-1": 2, "ada": 1}), (["--name", "Bo"], {"Bo": 3})):
        rows = json.loads(run("enroll", *files, *flags).stdout)["speakers"]
        assert {row["speaker"]: row["recordings"] for row in rows} == expected


def test_two_spellings_of_a_name_are_one_person(run, root, tmp_path):
    composed, apart = (unicodedata.normalize(form, "José") for form in ("NFC", "NFD"))
    for name, speaker, indices in ((composed, 1, "012"), (apart, 1, "345"), ("Bo", 3, "012345")):
        (tmp_path / "c" / name).mkdir(parents=True, exist_ok=True)
        for index in indices:
            shutil.copy(root / f"data/S-{speaker}/{index}.flac", tmp_path / "c" / name)
    run("enroll", tmp_path / "c", "-o", path := tmp_path / "v.npz")
    voices = Voices.load(path)
    assert voices.names == ["Bo", composed] and len(voices.speech[composed]) == 6
    voices.speech[apart] = voices.speech.pop("Bo")  # as a release that told the spellings apart stored them
    voices.save(path)
    assert len(Voices.load(path).speech[composed]) == 12
    if len(list((tmp_path / "c").iterdir())) == 3:  # macOS itself merges them
        with pytest.raises(InputError, match="accents stored apart"):
            load_corpus(tmp_path / "c")


def test_clips_are_found_at_any_depth_and_get_distinct_ids(tmp_path):
    for name in ("talk.wav", "talk.mp4", "my clip.m4a", "ann/01.wav", "ann/old/1.wav", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(find_clips([tmp_path, tmp_path / "talk.wav"])) == [
        "my_clip",
        "talk.mp4",
        "talk.wav",
        "ann-1",
        "old-1",
    ]
