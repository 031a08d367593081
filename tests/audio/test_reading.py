import io
import os
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile

from earwitness.audio import ffmpeg
from earwitness.audio.reading import audio_info, read_audio, resample, stream_audio
from earwitness.audio.sources import Excerpt
from earwitness.errors import InputError, notes

RATE = 16000
CODECS = {
    "wav": "pcm_s16le",
    "aiff": "pcm_s16be",
    "flac": "flac",
    "mp3": "libmp3lame",
    "m4a": "aac",
    "mov": "alac",
    "aac": "aac",
    "mkv": "aac",
    "webm": "libopus",
    "opus": "libopus",
    "wma": "wmav2",
}
CHECKED = [kind for kind in CODECS if kind not in ("wav", "aiff")]  # any bytes are valid PCM


def sweep(seconds=6, rate=RATE):
    """No two stretches are alike."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * (200 + 100 * time) * time)).astype(np.float32)


def encode(path, *tracks, rate=RATE, layout="mono", picture=False, pause=0, **tags):
    with av.open(path, "w") as out:
        out.metadata.update(tags)
        streams = [
            out.add_stream(CODECS[path.suffix[1:]], rate, layout=layout, bit_rate=48000) for _ in tracks
        ]
        if picture:
            video = out.add_stream("mpeg4", 1, width=16, height=16)
            for _ in range(9):
                out.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
            out.mux(video.encode())
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.rate, frame.pts = rate, 0
            for packet in [*stream.encode(frame), *stream.encode()]:
                if packet.pts * packet.time_base > 3:
                    packet.dts = packet.pts = packet.pts + int(pause / packet.time_base)
                out.mux(packet)
    return path


def seconds(source):
    """By reading, which `audio_info` must agree with."""
    samples, rate = read_audio(source)
    info = audio_info(source)
    assert info.rate == rate and info.seconds == pytest.approx(len(samples) / rate, abs=1e-3)
    return info.seconds


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


@pytest.fixture(autouse=True)
def no_decoder_prints(capfd):
    yield
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", CODECS)
def test_every_format_is_read_whole_under_any_name_and_with_tags(tmp_path, kind):
    path = encode(tmp_path / f"a.{kind}", sweep(), title="é" * 999).rename(tmp_path / "wrong.m3u8")
    assert seconds(edit(path, lambda data: data + b"TAG" + b"x" * 125)) == pytest.approx(6, abs=0.15)
    samples = np.concatenate(list(stream_audio(path, RATE)))
    assert samples[RATE : 5 * RATE].std() == pytest.approx(sweep().std(), rel=0.1)
    assert np.abs(np.fft.rfft(samples[3 * RATE :][:800], RATE)).argmax() == pytest.approx(805, abs=30)


@pytest.mark.parametrize("kind", CODECS)
def test_joined_files_may_differ_in_rate_and_channels(tmp_path, kind):
    second = encode(tmp_path / f"b.{kind}", sweep(3, 48000), rate=48000, layout="stereo").read_bytes()
    path = edit(encode(tmp_path / f"a.{kind}", sweep()), lambda data: data + second)
    assert seconds(path) == pytest.approx(9, abs=0.2)
    late = read_audio(Excerpt(path, 8, 8.05), RATE)[0]
    assert np.abs(np.fft.rfft(late, RATE)).argmax() == pytest.approx(605, abs=30)


@pytest.mark.parametrize("kind", CODECS)
def test_a_file_cut_short_is_named(tmp_path, kind):
    path = edit(encode(tmp_path / f"a.{kind}", sweep()), lambda data: data[: len(data) * 2 // 3])
    for use in (read_audio, lambda path: audio_info(path).seconds):
        with pytest.raises(InputError, match=rf"a\.{kind}: truncated"):
            use(path)


@pytest.mark.parametrize("container", ["OGG", "NIST", "AU", "W64", "RF64", "CAF"])
def test_so_is_one_of_libsndfiles(tmp_path, container):
    soundfile.write(path := tmp_path / "a.wav", sweep(), RATE, format=container)
    assert seconds(path) == 6
    with pytest.raises(InputError, match="truncated"):
        read_audio(edit(path, lambda data: data[:-999]))


@pytest.mark.parametrize("kind", CHECKED)
def test_damage_in_the_middle_is_named(tmp_path, kind):
    path = edit(
        encode(tmp_path / f"a.{kind}", sweep(12)), lambda data: data[:20000] + bytes(9000) + data[29000:]
    )
    with pytest.raises(InputError, match="damaged at"):
        read_audio(path)


@pytest.mark.parametrize("kind", CODECS)
def test_an_excerpt_is_exact_and_decodes_little(tmp_path, kind, monkeypatch):
    path = encode(tmp_path / f"a.{kind}", sweep(20))
    whole = read_audio(path)[0]
    for start, end in ((0, 0.5), (0.7, 1), (9.12345, 12), (19, None), (19.5, 20.2)):
        expected = whole[round(start * RATE) : end and round(end * RATE)]
        excerpt = Excerpt(path, start, end)
        assert seconds(excerpt) == pytest.approx(len(expected) / RATE, abs=1e-4)
        # One sample early or late is 0.02 out, or more.
        np.testing.assert_allclose(read_audio(excerpt)[0][99:-99], expected[99:-99], atol=0.005)
    decoded, block = [], ffmpeg.Block
    monkeypatch.setattr(ffmpeg, "Block", lambda *args: decoded.append(args[2]) or block(*args))
    read_audio(Excerpt(path, 15, 16))
    assert all(13 < time < 17 for time in decoded)
    for span, cause in (
        ((21, 22), "past the file's end"),
        ((19, 25), "past the"),
        ((2, 1), "before it ends"),
    ):
        with pytest.raises(InputError, match=cause):
            read_audio(Excerpt(path, *span))


@pytest.mark.parametrize("size", [0, 1000, 0x7FFFFFFF, 0xFFFFFFFF, 6 * RATE * 2 + 44])
def test_a_wav_with_a_wrong_size_is_read_to_its_end(tmp_path, size):
    soundfile.write(path := tmp_path / "a.wav", sweep(), RATE)
    field = size.to_bytes(4, "little")
    edit(path, lambda data: data[:4] + field + data[8:40] + field + data[44:])
    assert seconds(path) == 6
    np.testing.assert_allclose(read_audio(path)[0], sweep(), atol=1e-4)


def test_chunks_after_a_wavs_samples_are_not_sound(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", sweep()[1:], RATE, "PCM_U8")
    assert len(read_audio(edit(path, lambda data: data + b"id3 \0\x10\0\0" + bytes(4096)))[0]) == 6 * RATE - 1


def test_cover_art_and_appended_tags_are_not_sound(tmp_path):
    art = b"ID3\3\0\0\1\0\0\0APIC" + np.random.default_rng(0).bytes((1 << 21) - 4)
    for kind in ("mp3", "flac", "aac"):
        path = encode(tmp_path / f"a.{kind}", sweep())
        once = seconds(path)
        assert seconds(edit(path, lambda data: art + data + b"APETAGEX" + bytes(2000))) == pytest.approx(
            once, abs=0.1
        )
    once = seconds(path := encode(tmp_path / "b.mp3", sweep()))
    assert seconds(edit(path, lambda data: (art + data) * 2 + art)) == 2 * once


def test_video_gives_its_sound_and_other_tracks_are_named(tmp_path):
    assert seconds(encode(tmp_path / "a.mkv", sweep(), picture=True)) == pytest.approx(6, abs=0.1)
    with pytest.raises(InputError, match="no audio track"):
        read_audio(encode(tmp_path / "b.mov", picture=True))
    with notes() as made:
        samples = read_audio(encode(tmp_path / "c.mov", sweep(), 0 * sweep()))[0]
    assert samples.any() and "only audio track 1 of 2" in made[0]


def test_a_pause_in_a_track_keeps_later_times_true(tmp_path):
    path = encode(tmp_path / "a.webm", sweep(), pause=2)
    assert seconds(path) == pytest.approx(8, abs=0.01) and not read_audio(Excerpt(path, 3.5, 4.5))[0].any()


PLAYLISTS = [
    "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{}\n#EXT-X-ENDLIST\n",
    "ffconcat version 1.0\nfile secret.aac\n",
    '<?xml version="1.0"?><MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet>'
    '<Representation mimeType="audio/aac"><BaseURL>{}</BaseURL></Representation>'
    "</AdaptationSet></Period></MPD>",
]


@pytest.mark.parametrize("text", PLAYLISTS)
@pytest.mark.parametrize("name", ["a.m3u8", "a.mp4"])
@pytest.mark.parametrize("lifted", [None, "format_whitelist", "protocol_whitelist"])
def test_a_playlist_opens_nothing_by_either_guard_alone(tmp_path, monkeypatch, text, name, lifted):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text.format(encode(tmp_path / "secret.aac", sweep(1))))
    monkeypatch.setattr(
        ffmpeg, "_SEALED", {key: value for key, value in ffmpeg._SEALED.items() if key != lifted}
    )
    if "ffconcat" in text:  # unguarded, it is followed
        with av.open(io.BytesIO(text.encode()), container_options={"protocol_whitelist": "file"}) as followed:
            assert next(followed.decode(audio=0)).samples
    with pytest.raises(InputError, match="playlist"):
        read_audio(tmp_path / name)


def test_a_movie_cannot_borrow_another_files_samples(tmp_path):
    secret = encode(tmp_path / "secret.mov", sweep(1))
    data, target = (
        bytearray(secret.read_bytes()),
        os.fsencode(secret) + b"\0" * (len(os.fsencode(secret)) % 2),
    )
    alias = b"alis" + bytes(154) + b"\0\2" + len(target).to_bytes(2) + target + b"\xff\xff\0\0"
    entry, index = data.rindex(b"url "), data.rindex(b"moov")
    data[entry : entry + 8] = alias
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref", b"alis"):
        size = slice(data.index(box, index) - 4, data.index(box, index))
        data[size] = (int.from_bytes(data[size]) + len(alias) - 8).to_bytes(4)
    data[data.index(b"mdat") + 4 : index - 4] = bytes(index - 8 - data.index(b"mdat"))
    (path := tmp_path / "a.mov").write_bytes(data)
    with av.open(path, container_options={"enable_drefs": "1", "use_absolute_path": "1"}) as followed:
        assert next(followed.decode(audio=0)).to_ndarray().any()
    with pytest.raises(InputError):
        read_audio(path)


def test_a_name_is_never_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "b.aac", sweep(1))
    encode(tmp_path / "a.m4a", sweep()).rename("concat:b.aac")
    assert seconds("concat:b.aac") == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (b"hello\n" * 99, "unreadable audio"), (b"RIFF\0\0\0\0WAVEfmt ", "unreadable audio")],
)
def test_what_is_not_audio_is_refused(tmp_path, data, cause):
    (tmp_path / "a.mp3").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_audio(tmp_path / "a.mp3")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.wav")
    with pytest.raises(InputError, match="not an ordinary file"):
        read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("kind", CODECS)
def test_any_broken_header_gives_audio_or_one_line(tmp_path, kind):
    data, rng = encode(tmp_path / f"a.{kind}", sweep(0.3)).read_bytes(), np.random.default_rng(0)
    for trial in range(30):
        broken = np.frombuffer(data, np.uint8)[: len(data) if trial % 3 else rng.integers(200)].copy()
        broken[rng.integers(120, size=3 * (len(broken) > 120))] = rng.choice([0, 255, trial])
        (path := tmp_path / str(trial)).write_bytes(broken.tobytes())
        try:
            assert len(read_audio(path)[0]) and audio_info(path).seconds
        except InputError as error:
            assert str(error).startswith(f"{path}: ") and "\n" not in str(error)


def test_arrays_are_read_as_files_are():
    samples = sweep(80)
    pcm = np.rint(samples * 32768).astype(np.int16)
    for array in (samples, pcm, pcm.astype(np.int32) << 16, np.c_[pcm, pcm], np.c_[samples, -samples]):
        np.testing.assert_allclose(read_audio((array, RATE))[0], samples, atol=1e-4)
    np.testing.assert_allclose(read_audio((np.uint8([0, 128]), RATE))[0], [-1, 0])
    np.testing.assert_allclose(read_audio((samples, RATE), 8000)[0], resample(samples, RATE, 8000), atol=1e-5)
    assert seconds((samples, RATE)) == 80


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ((np.zeros((2, 999)), RATE), "shape"),
        ((np.zeros(0), RATE), "no samples"),
        (([0.0, np.inf], RATE), "NaN"),
        (([1, 2], RATE), "int64"),
        ((np.zeros(9), 16), "rate"),
        ((RATE, np.zeros(9)), "rate"),
    ],
)
def test_bad_arrays_are_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        read_audio(source)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize(
    "flags", ["-f flac", "-q:a 5 -f mp3", "-c:a mp3 -f wav", "-f webm", "-f avi", "-f asf"]
)
def test_files_written_to_a_pipe_have_no_length_and_are_whole(tmp_path, flags):
    command = ["ffmpeg", "-v", "error", "-i", encode(tmp_path / "a.wav", sweep()), *flags.split(), "-"]
    (tmp_path / "b").write_bytes(subprocess.check_output(command))
    assert seconds(tmp_path / "b") == pytest.approx(6, abs=0.1)


def test_the_shared_recordings(shared):
    whole = ("vbr-piped.mp3", "joined.mp3", "joined.ogg", "piped.flac", "memo.m4a")
    lengths = dict.fromkeys(whole, 24.4) | {"unfinished.wav": 2, "no-end-mark.opus": 2, "mp3-inside.wav": 2.3}
    for name, length in lengths.items():
        assert seconds(shared / "cases/recordings" / name) == pytest.approx(length, abs=0.05), name


def test_wav_and_flac_do_not_load_ffmpeg(tmp_path):
    paths = [encode(tmp_path / name, sweep(1)) for name in ("a.wav", "a.flac")]
    code = (
        "import sys; from earwitness.audio.reading import *; "
        "[(read_audio(p), audio_info(p).seconds) for p in sys.argv[1:]]; sys.exit('av' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, *paths], check=True)
