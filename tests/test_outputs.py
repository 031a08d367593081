"""The one rule on writing, through every output flag of every command."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import a3_gmm
import a3_levenshtein
import train
from earwitness import __main__ as entry
from earwitness.commands import cli
from earwitness.outputs import atomic_write, write_text
from earwitness.speakers.voices import Voices

SCRIPTS = {"a3_gmm.py": a3_gmm.main, "a3_levenshtein.py": a3_levenshtein.main, "train.py": train.main}
CTC = "--model facebook/wav2vec2-base-960h"
WER = "samples/wer/reference.txt samples/wer/whisper-tiny.txt"
# (command, flag): the rest of a command line, and a name that fits.
OUTPUTS = {
    ("wer", "--html"): (WER, "out.html"),
    ("enroll", "--output"): ("corpus", "out.npz"),
    ("identify", "--plot"): ("voices.npz data/S-1 data/S-4", "out.svg"),
    ("diarize", "--output"): ("corpus/S-1/0.flac", "out.rttm"),
    ("diarize", "--plot"): ("corpus/S-1/0.flac", "out.png"),
    ("experiments", "--output"): ("--source corpus --splits 1", "out.txt"),
    ("experiments", "--plot"): ("--source corpus --splits 1", "out.png"),
    ("pca", "--output"): ("--source corpus --splits 1 --dimensions 2", "out.txt"),
    ("pca", "--plot"): ("--source corpus --splits 1 --dimensions 2", "out.pdf"),
    ("transcribe", "--output"): (f"samples/asr/word.flac {CTC}", "out.srt"),
    ("am", "--output"): ("train corpus --gmm-only", "out.npz"),
    ("align", "--output"): ("samples/asr/word.flac words.txt", "out.TextGrid"),
    ("lm train", "--output"): ("samples/text/trains.txt", "out.arpa"),
    ("lm convert", "--output"): ("model.arpa", "out.npz"),
    ("lm spellings", "--output"): (WER, "out.txt"),
    ("punctuation train", "--output"): ("samples/text/ferries.txt samples/text/held-out.txt", "out.npz"),
    ("punctuation restore", "--output"): ("marks.npz words.txt", "out.txt"),
    ("rescore", "--output"): ("lists.json --lm model.arpa", "out.txt"),
    ("phonemes", "--save"): ("", "out.npz"),
    ("phonemes", "--plot"): ("", "out.png"),
    ("lexicon", "--output"): ("samples/text/trains.txt", "out.txt"),
    ("train.py", "--save"): ("--epochs 1", "out.npz"),
    ("train.py", "--plot"): ("--epochs 1", "out.png"),
}
FOLDERS = {("augment", "--output"): "corpus", ("harvest", "--output"): "samples/asr/word.flac words.txt"}
INPUTS = set("--source --load --lm --reference --spellings --utt2spk --ctm --rooms --tune --adapt".split())
INPUTS |= {"--word-list", "--units", "--exceptions", "--lexicon", "--voices", "--rttm", "--punctuation"}
INPUTS |= {"--commands", "--data"}  # the store refuses a folder of other work


@pytest.fixture
def call(run, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("samples").symlink_to(root / "samples")
    Path("data").symlink_to(root / "data")
    for name in ("S-1", "S-2", "S-3"):
        shutil.copytree(root / "data" / name, f"corpus/{name}")
    Path("words.txt").write_text("information")

    def command(name, *words):
        words = " ".join(words).split()
        return run(*words, main=SCRIPTS[name]) if name in SCRIPTS else run(*name.split(), *words)

    return command


def test_every_flag_that_names_a_path_is_a_known_input_or_output(run, monkeypatch):
    parsers, found = [], set()
    monkeypatch.setattr(cli.Parser, "print_help", lambda self: parsers.append(self))
    actions = [f"lm {action}" for action in ("train", "perplexity", "clean", "convert", "spellings")]
    actions += [f"punctuation {action}" for action in ("train", "restore", "score")]
    for name in [*entry.COMMANDS, *actions, *SCRIPTS]:
        run("--help", main=SCRIPTS[name]) if name in SCRIPTS else run(*name.split(), "--help")
        for action in parsers[-1]._actions:
            if action.dest in parsers[-1].outputs:
                found.add((name, action.option_strings[-1]))
            elif action.type is Path and action.option_strings:
                assert action.option_strings[-1] in INPUTS, name
    assert found == {*OUTPUTS, *FOLDERS}


@pytest.mark.parametrize(("name", "flag"), OUTPUTS)
def test_no_run_loses_bytes_unless_forced(call, name, flag):
    rest, fitting = OUTPUTS[name, flag]
    if name == "identify":
        call("enroll", "corpus/S-1/0.flac corpus/S-1/1.flac corpus/S-2 -o voices.npz")
    if name == "punctuation restore":
        shutil.copy(Path(__file__).parent / "punctuation/punctuator-1.npz", "marks.npz")
    if name in ("rescore", "lm convert"):
        call("lm train", "samples/text/trains.txt -o model.arpa")
    if name == "rescore":
        call("transcribe", "samples/asr/word.flac --lm model.arpa --nbest 2 -o lists.json")
    for wrong in ("mine.wav", "mine.py"):
        assert "does not fit" in call(name, rest, flag, wrong).stderr and not Path(wrong).exists()
    Path(fitting).write_text("my work")
    assert call(name, rest, flag, fitting).returncode == call(name, rest, flag, fitting).returncode == 0
    written = Path(fitting).read_bytes()
    Path(fitting).write_text("given up")
    assert (
        call(name, rest, flag, fitting, "--force").returncode == 0 and Path(fitting).read_bytes() == written
    )
    assert [path.read_text() for path in Path().glob(f"{fitting}.~*")] == ["my work"]


@pytest.mark.parametrize(("name", "flag"), FOLDERS)
def test_a_folder_of_other_work_is_refused(call, name, flag):
    Path("out").mkdir()
    Path("out/mine.txt").write_text("my work")
    assert "holds other work" in call(name, FOLDERS[name, flag], flag, "out").stderr
    assert call(name, FOLDERS[name, flag], flag, "out", "--force").returncode == 0
    assert Path("out/mine.txt").read_text() == "my work"


def test_files_that_no_flag_names_follow_the_rule_too(call):
    own = Path("corpus/S-1/0.mfcc.npy").read_bytes()
    call("features", "corpus/S-1 --overwrite")
    assert Path("corpus/S-1/0.mfcc.npy.~1~").read_bytes() == own
    assert "left out" not in call("a3_gmm.py", "--source corpus").stderr
    assert "also an input" in call("transcribe", "corpus -o corpus/S-1/transcripts.txt --force").stderr


def test_a_dash_names_no_output(call):
    assert "needs a file's name" in call("lexicon", "corpus -o -").stderr and not Path("-").exists()


def test_a_backup_is_as_private_as_its_file_and_an_earlier_one_stays(tmp_path):
    (path := tmp_path / "a.txt").write_text("first")
    path.chmod(0o600)
    write_text(path, "second")
    with atomic_write(path) as stream:
        stream.write(b"third")
    files = sorted(tmp_path.iterdir())
    assert [file.read_text() for file in files] == ["third", "first", "second"]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_two_runs_that_add_at_once_lose_nobody(run, root, tmp_path):
    run("enroll", root / "data/S-1", "-o", path := tmp_path / "voices.npz")
    command = [sys.executable, "-m", "earwitness", "enroll", "-o", path, "--add"]
    children = [
        subprocess.Popen([*command, f"data/S-{n}"], cwd=root, stdout=subprocess.PIPE) for n in (2, 3, 4)
    ]
    assert [child.communicate() and child.returncode for child in children] == [0] * 3
    assert Voices.load(path).names == ["S-1", "S-2", "S-3", "S-4"]
