"""`am train`, and what its models do, on the synthetic demo corpus."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

import earwitness
from earwitness.asr.trained import learning, mixtures, tdnn
from earwitness.asr.trained.model import AcousticModel
from earwitness.corpus.finding import find_texts
from earwitness.files import bundled
from earwitness.workers import Workers

DEMO = list(find_texts([bundled("data")]))
UNSEEN = [each for each in DEMO if each.name.startswith(("S-3-", "S-4-"))]
CTC = "facebook/wav2vec2-base-960h"


def corpus_of(folder, numbers):
    for number in numbers:
        shutil.copytree(bundled("data") / f"S-{number}", folder / f"S-{number}")
    return folder


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """`gmm.npz` and `net.npz`, trained without voices 3 and 4, and language models of every text."""
    folder = tmp_path_factory.mktemp("trained")
    corpus = corpus_of(folder / "corpus", (1, 2, *range(5, 13)))
    earwitness.train_recogniser(corpus, folder / "gmm.npz", gmm_only=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "plan", lambda _: (64, 8))
        earwitness.train_recogniser(corpus, folder / "net.npz")
    earwitness.write_arpa(folder / "words.arpa", earwitness.train_language_model(bundled("data")))
    for marking in ("both", "tag"):
        model = earwitness.train_language_model(bundled("data"), subwords=90, marking=marking)
        earwitness.write_arpa(folder / f"{marking}.arpa", model)
    return folder


def joined(clips):
    """The samples end to end, and where each starts in seconds."""
    parts = [np.pad(earwitness.read_audio(each.audio)[0], (0, 6000)) for each in clips]
    return np.concatenate(parts), np.cumsum([0, *map(len, parts)]) / 16000


@pytest.mark.parametrize("model", ["gmm.npz", "net.npz"])
@pytest.mark.parametrize("lm", ["words.arpa", "both.arpa", "tag.arpa"])
def test_unseen_voices_are_recognised(made, model, lm):
    heard = [earwitness.transcribe(each.audio, made / model, lm=made / lm) for each in UNSEEN]
    assert earwitness.score([each.text for each in UNSEEN], [each.text for each in heard]).wer < 0.1
    times = [time for word in heard[0].words for time in word.span]
    assert times == sorted(times) and 0.05 < times[0] < 0.3 and times[-1] > heard[0].seconds - 0.5


def test_a_long_recording_needs_neither_torch_nor_the_asr_extra(python, made, tmp_path):
    soundfile.write(tmp_path / "long.wav", joined(UNSEEN)[0], 16000)
    code = (
        "import sys; sys.modules |= dict.fromkeys(['torch', 'transformers', 'platformdirs', 'onnxruntime'])\n"
        "from earwitness.__main__ import main; main()"
    )
    flags = "--model", made / "net.npz", "--lm", made / "words.arpa", "-o", tmp_path / "long.srt"
    assert python("-c", code, "transcribe", tmp_path / "long.wav", *flags).stderr == ""
    (heard,) = earwitness.read_transcript_file(tmp_path / "long.srt").values()
    assert earwitness.score(" ".join(each.text for each in UNSEEN), heard.text).wer < 0.1


def test_rescoring_a_list_with_the_same_model_keeps_its_first_choice(run, made, tmp_path):
    flags = "--model", made / "gmm.npz", "--lm", made / "words.arpa"
    run("transcribe", bundled("data") / "S-3", *flags, "--nbest", 5, "-o", lists := tmp_path / "n.json")
    clips = json.loads(lists.read_text())["clips"]
    assert max(len(clip["segments"][0]["nbest"]) for clip in clips) > 1
    assert run("rescore", lists, *flags[2:]).stdout == "".join(f"{c['id']} {c['text']}\n" for c in clips)


def test_the_network_is_the_same_in_numpy_and_torch():
    rng = np.random.default_rng(0)
    weights, frames = (
        [np.float32(rng.normal(0, 0.2, s)) for s in tdnn.shapes(8, 5)],
        np.float32(rng.normal(size=(50, 42))),
    )
    oracle = learning.logits(torch.from_numpy(tdnn.inputs(frames)), list(map(torch.from_numpy, weights)))
    np.testing.assert_allclose(tdnn.log_posteriors(frames, weights), oracle.log_softmax(1), atol=1e-4)


def test_misfits_and_unreadable_files_are_named_and_left_out(run, tmp_path):
    corpus = corpus_of(tmp_path / "corpus", range(1, 9))
    shutil.copy(corpus / "S-1/2.flac", corpus / "S-1/1.flac")
    (corpus / "S-2/3.flac").write_bytes(b"not audio")
    result = run("am", "train", corpus, "-o", tmp_path / "m.npz", "--gmm-only", "--json")
    left_out = json.loads(result.stdout)["left_out"]
    assert {"S-1-1", "S-2-3"} <= set(left_out) and len(left_out) < 5 and "S-1-1: left out" in result.stderr


def test_a_lexicon_with_gaps_and_variants(run, made, tmp_path):
    words = sorted({word for each in DEMO for word in re.findall(r"[a-z']+", each.text.lower())})
    lines = [f"{word.upper()} {' '.join(word.upper())}" for i, word in enumerate(words) if i % 20]
    (lexicon := tmp_path / "cmu.txt").write_text("\n".join([";;; comment", *lines, "THE(2) T H"]))
    flags = "-o", tmp_path / "m.npz", "--gmm-only", "--lexicon", lexicon, "--json"
    lacking = json.loads(run("am", "train", made / "corpus", *flags).stdout)["lacking"]
    assert lacking and set(lacking) <= set(words[::20])
    heard = [
        earwitness.transcribe(each.audio, tmp_path / "m.npz", lm=made / "words.arpa").text for each in UNSEEN
    ]
    assert earwitness.score([each.text for each in UNSEEN], heard).wer < 0.2


def test_an_interrupted_run_and_a_cluster_give_the_same_model(made, scheduler, tmp_path, monkeypatch):
    def interrupt(stage):
        if stage.name == "triphones":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        options = {"on_stage": interrupt, "workers": Workers(scheduler=scheduler)}
        earwitness.train_recogniser(made / "corpus", tmp_path / "m.npz", gmm_only=True, **options)
    monkeypatch.setattr(mixtures, "train_monophones", None)
    earwitness.train_recogniser(made / "corpus", tmp_path / "m.npz", gmm_only=True, workers=Workers(1))
    ours, whole = (AcousticModel.load(path).mixtures.means for path in (tmp_path / "m.npz", made / "gmm.npz"))
    assert np.array_equal(ours, whole) and [path.name for path in tmp_path.iterdir()] == ["m.npz"]


def test_bad_requests_are_refused(refused, made, root, tmp_path):
    clip, stored = DEMO[0].audio, dict(np.load(made / "net.npz"))
    assert "needs a language model" in refused("transcribe", clip, "--model", made / "gmm.npz")
    for name in set(stored) - {"header", "lexicon"}:
        np.savez(tmp_path / "bad.npz", **stored | {name: stored[name][1:]})
        assert "damaged" in refused("align", clip, root / "README.md", "--model", tmp_path / "bad.npz"), name
    earwitness.write_arpa(tmp_path / "ru.arpa", earwitness.train_language_model(["это не так", "да это так"]))
    assert "one language" in refused(
        "transcribe", clip, "--model", made / "gmm.npz", "--lm", tmp_path / "ru.arpa"
    )
    assert "no recording has a text" in refused(
        "am", "train", root / "samples/digits", "-o", tmp_path / "m.npz"
    )
    assert "Whisper cannot" in refused(
        "align", clip, root / "data/README.md", "--model", "openai/whisper-tiny"
    )


def test_a_model_from_the_first_release_still_opens(made):
    model = Path(__file__).with_name("recogniser_v1.npz")
    assert (
        earwitness.score(
            DEMO[1].text, earwitness.transcribe(DEMO[1].audio, model, lm=made / "words.arpa").text
        ).wer
        == 0
    )


@pytest.mark.parametrize("model", ["gmm.npz", CTC])
def test_a_long_text_is_aligned_past_what_either_side_lacks(made, model):
    samples, starts = joined(UNSEEN)
    texts = [each.text for each in UNSEEN]
    texts[4:7], texts[13] = (
        [""] * 3,
        "Nobody spoke of seven purple giraffes juggling beside a frozen volcano today. " + texts[13],
    )
    found = earwitness.align_text(
        (samples, 16000), " ".join(texts), made / model if "npz" in model else model
    )
    words = found.transcript.words
    assert [word.text for word in words] == " ".join(texts).split()
    firsts = np.cumsum([0, *(len(text.split()) for text in texts)])
    for clip in (0, 2, 8, 11, 15, 19):
        assert words[firsts[clip]].start == pytest.approx(starts[clip] + 0.125, abs=0.15), clip
    inside = [
        any(a - 0.5 < time < b + 0.5 for a, b in found.doubts)
        for time in (starts[5] + 1, starts[13], starts[1], starts[17])
    ]
    assert inside == [True, True, False, False]


@pytest.mark.parametrize("model", ["gmm.npz", CTC])
def test_a_short_clip_with_another_text_is_flagged(made, model):
    model = made / model if "npz" in model else model
    assert not earwitness.align_text(UNSEEN[0].audio, UNSEEN[0].text, model).doubts
    assert earwitness.align_text(UNSEEN[0].audio, UNSEEN[1].text, model).doubts


def test_every_format_has_the_texts_own_wording(run, made, tmp_path):
    said = UNSEEN[0].text.replace(" ", ' — "', 1) + '"'
    (text := tmp_path / "said.txt").write_text(said, "utf-8")
    for name in ("a.srt", "a.vtt", "a.json", "a.ctm", "a.TextGrid"):
        assert (
            run("align", UNSEEN[0].audio, text, "--model", made / "gmm.npz", "-o", tmp_path / name).returncode
            == 0
        )
        if name != "a.TextGrid":
            assert [each.text for each in earwitness.read_transcript_file(tmp_path / name).values()] == [said]
    from praatio.textgrid import openTextgrid

    words, phones = openTextgrid(str(tmp_path / "a.TextGrid"), False).tiers
    assert " ".join(entry.label for entry in words.entries) == said
    assert "".join(entry.label for entry in phones.entries) == re.sub("[^a-z]", "", said.lower())
    assert {entry.start for entry in words.entries} <= {entry.start for entry in phones.entries}


def test_a_corpus_gets_a_grid_for_each_recording(run, made, tmp_path):
    run("align", bundled("data") / "S-3", "--model", made / "gmm.npz", "-o", tmp_path / "grids")
    assert sorted(path.name for path in (tmp_path / "grids").iterdir()) == [
        f"S-3-{i}.TextGrid" for i in range(10)
    ]


def test_a_trained_model_harvests(made, tmp_path):
    soundfile.write(tmp_path / "long.wav", joined(UNSEEN)[0], 16000)
    (tmp_path / "text.txt").write_text(" ".join(each.text for each in UNSEEN))
    paths = tmp_path / "long.wav", tmp_path / "text.txt", tmp_path / "out"
    found = earwitness.harvest_recording(*paths, model=made / "net.npz")
    assert found.words_kept > 0.8 * found.words_written
