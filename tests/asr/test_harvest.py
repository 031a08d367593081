import json

import numpy as np
import pytest
import soundfile

from earwitness.audio.reading import read_audio
from earwitness.corpus.layout import load_corpus
from earwitness.corpus.transcripts import read_transcripts
from earwitness.errors import InputError
from earwitness.pipelines.harvest import agreeing_runs, harvest
from earwitness.pipelines.harvest_files import read_heard, read_tokens
from earwitness.text.english import spoken
from earwitness.transcripts.timed import Segment, Transcript, Word
from earwitness.transcripts.writing import render

VOCABULARY = [a + b + c for a in "bdgkmp" for b in "aeiou" for c in "lnrst"]


def speech(seed, count=600):
    """Words of 0.3 s, with a pause after every sixth or so."""
    rng = np.random.default_rng(seed)
    starts = np.cumsum(0.34 + 0.4 * (rng.random(count) < 1 / 6))
    return [
        Word(str(text), t, t + 0.3) for text, t in zip(rng.choice(VOCABULARY, count), starts, strict=True)
    ]


def cut(tokens, heard):
    return harvest(tokens, heard, heard[-1].end + 1, spoken)


@pytest.mark.parametrize("seed", range(8))
def test_every_cut_holds_just_the_words_spoken_in_it(seed):
    heard, rng, tokens = speech(seed), np.random.default_rng(seed), []
    for word in heard[:200] + heard[260:400] + speech(99, 60) + heard[400:]:
        tokens += [[], ["odd"], [word.text, "odd"]][rng.integers(3)] if rng.random() < 0.05 else [word.text]
    found = cut(tokens, heard)
    for each, following in zip(found.cuts, [*found.cuts[1:], None], strict=True):
        assert each.text.split() == [w.text for w in heard if w.end > each.start and w.start < each.end]
        assert 2 <= each.end - each.start <= 20 and (not following or each.end <= following.start)
    assert found.words_kept > 0.7 * 540 and found.dropped["passages not found in the text"] > 20
    assert min(found.dropped.values()) >= 0


def test_a_clean_text_is_all_kept_and_cut_at_pauses():
    heard = speech(0)
    found = cut([word.text for word in heard], heard)
    assert found.words_kept == len(heard)
    assert all(min(abs(each.start - word.end) for word in heard) > 0.2 for each in found.cuts)


def test_cuts_keep_the_texts_own_wording():
    said = "well it cost twenty five dollars a well known sum".split()
    heard = [Word(text, i / 3, i / 3 + 0.3) for i, text in enumerate(said)]
    text = "“Well, it cost $25 — a well-known sum.”"
    assert [each.text for each in cut(text.split(), heard).cuts] == [text]


def test_a_shared_phrase_does_not_make_a_text_belong():
    heard = speech(1)
    found = cut([word.text for word in speech(2)[:300] + heard[300:340] + speech(3)], heard)
    assert not found.related and not found.cuts


def test_a_gap_does_not_scatter_the_run_beside_it():
    assert agreeing_runs(list("xabcdefgh"), list("yabcdQdQeReRefghz")) == [(1, 1, 4), (5, 12, 4)]


def test_too_much_is_refused():
    with pytest.raises(InputError, match="over the limit"):
        agreeing_runs(["a"] * 100_001, ["a"] * 100_001)


def test_texts_and_ctms_as_tools_write_them(tmp_path):
    (path := tmp_path / "file").write_text("It cost $5\nmillion. [applause] 你好，世界。", "utf-8")
    assert read_tokens(path) == ["It", "cost", "$5 million.", "你好，", "世界。"]
    path.write_text("r A 0.0 1.0 <sil>\nr A 1.0 0.5 read(2)\nr B 1.0 0.5 read(2)\n")
    assert read_heard(path, path, 2) == [Word("read", 1, 1.5)]


