import json
import random

import kenlm
import pytest

from earwitness.language.cleaning import Cleaner
from earwitness.text.english import spoken


@pytest.mark.parametrize(
    ("settings", "line", "words"),
    [
        ({}, "We’re 2nd: $25, or 3.5%!", "we're second twenty five dollars or three point five percent"),
        ({}, "l0lz that's [noise] it %) :-", "<gap> that's it"),
        ({"language": "lv"}, "Līdz 100 km, l0lz kas tas %)", "līdz simt km <gap> kas tas <gap>"),
        ({"language": "lv", "gaps": False}, "Līdz 100 km, l0lz kas tas %)", "līdz km kas tas"),
        ({"language": "hi"}, "नमस्ते दुनिया 12", "नमस्ते दुनिया बारह"),
        ({"raw": True}, "<s> A, 1 </s>", "A, 1"),
    ],
)
def test_cleaning(settings, line, words):
    assert Cleaner(settings)(line) == words.split()


def test_spelling_only_around_figures_equals_spelling_the_whole_line():
    rng, parts = random.Random(0), "a an the it's $5 $1.50 20 3:05 5% 2nd million dollars km 1/2 pm".split()
    for line in (" ".join(rng.choices(parts, k=12)) for _ in range(300)):
        assert Cleaner({})(line) == spoken(line)


def test_a_word_list_drops_sentences_with_too_many_errors(run, tmp_path):
    (text := tmp_path / "text.txt").write_text("The cat sat.\nThe catt sat.\nTeh catt sat.\n")
    (known := tmp_path / "words.txt").write_text("The\ncat\nsat\n")
    result = run("lm", "clean", text, "--word-list", known)
    assert result.stdout == "the cat sat\nthe catt sat\n"
    assert "dropped 1 sentences" in result.stderr
    assert run("lm", "clean", text, "--word-list", known, "--max-unknown", 0).stdout == "the cat sat\n"


@pytest.mark.parametrize("lines", ["Līdz Rīgai ir 100 kilometri.\n", "Ir 100 kilometri.\n" * 100])
def test_english_number_words_stay_out_of_other_languages(lines, run, tmp_path):
    (text := tmp_path / "text.txt").write_text(lines, "utf-8")
    run("lm", "train", text, "-o", tmp_path / "m.arpa")
    (text := tmp_path / "other.txt").write_text("Ir 25 kilometri.\n")
    figures = json.loads(run("lm", "perplexity", tmp_path / "m.arpa", text, "--json").stdout)
    assert (figures["words"], figures["oov"]) == (2, 0)


def test_a_foreign_name_leaves_a_text_english(run, tmp_path):
    (text := tmp_path / "text.txt").write_text("The 2 trains to Zürich\n", "utf-8")
    assert run("lm", "clean", text).stdout == "the two trains to zürich\n"


def test_a_corpus_gives_its_references_without_indexes_or_labels(run, tmp_path):
    (speaker := tmp_path / "S-1").mkdir()
    (speaker / "transcripts.txt").write_text("0 T/H:X I have 2 cats.\n1 LU/H:X No.\n")
    for text in (tmp_path, speaker, speaker / "transcripts.txt"):
        assert run("lm", "clean", text).stdout == "i have two cats\nno\n"


def test_perplexity_and_oov_rate_equal_kenlms(run, root, tmp_path):
    model, text = tmp_path / "m.arpa.gz", root / "samples/text/held-out.txt"
    assert run("lm", "train", root / "samples/text/trains.txt", "-o", model).returncode == 0
    lines, oracle = run("lm", "clean", text).stdout.splitlines(), kenlm.Model(str(model))
    scores = [score for line in lines for score in oracle.full_scores(line)]
    known = [score for score, _, unknown in scores if not unknown]
    figures = json.loads(run("lm", "perplexity", model, text, "--json").stdout)
    assert figures["perplexity"] == pytest.approx(10 ** (-sum(s[0] for s in scores) / len(scores)), 1e-5)
    assert figures["perplexity_known"] == pytest.approx(10 ** (-sum(known) / len(known)), 1e-5)
    assert figures["oov_rate"] == (len(scores) - len(known)) / (len(scores) - len(lines)) > 0


def test_sub_words_close_the_latvian_vocabulary(run, shared, tmp_path):
    rates = []
    for flags in ((), ("--subwords", 1000, "--order", 3)):
        run("lm", "train", shared / "data/text/latvian-train.txt", "-o", tmp_path / "m.arpa", *flags)
        result = run("lm", "perplexity", tmp_path / "m.arpa", shared / "data/text/latvian-test.txt", "--json")
        rates.append(json.loads(result.stdout)["oov_rate"])
    assert rates[0] > 0.3 > 0.002 > rates[1]


def test_bad_input(refused, tmp_path):
    (empty := tmp_path / "empty.txt").write_text("\n...\n")
    (text := tmp_path / "text.txt").write_text("a b\n")
    model = tmp_path / "m.arpa"
    assert "empty.txt: no words" in refused("lm", "train", empty, "-o", model)
    assert "empty.txt: no words" in refused("lm", "train", text, "-o", model, "--adapt", empty)
    assert "also an input" in refused("lm", "train", text, "-o", text)
    assert "--weight needs --adapt" in refused("lm", "train", text, "-o", model, "--weight", 0.5)
    assert "not a language model" in refused("lm", "perplexity", text, text)
    assert "ACTION" in refused("lm")
    assert not model.exists()
