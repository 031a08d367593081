import gzip
import json
import unicodedata

import pytest

from earwitness.corpus.references import match_references
from earwitness.errors import InputError
from earwitness.language.lexicon import make_lexicon
from earwitness.language.modelling import train_language_model
from earwitness.scoring.files import score_files
from earwitness.transcripts.reading import read_transcript_file
from earwitness.transcripts.timed import Segment, Transcript, Word
from earwitness.transcripts.writing import FORMATS, render

SAID = "hello there my old friend"
TIMED = [(word, i / 2, i / 2 + 0.25) for i, word in enumerate(SAID.split())]
OURS = Transcript((Segment(0.0, 3.0, tuple(Word(*word, "ann", 0.5) for word in TIMED)),))
UNNAMED = Transcript((Segment(0.0, 3.0, tuple(Word(*word) for word in TIMED)),))
WHISPER = [{"word": f" {text}", "start": start, "end": end, "probability": 0.5} for text, start, end in TIMED]
PARTS = [
    {"id": 0, "start": 0, "end": 1, "text": " Hello there,"},
    {"id": 1, "start": 1, "end": 3, "text": " my old friend."},
]


def google(start, end, words=TIMED, **more):
    """A time of nought is left out, as it is in protocol buffers."""
    return [{"word": w, end: f"{b}s", **({start: f"{a}s"} if a else {}), **more} for w, a, b in words]


def result(text, words):
    return {"alternatives": [{"transcript": text, "words": words}, {"transcript": "second best"}]}


def item(text, start=None, end=None):
    times = {} if start is None else {"start_time": str(start), "end_time": str(end)}
    kind = "pronunciation" if times else "punctuation"
    return {**times, "type": kind, "alternatives": [{"confidence": "0.5", "content": text}]}


