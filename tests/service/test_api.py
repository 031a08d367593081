"""The service through HTTP and its socket."""

import io
import json
import random
import resource
import signal
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import docx
import numpy as np
import openai
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import earwitness
from earwitness.service.dictation import ENGLISH, Dictation, Phrases, read_commands
from earwitness.service.paragraphs import Paragraph, retimed, transcript_from
from earwitness.transcripts.timed import Word, text_of

TOKEN = "a token for the tests"


def client(server, key="unused"):
    return openai.OpenAI(base_url=f"{server.url}v1", api_key=key, max_retries=0)


def dictation(server, **options):
    return connect(server.url.replace("http", "ws") + "v1/dictation", proxy=None, **options)


def pcm(path):
    return (earwitness.read_audio(path)[0] * 32767).astype("<i2").tobytes()


def test_openais_client_gets_what_the_command_gives(server, clips, joined, run, small_model):
    talk, api = joined(clips[:4] + clips[20:24]), client(server)
    assert [model.id for model in api.models.list()] == ["demo.npz", "whisper-1"]

    def ask(**options):
        return api.audio.transcriptions.create(file=talk, **{"model": "whisper-1", **options})

    text = run("transcribe", talk, *small_model).stdout.removeprefix("talk ")
    assert ask().text + "\n" == ask(response_format="text", language="en", temperature=0, prompt="") == text
    for format in ("srt", "vtt"):
        assert (
            ask(response_format=format)
            == run("transcribe", talk, *small_model, "--diarize", "--format", format).stdout
        )
    full = ask(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    type(full).model_validate(full.model_dump())
    assert (
        [word.word for word in full.words] == text.split() == "".join(s.text for s in full.segments).split()
    )
    assert 0 < full.words[0].start < full.words[-1].end <= full.duration and full.language == "en"
    assert ask(response_format="verbose_json").words is None
    for options, error, said in (
        ({"model": "openai/whisper-tiny"}, openai.NotFoundError, "only demo.npz"),
        ({"response_format": "xml"}, openai.BadRequestError, "response_format"),
        ({"language": "de"}, openai.BadRequestError, "language"),
        ({"prompt": "Riga"}, openai.BadRequestError, "prompt"),
    ):
        with pytest.raises(error, match=said) as raised:
            ask(**options)
        assert "/" not in raised.value.body["message"]
    with pytest.raises(openai.BadRequestError, match=r"- notes\.txt: unreadable"):
        api.audio.transcriptions.create(file=("notes.txt", b"not sound" * 99), model="whisper-1")
    assert not list((server.data / "incoming").iterdir())


def test_whisper_takes_a_language_and_a_prompt(start, root, run):
    flags, clip = ("--model", "openai/whisper-tiny"), root / "data/S-1/0.flac"
    create = client(start(*flags)).audio.transcriptions.create
    wanted = run("transcribe", clip, *flags, "--language", "en", "--prompt", "Dinner, FAMILY").stdout
    assert (
        f"0 {create(file=clip, model='whisper-1', language='en', prompt='Dinner, FAMILY').text}\n" == wanted
    )
    with pytest.raises(openai.BadRequestError, match="no language 'xx'"):
        create(file=clip, model="whisper-tiny", language="xx")


def test_fifty_clients_get_their_own_results(server, clips, small_model):
    create = client(server).audio.transcriptions.create
    with ThreadPoolExecutor(50) as pool:
        texts = list(pool.map(lambda clip: create(file=clip.audio, model="whisper-1").text, clips[:50]))
    assert texts == [
        earwitness.transcribe(c.audio, small_model[1], lm=small_model[3]).text for c in clips[:50]
    ]


def test_a_job_is_edited_downloaded_and_deleted(server, clips, joined, run, small_model):
    talk, hostile = joined(clips[:5] + clips[20:25]), '<img src=x> --> {\\an8} & "é"'
    job = server.submit(talk, "../<b>Zoë; 1.wav")
    assert server.until(job).items() >= {"state": "done", "progress": 1, "name": "<b>Zoë; 1.wav"}.items()
    assert (
        server.get(f"{job}/result?format=srt").text
        == run("transcribe", talk, *small_model, "--diarize", "--format", "srt").stdout
    )
    first = server.get(f"{job}/paragraphs").json()[0]
    text = first["text"].replace(first["words"][1]["text"], "Riga", 1) + f" {hostile}\x07"
    saved = server.put(f"{job}/paragraphs/0", json={"text": text, "revision": 0}).json()
    assert (
        saved["words"][1] == first["words"][1] | {"text": "Riga"} and saved["words"][2] == first["words"][2]
    )
    assert (
        server.put(f"{job}/paragraphs/0", json={"text": "from another tab", "revision": 0}).status_code == 409
    )
    rename = {"old": first["speaker"], "new": "Ada <v>"}
    assert [server.put(f"{job}/speakers", json=rename).status_code for _ in "12"] == [204, 409]
    files = {
        kind: server.get(f"{job}/result?format={kind}") for kind in ("txt", "srt", "vtt", "json", "docx")
    }
    assert files["txt"].text.startswith(line := f"Ada <v>: {text[:-1]}")
    assert docx.Document(io.BytesIO(files["docx"].content)).paragraphs[1].text == line
    assert (
        "<img" not in files["vtt"].text
        and "<v Ada &lt;v&gt;>" in files["vtt"].text
        and "Riga" in files["srt"].text
    )
    assert files["json"].json()["clips"][0]["turns"][0]["text"].startswith(text[:-1])
    assert files["txt"].headers["content-disposition"].endswith("UTF-8''%3Cb%3EZo%C3%AB%3B%201.txt")
    assert server.get(f"{job}/audio", headers={"Range": "bytes=0-3"}).content == b"fLaC"
    assert (
        server.delete(job).status_code == 204
        and server.get(job).json()["error"]["type"] == "invalid_request_error"
    )
    assert (
        not list(server.data.glob(f"audio/{job[-24:]}*"))
        and b"Riga" not in (server.data / "jobs.sqlite").read_bytes()
    )
    assert "/v1/jobs/{id}/cancel" in server.get("openapi.json").json()["paths"]


def test_a_killed_server_keeps_everything_and_short_work_passes_long(
    start, clips, joined, refused, small_model
):
    server, long = start("--jobs", 1), joined(clips, times=3)
    server.until(done := server.submit(clips[0].audio))
    server.put(f"{done}/paragraphs/0", json={"text": "my edit", "revision": 0})
    running, cancelled = server.submit(long), server.submit(long)
    assert server.post(f"{cancelled}/cancel").json()["state"] == "cancelled"
    server.until(running, lambda job: job["progress"] > 0)
    assert client(server).audio.transcriptions.create(file=clips[1].audio, model="whisper-1").text
    assert server.until(server.submit(clips[2].audio))["state"] == "done"
    with dictation(server) as speaking:
        dictated = f"v1/jobs/{json.loads(speaking.recv())['job']['id']}"
        speaking.send(pcm(joined(clips[:1], 1)) + pcm(clips[1].audio))
        speaking.recv()
        assert server.get(running).json()["state"] == "running"
        assert "another server" in refused("serve", "--port", 0, "--data", server.data, *small_model)
        server.kill()
    server = start()
    assert server.get(f"{done}/result?format=txt").text == "my edit\n"
    assert [server.until(job)["state"] for job in (running, cancelled, dictated)] == [
        "done",
        "cancelled",
        "done",
    ]
    for job, said in ((running, clips * 3), (dictated, clips[:2])):
        assert (
            earwitness.score(" ".join(c.text for c in said), server.get(f"{job}/result?format=txt").text).wer
            < 0.1
        )


def test_a_full_disk_fails_one_job(start, clips, joined, tmp_path):
    import soundfile

    server, long = start(), joined(clips[:30])
    soundfile.write(small := tmp_path / "long.mp3", *soundfile.read(long))
    limit = small.stat().st_size + 200_000  # room for the upload, and not for the copy that is played
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (limit, -1))
    failed = server.submit(small)
    assert "cannot write to its disk" in server.until(failed)["error"]
    answer = server.post("v1/jobs", files={"file": long.read_bytes()})
    assert answer.status_code == 507 and "cannot write to its disk" in answer.text
    assert server.until(server.submit(clips[0].audio))["state"] == "done"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
    server.post(f"{failed}/retry")
    assert server.until(failed)["state"] == "done"


