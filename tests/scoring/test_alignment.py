import itertools
import random
import re
import shutil
import subprocess

import jiwer
import pytest
from rapidfuzz.distance import Levenshtein

from earwitness.errors import InputError
from earwitness.scoring.alignment import Counts, align
from earwitness.scoring.evaluation import score
from earwitness.scoring.rules import Rules
from earwitness.transcripts.formats import parse_choices


def distance(r, h):
    row = list(range(len(h) + 1))
    for i, said in enumerate(r, 1):
        above, row = row, [i]
        for j, heard in enumerate(h):
            row.append(min(above[j] + (said != heard), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def check_columns(alignment):
    columns = alignment.columns()
    assert [said for said, _ in columns if said] == list(alignment.reference)
    assert [heard for _, heard in columns if heard] == list(alignment.hypothesis)
    assert sum(said != heard for said, heard in columns) == alignment.counts.errors


def nist_text(draw, braces, depth=0):
    def item():
        if depth == 2 or draw.random() >= braces:
            return draw.choice("abcdA")
        choices = (nist_text(draw, braces / 3, depth + 1) or "@" for _ in range(draw.randint(2, 3)))
        return "{ " + " / ".join(choices) + " }"

    return " ".join(item() for _ in range(draw.randrange(3 if depth else 12)))


def readings(choices):
    options = (
        [part.split()] if isinstance(part, str) else [words for choice in part for words in readings(choice)]
        for part in ([choices] if isinstance(choices, str) else choices)
    )
    return [list(itertools.chain(*parts)) for parts in itertools.product(*options)]


def test_short_pairs_have_the_textbook_distance():
    draw = random.Random(0)
    for _ in range(500):
        r, h = (draw.choices(["a", "b", "cat", "dog"], k=draw.randrange(9)) for _ in range(2))
        assert align(r, h).counts.errors == distance(r, h)
        check_columns(align(r, h))


@pytest.mark.parametrize("vocabulary", [2, 20, 5000])
def test_long_pairs_stay_optimal_through_repeats_and_lost_passages(vocabulary):
    draw = random.Random(vocabulary)
    for _ in range(15):
        passage = [f"w{draw.randrange(vocabulary)}" for _ in range(draw.choice([100, 700, 3000]))]
        r = (passage * 30)[:3000]
        h = [word if draw.random() > 0.1 else "x" for word in r if draw.random() > 0.05]
        at = draw.randrange(len(h))
        h[at : at + draw.choice([0, 120, 900, 3000])] = ["y"] * draw.choice([0, 300])
        for pair in ((r, h), (h, r), (r, []), ([], r)):
            assert align(*pair).counts.errors == Levenshtein.distance(*pair)
            check_columns(align(*pair))


@pytest.mark.parametrize("unit", ["word", "char"])
def test_measures_equal_jiwers(unit):
    draw = random.Random(1)
    said, heard = (
        [" ".join(draw.choices(["a", "bé", "cat"], k=draw.randint(1, 9))) for _ in range(300)] for _ in "rh"
    )
    ours = score(said, heard, normalize="none", unit=unit)
    theirs = (jiwer.process_words if unit == "word" else jiwer.process_characters)(said, heard)
    assert (ours.hits, ours.substitutions, ours.insertions) == (
        theirs.hits,
        theirs.substitutions,
        theirs.insertions,
    )
    expected = (theirs.wer, theirs.mer, theirs.wil) if unit == "word" else (theirs.cer,)
    assert (ours.wer, ours.mer, ours.wil)[: len(expected)] == pytest.approx(expected)


def test_characters_of_unspaced_scripts_gain_no_spaces():
    assert score("我喜欢猫", "我 喜欢 狗。", unit="char") == Counts(4, 1, 0, 0)


def test_empty_references_pool():
    assert score(["", "a b"], ["x", "a b"]).wer == 0.5
    assert (score("", "").wer, score("", "x").wer) == (0, float("inf"))


@pytest.mark.parametrize(
    "sides", [(["a"], []), ([["a"]], [["a"]]), (["a"], [None]), ({"u": "a"}, {"u": "b"})]
)
def test_score_refuses_what_it_would_misread(sides):
    with pytest.raises(InputError):
        score(*sides)


def test_alternatives_take_the_best_of_all_readings():
    draw, rules = random.Random(2), Rules("none")
    for _ in range(150):
        r, h = parse_choices(nist_text(draw, 0.2), ""), parse_choices(nist_text(draw, 0.1), "")
        found = rules.align(r, h)
        assert found.counts.errors == min(
            Levenshtein.distance(a, b) for a in readings(r) for b in readings(h)
        )
        assert found.reference in readings(r)
        check_columns(found)


def test_characters_follow_the_chosen_alternative():
    assert Rules(unit="char").align(parse_choices("{ big / @ } cat", ""), "cut").counts == Counts(3, 1, 0, 0)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")
@pytest.mark.parametrize("braces", [(0, 0), (0.25, 0), (0.2, 0.2)])
def test_counts_equal_sclites_on_random_pairs(tmp_path, braces):
    draw, rules = random.Random(3), Rules(costs="sclite")
    pairs = [[nist_text(draw, share) for share in braces] for _ in range(1000)]
    for side, name in enumerate("rh"):
        (tmp_path / name).write_text("".join(f"{pair[side]} (s-{i})\n" for i, pair in enumerate(pairs)))
    command = "sctk sclite -r r trn -h h trn -i spu_id -o pra stdout".split()
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    found = re.findall(r"\(s-(\d+)\)\nScores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", printed)
    assert len(found) == len(pairs)
    for i, *expected in found:
        ours = rules.align(*(parse_choices(text, "") for text in pairs[int(i)])).counts
        assert [ours.hits, ours.substitutions, ours.deletions, ours.insertions] == list(map(int, expected)), (
            pairs[int(i)]
        )


@pytest.mark.parametrize(("costs", "words"), [("sclite", 50_001), ("unit", 1_000_001)])
def test_size_limits(costs, words):
    with pytest.raises(InputError, match="split it"):
        score("a " * words, "b " * words, costs=costs)
