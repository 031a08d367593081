"""`punctuation`, on a synthetic grammar whose marks follow from its words."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import precision_recall_fscore_support

import earwitness
from earwitness import descent
from earwitness.punctuation import learning, model, network
from earwitness.punctuation.examples import read_examples
from earwitness.punctuation.scores import compare
from earwitness.punctuation.tokens import tokens, words_of
from earwitness.transcripts.timed import Word, transcript_of
from earwitness.transcripts.writing import render

WHO, WHAT = ("we", "they", "NATO", "Anna", "I"), ("the iPhone", "a boat", "the map", "some tea")


def sentences(count, seed=0):
    draw = random.Random(seed)
    for _ in range(count):
        a, b, c = draw.choice(WHO), draw.choice(WHAT), draw.choice(WHAT)
        text = draw.choice(
            [f"did {a} buy {b}?", f"{a} sold {b} in Riga.", f"however, {a} kept {b}, but lost {c}."]
        )
        yield text[0].upper() + text[1:]


def spoken(text):
    return " ".join(token.key for token in words_of([text]))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("marks") / "marks.npz"
    earwitness.train_punctuator(list(sentences(400))).punctuator.save(path)
    return path


@pytest.fixture(scope="module")
def marks(file):
    return earwitness.Punctuator.load(file)


def test_marks_and_forms_come_back(marks):
    text = " ".join(sentences(40, 1))
    assert marks.restore(spoken(text)) == marks.restore(text.upper()) == marks.restore(text) == text


def test_a_file_of_version_1_still_opens():
    stored = earwitness.Punctuator.load(Path(__file__).with_name("punctuator-1.npz"))
    assert (
        stored.restore("did nato buy the iphone we sold a boat in riga")
        == "Did NATO buy the iPhone? We sold a boat in Riga."
    )


def test_line_ends_are_no_hint():
    text = " ".join(sentences(50))
    whole, cut = (read_examples(words_of(lines), "")[0] for lines in ([text], text.split()))
    assert whole.keys == cut.keys and (whole.marks == cut.marks).all() and (whole.cases == cut.cases).all()


def test_only_marks_and_case_change(marks):
    draw = random.Random(0)
    parts = [
        "we",
        "straße",
        "İstanbul",
        "3.5",
        "1,000",
        "don't",
        "U.S.",
        "(tea)",
        '"map"',
        "$5",
        "50%",
        "-",
        "e\u0301",
        "x@y.org",
        "ǆ",
        "…",
    ]
    gone = dict.fromkeys(map(ord, ",.?…\u0307"))
    for _ in range(100):
        text = "".join(
            draw.choice(parts) + draw.choice([" ", " ", "\n", "  ", "\n\n", "\t"]) for _ in range(12)
        )
        assert "".join("".join(token[:3]) for token in tokens([text])) == text
        restored = marks.restore(text)
        assert restored.lower().translate(gone).split() == text.lower().translate(gone).split()
        assert restored.count("\n") == text.count("\n") and spoken(restored) == spoken(text)
    assert [marks.restore(text) for text in ("", " \n", "- *")] == ["", " \n", "- *"]


def test_glued_marks_units_and_long_lines(marks):
    assert "tea,maps?boats" in marks.restore("we sold tea,maps?boats in riga")
    assert marks.restore("we sold 5 %") in ("We sold 5 %.", "We sold 5 %?") and "İzmir" in marks.restore(
        "we sold İzmir"
    )
    assert len(list(tokens(["今天天气很好，我们去公园。" * 600]))) == 6600


def test_where_a_window_falls_changes_nothing(marks, monkeypatch):
    keys = random.Random(0).choices(spoken(" ".join(sentences(30))).split(), k=1500)
    whole, reach = marks.scorer.logits(keys), marks.scorer.reach
    text = marks.restore(" ".join(keys))
    for size in (100, 333, 500):
        monkeypatch.setattr(model, "WINDOW", size)
        np.testing.assert_allclose(np.concatenate(list(marks.logits(keys))), whole, atol=1e-4)
        assert "".join(marks.stream(f"{key} " for key in keys)) == f"{text} "
    np.testing.assert_allclose(marks.scorer.logits(keys[7:])[reach:], whole[7 + reach :], atol=1e-4)


def test_the_network_is_a_gated_recurrence_in_numpy_and_in_torch():
    rng, units = np.random.default_rng(0), 4
    x, weights = rng.normal(size=(20, units)), [rng.normal(0, 0.5, shape) for shape in network.shapes(units)]
    found = network.hidden(x, weights, network.NUMPY)
    by_torch = network.hidden(torch.tensor(x), list(map(torch.tensor, weights)), learning._TORCH)
    np.testing.assert_allclose(found, by_torch, atol=1e-8)

    def unit(x):
        return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5)

    def wide(x):
        padded = np.pad(unit(x), ((1, 1), (0, 0)))
        return np.hstack([padded[:-2], padded[1:-1], padded[2:]])

    for near, a, far, b, out in (weights[:5], weights[5:10]):
        x = x + np.maximum(wide(x) @ near + a, 0)
        gates, values, reads = np.split(wide(x) @ far + b, 3, axis=1)
        gates, h = 1 / (1 + np.exp(-gates - 1)), np.zeros_like(x)
        for column in range(units):
            state = 0
            for t in range(20)[:: 1 if column < units // 2 else -1]:
                h[t, column] = state = gates[t, column] * state + (1 - gates[t, column]) * values[t, column]
        x = x + (h * reads / (1 + np.exp(-reads))) @ out
    np.testing.assert_allclose(found, unit(x), atol=1e-8)


def test_descent_steps_as_torchs_muon():
    torch.manual_seed(0)
    start, gradients = torch.randn(24, 8), torch.randn(3, 24, 8)
    ours, theirs, bias = (each.clone().requires_grad_() for each in (start, start, start[0]))
    mine, muon = (
        descent.Descent([ours], 0.1, 0.05, {0.1: [bias]}),
        torch.optim.Muon([theirs], 0.1, 0.05, ns_steps=4),
    )
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        mine.step(0.2)
        muon.step()
    assert (ours - theirs).abs().max() < 0.05 * (theirs - start).abs().max()


@pytest.mark.parametrize(
    "lines",
    [
        ["क्या राम घर गया?", "सीता आई, पर राम नहीं आया।"],
        ["你好，他们来了。", "她去学校吗？"],
        ["هل ذهب الولد؟", "نعم، عاد إلى البيت."],
        ["¿Dónde está Ana?", "Bueno, ella vive aquí."],
        ["Où est Anne\u00a0?", "Bon, elle vit ici."],
        ["Πού είναι η Άννα;", "Ναι, μένει εδώ."],
        ["İyi, ışık yandı.", "Işıl İzmir'e gitti mi?"],
    ],
)
def test_each_script_gets_its_own_marks(lines, monkeypatch):
    monkeypatch.setattr(learning, "plan", lambda _: learning.Schedule(32, 5, 64))
    draw, space = random.Random(0), " " * (" " in lines[0])
    found = earwitness.train_punctuator([space.join(draw.choices(lines, k=200))]).punctuator
    text = space.join([*lines, lines[1], lines[0]])
    bare = "".join(token.bare().before + found.style.cased(token, 0) for token in words_of([text]))
    assert found.restore(bare) == text


def test_a_stop_that_ends_no_sentence_is_no_mark():
    text = "Mr. Ozols came in 2014. gadā, i.e. late. He left. She came. Then, we went."
    examples = read_examples(words_of([text]), "")[0]
    assert [key for key, mark in zip(examples.keys, examples.marks, strict=True) if mark == 2] == [
        "late",
        "left",
        "came",
        "went",
    ]


def test_scores_are_scikit_learns():
    true, given = np.random.default_rng(0).choice(4, (2, 3000), p=[0.7, 0.15, 0.1, 0.05])
    found = compare(true, ["NATO", "Riga", "a"] * 1000, given, ["Nato", "Riga", "a"] * 1000)
    for name, labels in {
        "comma": [1],
        "full stop": [2],
        "question mark": [3],
        "all marks": [1, 2, 3],
    }.items():
        shares = found[name].precision, found[name].recall, found[name].f1
        wanted = precision_recall_fscore_support(true, given, labels=labels, average="micro")[:3]
        assert [share.value for share in shares] == pytest.approx(wanted)
        assert all(share.interval[0] < share.value < share.interval[1] for share in shares)
    assert found["capitals"].f1.value == 0.5


def test_pauses_and_speakers_are_evidence_and_subtitles_follow(marks):
    class Unsure:
        reach = 0

        def logits(self, keys):
            return np.tile(np.float32([2, 0, 0.5, 0, 1, 0, 0]), (len(keys), 1))

    starts, speakers = [0, 0.3, 1.4, 1.7, 2, 2.3], "AAAABB"
    words = [
        Word(t, at, at + 0.3, who)
        for t, at, who in zip("we go they stay tea now".split(), starts, speakers, strict=True)
    ]
    done = replace(marks, scorer=Unsure(), eagerness=0).punctuate(transcript_of(words))
    assert done.text == "We go. They stay. Tea now." and [word.span for word in done.words] == [
        w.span for w in words
    ]
    assert "".join(render({"x": done}, "srt")).count("-->") == 3


def test_the_commands(run, file, tmp_path):
    (text := tmp_path / "text.txt").write_text("\n".join(sentences(60, 2)))
    figures = json.loads(run("punctuation", "score", file, text, "--json").stdout)
    assert figures["all marks"]["f1"]["value"] == figures["capitals"]["f1"]["value"] == 1
    assert "question mark" in run("punctuation", "score", file, text).stdout
    text.write_bytes("did we buy\r\na boat they sold\r\n\r\nthe map in riga\r\n".encode("utf-16"))
    assert (
        run("punctuation", "restore", file, text).stdout
        == "Did we buy\na boat? They sold\n\nthe map in Riga.\n"
    )
    text.write_text("spk-001 did we buy a boat\nspk-002\nspk-003 they sold the map in riga\n")
    wanted = "spk-001 Did we buy a boat?\nspk-002\nspk-003 They sold the map in Riga.\n"
    assert run("punctuation", "restore", file, text).stdout == wanted


def test_transcribe_applies_it(run, file, root):
    clip, flags = (
        root / "samples/asr/word.flac",
        ("--model", "facebook/wav2vec2-base-960h", "--punctuation", file),
    )
    assert run("transcribe", clip, *flags).stdout in ("word Information.\n", "word Information?\n")


def test_bad_input_is_refused(refused, file, tmp_path):
    def given(content):
        (path := tmp_path / "text.txt").write_text(content, "utf-8")
        return path

    out = "-o", tmp_path / "m.npz"
    assert "no punctuation" in refused("punctuation", "train", given("we sold a boat " * 500), *out)
    assert "too few" in refused("punctuation", "train", given("We sold a boat. " * 20), *out)
    assert "too few" in refused(
        "punctuation", "train", given(("we sold a boat " * 99 + "today. We ") * 40), *out
    )
    for action in ("restore", "score"):
        assert "Cyrillic script" in refused("punctuation", action, file, given("Мы продали лодку, да."))
    assert "layout" in refused(
        "punctuation", "restore", file, given("1\n00:00:00,000 --> 00:00:02,000\nwe sold\n")
    )
    stored, text = dict(np.load(file)), given("We sold a boat.")
    newer = json.dumps(json.loads(str(stored["header"])) | {"format_version": 2})
    for change, cause in (({"header": newer}, "newer"), ({"weights2": np.zeros(3)}, "damaged")):
        np.savez(out[1], **stored | change)
        assert cause in refused("punctuation", "restore", out[1], text)
    assert "cannot load" in refused(
        "punctuation", "train", given(" ".join(sentences(99))), *out, "--base", tmp_path
    )


def test_a_pretrained_encoder_is_fine_tuned_and_stored_whole(tmp_path, monkeypatch):
    import shutil

    import transformers

    from earwitness.punctuation import encoder

    vocabulary = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        ".",
        *sorted(set(spoken(" ".join(sentences(99))).split())),
    ]
    transformers.BertTokenizer({word: i for i, word in enumerate(vocabulary)}).save_pretrained(
        base := tmp_path / "base"
    )
    stored = json.loads((base / "tokenizer.json").read_text())  # some published ones pad every text
    padding = {
        "strategy": {"Fixed": 128},
        "direction": "Right",
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "[PAD]",
    }
    (base / "tokenizer.json").write_text(json.dumps(stored | {"padding": padding}))
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(base)
    monkeypatch.setattr(encoder, "_BATCH", 1)  # as it starts from nothing, it needs more steps
    done = earwitness.train_punctuator(list(sentences(600)), base=str(base))
    done.punctuator.save(tmp_path / "m.npz")
    shutil.rmtree(base)
    loaded, keys = earwitness.Punctuator.load(tmp_path / "m.npz"), spoken(" ".join(sentences(300, 1))).split()
    # One untrained layer learns what a word itself shows; where a sentence ends needs a real encoder.
    restored = loaded.restore("however nato sold the iphone in riga")
    assert restored.startswith("However, NATO sold the iPhone") and restored.endswith(" Riga.")
    assert str(tmp_path) not in str(np.load(tmp_path / "m.npz")["header"])
    whole, reach = loaded.scorer.logits(keys), loaded.scorer.reach
    np.testing.assert_allclose(done.punctuator.scorer.logits(keys), whole, atol=1e-4)
    np.testing.assert_allclose(loaded.scorer.logits(keys[37:])[reach:], whole[37 + reach :], atol=1e-4)


def test_a_small_real_text_beats_a_bilstm(shared):
    train, test = (shared / f"data/text/latvian-{part}.txt" for part in ("train", "test"))
    found = earwitness.score_punctuator(earwitness.train_punctuator(train).punctuator, test)
    assert found["all marks"].f1.value > 0.384  # benchmarks/peers/punctuation_bilstm.py