def test_the_command_with_a_ctm(run, refused, tmp_path):
    heard, (audio, text, ctm, out) = (
        speech(4, 250),
        (tmp_path / n for n in ("a b.wav", "t.txt", "h.ctm", "out")),
    )
    samples = np.random.default_rng(0).integers(-999, 999, int((heard[-1].end + 1) * 16000), np.int16)
    soundfile.write(audio, samples, 16000)
    ctm.write_text("".join(f"rec 1 {word.start:.2f} 0.30 {word.text.upper()}\n" for word in heard))
    text.write_text(" ".join(word.text for word in speech(5)))
    assert "does not seem to belong" in run("harvest", audio, text, "--ctm", ctm, "-o", out).stdout
    assert not out.exists()
    text.write_text("\n".join(word.text for word in heard))
    cuts = json.loads(run("harvest", audio, text, "--ctm", ctm, "-o", out, "--json").stdout)["cuts"]
    (out / "a_b/2.wav").unlink()
    assert f"Kept {len(cuts)} " in run("harvest", audio, text, "--ctm", ctm, "-o", out).stdout
    (speaker,) = load_corpus(out)
    for each, utterance, line in zip(
        cuts, speaker.utterances, read_transcripts(speaker).values(), strict=True
    ):
        expected = samples[round(each["start"] * 16000) : round(each["end"] * 16000)]
        assert np.array_equal(soundfile.read(utterance.audio, dtype="int16")[0], expected)
        assert line.text == each["text"]
    assert "overlaps the input" in refused("harvest", audio, text, "--ctm", ctm, "-o", tmp_path)
    (out / "a_b/transcripts.txt").write_text("0 corrected\n")
    assert run("harvest", audio, text, "--ctm", ctm, "-o", out).returncode == 0
    assert (out / "a_b/transcripts.txt").read_text() == "0 corrected\n"
    ctm.write_text("rec 1 9.0 0.3 word\n")
    assert "holds other work" in refused("harvest", audio, text, "--ctm", ctm, "-o", out)
    ctm.write_text("rec 1 9000 300 word\n")
    assert "in seconds" in refused("harvest", audio, text, "--ctm", ctm, "-o", tmp_path / "new")


def test_the_texts_model_raises_the_yield_of_a_real_recogniser(run, root, tmp_path):
    speaker = load_corpus(root / "data")[0]
    audio, text = tmp_path / "a.wav", tmp_path / "t.txt"
    soundfile.write(audio, np.concatenate([read_audio(u.audio)[0] for u in speaker.utterances]), 16000)
    text.write_text(" ".join(line.text for line in read_transcripts(speaker).values()))
    plain, biased = (
        json.loads(run("harvest", audio, text, "-o", tmp_path / bias, "--bias", bias, "--json").stdout)
        for bias in ("0", "1")
    )
    assert biased["words_kept"] > plain["words_kept"]
    assert all(each["text"] in text.read_text() for each in biased["cuts"])


def test_subtitles_give_the_text_and_json_the_times(run, tmp_path):
    heard, (audio, text, timed) = speech(6, 120), (tmp_path / n for n in ("a.wav", "a.srt", "a.json"))
    soundfile.write(audio, np.zeros(int((heard[-1].end + 1) * 16000)), 16000)
    for path in (text, timed):
        path.write_text("".join(render({"a": Transcript((Segment(0, 60, tuple(heard)),))}, path.suffix[1:])))
    found = json.loads(run("harvest", audio, text, "--ctm", timed, "-o", tmp_path / "out", "--json").stdout)
    assert (found["words_written"], found["words_kept"]) == (120, 120)


def test_the_choice_of_cuts_is_the_best_of_all():
    from earwitness.pipelines.harvest import _choose

    for seed in range(30):
        rng = np.random.default_rng(seed)
        edges, costs = np.cumsum(rng.uniform(0.2, 6, 12)), rng.uniform(0, 4, 12)

        def worth(first, stop, edges=edges, costs=costs):
            seconds = edges[stop] - edges[first]
            return (
                seconds - costs[first] - costs[stop] if stop - first >= 3 and 2 <= seconds <= 20 else -np.inf
            )

        def best(first):
            ways = (worth(first, stop) + best(stop) for stop in range(first + 1, 12))
            return max([best(first + 1), *ways]) if first < 11 else 0

        assert sum(worth(r.start, r.stop) for r in _choose(edges[:-1], edges[1:], costs)) == pytest.approx(
            best(0)
        )


def test_no_cut_spans_a_long_pause():
    heard = [
        Word(text, 0.4 * i + 3 * (i > 14), 0.4 * i + 3 * (i > 14) + 0.38)
        for i, text in enumerate(VOCABULARY[:30])
    ]
    cuts = cut([word.text for word in heard], heard).cuts
    assert cuts and not any(each.start < 7 < each.end for each in cuts)
