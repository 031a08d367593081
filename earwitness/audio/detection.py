"""Where the speech is. Thresholds are relative to the recording itself, so volume does not matter.

`find_speech` gives times in any recording. `speech_frames` picks the frames of one voice for a model.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earwitness.audio import pitch
from earwitness.audio.blocks import framewise
from earwitness.audio.features import COURSE, LEAST_POWER, split_frames

DECIBEL = float(np.log(10) / 10)  # in units of natural log power
SILENCE = float(np.log(LEAST_POWER))  # the level of a constant
LEAST_FRAMES = 8  # of speech; the shortest words have more
_PADDING = 60 * DECIBEL  # this far under the peak is not the background that speech competes with
_STEADY, _STEADY_FRAMES = 2 * DECIBEL, 10  # a background holds its level this well, for this long
_SHORTEST = 5  # frames of a sound; a click touches three
_PIECES = 5  # of a frame
_BLOCK = 1024  # frames that fit the cache together
_SMOOTHED, _SLOT = 5, 10  # frames averaged for a sound's power, and for the background's
_HOLD = 15  # slots; speech dips sooner than this in every band, so what does not is background
_RISE, _DEPTH = 4, 1e-5  # of power: a sound over its background, and the faintest against the loudest
_VOICED = 0.25  # a comb's fit: about 0.1 for noise, and 0.5 for a vowel
_BANG = 100  # frames that may be louder than the loudest speech
_PAUSE = 30  # frames; a shorter gap may be the closure of a stop
_WORD = 50  # frames; a shorter sound may be one vowel, so it need change less
_CHANGE = 7 * DECIBEL  # noise changes a band's share by 3 to 6 dB; speech in as much noise, by 9 or more


def find_speech(samples: np.ndarray, rate: int) -> list[tuple[float, float]]:
    """(start, end) seconds of each stretch of speech in mono samples, between pauses of 0.3 s or more."""
    step = COURSE.frame_samples(rate)[1]
    bands = _band_powers(samples, step)
    power, wide = _smooth(bands, _SMOOTHED), _smooth(bands, _SLOT)
    least = _DEPTH * np.sort(power.max(axis=1))[-1 - min(_BANG, len(power) // 4)]
    sounds = np.zeros(len(bands), bool)
    for run in runs((power > _RISE * _background(bands) + least / 10).any(axis=1), 1):
        sounds[run] = run.stop - run.start >= _SHORTEST + _SMOOTHED and power[run].max() > least
    return [
        (run.start * step / rate, min((run.stop + 1) * step, len(samples)) / rate)
        for run in runs(sounds, _PAUSE)
        if _is_speech(wide[max(run.start - _SLOT, 0) : run.stop + _SLOT])
    ]


def _smooth(bands: np.ndarray, width: int) -> np.ndarray:
    padded = np.pad(bands, ((width // 2, width // 2), (0, 0)), "reflect")
    return sliding_window_view(padded, len(bands), axis=0)[:width].mean(axis=0).T


def _band_powers(samples: np.ndarray, step: int) -> np.ndarray:
    """(T, 8) of 20 ms frames, in bands of 500 Hz from 100 Hz up."""
    bank = np.float32((np.arange(2 * step + 2)[:, None] // 2 - 2) // 10 == np.arange(8))
    window = np.hanning(2 * step).astype(np.float32)

    def measure(part: np.ndarray) -> np.ndarray:
        frames = split_frames(np.diff(part, prepend=part[:1]).astype(np.float32), 2 * step, step)
        return np.fft.rfft(frames * window, norm="forward").view(np.float32) ** 2 @ bank

    whole = samples[: len(samples) // step * step]  # padding would end a hum with a click
    return framewise(measure, np.array_split(whole, 1 + len(whole) // (1 << 20)), 2 * step, step, _BLOCK // 4)


def _background(bands: np.ndarray) -> np.ndarray:
    """Each band's highest floor that holds for _HOLD slots. It follows a change of noise at once."""
    if len(bands) < _WORD:  # a word that was cut tightly has none
        return 0 * bands
    slots = np.pad(bands, ((0, -len(bands) % _SLOT), (0, 0)), "reflect").reshape(-1, _SLOT, 8).mean(axis=1)
    hold = min(_HOLD, len(slots))
    floors = np.pad(sliding_window_view(slots, hold, axis=0).min(axis=2), ((hold, hold), (0, 0)))
    floors = sliding_window_view(floors, hold + 2, axis=0).max(axis=2)
    return np.repeat(floors + 1e-4 * floors.sum(axis=1, keepdims=True), _SLOT, axis=0)[: len(bands)]


