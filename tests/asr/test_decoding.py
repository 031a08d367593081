"""The beam search on made-up frames, against every possible text scored by torch's CTC loss."""

import json
import math
from itertools import product

import numpy as np
import pytest
import torch

from earwitness.asr import decoding
from earwitness.asr.decoding import Decoder, Search, path_words
from earwitness.asr.spellings import learn_spellings, read_spellings, spellings_text, with_homophones
from earwitness.errors import InputError, notes
from earwitness.language import subwords
from earwitness.language.arpa import write_arpa
from earwitness.language.kneser_ney import train
from earwitness.language.perplexity import SentenceScorer
from earwitness.transcripts.timed import Word

ALPHABET = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]


def frames(*columns):
    """Each string is a run of sure frames (_ is the blank), and each dict one frame's probabilities."""
    rows = [row for c in columns for row in ([c] if isinstance(c, dict) else [{letter: 1} for letter in c])]
    probs = np.full((len(rows), len(ALPHABET)), 1e-12)
    for t, row in enumerate(rows):
        for letter, prob in row.items():
            probs[t, ALPHABET.index(letter.strip("_"))] = prob
    return np.log(probs)


def heard(model, log_probs, spellings=None, lexicon=None, **search):
    return Decoder(model, ALPHABET, Search(**search), spellings, lexicon).decode(log_probs)[1][0].text


def test_a_path_spells_timed_words():
    path = frames("_ hel_llo  _ x").argmax(axis=1)
    assert path_words(path, ALPHABET, 10, 0.5) == (Word("hello", 11, 14.5), Word("x", 16.5, 17))


@pytest.mark.parametrize("seed", range(6))
def test_a_wide_beam_finds_the_best_texts_and_their_exact_scores(seed, monkeypatch):
    monkeypatch.setattr(decoding, "MARGIN", 100)
    alphabet, length, z, q = ["", " ", "a", "b"], 5, 0.3 * seed, 1 + seed
    log_probs = torch.randn(length, 4, generator=torch.Generator().manual_seed(seed)).mul(2).log_softmax(1)
    acoustic = {}
    for labels in (labels for n in range(length + 1) for labels in product((1, 2, 3), repeat=n)):
        target = torch.tensor(labels, dtype=torch.long)
        loss = torch.nn.functional.ctc_loss(log_probs, target, (length,), (len(labels),), reduction="sum")
        text = " ".join("".join(alphabet[i] for i in labels).split())
        acoustic[text] = np.logaddexp(acoustic.get(text, -np.inf), -loss.item())
    model, texts = train([["ab", "a"], ["a", "b", "a"], ["bab"], ["ab", "a"]]), list(acoustic)
    language = SentenceScorer(model).log_probs(
        [text.split() for text in texts], spell_unknown=True
    ) * math.log(10)
    score = {
        t: acoustic[t] + z * p + len(t.split()) * math.log(q) for t, p in zip(texts, language, strict=True)
    }
    nbest = Decoder(model, alphabet, Search(z, q, beam=500, nbest=250)).decode(log_probs.numpy())[1][:10]
    assert [entry.text for entry in nbest] == sorted(texts, key=score.get, reverse=True)[:10]
    assert [entry.acoustic for entry in nbest] == pytest.approx([acoustic[e.text] for e in nbest], abs=1e-4)


def test_context_changes_the_answer_unless_z_is_zero():
    model = train([["BLACK", "CAT"], ["deep", "cut"]] * 5)
    unsure = frames("black c", {"u": 0.7, "a": 0.3}, "t")
    assert (heard(model, unsure), heard(model, unsure, z=0)) == ("black cat", "black cut")
    assert heard(model, frames("black zebra")) == "black zebra"
    assert heard(model, frames("____")) == ""


def test_q_trades_long_words_for_short():
    model, unsure = train([["no", "body"], ["nobody"]]), frames("no", {" ": 0.5, "_": 0.5}, "body")
    assert (heard(model, unsure, q=100), heard(model, unsure, q=0.01)) == ("no body", "nobody")


@pytest.mark.parametrize("marking", subwords.MARKINGS)
def test_sub_words_build_a_word_that_the_text_lacks(marking):
    text = [[stem + end] for stem in ("walk", "talk", "jump", "pick") for end in ("ed", "ing", "s")]
    text.remove(["jumping"])
    unsure = frames("jump", {"u": 0.8, "i": 0.2}, "ng walks")
    assert heard(subwords.train(text * 3, 34, marking, 3), unsure) == "jumping walks"


def test_learnt_spellings_tell_homophones_apart(tmp_path):
    said, written = ["five oh one", "oh two", "t o m"], ["fiveo one", "o two", "t o em"]
    learnt = learn_spellings((a.split(), b.split()) for a, b in zip(said, written, strict=True))
    (path := tmp_path / "spellings.txt").write_text(spellings_text(learnt))
    assert read_spellings(path) == {"oh": {"o": 1, "oh": 0.5}}
    model = train([line.split() for line in said] * 5)
    assert [heard(model, frames(text), learnt) for text in ("five o one", "t o m xyz")] == [
        "five oh one",
        "t o m xyz",
    ]
    assert heard(model, frames("five vun"), {"one": {"vun": 0.5}}) == "five one"
    path.write_text("oh 0.5 o\noh o\n")
    with pytest.raises(InputError, match=":2: not a spelling"):
        read_spellings(path)


def sounds(text):
    return {word: {(str(i),): 1.0} for i, group in enumerate(text.split(",")) for word in group.split()}


