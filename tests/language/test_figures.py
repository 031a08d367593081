"""Figures in other languages than English, gaps, and true-casing."""

import json
import random
from pathlib import Path

import kenlm
import pytest

import earwitness
from earwitness.language import kneser_ney
from earwitness.language.modelling import clean_text


@pytest.mark.parametrize(
    ("language", "line", "words"),
    [
        ("lv", "ir 100 km, un 2014. gadā", "ir simt km un divtūkstoš četrpadsmit gadā"),
        ("lv", "ap 25 000 un 3,5", "ap divdesmit pieci tūkstoši un trīs komats piecas"),
        ("lv", "ap 6.30 jeb 007 jeb 5% 5km", "ap <gap> jeb <gap> jeb pieci <gap> pieci km"),
        ("lv", "ir -5 grādi", "ir mīnus pieci grādi"),
        ("de", "nur 1.000 Euro", "nur eintausend euro"),
        ("de", "nur 1.200,75", "nur eintausendzweihundert komma sieben fünf"),
        ("es", "son 1,000 pesos", "son <gap> pesos"),
        ("zh", "在2014年", "在 二 千 零 一 十 四 年"),
        ("fr-BE", "le 2e jour, 70 ans", "le deuxième jour septante ans"),
        ("ru", "это 5-й день", "это пятый день"),
        ("tr", "bu 3. gün", "bu üçüncü gün"),
        ("hi", "मेरे १२ और 1,000", "मेरे बारह और एक हज़ार"),
        ("zh", "有100个", "有 一 百 个"),
        ("xx", "a 12 b", "a <gap> b"),
        ("lv", f"a {'9' * 5000} b", "a <gap> b"),
    ],
)
def test_figures_are_spelt(language, line, words):
    assert clean_text([line], language=language) == [words]


def test_the_text_chooses_among_inflected_forms(tmp_path):
    lines = ["около пяти лет", "ровно пять дней", "до 5 лет", "за 5 дней"]
    assert clean_text(lines, language="ru")[2:] == ["до пяти лет", "за пять дней"]
    lines = ["četrpadsmitajā gadā", "divdesmitajā dienā", "bija 2014. gadā", "ir 14 km"]
    assert clean_text(lines, language="lv")[2:] == [
        "bija divtūkstoš četrpadsmitajā gadā",
        "ir četrpadsmit km",
    ]
    earwitness.write_arpa(tmp_path / "m.arpa", earwitness.train_language_model(lines, language="lv"))
    a, b = (
        earwitness.measure_perplexity(tmp_path / "m.arpa", [f"bija {n} gadā"])
        for n in ("20.", "divdesmitajā")
    )
    assert a.words == b.words == 3 and earwitness.measure_perplexity(tmp_path / "m.arpa", ["14. gadā"]) == (
        earwitness.measure_perplexity(tmp_path / "m.arpa", ["četrpadsmitajā gadā"])
    )


@pytest.mark.parametrize(
    "options", [{}, {"vocabulary": 6}, {"prune": 1}, {"in_domain": [["a", "<gap>", "x"]] * 9}]
)
def test_no_ngram_spans_a_gap_and_contexts_still_sum_to_one(options, tmp_path):
    draw = random.Random(0)
    text = [[*draw.choices("abc", k=3), "<gap>", *draw.choices("xyz", k=3)] for _ in range(60)]
    earwitness.write_arpa(path := tmp_path / "m.arpa", kneser_ney.train(text, 3, **options))
    ngrams = [set(line.split("\t")[1].split()) for line in path.read_text().splitlines() if "\t" in line]
    assert not any("<gap>" in words or (words & set("abc") and words & set("xyz")) for words in ngrams)
    oracle = kenlm.Model(str(path))
    for context in ("a b", "x y", "c x"):
        ends = [
            list(oracle.full_scores(f"{context} {w}", False, False))[-1][0]
            for w in [*"abcxyz", "</s>", "<unk>"]
        ]
        assert sum(10**score for score in ends) == pytest.approx(1, abs=1e-3)
    found = earwitness.measure_perplexity(path, ["a b l0lz x y"])
    wanted = oracle.score("a b", eos=False) + oracle.score("x y", bos=False)
    assert (found.words, found.log10_probability) == (4, pytest.approx(wanted, abs=1e-4))


def test_cleaning_twice_changes_nothing_and_sub_words_keep_gaps():
    once = clean_text(["the q3 result was l0lz x9 good"])
    assert once == ["the <gap> result was <gap> good"] == clean_text(once) == clean_text(once, raw=True)
    assert not any(
        "gap" in word or "<g" in word for word in earwitness.train_language_model(once, subwords=30).words
    )


def test_a_model_of_version_1_gives_its_old_scores(tmp_path):
    folder = Path(__file__).with_name("stored")
    for name, (text, wanted) in json.loads((folder / "scores.json").read_bytes()).items():
        earwitness.write_arpa(tmp_path / name, earwitness.read_arpa(folder / name))
        for path in (folder / name, tmp_path / name):
            assert earwitness.measure_perplexity(path, [text]).log10_probability == pytest.approx(wanted)


def test_true_casing_reaches_the_recogniser(root):
    lines = ["Esmu Latvijā.", "Tur, Latvijā, esmu es un NATO.", "ESMU TE", "Rīt esmu latvijā un Latvijā."]
    cased = clean_text(lines, language="lv", true_case=True)
    assert cased == ["esmu Latvijā", "tur Latvijā esmu es un NATO", "esmu te", "rīt esmu Latvijā un Latvijā"]
    lm = earwitness.train_language_model(["Ask at Information now."], true_case=True)
    assert earwitness.transcribe(root / "samples/asr/word.flac", lm=lm).text == "Information"


def test_an_absurdly_long_word_is_refused_at_once(refused, tmp_path):
    (text := tmp_path / "text.txt").write_text("a" * 10**6)
    assert "1,000,000 letters" in refused("lexicon", text)