def test_other_sites_cannot_use_it(server):
    for headers in (
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert server.get("v1/jobs", headers=headers).status_code == 403, headers
    with pytest.raises(InvalidStatus), dictation(server, origin="http://other.example"):
        pass
    page = server.get("", headers={"Origin": server.url[:-1]})
    assert page.status_code == 200 and "default-src 'self'" in page.headers["content-security-policy"]


def test_a_token_guards_everything_and_limits_are_quick(start, clips, joined):
    server = start("--max-megabytes", 1, "--max-hours", 0.002, "--max-queue", 1, token=TOKEN)
    assert {
        server.get(path).status_code for path in ("", "main.js", "v1/jobs", "openapi.json", "?token=wrong")
    } == {401}
    with pytest.raises(InvalidStatus), dictation(server):
        pass
    with pytest.raises(openai.AuthenticationError):
        client(server, "é".encode().hex()).models.list()
    assert client(server, TOKEN).models.list().data
    assert server.get("", params={"token": TOKEN}, follow_redirects=True).status_code == 200
    assert TOKEN not in server.cookies.values()
    long = server.post("v1/jobs", files={"file": joined(clips[:4]).read_bytes()})
    assert long.status_code == 413 and "0.002 hours" in long.text and not list(server.data.glob("audio/*"))
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n'
    unsized = server.post(
        "v1/jobs",
        content=iter([head, bytes(1_100_000)]),
        headers={"Content-Type": "multipart/form-data; boundary=b"},
    )
    assert unsized.status_code == 413
    with socket.create_connection(("127.0.0.1", server.base_url.port), 5) as raw:
        raw.sendall(
            f"POST /v1/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n".encode()
            + b"Content-Length: 9999999999\r\n\r\n"
        )
        assert b" 413 " in raw.recv(99)
    with dictation(server, additional_headers={"Authorization": f"Bearer {TOKEN}"}) as speaking:
        speaking.recv()
        with pytest.raises(openai.RateLimitError):
            client(server, TOKEN).audio.transcriptions.create(file=clips[0].audio, model="whisper-1")


def test_bad_settings_are_refused_before_it_listens(refused, small_model, tmp_path, monkeypatch):
    def serve(*flags):
        return refused("serve", "--port", 0, "--data", tmp_path / "served", *small_model, *flags)

    monkeypatch.delenv("EARWITNESS_TOKEN", raising=False)
    assert "needs a token" in serve("--host", "0.0.0.0")
    (table := tmp_path / "commands.txt").write_text("komats = ,\npunkts\n")
    assert "commands.txt:2" in serve("--commands", table) and "holds other work" in serve("--data", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in serve("--port", taken.getsockname()[1])
    (tmp_path / "served").mkdir(exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "served/jobs.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    assert "newer" in serve()
    monkeypatch.setenv("EARWITNESS_TOKEN", "short")
    assert "easy to guess" in serve()


def test_a_folder_of_version_1_still_opens(tmp_path):
    from earwitness.service.store import Store

    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as db:
        db.executescript(Path(__file__).with_name("jobs-1.sql").read_text("utf-8"))
    with closing(Store(tmp_path)) as store:
        ((paragraph,),) = (store.paragraphs(job.id) for job in store.jobs())
    assert [(w.text, w.start, w.speaker) for w in paragraph.timed()] == [
        ("Hello,", 0.1, "Ada"),
        ("Zoë", 0.5, "Ada"),
    ]


def test_a_cluster_does_the_work(start, scheduler, clips, server):
    texts = [
        client(each).audio.transcriptions.create(file=clips[0].audio, model="whisper-1").text
        for each in (server, start("--scheduler", scheduler))
    ]
    assert texts[0] == texts[1] != ""


def test_edited_words_keep_times_in_order():
    draw = random.Random(0)
    heard = [Word(draw.choice("abcdefg"), i, i + 0.8, confidence=0.3) for i in range(12)]
    for _ in range(300):
        text = " ".join(draw.choices(["a", "B,", "c", "new", "-", "你好"], k=draw.randrange(15)))
        words = retimed(heard, text)
        times = [round(time, 6) for word in words for time in word.span]
        assert text_of(words) == text and times == sorted(times) and all(0 <= time <= 11.8 for time in times)
    split = retimed([Word("a", 0, 1), Word("icecream", 2, 4), Word("b", 5, 6)], "A ice screams b.")
    assert [word.span for word in split] == [(0, 1), (2, pytest.approx(2.6)), (pytest.approx(2.6), 4), (5, 6)]


def test_added_sentences_get_time_for_their_subtitles():
    first, second = (Paragraph.of([Word("one", at, at + 1)]) for at in (1, 9))
    words = transcript_from([replace(first, text="So. one. Then more words."), second]).words
    assert [word.text for word in words if word.end - word.start < 0.2] == [] and words[1].span == (1, 2)


def test_the_socket_sends_the_last_phrase(server, clips):
    with dictation(server) as speaking:
        job = f"v1/jobs/{json.loads(speaking.recv())['job']['id']}"
        speaking.send(pcm(clips[0].audio))
        speaking.send("end")
        text = json.loads(list(speaking)[-1])["paragraphs"][0]["text"]
    assert server.until(job)["state"] == "done" and server.get(f"{job}/result?format=txt").text == f"{text}\n"
    assert earwitness.score(clips[0].text, text).wer == 0


def test_an_interrupt_answers_those_who_wait(start, clips, joined):
    server, long = start("--jobs", 1), joined(clips, times=12)
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(server.post, "v1/audio/transcriptions", files={"file": long.read_bytes()})
        while not (asked.done() or list((server.data / "incoming").iterdir())):
            time.sleep(0.02)
        server.process.send_signal(signal.SIGINT)
        assert asked.result().status_code == 503 and "stopping" in asked.result().json()["error"]["message"]
    assert "Traceback" not in server.process.communicate(timeout=30)[1]


def test_spoken_commands_come_from_a_table(tmp_path):
    def written(commands, *phrases):
        text = Dictation(commands)
        for at, phrase in enumerate(phrases):
            text.add([Word(word, 0, 1) for word in phrase.split()], at)
        return [each.text for each in text.paragraphs()]

    said = (
        "dear ann comma new line it is full",
        "Full stop. how are you,",
        "question mark new paragraph new line bye",
    )
    assert written(read_commands(ENGLISH), *said) == ["Dear ann,", "It is full. How are you?", "Bye"]
    (table := tmp_path / "lv.txt").write_text("Komats\t,\r\njauna rinda = \\n\r\n", "utf-16")
    assert written(read_commands(table), "jā komats comma jauna rinda ēd") == ["Jā, comma", "Ēd"]


@pytest.mark.parametrize("pause", [0, 0.35, 1, 5])
def test_phrases_come_soon_after_pauses_and_hold_all_the_speech(pause, clips, joined):
    samples, phrases, covered = earwitness.read_audio(joined(clips[:6], pause))[0], Phrases(), []
    for at in range(0, len(samples), 1600):
        for start, phrase in phrases.add(samples[at : at + 1600], at + 1600 >= len(samples)):
            covered.append((round(start * 16000), len(phrase)))
            assert len(phrase) < 9 * 16000 and (pause < 1 or at - sum(covered[-1]) < 8000)
    heard = sum(np.square(samples[first : first + size]).sum() for first, size in covered)
    assert heard == pytest.approx(np.square(samples).sum(), rel=1e-3)


def test_whoever_has_had_least_goes_next():
    from threading import Event

    from earwitness.service.sharing import Turnstile
    from earwitness.workers import Workers

    with Workers(1).pool() as pool:
        turnstile, opened, order = Turnstile(pool, False), Event(), []
        turnstile.submit(0, opened.wait, 9)
        futures = [turnstile.submit(rank, order.append, rank) for rank in (40, 41, 0, 1)]
        opened.set()
        assert [future.result() for future in futures] and order == [0, 1, 40, 41]
