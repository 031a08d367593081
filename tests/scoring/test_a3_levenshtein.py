import random
import re
import statistics
from collections import Counter

import pytest
from rapidfuzz.distance.Levenshtein import distance

import a3_levenshtein
from a3_levenshtein import Levenshtein
from earwitness.errors import InputError

REFERENCE = """\
0 T/H:INTERACTIVE   yes./ I did./
3 LU/HE:SURVIVAL   so: / we<~> hiked a bi- -/ a bit<LG>./ <OTP> wow./ </OTP> -cause I like the U.S.A./
10 T/H:INTERACTIVE <SN>
"""
KALDI = """\
3 LU/HE:SURVIVAL  so we <unk> a bit [laughter]  'cause i like the u._s._a.
10 T/H:INTERACTIVE uh
0 T/H:INTERACTIVE yes i did
"""
GOOGLE = """\
0 T/H:INTERACTIVE
3 LU/HE:SURVIVAL   We hiked a bit, cuz I like the USA.
"""


@pytest.fixture
def corpus(tmp_path):
    def add(speaker, **files):
        (tmp_path / speaker).mkdir()
        for system, text in files.items():
            name = "transcripts.txt" if system == "reference" else f"transcripts.{system}.txt"
            (tmp_path / speaker / name).write_text(text)
        return tmp_path

    return add


def test_levenshtein():
    r, h = "how to recognize speech".split(), "how to wreck a nice beach".split()
    assert Levenshtein(r, h) == [1.0, 2, 2, 0]
    assert (len(r), len(h)) == (4, 6)
    assert Levenshtein(r, []) == [1.0, 0, 0, 4]
    assert Levenshtein([], h) == [float("inf"), 0, 6, 0]
    assert Levenshtein([], []) == [0.0, 0, 0, 0]


def test_totals_equal_rapidfuzzs_and_the_errors_explain_the_difference():
    rng = random.Random(0)
    for _ in range(500):
        r, h = (rng.choices("abc", k=rng.randrange(12)) for _ in range(2))
        _, substitutions, insertions, deletions = Levenshtein(r, h)
        assert substitutions + insertions + deletions == distance(r, h)
        said, heard = (Counter(e[side] for e in a3_levenshtein.align(tuple(r), tuple(h))) for side in (0, 1))
        assert Counter(r) - said == Counter(h) - heard and len(h) - len(r) == insertions - deletions


def test_a_whole_call_is_one_line_and_more_is_refused():
    rng = random.Random(0)
    r = [str(rng.randrange(3000)) for _ in range(15_000)]
    h = [word for word in r for word in rng.choices([[word], [], ["x"], [word, "y"]], [17, 1, 1, 1])[0]]
    assert sum(Levenshtein(r, h)[1:]) == distance(r, h)
    with pytest.raises(InputError, match="earwitness wer"):
        Levenshtein(r * 3, h * 3)


def test_the_courses_mark_up(corpus, run):
    source = corpus("S-1", reference=REFERENCE, Kaldi=KALDI, Google=GOOGLE)
    result = run("--source", source, main=a3_levenshtein.main)
    *lines, summary, kinds = result.stdout.splitlines()
    assert lines == [
        "S-1 Kaldi 0 0.000000 S:0, I:0, D:0",
        "S-1 Google 0 1.000000 S:0, I:0, D:3",
        "S-1 Kaldi 3 0.307692 S:0, I:0, D:4",
        "S-1 Google 3 0.384615 S:1, I:0, D:4",
        "S-1 Kaldi 10 inf S:0, I:1, D:0",
        "S-1 Google 10 0.000000 S:0, I:0, D:0",
    ]
    deviation = statistics.stdev([0, 4 / 13])
    assert (
        f"Kaldi: mean WER 0.1538, standard deviation {deviation:.4f} over 2 lines (1 with an empty" in summary
    )
    assert "pooled WER 0.3125" in summary and "handout" in summary and "too few" in summary
    assert 'as "cuz"' in kinds and "80% deletions" in kinds
    assert "Google lacks line 10" in result.stderr


def test_holes_are_named_and_systems_compared_where_both_have_speakers(corpus, run):
    corpus("both", reference="0 a b", Kaldi="0 a b\n7 c", Google="0 a x")
    corpus("empty", reference="0 a b", Kaldi="0 x x", Google="\n")
    corpus("absent", reference="0 a b\n0~aug1 a b", Kaldi="0 x x")
    result = run("--source", corpus("unlabelled", Kaldi="0 a"), main=a3_levenshtein.main)
    assert len(result.stdout.splitlines()) == 4 + 2
    assert "Kaldi - Google = -50.00 points" in result.stdout
    for phrase in (
        "empty: left out for Google",
        "absent: left out for Google",
        "unlabelled:",
        "line 7",
        "copies",
    ):
        assert phrase in result.stderr


def test_data_dir_is_read_when_main_runs_and_the_mode_can_change(corpus, run, monkeypatch):
    monkeypatch.setattr(a3_levenshtein, "dataDir", str(corpus("S", reference="0 $5", Any="0 five dollars")))
    assert run(main=a3_levenshtein.main).stdout.startswith("S Any 0 2.000000")
    english = run("--normalize", "english", main=a3_levenshtein.main).stdout
    assert english.startswith("S Any 0 0.000000") and "english" in english


def test_bad_corpora_give_no_half_report(corpus, refused, tmp_path):
    assert "not a folder" in refused("--source", tmp_path / "nowhere", main=a3_levenshtein.main)
    assert "no recogniser" in refused("--source", corpus("A", reference="0 a"), main=a3_levenshtein.main)
    assert "nothing to score" in refused("--source", corpus("B", Kaldi="0 a"), main=a3_levenshtein.main)
    corpus("C", reference="0 a", Kaldi="0 a")
    source = corpus("D", reference="0 a", Kaldi="0 a\n0 b")
    assert "transcripts.Kaldi.txt:2" in refused("--source", source, main=a3_levenshtein.main)


def test_the_demo_runs_without_heavy_imports(python):
    result = python("-X", "importtime", "a3_levenshtein.py")
    assert "paired bootstrap" in result.stdout and "demo corpus" in result.stderr
    assert not re.search(r"\| +(torch|numba|scipy)\b", result.stderr)


def test_reference_figures(shared, run):
    summary = run(
        "--source", shared / "data/earnings21/course", main=a3_levenshtein.main
    ).stdout.splitlines()[-2]
    template = (
        "{}: mean WER {}, standard deviation {} over 462 lines, pooled WER {} ({} errors in 96433 words)"
    )
    assert template.format("Kaldi", 0.1667, 0.0843, 0.1692, 16319) in summary
    assert template.format("Google", 0.1853, 0.0801, 0.1898, 18300) in summary