def _is_speech(power: np.ndarray) -> bool:
    """Whether a sound's (T, bands) spectrum changes shape. Noise that only swells keeps its own."""
    totals = power.sum(axis=1)
    heard = totals > 1e-6 * totals.max()  # digital silence has no shape
    shapes = np.log(power[heard] / totals[heard, None] + 1e-5)
    ranked, edge = np.sort(shapes - shapes.mean(axis=1, keepdims=True), axis=0), min(2, len(shapes) // 16)
    return bool((ranked[-1 - edge] - ranked[edge]).max() > _CHANGE * min(1, len(shapes) / _WORD))


def runs(mask: np.ndarray, gap: int = 1) -> list[slice]:
    """The stretches of set frames, across gaps of under `gap` frames."""
    frames = np.flatnonzero(mask)
    parts = np.split(frames, np.flatnonzero(np.diff(frames) > gap) + 1)
    return [slice(int(run[0]), int(run[-1]) + 1) for run in parts if len(run)]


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
    background = loudest(count - count // 10)
    # In a tightly cut clip the quietest frames are speech. Unlike a background, they are not steady.
    steady = (np.abs(levels - background) < _STEADY).sum(axis=0) >= _STEADY_FRAMES
    noisy = steady & (peak > background + 1.5 * margin * DECIBEL)
    # Where there is room, a wider margin keeps out noise that swells.
    above = background + np.maximum(margin * DECIBEL, (peak - background) / 4)
    loud = heard & (levels >= peak - depth * DECIBEL) & (~noisy | (levels >= above))
    lasting = loud & (_nearby(loud, _SHORTEST - 1) >= _SHORTEST)
    return np.where(lasting.any(axis=0), heard & (_nearby(lasting, 1) > 0), loud)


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
    _, voicing = pitch.track(pitch.thin_frames(samples, len(levels), COURSE.frame_samples(pitch.RATE)[0]))
    return float(((voicing > _VOICED) & (levels > levels.max() - 30 * DECIBEL)).sum() * COURSE.step_seconds)


def are_silent(levels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For (T, clips) levels: whether each clip is inaudible, or else both faint and flat."""
    peak, mean = levels.max(axis=0) / DECIBEL, levels.mean(axis=0, where=inside) / DECIBEL
    return (peak < -130) | (peak < -50) & (peak - mean < 3)


def voice_frames(levels: np.ndarray, power: np.ndarray, voicing: np.ndarray) -> np.ndarray:
    """`speech_frames`, or none if they are not of a voice. `power` is (T, filters)."""
    # Faint ends go first: taken for the background, they would let the real one in.
    sound, spoken = endpoints(levels > levels.max() - 45 * DECIBEL), np.zeros(len(levels), bool)
    spoken[sound] = speech_frames(levels[sound], margin=3)
    return spoken & (spoken.sum() >= LEAST_FRAMES and _is_voice(power[spoken], voicing[spoken]))


def _is_voice(power: np.ndarray, voicing: np.ndarray) -> bool:
    """Speech has harmonics (noise has none), a broad spectrum (unlike a beep), and changes (unlike hum)."""
    spectrum = power.mean(axis=0)
    harmonic = np.sort(voicing)[-max(3, len(voicing) // 20)] > 0.19
    broad = (spectrum > 1e-3 * spectrum.max()).sum() > 16
    runs = power[: len(power) // 4 * 4].reshape(-1, 4, len(spectrum)).mean(axis=1)  # of 40 ms
    shapes = np.log(runs + 1e-3 * spectrum.mean() + 1e-30)
    changing = (shapes - shapes.mean(axis=1, keepdims=True)).std(axis=0).mean() > 0.25
    return bool(harmonic and broad and changing)