V1, V2 = ("startTime", "endTime"), ("startOffset", "endOffset")
ITEMS = [*(item(*word) for word in TIMED), item(".")]
SERVICES = {
    "whisper": {
        "text": SAID,
        "segments": [PARTS[0] | {"words": WHISPER[:2]}, PARTS[1] | {"words": WHISPER[2:]}],
    },
    "verbose": {"task": "transcribe", "text": SAID, "segments": PARTS, "words": WHISPER},
    "verbose-words": {"text": "Hello there, my old friend.", "segments": None, "words": WHISPER},
    "google": {
        "results": [
            result("hello there", google(*V1, TIMED[:2])),
            {},
            result(" my old friend", google(*V1, TIMED[2:])),
        ]
    },
    "google-speakers": {
        "done": True,
        "response": {"results": [result(SAID, google(*V1)), result("", google(*V1, speakerTag=2))]},
    },
    "google-python": {"results": [result(SAID, google("start_time", "end_time"))]},
    "google-batch": {
        "results": {
            "gs://b/talk.wav": {"inlineResult": {"transcript": {"results": [result(SAID, google(*V2))]}}}
        }
    },
    "amazon": {"jobName": "j", "results": {"transcripts": [{"transcript": SAID}], "items": ITEMS}},
    "amazon-channels": {
        "results": {"transcripts": [{"transcript": SAID}], "channel_labels": {"channels": [{"items": ITEMS}]}}
    },
}
FILES = {
    **{f"{name}.json": json.dumps(whole) for name, whole in SERVICES.items()},
    **{
        f"ours.{format}": "".join(
            render({"spk1-001": UNNAMED if format in ("text", "srt") else OURS}, format)
        )
        for format in FORMATS
    },
    "indented.json": json.dumps(SERVICES["amazon"], indent=2),
    "plain.json": json.dumps({"text": SAID}),
    "a.srt": "1\n00:00:00,000 --> 00:00:01,000\n{\\an8}<i>hello</i>\nthere\n"
    "2\n00:00:01,000 --> 00:00:03,000\n- ANN: my old\n- friend\n\n3\n",
    "a.vtt": "WEBVTT title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nfirst\n"
    "00:00.000 --> 00:01.000 line:0\n<v.loud Ann Lee>hello&nbsp;there</v>\n\n"
    "NOTE a\ncomment\n\nsecond cue\n00:01.000 --> 00:03.000\n"
    "my <00:02.000><c>old</c> <ruby>friend<rt>frend</rt></ruby>\n",
    "rolling.vtt": "WEBVTT\n\n00:00.000 --> 00:01.000\n \nhello<00:00.500><c> there</c>\n\n"
    "00:01.000 --> 00:01.010\nhello there\n \n\n"
    "00:01.010 --> 00:03.000\nhello there\nmy<00:02.000><c> old friend</c>\n",
    "a.nlp": "token|speaker|ts|endTs|punctuation\n" + "".join(f"{w}|1|{a}|{b}|,\n" for w, a, b in TIMED),
    "a.stm": "talk A bob 1.0 3.0 <o> my { old / @ } friend\ntalk B ann 0.0 1.0 hello there\n",
    "a.trn": "hello there my { old / gold } friend (spk1-001)\n",
    "a.csv": 'File Name,Speaker,Transcript\n"clip 1.wav",ann,"Hello there,\nmy old friend"\n',
    "semicolons.csv": "Export\n\nstart;end;text\n00:01,5;00:03;my old friend\n00:00;00:01;hello there\n;;\n",
    "a.tsv": 'client_id\tpath\tsentence\tup_votes\nab12\tc.mp3\t"Hello there my old friend\t2\n',
    "quoted.tsv": 'id\tspeaker\ttext\nspk1-001\tann\t"hello\tthere\nmy ""old"" friend"\n',
    "whisper.tsv": "start\tend\ttext\n0\t1000\thello there\n1000\t3000\tmy old friend\n",
    "manifest.json": json.dumps({"audio_filepath": "/a/b.wav", "duration": 3, "text": SAID}),
    "course.txt": f"0 LU/HE:SURVIVAL {SAID}\n",
    "spaced.txt": f"clip 1.wav {SAID}\n",
    "roles.txt": "agent: hello there\ncaller: my old friend\n",
    "numbered.txt": "SPEAKER 1: hello there\nmy old\n\n[SPEAKER_02]: friend\n",
    "names.txt": "Ann Lee: hello\nBob: there\nmy\nAnn Lee: old friend\n",
    "stamped.txt": "Speaker 1 (00:00): hello there\nSpeaker 2  0:01\nmy old friend\n",
    "console.txt": "[00:00.000 --> 00:01.000]  hello there\n[00:01.000 --> 00:03.000]  my old friend\n",
    "copied.txt": "0:00\nhello there\n0:01\nmy old friend\n",
}


@pytest.fixture
def write(tmp_path):
    def call(name, text):
        (path := tmp_path / name).write_text(text, encoding="utf-8")
        return path

    return call


def totals(*paths, **options):
    (counts,) = score_files(*paths, **options).totals.values()
    return counts.words, counts.errors


@pytest.mark.parametrize("disguised", [False, True], ids=["as named", "gzipped and unnamed"])
@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_just_its_words_to_every_command(name, disguised, write, run):
    path, plain = write(name, FILES[name]), write("plain.txt", "hello there my\nbold friend\n")
    if disguised:
        (path := path.with_name("x.gz")).write_bytes(gzip.compress(FILES[name].encode("utf-16")))
    whole = name in ("roles.txt", "numbered.txt", "names.txt", "stamped.txt")
    assert totals(path, plain, whole=whole) == totals(plain, path, whole=whole) == (5, 1)
    assert run("lm", "clean", path).stdout.split() == SAID.split()
    assert [word for word, _ in make_lexicon(path)] == sorted(SAID.split())
    clip = {"a.csv": "clip_1", "spaced.txt": "clip_1", "a.tsv": "c", "manifest.json": "b", "course.txt": "0"}
    (text,) = match_references([clip.get(name, "spk1-001")], path).values()
    assert "".join(filter(str.isalpha, text.lower())) == SAID.replace(" ", "")


