"""Estimation against the textbook formula, and files and scores against KenLM."""

import gzip
import math
import random
from collections import Counter
from pathlib import Path

import kenlm
import numpy as np
import pytest

from earwitness.errors import InputError
from earwitness.language import subwords
from earwitness.language.arpa import read_arpa, write_arpa
from earwitness.language.kneser_ney import train
from earwitness.language.lookup import advance, automaton
from earwitness.language.ngrams import START
from earwitness.language.perplexity import SentenceScorer

STORED = Path(__file__).parent / "stored"


def zipf(seed, count, size=400):
    rng, words = random.Random(seed), [f"w{i}" for i in range(size)]
    return [rng.choices(words, [1 / (i + 1) for i in range(size)], k=rng.randint(1, 9)) for _ in range(count)]


def textbook(sentences, order):
    """P(word | context) by Chen and Goodman's recursion."""
    padded = [("<s>", *words, "</s>") for words in sentences]
    seen = Counter(s[i : i + n] for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1))
    before = Counter(ngram[1:] for ngram in seen)
    counts = {
        g: c if len(g) == order or g[0] == "<s>" else before[g] for g, c in seen.items() if g != ("<s>",)
    }
    discounts = {}
    for n in range(1, order + 1):
        t = Counter(c for g, c in counts.items() if len(g) == n)
        discounts[n] = [0] + [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3)]

    def prob(context, word):
        lower = prob(context[1:], word) if context else 1 / (sum(len(g) == 1 for g in counts) + 1)
        after = {g[-1]: c for g, c in counts.items() if g[:-1] == context}
        taken = {w: discounts[len(context) + 1][min(c, 3)] for w, c in after.items()}
        own = after.get(word, 0) - taken.get(word, 0)
        return (own + sum(taken.values()) * lower) / sum(after.values()) if after else lower

    return prob


def test_estimates_equal_the_textbook_formula():
    text, held_out = zipf(0, 900), [*zipf(1, 15), ["w0", "new", "w1"]]
    prob, padded = textbook(text, 3), [("<s>", *words, "</s>") for words in held_out]
    expected = [sum(math.log10(prob(s[max(0, i - 2) : i], s[i])) for i in range(1, len(s))) for s in padded]
    assert SentenceScorer(train(text, 3)).log_probs(held_out) == pytest.approx(expected, abs=1e-9)


