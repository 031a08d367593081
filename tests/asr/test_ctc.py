"""CTC models as the commands use them: tiny random ones, and the real wav2vec2."""

import json
import shutil

import numpy as np
import pytest
import soundfile
import torch

from earwitness.asr import ctc
from earwitness.asr.network import one_core
from earwitness.asr.pieces import RATE
from earwitness.asr.recogniser import WAV2VEC2, Recogniser
from earwitness.audio.reading import read_audio
from earwitness.corpus.finding import find_clips
from earwitness.corpus.references import read_references
from earwitness.errors import InputError
from earwitness.files import bundled
from earwitness.language.kneser_ney import train
from earwitness.language.lexicon import read_lexicon
from earwitness.scoring.alignment import align

WORD = bundled("samples") / "asr/word.flac"
LATVIAN = "Vilciens no Rīgas atiet pēc piecām minūtēm, un tas ir pilns.\n"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tiny(folder, letters="ab", **settings):
    """A model that writes its first letter in every frame."""
    import transformers

    folder.mkdir()
    labels = ["<pad>", "<unk>", "<s>", "</s>", "|", *letters]
    (folder / "vocab.json").write_text(json.dumps({label: i for i, label in enumerate(labels)}))
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "intermediate_size": 8, "conv_dim": [16] * 7}
    model = transformers.Wav2Vec2ForCTC(
        transformers.Wav2Vec2Config(vocab_size=len(labels), **sizes, **settings)
    )
    with torch.no_grad():
        model.lm_head.bias[5] = 30
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json")
    for part in model, tokenizer, transformers.Wav2Vec2FeatureExtractor():
        part.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"add_adapter": True, "num_adapter_layers": 1},
        {"add_adapter": True, "num_adapter_layers": 3},
        {"add_adapter": True, "num_adapter_layers": 1, "adapter_stride": 3},
        {"conv_stride": [5, 2, 2, 2, 2, 2, 1]},
    ],
)
def test_word_times_are_right_at_any_stride(settings, tmp_path):
    word, gap = read_audio(WORD, RATE)[0][:RATE], np.zeros(9 * RATE)
    soundfile.write("a.wav", np.concatenate([word, gap, word, gap, word]), RATE)
    words = Recogniser(tiny(tmp_path / "model", **settings)).transcribe("a.wav").words
    # It writes a word over each stretch that it hears, which is the speech and half a second beside it.
    assert np.ravel([word.span for word in words]) == pytest.approx([0, 1.5, 9.5, 11.5, 19.5, 21], abs=0.17)


def test_frames_do_not_depend_on_the_cores_at_loading():
    threads, frames = torch.get_num_threads(), []
    for count in 1, 2:
        torch.set_num_threads(count)
        model = ctc.CtcModel(WAV2VEC2, False)
        torch.set_num_threads(threads)
        with one_core():
            frames.append(model.log_probs(read_audio(WORD, RATE)[0]))
    assert np.array_equal(*frames)


@pytest.mark.parametrize("lost", [["vocab.json"], ["vocab.json", "tokenizer_config.json"]])
def test_a_model_without_a_tokenizer_gets_one_line(lost, refused, tmp_path):
    model = tiny(tmp_path / "model")
    for name in lost:
        (tmp_path / "model" / name).unlink()
    assert "has no tokenizer" in refused("transcribe", WORD, "--model", model)


def test_a_tokenizer_without_letters_is_no_tokenizer(refused, tmp_path):
    model = tiny(tmp_path / "model")
    (tmp_path / "model/vocab.json").write_text("{}")
    assert "has no tokenizer" in refused("transcribe", WORD, "--model", model)


def test_other_languages_are_refused_before_any_weights_are_loaded(run, refused, tmp_path, monkeypatch):
    monkeypatch.setattr(ctc, "_model", None)
    (tmp_path / "lv.txt").write_text(LATVIAN, "utf-8")
    (tmp_path / "nl.txt").write_text("De trein vertrekt over vijf minuten.\n")
    harvest = "harvest", WORD, "-o", "out"
    assert "only English, not 'nl'; give --model" in refused(*harvest, "nl.txt", "--language", "nl")
    assert "lv.txt: 36% of its words have letters" in refused(*harvest, "lv.txt")
    assert not (tmp_path / "out").exists()
    run("lm", "train", "lv.txt", "-o", "lv.arpa")
    assert "lv.arpa: 36% of its words have letters" in refused("transcribe", WORD, "--lm", "lv.arpa")
    run("lm", "train", "nl.txt", "--language", "nl", "-o", "nl.arpa")
    assert "only English, not 'nl'" in refused("transcribe", WORD, "--lm", "nl.arpa")


