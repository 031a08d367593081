import json
import random
import re
import shutil
import subprocess

import pytest

from earwitness.scoring import evaluation, pairing
from earwitness.transcripts.formats import read_kaldi
from earwitness.transcripts.reading import read_transcript_file
from earwitness.transcripts.timed import Word


@pytest.fixture
def files(tmp_path):
    """Files whose names give no format away."""

    def write(*texts):
        paths = [tmp_path / f"{name}.txt" for name in ("ref", "one", "two", "three")[: len(texts)]]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        return paths

    return write


@pytest.fixture
def figures(run):
    def call(*args):
        result = run("wer", *args, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return call


def counts(system):
    return [system[key] for key in ("words", "substitutions", "insertions", "deletions")]


def jsonl(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


PAIRS = {
    "lines": ("a b c\n\nd e\n", "a x c\ny\nd\n"),
    "kaldi": ("u1 a b c\nu2\n\nu3\td e\n", "u3 d\nu2 y\nu1 a x c"),
    "kaldi with a header": ("id\ttext\n1\ta b c\n2\t\n3\td e\n", "3 d\n2 y\n1 a x c"),
    "kaldi with names": ("ann\ta b c\nbob\t\ncy\td e\n", "ann a x c\nbob y\ncy d"),
    "kaldi with course labels": ("0 T/H:X a b c\n1 LU/HE:Y\n2 ld/e:z d e\n", "0 T/H:X a x c\n1 y\n2 d"),
    "jsonl with other keys": (
        jsonl({"audio": {"path": "a"}, "file": "a", "sentence": "a b c d e"}),
        jsonl({"audio": {}, "file": "a", "sentence": "a b c d e", "asr_output": "y a x c d"}),
    ),
    "jsonl with offsets": (
        jsonl(*({"audio_filepath": "a", "offset": o, "text": t} for o, t in ((0, "a b c"), (2, "d e")))),
        jsonl(*({"audio_filepath": "a", "offset": o, "text": t} for o, t in ((None, "a x c y"), (2.0, "d")))),
    ),
    "kaldi with hyphens": ("utt-a a b c\nutt-b\nutt-c d e\n", "utt-a a x c\nutt-b y\nutt-c d"),
    "trn": (";; note\na b { c / k } (S-1)\n (s-2)\nd {@/um} e (s-3)\n", "d (s-3)\ny (S-2)\na x c (s-1)\n"),
    "trn against kaldi": ("a b c (u1)\n(u2)\nd e (u3)\n", "u3 d\nu2 y\nu1 a x c"),
    "jsonl": (
        jsonl(
            {"id": 1, "audio_filepath": "a", "text": "a b c"}, {"id": 2, "audio_filepath": "b", "text": "d e"}
        ),
        jsonl(
            {"audio_filepath": "b", "text": "d e", "pred_text": "d"},
            {"audio_filepath": "a", "text": "a b c", "pred_text": "a x c y"},
        ),
    ),
    "stm": (
        "f A ann 0.0 2.0 <o,f0> a b c\nf A - 2.0 3.0 IGNORE_TIME_SEGMENT_IN_SCORING\nf A bob 4.0 5.0 d e\n",
        "f a 4.1 0.1 d\nf a 0.1 0.1 a 0.9\nf a 0.5 0.1 x\nf a 1.0 0.1 c\nf a 1.5 0.1 y\nf a 2.5 0.1 z\n",
    ),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_each_format_is_inferred_and_paired(kind, files, figures):
    found = figures(*files(*PAIRS[kind]))
    assert (found["format"], found["normalize"]) == (kind.split()[0], "standard")
    assert counts(found["systems"][0]) == [5, 1, 1, 1]


@pytest.mark.parametrize(
    "texts",
    [
        ("I", "U"),
        ("a hundred days", "100 days"),
        ("the cat\nthen go\nthey ran\nthere now", "the cat\nthem go\nthey ran\ntheir now"),
        ("3.5 up", "3.5 down"),
        ("the cat\nthere it is", "the cat\nthere is"),
    ],
)
def test_words_are_not_taken_for_ids(texts, files, figures):
    assert figures(*files(*texts))["format"] == "lines"


@pytest.mark.parametrize(
    ("reference", "hypothesis", "message"),
    [
        ("a\nb\n", "a\n", "1 lines, but"),
        ("u1 a\nu2 b\nu1 c\n", "u1 a\n", "ref.txt:3: duplicate id 'u1', first on line 1"),
        ("u1 a\nu2 b\n", "u1 a\nu1 a\n", "one.txt:2: duplicate"),
        ("u1 a\nu2 b\n", "a\nb\n", "shares no id"),
        ("a\nb\n", "u1 a\nu2 b\n", "seems to have ids"),
        ("a\nb\n", "a (u1)\nb (u2)\n", "seems to have ids"),
        ("ann a\nbob b\n", "bob b\nann a\n", "cannot tell"),
        ("1 2 3\n4 5 6\n", "1 2 3\n4 5 7\n", "cannot tell"),
        ("2020 was good", "2020 was food", "cannot tell"),
        ("u1,a\nu2,b\n", "u1,a\nu2,b\n", "CSV"),
        ("a.wav,x\nb.wav,y\n", "a.wav,x\nb.wav,y\n", "CSV"),
        ("clip0:x\nclip1:y\n", "clip0:x\nclip1:y\n", "CSV"),
        ("u1\tann\ta b\nu2\tbob\tc\n", "u1 a b\nu2 c\n", "keep just those columns"),
        ("take 1\ta b\ntake 2\tc\n", "take 1\ta b\ntake 2\tc\n", "keep just those columns"),
        ("u1 a b c", '{"id": 1, "text": "a b c", "whisper": "a b d"}', '"text" or "whisper" could be'),
        ('{"id": 1, "text": "a", "sentence": "b"}', "1 a", "could be the reference"),
        ("u1 a\nu2 b", jsonl({"id": 1, "text": "a"}, {"id": 2, "text": "b", "hyp": "c"}), ":1: no text"),
        ("", "", "is empty"),
        ("a (u1)\nb (u2)\nc\n", "a (u1)\n", "ref.txt:3: no id"),
        ("go { a / b now (u1)\n", "go (u1)\n", "ref.txt:1: a brace is never closed"),
        ('{"id": 1, "text": "a"}\n{"id": 2,\n', "1 a", "ref.txt:2: not valid JSON"),
        ('{"id": 1, "text": "a"}', '{"id": 1, "text": null}', "one.txt:1: no text"),
        ('{"text": "a"}\n' * 2, '{"text": "a"}\n' * 2, "no id"),
        ("f A s 2.0 1.0 a\n", "f A 1.0 0.1 a\n", "ends before"),
        ("f A s 1.0 2.0 a\n" * 2, "f A 1.0 0.1 a\n", "appears twice"),
        ("f A s 1.0 2.0 a\n", "f A nan 0.1 a\n", "not a time"),
        ("f A s 1.0 2.0 a\n", "f 1 1.0 0.1 a\n", "shares no id"),
        ("f A 1.0 0.1 a\n", "f A s 1.0 2.0 a\n", "stm reference goes first"),
    ],
)
def test_bad_input_is_refused(reference, hypothesis, message, files, refused):
    assert message in refused("wer", *files(reference, hypothesis))


def test_missing_and_extra_hypotheses_are_reported(files, run, figures):
    paths = files("u1 a b\nu2 c d e\n", "u1 a b\nu9 z\n", "")
    one, two = figures(*paths)["systems"]
    assert (counts(one), one["missing"], one["extra"]) == ([5, 0, 0, 3], 1, 1)
    assert (two["wer"], two["missing"]) == (1, 2)
    assert re.search(r"missing.*u2\n.*extra.*u9", run("wer", *paths).stderr)


def test_tables_and_aligned_text(files, run, figures):
    paths = files("ann_1 the 猫 sat\nann_2\nbob_1 the end\n", "ann_1 a 猫\nann_2 uh\nbob_1 a end\n")
    system = figures(*paths, "--align")["systems"][0]
    assert [(row["name"], row["wer"]) for row in system["speakers"]] == [("ann", 1), ("bob", 0.5)]
    assert [row["wer"] for row in system["utterances"]] == [2 / 3, None, 0.5]
    assert system["commonest"]["substitutions"] == [{"reference": "the", "hypothesis": "a", "count": 2}]
    text = run("wer", *paths, "--align", "--by", "speaker", "--by", "utterance").stdout
    assert "REF: the 猫 sat\nHYP: a   猫 ***\n     S      D\n" in text
    assert re.search(r"bob +one +50.00%", text) and re.search(r"ann_2 +one +inf", text)
    assert "CER" in run("wer", *paths, "--unit", "char").stdout


@pytest.mark.parametrize(
    ("pattern", "resampled", "groups"),
    [
        ("spk{s}-{u}", "speakers", 8),
        ("corpus_spk_{s}_take_{u}", "speakers", 8),
        ("/audio/{s}/{u}.wav", "speakers", 8),
        ("spk1_{s}{u}", "speakers", 1),
        ("utt_{s}{u}", "utterances", 24),
    ],
)
def test_speakers_come_from_ids(pattern, resampled, groups, files, figures, run):
    ids = [pattern.format(s=s, u=u) for s in range(8) for u in range(3)]
    paths = files(*("".join(f"{name} {text}\n" for name in ids) for text in ("a b", "a b", "a x")))
    (found,) = figures(*paths)["comparisons"]
    assert (found["resampled"], found["groups"], found["difference"]) == (resampled, groups, -0.5)
    assert found["significant"] == (groups > 5)
    assert ("read from the ids" in run("wer", *paths).stdout) == (resampled == "speakers")
    assert figures(*paths, "--resample", "utterances")["comparisons"][0]["groups"] == 24


def test_utt2spk(files, run, refused):
    *paths, listed = files(
        "u1 a\nu2 b\nu3 c\n", "u1 a\nu2 b\nu3 c\n", "u1 x\nu2 x\nu3 x\n", "u1 A\nu2 A\nu3 B\n"
    )
    assert "too few to test for significance: 2 speakers" in run("wer", *paths, "--utt2spk", listed).stdout
    listed.write_text("u1 A\n")
    assert "no speaker for 'u2'" in refused("wer", *paths, "--utt2spk", listed)


def test_files_paired_on_disk_score_as_those_in_memory(files, figures, refused, monkeypatch):
    draw = random.Random(0)
    sides = [[f"s{i % 9}-{i} {' '.join(draw.choices('abc', k=5))}\n" for i in range(600)] for _ in range(3)]
    paths = files("".join(sides[0]), *("".join(draw.sample(side, 590)) for side in sides[1:]))
    expected = figures(*paths, "--top", 0)
    monkeypatch.setattr(pairing, "PART_BYTES", 4000)
    monkeypatch.setattr(pairing, "_BLOCK_LINES", 100)
    assert figures(*paths, "--top", 0) == expected
    assert "ref.txt:601: duplicate" in refused(
        "wer", *files("".join(sides[0] + sides[0][:1]), "".join(sides[1]))
    )


def test_common_errors_survive_the_pruning_of_rare_ones(files, figures, monkeypatch):
    monkeypatch.setattr(evaluation, "_MAX_CONFUSIONS", 20)
    paths = files("a b\n" * 2000, "".join(f"x y{i}\n" for i in range(2000)))
    listed = figures(*paths, "--top", 99)["systems"][0]["commonest"]["substitutions"]
    assert listed[0]["count"] == 2000 and len(listed) <= 20


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")
def test_stm_and_ctm_score_as_in_sclite(files, figures):
    draw, stm, ctm = random.Random(1), "", ""
    for channel in ("f A", "f B", "g A"):
        for start in range(2, 100, 4):
            text = (
                " ".join(draw.choices("abc", k=4))
                if draw.random() > 0.1
                else "IGNORE_TIME_SEGMENT_IN_SCORING"
            )
            stm += f"{channel} s{start % 3} {start}.0 {start + draw.randint(2, 5)}.0 {text}\n"
        for start in sorted(draw.sample(range(420), 110)):
            one, other = (f"{start / 4} {draw.choice([0.25, 0.5, 1])} {draw.choice('abc')}" for _ in "12")
            choice = ["* * <ALT_BEGIN>", one, "* * <ALT>", draw.choice([other, "* * @"]), "* * <ALT_END>"]
            ctm += "".join(f"{channel} {line}\n" for line in (choice if draw.random() < 0.2 else [one]))
    r, h = files(stm, ctm)
    command = ["sctk", "sclite", "-r", r, "stm", "-h", h, "ctm", "-o", "rsum", "stdout"]
    row = re.search(r"\| +Sum .*", subprocess.run(command, capture_output=True, text=True).stdout)[0]
    _, words, _, swapped, deleted, inserted, *_ = map(int, re.findall(r"\d+", row))
    assert counts(figures(r, h, "--costs", "sclite")["systems"][0]) == [words, swapped, inserted, deleted]


def test_readers_for_other_commands(files):
    kaldi, ctm = files("b  two words \r\na\n", ";; note\nF A 1.5 0.25 Word 0.9\n")
    assert list(read_kaldi(kaldi).items()) == [("b", "two words"), ("a", "")]
    assert read_transcript_file(ctm)["F"].words == [Word("Word", 1.5, 1.75, None, 0.9)]


def test_the_page_keeps_text_as_text(files, run, refused, tmp_path):
    bold = "<b>&amp;</b>"
    sides = (
        "".join(f"s{s}{bold}-{u} {text}\n" for s in range(6) for u in "12")
        for text in (bold, "<i>", "x \x1b[2J")
    )
    paths, page = files(*sides), tmp_path / "page.html"
    assert "\x1b" not in run("wer", *paths, "--normalize", "none", "--html", page).stdout
    html = page.read_text(encoding="utf-8")
    assert "<b>" not in html and "<i>" not in html and "<svg" in html
    assert "<mark><s>&lt;b&gt;&amp;amp;&lt;/b&gt;</s> &lt;i&gt;</mark>" in html
    assert "also an input" in refused("wer", *paths, "--html", paths[1])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("csrnab.ref csrnab.hyp", [1406, 131, 26, 12]),
        ("test.turkish.ref test.turkish.hyp", [14, 0, 7, 7]),
        ("lvc_ref.stm lvc_hyp.ctm", [1779, 540, 171, 226]),
    ],
)
def test_sclites_own_files(shared, figures, names, expected):
    paths = (shared / "data/sctk" / name for name in names.split())
    assert counts(figures(*paths, "--costs", "sclite")["systems"][0]) == expected


def test_english_comes_near_the_published_rates(shared, figures):
    paths = (shared / "data/earnings21/calls" / f"{name}.txt" for name in ("reference", "Kaldi", "Google"))
    kaldi, google = figures(*paths, "--normalize", "english")["systems"]
    assert 0.107 < kaldi["wer"] < 0.137 and 0.15 < google["wer"] < 0.2