@pytest.mark.parametrize("name", [*(f"{name}.json" for name in SERVICES), "a.nlp", "ours.ctm", "ours.json"])
def test_words_keep_their_times(name, write):
    (transcript,) = read_transcript_file(write(name, FILES[name])).values()
    assert [word.span for word in transcript.words] == [word[1:] for word in TIMED]


def test_speakers_confidence_and_cues_times_are_kept(write):
    def read(name):
        return next(iter(read_transcript_file(write(name, FILES[name])).values()))

    assert read("ours.json") == OURS
    assert [word.speaker for word in read("a.vtt").words[1:3]] == ["Ann Lee", None]
    assert {word.speaker for word in read("google-speakers.json").words} == {"2"}
    assert [word.speaker for word in read("roles.txt").words[1:3]] == ["agent", "caller"]
    assert read("amazon.json").words[-1] == Word("friend.", 2, 2.25, None, 0.5)
    assert read("whisper.tsv").timed_words == [Word("hello there", 0, 1), Word("my old friend", 1, 3)]


def test_a_services_text_outranks_the_way_it_cuts_its_timed_words(write):
    words = [{"word": text, "start": i, "end": i + 1} for i, text in enumerate("3 5 well known".split())]
    path = write("a.json", json.dumps({"text": "$3.5 — well-known.", "words": words}))
    assert read_transcript_file(path)["a"].timed_words == [Word("$3.5 —", 0, 2), Word("well-known.", 2, 4)]


@pytest.mark.parametrize(
    "text",
    [
        "Note: the door is shut.",
        "Note: it is shut.\nWarning: it is hot.\nNote: do not run.",
        "He said: come in.\nShe said: no.\nHe said: please.",
        "Remember this: it is late.\nSo we left.",
        "1995 was a good year.",
        "1995 was good.\n2020 was not.\nThen it rained.",
        "COVID-19 spread fast.",
        "Q3 was good.",
        "abc.net.au said so.",
        "COVID-19 spread.\nCOVID-19 faded.",
        "9:30 is early.\n10:15 is late.",
        "It was built (quietly)",
        "So funny (laughs)\nYes it is (laughs)\nAll right",
        "Well, text, and more.\nYes, sir.",
        "[noise] it is late\n[laughs] so it is",
    ],
)
def test_prose_keeps_every_word(text, write, run):
    path = write("prose.txt", text)
    assert run("lm", "clean", path, "--raw").stdout.split() == text.split()
    assert totals(path, write("silence.txt", "\n" * len(text.splitlines())), normalize="none")[0] == len(
        text.split()
    )


def test_subtitles_keep_numbers_and_colons_that_are_speech(write):
    path = write(
        "a.srt",
        "1\n00:00:00,000 --> 00:00:01,000\nNote: R&D in\n1984\n\n2\n00:00:01,000 --> 00:00:02,000\n42\n",
    )
    assert read_transcript_file(path)["a"].text == "Note: R&D in 1984 42"


@pytest.mark.parametrize(
    ("text", "flag", "words"),
    [
        ("Ann: hello\nBob: there", "turns", "hello there"),
        ("u1 hello there", "kaldi", "hello there"),
        ("3D films\n4K films", "lines", "three d films four k films"),
        ("5 cats\n12 dogs", "lines", "five cats twelve dogs"),
        ("ann\thello\nbob\tthere", "kaldi", "hello there"),
        ("2 cups\n1 egg\n3 figs", "lines", "two cups one egg three figs"),
        ("Dis-moi a\nVas-y b\nEst-ce c\nAs-tu d", "lines", "dis moi a vas y b est ce c as tu d"),
        ("text hello there", "kaldi", "hello there"),
        ("\n".join(f"{name} hi" for name in "ann bo cy di ed flo gus hal".split()), "kaldi", "hi " * 8),
        ('<?xml version="one"?>', "lines", "xml version one"),
    ],
)
def test_what_is_ambiguous_is_refused_until_the_flag_is_given(text, flag, words, write, run, refused):
    path = write("text.txt", text)
    assert f"--format {flag}" in refused("lm", "clean", path) == refused("lexicon", path)
    assert run("lm", "clean", path, "--format", flag).stdout.split() == words.split()