MODELS = {
    "bigram": lambda: train(zipf(0, 200, 40), 2),
    "five-gram": lambda: train(zipf(0, 200, 40), 5),
    "one word": lambda: train([["w0"]], 4),
    "one sentence again and again": lambda: train([["w0", "w1"]] * 50),
    "pruned": lambda: train(zipf(0, 300, 40), 4, prune=2),
    "pruned to nothing": lambda: train(zipf(0, 5, 40), 3, prune=99),
    "limited": lambda: train(zipf(0, 200, 40), vocabulary=3),
    "adapted": lambda: train(zipf(0, 200, 30), in_domain=zipf(1, 30, 60), prune=1, vocabulary=20),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_context_sums_to_one_and_kenlm_scores_the_file_alike(name, tmp_path):
    path, text = tmp_path / "model.arpa", zipf(2, 60, 50)
    write_arpa(path, trained := MODELS[name]())
    model = read_arpa(path)
    lm, words = automaton(model), [i for i in range(len(model.words)) if i != START]
    for state in range(1 + sum(model.sizes[:-1]))[:: 1 + sum(model.sizes) // 600]:
        assert sum(10 ** advance(lm, state, word)[0] for word in words) == pytest.approx(1, abs=1e-5)
    oracle = kenlm.Model(str(path))
    expected = [oracle.score(" ".join(words)) for words in text]
    assert SentenceScorer(model).log_probs(text) == pytest.approx(expected, abs=1e-4)
    assert SentenceScorer(trained).log_probs(text) == pytest.approx(expected, abs=1e-4)


def test_limits_keep_the_commonest():
    text = [["a", "b"]] * 3 + [["a", "c"]]
    assert train(text, vocabulary=2).words[3:] == ["a", "b"]
    assert train(text, 2).sizes[1] == 5
    assert train(text, 2, prune=1).sizes[1] == 3


def test_the_tuned_weight_beats_either_text_alone():
    general = zipf(0, 2000)
    own, held_out = ([["over", *words] for words in zipf(seed, 40)] for seed in (1, 2))
    tuned, *alone = (
        SentenceScorer(train(general, in_domain=own, weight=weight)).perplexity(held_out).perplexity
        for weight in (None, 0, 1)
    )
    assert tuned < 0.95 * min(alone)


def test_gzip_holds_the_same_text(tmp_path):
    for name in ("m.arpa", "m.arpa.gz"):
        write_arpa(tmp_path / name, train(zipf(0, 20)))
    assert gzip.decompress((tmp_path / "m.arpa.gz").read_bytes()) == (tmp_path / "m.arpa").read_bytes()
    assert read_arpa(tmp_path / "m.arpa.gz").sizes == read_arpa(tmp_path / "m.arpa").sizes
    (tmp_path / "cut.gz").write_bytes((tmp_path / "m.arpa.gz").read_bytes()[:-200])
    with pytest.raises(InputError, match="damaged gzip"):
        read_arpa(tmp_path / "cut.gz")


FOREIGN = """Made by another program

\\data\\
ngram  1=     4
ngram  2=     2

\\1-grams:
-0.5 </s>
-99 <s> -0.25
-0.7  B
-0.3\tA\t-0.5

\\2-grams:
-0.2 A B
-1e-1 <s> A

\\end\\
"""


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_reads_other_programs_files(tmp_path, encoding, end):
    (path := tmp_path / "m.arpa").write_text(FOREIGN, encoding, newline=end)
    scores = SentenceScorer(read_arpa(path)).log_probs([["a", "b"], ["B", "A"], ["new"]])
    assert scores == pytest.approx([-0.1 - 0.2 - 0.5, -0.25 - 0.7 - 0.3 - 0.5 - 0.5, -0.25 - 0.7 - 0.5])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.2 A B", "oops A B", ":14: found 'oops A B'"),
        ("-0.2 A B", "nan A B", ":14: found"),
        ("-0.2 A B", "0.2 A B", ":14: found"),
        ("-0.2 A B", "-0.2 A", ":14: found"),
        ("-0.2 A B", "-0.2 A C", ":14: the word 'C'"),
        ("-0.2 A B", "-0.2 <s> A", "'<s> A' appears twice"),
        ("-0.2 A B\n", "", ":16: .* more 2-grams"),
        ("2=     2", "2=1", ":15: .* header's counts"),
        ("2=     2", "2=999999999999", "header must count"),
        ("-1e-1 <s> A\n\n\\end\\\n", "", "ends before"),
        ("-0.5 </s>", "-0.5 C", "</s> is not among"),
        ("\\data\\", "", "not a language model"),
        ("Made by", '# earwitness {"format_version": 9}\n', "newer"),
        ("Made by", "# earwitness {", ":1: the settings"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, old, new, message):
    (path := tmp_path / "m.arpa").write_text(FOREIGN.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_arpa(path)


@pytest.mark.parametrize(
    ("marking", "expected"),
    [
        ("tag", "pie dzīv ojums"),
        ("left", "pie +dzīv +ojums"),
        ("right", "pie+ dzīv+ ojums"),
        ("both", "pie+ +dzīv+ +ojums"),
    ],
)
def test_sub_words_are_marked_reversibly_and_score_as_in_kenlm(marking, expected, tmp_path):
    units = ("pie", "dzīv", "ojums")
    assert [subwords.mark(unit, i == 0, i == 2, marking) for i, unit in enumerate(units)] == expected.split()
    rng, parts = random.Random(0), [*units, "+", "<w>", "%2B", "<unk>", "a", "▁"]
    text = [["".join(rng.choices(parts, k=rng.randint(1, 4))) for _ in range(5)] for _ in range(60)]
    write_arpa(tmp_path / "m.arpa", subwords.train(text[:40], 30, marking, 3))
    model, oracle = read_arpa(tmp_path / "m.arpa"), kenlm.Model(str(tmp_path / "m.arpa"))
    text.append(["never", "seen", "漢字"])
    split = list(map(subwords.Splitter(model.settings).sentence, text))
    assert [subwords.join(tokens, marking) for tokens in split] == text
    assert SentenceScorer(model).log_probs(text) == pytest.approx(
        [oracle.score(" ".join(s)) for s in split], abs=1e-3
    )
    assert SentenceScorer(model).perplexity(text[40:]).oov == 3


def test_a_stored_sub_word_model_still_opens():
    model = read_arpa(STORED / "subwords.arpa")
    assert subwords.Splitter(model.settings).sentence(["lowest"]) == ["low+", "+est"]
    assert np.isfinite(SentenceScorer(model).log_probs([["lowest"]])).all()


def test_of_a_repeated_end_or_unknown_word_the_last_entry_counts(tmp_path):
    unigrams = "-1 <unk>\n-2 <UNK>\n0 <s> -0.5\n0 </s> -0.5\n-0.25 </s>\n-0.5 a\n"
    (path := tmp_path / "m.arpa").write_text(
        f"\\data\\\nngram 1=6\nngram 2=1\n\\1-grams:\n{unigrams}\\2-grams:\n-0.125 <s> a\n\\end\\\n"
    )
    assert SentenceScorer(read_arpa(path)).log_probs([["a"], ["new"]]).tolist() == [-0.375, -2.75]


@pytest.mark.parametrize("options", [{}, {"prune": 1}, {"in_domain": [list("abba"), list("cab")] * 9}])
def test_the_size_of_a_block_changes_nothing(options, monkeypatch):
    from earwitness.language import kneser_ney

    rng = np.random.default_rng(0)
    text = [list(rng.choice([*"abcdefg", "<gap>"], size)) for size in rng.integers(1, 9, 80)]
    whole = kneser_ney.train(text, 4, **options)
    monkeypatch.setattr(kneser_ney, "_BLOCK", 5)
    cut = kneser_ney.train(text, 4, **options)
    for name in ("keys", "log_probs", "backoffs"):
        np.testing.assert_array_equal(getattr(cut, name), getattr(whole, name))


def test_a_packed_model_scores_alike_and_damage_is_refused(root, tmp_path):
    import earwitness

    model = earwitness.train_language_model(root / "samples/text/trains.txt", 4, prune=1)
    write_arpa(path := tmp_path / "m.npz", model)
    a, b = (earwitness.measure_perplexity(each, root / "samples/text/held-out.txt") for each in (model, path))
    assert b.perplexity == pytest.approx(a.perplexity, rel=1e-5) and a.oov == b.oov
    stored = dict(np.load(path))
    for name, array in (("shorter", stored["shorter"] + 1), ("keys", stored["keys"] * 2), ("log_probs", [0])):
        np.savez(path, **stored | {name: array})
        with pytest.raises(earwitness.InputError, match="damaged"):
            read_arpa(path)
    old = earwitness.measure_perplexity(root / "tests/language/stored/lv-1.npz", ["ir 100 km, un"])
    assert old.perplexity == pytest.approx(
        earwitness.measure_perplexity(root / "tests/language/stored/lv-1.arpa", ["ir 100 km, un"]).perplexity
    )