def test_homophones_come_from_the_lexicon_and_from_nowhere_else():
    lexicon = sounds("j jay, u you, y why, c see, two too, flour flower")
    model = train([line.split() for line in ("spell it j u l y", "see you at two", "SIFT THE FLOUR")] * 30)
    said = ["spel_l it jay you l why", "c you at to_o", "sift the flower"]
    assert [heard(model, frames(text)) for text in said] == [text.replace("_", "") for text in said]
    assert [heard(model, frames(text), lexicon=lexicon) for text in said] == [
        "spell it j u l y",
        "see you at two",
        "sift the flour",
    ]


def test_a_weak_context_does_not_overrule_the_recogniser_between_two_known_words():
    model = train([["a", "knight"]] * 9 + [["a", "night"]] * 2)
    assert heard(model, frames("a night"), lexicon=sounds("night knight")) == "a night"


def test_learnt_shares_outrank_the_lexicons_and_rare_pronunciations_count_for_less():
    lexicon = {"read": {("iy",): 1.0, ("eh",): 0.1}, "reed": {("iy",): 1.0}, "red": {("eh",): 1.0}}
    assert with_homophones({}, lexicon, ["READ"])["read"] == pytest.approx(
        {"read": 1, "reed": 0.3, "red": 0.03}
    )
    assert with_homophones({"read": {"red": 0.9}}, lexicon, ["read"])["read"]["red"] == 0.9
    with notes() as said:
        assert with_homophones({}, lexicon, ["other"]) == {}
    assert "none of the language model's words" in said[0]


def test_sub_words_take_no_lexicon():
    with pytest.raises(InputError, match="whole words"):
        heard(subwords.train([["walks", "talks"]] * 3, 12), frames("a"), lexicon=sounds("a b"))


@pytest.mark.parametrize("units", [False, True])
@pytest.mark.parametrize(
    "text",
    ["привет мир ok как дела", "vilciens no rīgas atiet pēc piecām minūtēm un tas ir pilns", "你好 世界 ok"],
)
def test_a_model_that_the_alphabet_cannot_write_is_refused(text, units):
    sentences = [text.split()] * 3
    with pytest.raises(InputError, match=r"\d% of its words have letters that the recogniser cannot write"):
        heard(subwords.train(sentences, len(set(text)) + 6) if units else train(sentences), frames("ok"))


def test_foreign_names_and_words_with_spellings_are_not_refused():
    english = train([["josé", "and", "zoë", "are", "on", "the", "train", "to", "rīga"]])
    assert heard(english, frames("the train")) == "the train"
    assert heard(train([["мир"]] * 3), frames("mir"), {"мир": {"mir": 1}}) == "мир"
    with pytest.raises(InputError, match="spell no word"):
        heard(train([["12"]]), frames("a"))


def test_confidence_is_that_of_the_letters_which_were_chosen():
    unsure = frames("black c", {"u": 0.7, "a": 0.3}, "t")
    greedy = path_words(unsure.argmax(axis=1), ALPHABET, 0, 1, unsure)
    searched = Decoder(train([["black", "cat"]] * 5), ALPHABET, Search()).decode(unsure)[0]
    assert [(word.text, word.confidence) for word in (*greedy, *searched)] == [
        ("black", 1),
        ("cut", pytest.approx(0.7 ** (1 / 3), abs=1e-3)),
        ("black", 1),
        ("cat", pytest.approx(0.3 ** (1 / 3), abs=1e-3)),
    ]


@pytest.fixture
def lists(tmp_path):
    """Lists in format 1, where the acoustics mildly prefer `black cut` and strongly `deep cat`."""
    clips = {
        "a": [{"black cut": -1, "black cat": -3}],
        "b": [{"deep cat": -1, "deep cut": -14}, {}, {"cut": -1}],
        "c": [{}],
    }
    segments = {
        name: [{"nbest": [{"text": t, "acoustic": a} for t, a in part.items()]} for part in parts]
        for name, parts in clips.items()
    }
    whole = {
        "format_version": 1,
        "clips": [{"id": name, "segments": parts} for name, parts in segments.items()],
    }
    (tmp_path / "lists.json").write_text(json.dumps(whole))
    (tmp_path / "said.txt").write_text("a Black cat.\nb deep cat cut\nc\n")
    write_arpa(tmp_path / "m.arpa", train([["black", "cat"], ["deep", "cut"]] * 5))
    return "rescore", tmp_path / "lists.json", "--lm", tmp_path / "m.arpa"


def test_rescoring_follows_z_and_tuning_finds_the_range_that_works(run, lists, tmp_path):
    assert run(*lists, "--z", 0).stdout == "a black cut\nb deep cat cut\nc\n"
    assert run(*lists, "--z", 5).stdout == "a black cat\nb deep cut cut\nc\n"
    tuned = json.loads(run(*lists, "--reference", tmp_path / "said.txt", "--json").stdout)
    assert (tuned["wer_before"], tuned["wer"]) == (0.2, 0)
    assert tuned["q"] == pytest.approx(Search.q, rel=0.1)  # these lists say nothing of q
    assert (
        run(*lists, "--tune", lists[1], "--reference", tmp_path / "said.txt").stdout
        == "a black cat\nb deep cat cut\nc\n"
    )


def test_rescore_refuses_bad_input(refused, lists, tmp_path):
    assert "--tune needs --reference" in refused(*lists, "--tune", lists[1])
    (tmp_path / "said.txt").write_text("z other\n")
    assert "has no text for a" in refused(*lists, "--reference", tmp_path / "said.txt")
    good = lists[1].read_text()
    for text, message in [
        ("a text", ":1: not JSON"),
        ("[1]", "not a file of"),
        (good.replace("-14", "NaN"), "finite"),
    ]:
        lists[1].write_text(text)
        assert message in refused(*lists)