def test_a_sorted_word_list_and_youtubes_times_are_read_without_a_flag(write, run):
    words = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ice age"]
    assert run("lm", "clean", write("list.txt", "\n".join(words))).stdout.splitlines() == words
    path = write("a.sbv", "0:00:00.000,0:00:02.000\nhello there\n\n0:00:02.000,0:00:04.000\nmy friend\n")
    assert run("lm", "clean", path).stdout == "hello there\nmy friend\n"


@pytest.mark.parametrize("name", ["talk.webm", "Memo.M4A", "my talk 2.mkv"])
def test_any_recordings_name_is_an_id(name, write, run):
    assert run("lm", "clean", write("said.txt", f"{name} {SAID}\n")).stdout == f"{SAID}\n"


def test_our_own_id_is_never_a_word(write, refused):
    reference, line = write("said.txt", "hello there my friend\n"), "talk hello there my friend\n"
    assert totals(reference, write("talk.txt", line)) == (4, 0)
    assert totals(reference, write("talk.txt", "talk a b c d\n")) == (4, 4)
    assert "--format lines,kaldi" in refused("wer", reference, heard := write("heard.txt", line))
    assert totals(reference, heard, format="lines,kaldi") == (4, 0)
    assert totals(reference, heard, format="lines") == (4, 1)
    assert totals(reference, write("slip.txt", "oh hello there my friend\n")) == (4, 1)
    assert totals(write("hello.txt", "hello there"), write("other.txt", "yellow there")) == (2, 1)
    call = write("call.txt", f"agent: [noise]\ncaller: {SAID}\n")
    assert "--format turns,kaldi" in refused("wer", call, write("x.txt", f"talk y{SAID}"), "--whole")
    write("talk.flac", "")
    assert totals(reference, heard) == (4, 0)


def test_ids_pair_however_they_are_written(write):
    name = unicodedata.normalize("NFD", "zoé")
    table = write("ref.csv", f"path,text\naudio/{name} 1.wav,a b\naudio/x 2.wav,c d\n")
    assert totals(table, write("heard.txt", "x_2 c d\nzoé_1 a x\n")) == (4, 1)
    assert totals(write("a.txt", f"{name}-1 a\nu2 b\n"), write("b.txt", "u2 b\nzoé-1 a\n")) == (2, 0)
    spaced = (
        write("c.txt", "clip 1.wav a b\nclip 2.wav c\n"),
        write("d.txt", "clip 2.wav c\nclip 1.wav a b\n"),
    )
    assert totals(*spaced) == (3, 0)
    assert totals(table, write("empty.csv", "path,text\n")) == (4, 4)
    assert match_references(["zoé_1", "x_2"], table) == {"zoé_1": "a b", "x_2": "c d"}


def test_recordings_pair_by_id_and_utterances_join_only_when_asked(write, refused):
    calls = write("calls.txt", f"call1 {SAID}\ncall2 {SAID} again\n")
    for format in ("json", "ctm"):
        assert totals(
            calls, write(f"two.{format}", "".join(render({"call2": OURS, "call1": OURS}, format)))
        ) == (11, 1)
    assert totals(calls, write("call2.srt", FILES["a.srt"])) == (6, 1)
    pieces, subtitles = (
        write("pieces.txt", "u1 hello there\nu2 my old friend\n"),
        write("a.srt", FILES["a.srt"]),
    )
    assert "--whole" in refused("wer", pieces, subtitles)
    for other in (
        subtitles,
        write("plain.txt", SAID),
        write("swapped.txt", "u2 my old friend\nu1 hello there\n"),
    ):
        assert totals(pieces, other, whole=True) == (5, 0)
    with pytest.raises(InputError, match="no text for one"):
        match_references(["one", "two"], subtitles)