def test_harvest_takes_another_language_with_its_own_model_or_timed_words(run, refused, tmp_path):
    (tmp_path / "lv.txt").write_text(LATVIAN, "utf-8")
    (tmp_path / "a.ctm").write_text("word 1 0.1 0.5 vilciens\n")
    harvest = "harvest", WORD, "lv.txt", "-o", "out", "--language", "lv"
    assert run(*harvest, "--model", tiny(tmp_path / "lv", "aābcdeēgiīklmnoprstuūv")).returncode == 0
    assert run(*harvest, "--ctm", "a.ctm").returncode == 0
    assert "cannot write" in refused(*harvest, "--model", tiny(tmp_path / "ru", "абв"))


def test_the_command_takes_a_lexicon(run, refused, tmp_path):
    (tmp_path / "text.txt").write_text("infermation\n" * 20 + "the train\n")
    (tmp_path / "lexicon.txt").write_text("INFORMATION  IH2 N F\nINFERMATION(2)  IH0 N F\n")
    shutil.copy(WORD, "a.flac")
    run("lm", "train", "text.txt", "-o", "m.arpa")
    command = "transcribe", "a.flac", "--lm", "m.arpa", "--z", 0.2
    assert run(*command).stdout == "a information\n"
    assert run(*command, "--lexicon", "lexicon.txt").stdout == "a infermation\n"
    assert "--lexicon needs --lm" in refused("transcribe", WORD, "--lexicon", "lexicon.txt")
    assert "also an input" in refused(*command, "--lexicon", "lexicon.txt", "-o", "lexicon.txt")


@pytest.mark.parametrize("searched", [False, True])
def test_wrong_words_have_less_confidence(searched, shared):
    texts = read_references(shared / "data/an4/train")
    clips = dict(list(find_clips([shared / "data/an4/train"]).items())[:26])
    lm = train(text.split() for name, text in texts.items() if name not in clips) if searched else None
    right, wrong = [], []
    for name, clip in zip(clips, Recogniser(WAV2VEC2, lm).transcribe_all(clips.values()), strict=True):
        said, words = texts[name].split(), clip.words
        for i, j in align(said, clip.text.split()).pairs():
            if j is not None:
                (right if i is not None and said[i] == words[j].text else wrong).append(words[j].confidence)
    assert all(0 <= each <= 1 for each in right + wrong)
    assert np.mean(np.greater.outer(right, wrong)) > 0.65


@pytest.mark.parametrize(
    "text",
    [
        "read R IY D\nread R EH D\n\ncafé K AE F EY\n",
        ";;; CMU\r\nREAD  R IY1 D\r\nREAD(1)  R EH1 D\r\nCAFÉ  K AE0 F EY1\r\nCAFÉ(1)  K AE2 F EY1\r\n",
        "\ufeff# a note\nRead\tr iy1 d # verb\nread(2) R EH1 D\ncafe\u0301 K AE0 F EY1",
        "read 1 R IY D\nread 1.0 R EH D #1\ncafé 1e0 K AE F EY\n",
        "read\t1.0\t0.2\t1.3\t0.9\tR IY D\nread\tR EH D\ncafé\tK AE F EY\n",
    ],
)
def test_each_form_of_a_lexicon_reads_alike(text, tmp_path):
    (path := tmp_path / "lexicon").write_bytes(text.encode())
    assert read_lexicon(path) == {
        "read": {("R", "IY", "D"): 1, ("R", "EH", "D"): 1},
        "café": {("K", "AE", "F", "EY"): 1},
    }


def test_a_lexicon_keeps_probabilities_tones_and_sampa(tmp_path):
    (path := tmp_path / "lexicon").write_text("mao 0.25 m ao1\nmao 1 m ao3\n")
    assert read_lexicon(path) == {"mao": {("m", "ao1"): 0.25, ("m", "ao3"): 1}}
    path.write_text("eux 2\nyr 1 r\nest E\net e\n")
    assert [*map(list, read_lexicon(path).values())] == [[("2",)], [("1", "r")], [("E",)], [("e",)]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# c\na AH\nb\n", ":3: not a"),
        ("a 1.5 AH\n", ":1: not a"),
        ("a 0.5\n", ":1: not a"),
        (";;;\n", "no pron"),
    ],
)
def test_a_bad_lexicon_is_refused_by_its_line(text, message, tmp_path):
    (path := tmp_path / "lexicon").write_text(text)
    with pytest.raises(InputError, match=message):
        read_lexicon(path)


def test_the_real_dictionaries_agree(shared):
    cmu, an4 = (read_lexicon(shared / "data/lexicons" / name) for name in ("cmudict.dict", "an4.txt"))
    assert len({phone for ways in cmu.values() for sounds in ways for phone in sounds}) == 39
    assert {" ".join(sounds).upper() for sounds in an4["zero"]} == set(map(" ".join, cmu["zero"]))
