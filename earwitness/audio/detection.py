"""Where the speech is. Thresholds are relative to the recording itself, so volume does not matter.

`find_speech` gives times in any recording, whispers included. `phrases` keeps to what has vowels.
`speech_frames` picks the frames of one word or voice for a model.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earwitness.audio import pitch
from earwitness.audio.blocks import framewise
from earwitness.audio.features import COURSE, LEAST_POWER, count_frames, split_frames
from earwitness.audio.masks import background, highest, lasting, near, runs
from earwitness.audio.sounds import Sounds, classify, cleaned

DECIBEL = float(np.log(10) / 10)  # in units of natural log power
SILENCE = float(np.log(LEAST_POWER))  # the level of a constant
LEAST_FRAMES = 8  # of speech; the shortest words have more
_PADDING = 60 * DECIBEL  # this far under the peak is not the background that speech competes with
_STEADY, _STEADY_FRAMES = 2 * DECIBEL, 10  # a background holds its level this well, for this long
_SHORTEST = 5  # frames of a sound; a click touches three
_PIECES = 5  # of a frame
_BLOCK = 1024  # frames that fit the cache together
_SMOOTHED, _SLOT = 5, 10  # frames averaged for a sound's power, and for its shape
_STEP = pitch.RATE // 100  # samples between frames
_LOUDEST = 18 * DECIBEL  # of a voice, over its usual vowel
_PHRASE_REACH = 45  # frames from a vowel, of the sounds that go with it
_FAINT = 10**-2.5  # of the talk's power: a voice in the next room
_CONSONANTS = 30  # frames that may lie between a word's edge and its vowel
_RISE, _DEPTH = 4, 1e-5  # of power: a sound over its background, and the faintest against the loudest
_VOICED = 0.25  # a comb's fit: about 0.1 for noise, and 0.5 for a vowel
_BANG = 100  # frames that may be louder than the loudest speech
_PAUSE = 30  # frames; a shorter gap may be the closure of a stop
_WORD = 50  # frames; a shorter sound may be one vowel, so it need change less
_CHANGE = 7 * DECIBEL  # noise changes a band's share by 3 to 6 dB; speech in as much noise, by 9 or more


def find_speech(samples: np.ndarray, rate: int) -> list[tuple[float, float]]:
    """(start, end) seconds of each stretch of speech in mono samples, between pauses of 0.3 s or more."""
    if rate != pitch.RATE:
        from earwitness.audio.reading import resample

        samples = resample(samples, rate, pitch.RATE)
    return speech_and_music(samples)[0]


def speech_and_music(samples: np.ndarray) -> tuple[list[tuple[float, float]], float]:
    """`find_speech` of 16 kHz samples, and the seconds of music or tones that rise over the background."""
    samples, sounds = cleaned(
        samples, count_frames(len(samples) // _STEP * _STEP, 2 * _STEP, _STEP), 2 * _STEP
    )
    bands = _band_powers(samples)
    wide, rises = _smooth(bands, _SLOT), _rises(bands)

    def is_speech(run: slice) -> bool:
        around = slice(max(run.start - _SLOT, 0), run.stop + _SLOT)
        if sounds.voice[run].sum() > 2:
            return _changes(wide[around])
        # With no vowel it may be a whisper, or speech in noise; but not if it is a blow, or lies among notes.
        power = bands[run].sum(axis=1)
        gradual = (power > power.max() / 10).argmax() >= LEAST_FRAMES
        sustained = lasting(power > power.max() / 30, LEAST_FRAMES + 2).any()
        return bool((gradual or sustained) and not near_notes[run].any() and _changes(wide[run]))

    near_notes = near(sounds.tonal & rises, _PAUSE)
    heard = lasting(rises & ~sounds.tonal & ~sounds.bang, _SHORTEST)
    times = [
        (run.start * _STEP / pitch.RATE, min((run.stop + 1) * _STEP, len(samples)) / pitch.RATE)
        for run in runs(heard, _PAUSE)
        if is_speech(run)
    ]
    return times, float((rises & sounds.tonal).sum() * COURSE.step_seconds)


def phrases(samples: np.ndarray, sounds: Sounds) -> list[slice]:
    """The frames of each stretch of talk in 16 kHz samples, between pauses of 0.3 s. Each holds vowels."""
    bands = _band_powers(samples)[: len(sounds.voice)]
    power, vowels = bands.sum(axis=1), lasting(sounds.voice, 3)[: len(bands)]
    if not vowels.any():
        return []
    usual, music = np.quantile(power[vowels], 0.9), sounds.tonal[: len(bands)]
    heard = _rises(bands) & near(vowels, _PHRASE_REACH) & ~music & ~sounds.bang[: len(bands)]
    heard &= power > 1e-4 * highest(power * vowels, 100, 100)

    def is_talk(run: slice) -> bool:
        """A brief sound does not count if it is far fainter than the talk, or in the midst of music."""
        own = power[run][vowels[run]]
        if len(own) < LEAST_FRAMES:
            return False
        around = slice(max(run.start - 2 * _WORD, 0), run.stop + 2 * _WORD)
        amid = (music[around] & (power[around] > own.mean() / 10)).sum() > len(own)
        return not amid and (len(own) >= _WORD or own.max() > usual * _FAINT)

    return list(filter(is_talk, runs(near(heard, 2), _PAUSE)))


def _rises(bands: np.ndarray) -> np.ndarray:
    """Mask of the sounds that last, and stand over the background in some band."""
    power, floor = _smooth(bands, _SMOOTHED), background(bands)
    floor += 1e-4 * floor.sum(axis=1, keepdims=True)
    least = _DEPTH * np.sort(power.max(axis=1))[-1 - min(_BANG, len(power) // 4)]
    sounds = np.zeros(len(bands), bool)
    for run in runs((power > _RISE * floor + least / 10).any(axis=1)):
        sounds[run] = run.stop - run.start >= _SHORTEST + _SMOOTHED and power[run].max() > least
    return sounds


def _smooth(bands: np.ndarray, width: int) -> np.ndarray:
    padded = np.pad(bands, ((width // 2, width // 2), (0, 0)), "reflect")
    return sliding_window_view(padded, len(bands), axis=0)[:width].mean(axis=0).T


def _band_powers(samples: np.ndarray) -> np.ndarray:
    """(T, 8) of 20 ms frames, in bands of 500 Hz from 100 Hz up."""
    step = _STEP
    bank = np.float32((np.arange(2 * step + 2)[:, None] // 2 - 2) // 10 == np.arange(8))
    window = np.hanning(2 * step).astype(np.float32)

    def measure(part: np.ndarray) -> np.ndarray:
        frames = split_frames(np.diff(part, prepend=part[:1]).astype(np.float32), 2 * step, step)
        return np.fft.rfft(frames * window, norm="forward").view(np.float32) ** 2 @ bank

    whole = samples[: len(samples) // step * step]  # padding would end a hum with a click
    return framewise(measure, np.array_split(whole, 1 + len(whole) // (1 << 20)), 2 * step, step, _BLOCK // 4)


def _changes(power: np.ndarray) -> bool:
    """Whether a sound's (T, bands) spectrum changes shape. Noise that only swells keeps its own."""
    totals = power.sum(axis=1)
    heard = totals > 1e-6 * totals.max()  # digital silence has no shape
    shapes = np.log(power[heard] / totals[heard, None] + 1e-5)
    ranked, edge = np.sort(shapes - shapes.mean(axis=1, keepdims=True), axis=0), min(2, len(shapes) // 16)
    return bool((ranked[-1 - edge] - ranked[edge]).max() > _CHANGE * min(1, len(shapes) / _WORD))


def frame_levels(samples: np.ndarray, rate: int) -> np.ndarray:
    """(N,) -> (T,) natural log power of the frames that `mfcc` makes.

    Power is taken about the mean of each 5 ms, which leaves out offset, hum and rumble.
    """
    frames = split_frames(samples, *COURSE.frame_samples(rate))
    size, power = frames.shape[1] // _PIECES, []
    for start in range(0, len(frames), _BLOCK):
        pieces = frames[start : start + _BLOCK, : _PIECES * size].reshape(-1, _PIECES, size)
        pieces = pieces - pieces[:, :, :1]  # makes a constant exactly zero
        sums = np.einsum("tpn->tp", pieces)
        power.append(np.einsum("tpn,tpn->t", pieces, pieces) - np.einsum("tp,tp->t", sums, sums) / size)
    return np.log(np.maximum(np.concatenate(power) / (_PIECES * size), LEAST_POWER))


def speech_frames(levels: np.ndarray, depth: float = 35, margin: float = 4) -> np.ndarray:
    """Mask of the sounds within `depth` dB of the peak and at least `margin` dB over the background.

    `levels` is natural log power: `frame_levels`, or column 0 of MFCCs. It is (T,), or (T, clips)
    padded with SILENCE. Only a clip of digital silence has no speech.
    """
    heard, ranked = levels > SILENCE + 1, np.sort(levels, axis=0)[::-1]

    def loudest(rank: np.ndarray) -> np.ndarray:
        return np.take_along_axis(ranked, rank[None] - 1, axis=0)

    peak = loudest(np.minimum(heard.sum(axis=0), _SHORTEST))
    count = (heard & (levels > peak - _PADDING)).sum(axis=0)
    floor = loudest(count - count // 10)
    # In a tightly cut clip the quietest frames are speech. Unlike a background, they are not steady.
    steady = (np.abs(levels - floor) < _STEADY).sum(axis=0) >= _STEADY_FRAMES
    noisy = steady & (peak > floor + 1.5 * margin * DECIBEL)
    # Where there is room, a wider margin keeps out noise that swells.
    above = floor + np.maximum(margin * DECIBEL, (peak - floor) / 4)
    loud = heard & (levels >= peak - depth * DECIBEL) & (~noisy | (levels >= above))
    long = loud & (_nearby(loud, _SHORTEST - 1) >= _SHORTEST)
    return np.where(long.any(axis=0), heard & (_nearby(long, 1) > 0), loud)


def _nearby(mask: np.ndarray, reach: int) -> np.ndarray:
    """How many frames are set within `reach` of each."""
    counts = mask.astype(np.int8)
    for shift in range(1, reach + 1):
        counts[shift:] += mask[:-shift]
        counts[:-shift] += mask[shift:]
    return counts


def endpoints(speech: np.ndarray) -> slice:
    """(T,) mask -> from the first frame of speech to the last."""
    frames = np.flatnonzero(speech)
    return slice(frames[0], frames[-1] + 1) if len(frames) else slice(0, 0)


def loud_part(samples: np.ndarray, rate: int, start: int, stop: int) -> tuple[int, int]:
    """A word's span of samples without the pauses around it, or scraps of its neighbours beyond them."""
    start, stop, step = min(start, len(samples)), min(stop, len(samples)), COURSE.frame_samples(rate)[1]
    levels = frame_levels(np.diff(samples[start:stop]), rate)
    loud = runs(levels >= levels.max() - 25 * DECIBEL, _PAUSE // 2)
    longest = max(run.stop - run.start for run in loud)
    own = [run for run in loud if 2 * (run.stop - run.start) >= longest]
    last = stop if own[-1].stop == len(levels) else start + own[-1].stop * step
    return start + own[0].start * step, last


def voiced_seconds(samples: np.ndarray) -> float:
    """How long 16 kHz samples have a pitch, within 30 dB of their peak. A breath has next to none."""
    levels = frame_levels(samples, pitch.RATE)
    sounds = classify(samples, len(levels), COURSE.frame_samples(pitch.RATE)[0])
    voiced = (sounds.voicing > _VOICED) & ~sounds.tonal & (levels > levels.max() - 30 * DECIBEL)
    return float(voiced.sum() * COURSE.step_seconds)


def are_silent(levels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For (T, clips) levels: whether each clip is inaudible, or else both faint and flat."""
    peak, mean = levels.max(axis=0) / DECIBEL, levels.mean(axis=0, where=inside) / DECIBEL
    return (peak < -130) | (peak < -50) & (peak - mean < 3)


def voice_frames(levels: np.ndarray, sounds: Sounds) -> np.ndarray:
    """The `speech_frames` that lie beside a vowel. Other sounds, however loud, do not move the thresholds."""
    spoken = np.zeros(len(levels), bool)
    if sounds.voice.sum() <= 2:
        return spoken
    usual = np.quantile(levels[sounds.voice], 0.6)
    # What is far louder than most vowels is a scrap of some other sound, and so is its echo.
    echoes = highest(sounds.bang | (levels > usual + _LOUDEST), _CONSONANTS, 5) & ~lasting(sounds.voice, 20)
    other = sounds.tonal | sounds.bang | near(levels > usual + _LOUDEST, 5) | echoes & (levels > usual)
    voice = near(sounds.voice & ~other, _CONSONANTS) & ~other
    levels = np.where(voice | (levels < usual - 12 * DECIBEL), levels, SILENCE)
    # Faint ends go first: taken for the background, they would let the real one in.
    sound = endpoints(levels > levels.max() - 45 * DECIBEL)
    spoken[sound] = speech_frames(levels[sound], margin=3) & voice[sound]
    return spoken & (spoken.sum() >= LEAST_FRAMES)