def test_stdin_may_be_gzipped(python, write):
    command = "-m", "earwitness", "wer", write("said.txt", SAID), "-", "--json"
    (path := write("in", "")).write_bytes(gzip.compress(FILES["a.vtt"].encode()))
    with path.open("rb") as stdin:
        (system,) = json.loads(python(*command, stdin=stdin).stdout)["systems"]
    assert (system["name"], system["words"], system["errors"]) == ("stdin", 5, 0)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.srt",
            "1\n00:00:01,000 --> 00:00:02,000\na\n\n2\n00:00:02,000 -> 00:00:03,000\nb\n",
            "a.srt:6: not a cue's",
        ),
        ("a.srt", "just words\n", "a.srt:1"),
        ("a.txt", "{\\rtf1\\ansi hello}", "is rich text"),
        ("a.rttm", "SPEAKER call 1 0.5 2.0 <NA> <NA> ann <NA> <NA>\n", "is RTTM"),
        ("a.TextGrid", 'File type = "ooTextFile"\nxmin = 0\n', "is a Praat file"),
        ("a.json", '{\n"text": "a",\n', "a.json:2: not JSON"),
        ("a.json", '{\n"colour": 1}', "not a file of transcripts"),
        ("a.json", '{"results": [{"colour": 1}]}', "not a file of transcripts"),
        ("a.json", '{"error": {"code": 3}}', "holds an error"),
        ("a.json", FILES["ours.json"].replace(SAID, "corrected"), "differs from its words"),
        ("a.csv", 'id,text\n1,"never closed\n2,b\n', "a.csv:2: bad quoting"),
        ("a.csv", "id,text,speaker\n1,a, b,ann\n", "a.csv:2: more cells"),
        ("a.csv", "clip 1.wav,a b\nclip 2.wav,c\n", "no header"),
        ("a.ctm", "f A * * <ALT_BEGIN>\nf A 1.0 0.1 a\n", "never closed"),
    ],
)
def test_damage_is_named(name, text, message, write, refused):
    assert message in refused("lm", "clean", write(name, text))


def test_a_cut_gzip_file_is_named(tmp_path, refused):
    (path := tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"some words\n" * 9)[:-9])
    assert "damaged gzip" in refused("lexicon", path)


def test_cues_join_into_sentences_and_a_corpus_gives_its_words(write, run, root):
    cues = (
        f"{i}\n00:00:0{i},000 --> 00:00:0{i},900\n{text}\n\n"
        for i, text in enumerate(["It is", "late.", "Go!"])
    )
    assert run("lm", "clean", write("a.srt", "".join(cues))).stdout == "it is late\ngo\n"
    words = {word for word, _ in make_lexicon(root / "data")}
    assert "the" in words and words == set(train_language_model(root / "data").words[3:])


def test_sentences_and_files_mix_in_python(write):
    path = write("a.srt", FILES["a.srt"])
    assert train_language_model(["Good day.", path]).words[3:] == ["good", "day", *SAID.split()]
    with pytest.raises(InputError, match="as a Path"):
        train_language_model([str(path)])


def test_the_shared_cases(shared):
    texts, data = shared / "cases/texts", shared / "data"
    assert totals(texts / "ref.csv", texts / "hyp.csv") == (9, 3)
    assert totals(texts / "spaced-ref.txt", texts / "spaced-hyp.txt") == (9, 0)
    for path in data.glob("text/*.txt"):
        assert next(iter(read_transcript_file(path).values())).text.split() == path.read_text("utf-8").split()
    for path in data.glob("conversations/calls/*.txt"):
        said = [word for line in path.read_text().splitlines() for word in line.split()[1:]]
        assert read_transcript_file(path)[path.stem].text.split() == said


def test_published_files_score_as_their_reformatted_copies(shared):
    original, calls = shared / "data/earnings21/original", shared / "data/earnings21/calls"
    for name in ("Google.nlp", "Kaldi.ctm"):
        scored = score_files(calls / "reference.txt", (calls / name).with_suffix(".txt"), by_utterance=True)
        counts = dict(zip(scored.board.ids, scored.board.systems[0].utterances(), strict=True))["4387332"]
        assert totals(original / "reference.nlp", original / name) == (counts.words, counts.errors)
