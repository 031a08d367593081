"""Telling a voice from noise, tones and music, frame by frame.

A vowel has harmonics, which noise lacks, and its pitch glides. A bell, a string or a beep holds its
frequencies, so the phase of each partial advances evenly. In a voice, a change of pitch by one part in a
hundred already turns those phases by a radian.
"""

from typing import NamedTuple

import numpy as np

from earwitness.audio import pitch
from earwitness.audio.hum import without_hum
from earwitness.audio.masks import background, highest, lasting, near, total

# A comb's fit to the log spectrum, in nats. Noise stays under 2, and a clear vowel has 4 to 9.
_VOWEL, _FAINT_VOWEL = 2.6, 1.9
_RUMBLE_BINS = 5  # up to 78 Hz
_LAG, _BRIEF_LAG = 5, 2  # frames between the phases compared; at _LAG the frames share no samples
# Steadiness is 0 for noise and 1 for a tone. Over a second, speech has under 0.3 and most music over 0.4.
_NOTE, _NOTE_FRAMES = 0.75, 14  # what no vowel keeps up
_BEEP, _BEEP_FRAMES, _BEEP_BINS = 0.99, 2, 10  # at _BRIEF_LAG, in one or two partials
_MUSIC, _MUSIC_FRAMES = 0.42, 80
_COVER_FRAMES = 9  # a note's first and last frames cannot show that it is steady
_OVER_MUSIC = 3  # times the power of the notes around it, that a voice must have
_PHRASE_FRAMES = 150
_WORD_FRAMES = 50
_TUNE_FRAMES = 30  # held ones in a phrase, beyond those that gliding makes up for
_BANG = 10  # times the power of the loudest vowel in the phrase
_SYLLABLE_FRAMES = 12
_FORMANT_BINS = 64  # up to 1 kHz, where every vowel has its first formant
_BLOCK, _MARGIN = 1500, 150  # frames measured together, and on each side for the background


class Sounds(NamedTuple):
    """A value for each 10 ms frame."""

    pitches: np.ndarray  # indices in `pitch.PITCHES`
    voicing: np.ndarray  # as `pitch.track` gives it
    voice: np.ndarray  # mask: part of a vowel
    tonal: np.ndarray  # mask: a tone, hum or music, with no voice over it
    bang: np.ndarray  # mask: far louder than the voice beside it


def _combs() -> np.ndarray:
    """(bins, pitches) unit combs up to 1.5 kHz, which give nothing for a smooth spectrum."""
    hertz, bins = pitch.HERTZ[:, None], np.arange(len(pitch.HERTZ))
    teeth = np.cos(2 * np.pi * hertz / pitch.PITCHES) * (hertz > np.maximum(pitch.PITCHES / 2, 70))
    teeth *= np.sqrt(np.clip(1 - hertz / 1500, 0, 1))
    around = np.abs(bins - bins[:, None]) <= 10
    teeth -= around / around.sum(axis=0) @ teeth
    return (teeth / np.linalg.norm(teeth, axis=0)).astype(np.float32)


_COMBS = _combs()


def classify(samples: np.ndarray, count: int, length: int) -> Sounds:
    """16 kHz samples -> `count` frames' sounds, centred on frames of `length` samples."""
    frames, parts = pitch.thin_frames(samples, count, length), []
    for start in range(0, count, _BLOCK):
        first = max(start - _MARGIN, 0)
        parts.append(_measure(frames[first : start + _BLOCK + _MARGIN])[:, start - first :][:, :_BLOCK])
    pitches, voicing, harmonics, whole, power, steady, briefly = np.hstack(parts)
    tonal = _tonal(whole, power, steady, briefly)
    # A lone short word may have no clear vowel, but in a longer recording so faint a fit is an accident.
    voice = (harmonics > (_VOWEL if count > _PHRASE_FRAMES else _FAINT_VOWEL)) & ~tonal
    voice &= power > 1e-6 * highest(power, _WORD_FRAMES, _WORD_FRAMES)  # not a codec's ripple in silence
    # Quick notes are too short to be steady for long, but they step where a voice glides.
    smooth = ~near(np.abs(np.diff(pitches, prepend=0)) > 3, 2)
    glides = voice & smooth & (np.abs(np.roll(pitches, 3) - np.roll(pitches, -3)) >= 2)
    notes = tonal & (power > whole / 100)
    amid = np.minimum(total(notes, 2 * _PHRASE_FRAMES, 0), total(notes, 0, 2 * _PHRASE_FRAMES))
    held = total((voice & (steady > _MUSIC)) - 3.0 * glides, _PHRASE_FRAMES, _PHRASE_FRAMES)
    tune = held + amid / 2 + total(notes, _PHRASE_FRAMES, _PHRASE_FRAMES) / 8 > _TUNE_FRAMES
    tonal |= tune & (near(voice, _COVER_FRAMES) | near(tonal, _WORD_FRAMES))
    voice &= ~tonal
    syllables = lasting(voice, _SYLLABLE_FRAMES)
    loudest = highest(power * syllables, 2 * _PHRASE_FRAMES, 2 * _PHRASE_FRAMES)
    bang = near((power > _BANG * loudest) & (loudest > 0) & ~tonal, 3) & ~syllables
    return Sounds(pitches, voicing, voice & ~bang, tonal, bang)


def cleaned(samples: np.ndarray, count: int, length: int) -> tuple[np.ndarray, Sounds]:
    """The samples without any hum that lies under their voice, and `classify` of those."""
    sounds = classify(samples, count, length)
    vowels = np.flatnonzero(lasting(sounds.voice, _SYLLABLE_FRAMES)) * (pitch.RATE // 100)
    clean = without_hum(samples, *(vowels[[0, -1]] if len(vowels) else (0, 0)))
    if clean is samples:
        return samples, sounds
    again = classify(clean, count, length)
    ends = sounds.tonal.copy()  # where the filter has too little on one side to cancel a loud hum
    ends[_WORD_FRAMES:-_WORD_FRAMES] = False
    return clean, again._replace(voice=again.voice & ~ends, tonal=again.tonal | ends)


def _measure(frames: np.ndarray) -> np.ndarray:
    """(7, T): pitch, voicing, the fit of harmonics, power with and without the background, and steadiness."""
    spectra = pitch.spectra(frames)
    sizes = np.abs(spectra)
    tracked = pitch.track(sizes)
    turns = spectra[:, _RUMBLE_BINS:] * (1 / (sizes[:, _RUMBLE_BINS:] + np.float32(1e-30)))
    sizes[:, :_RUMBLE_BINS] = sizes[:, _RUMBLE_BINS, None]
    floor = 1.5 * background(sizes)
    # The background counts for little, so a voice is heard through a hum, and a hum alone is still steady.
    hiss = np.median(floor[::10], axis=1).repeat(10)[: len(floor), None]
    own = np.maximum(sizes - floor, np.minimum(sizes / 30, 20 * hiss))
    power, own_power, low_power = (np.einsum("tf,tf->t", x, x) for x in (sizes, own, own[:, :_FORMANT_BINS]))
    fits = np.log(np.maximum(sizes, floor) + (np.sqrt(own_power)[:, None] / 200 + np.float32(1e-20))) @ _COMBS
    fits = np.pad(fits, ((2, 2), (0, 0)))
    pairs = fits[:-1] + fits[1:]
    harmonics = (pairs[:-3] + pairs[2:-1] + fits[4:]).max(axis=1) / 5  # of one pitch, over five frames
    harmonics *= low_power > own_power / 10
    steady, briefly = (_steadiness(turns, own[:, _RUMBLE_BINS:], lag) for lag in (_LAG, _BRIEF_LAG))
    briefly *= own.sum(axis=1) ** 2 < _BEEP_BINS * own_power
    return np.array([*tracked, harmonics, power, own_power, steady, briefly], np.float32)


def _steadiness(turns: np.ndarray, sizes: np.ndarray, lag: int) -> np.ndarray:
    """The mean cosine of the phase's second difference, weighted by what all three frames hold."""
    result = np.zeros(len(turns), np.float32)
    if len(turns) > 2 * lag:
        steps = turns[lag:] * turns[:-lag].conj()
        cosines = (steps[lag:] * steps[:-lag].conj()).real
        least = np.minimum(sizes[lag:], sizes[:-lag])
        weights = np.minimum(least[lag:], least[:-lag])
        result[lag:-lag] = np.einsum("tf,tf->t", weights, cosines) / (weights.sum(axis=1) + 1e-30)
    return result


def _tonal(whole: np.ndarray, power: np.ndarray, steady: np.ndarray, briefly: np.ndarray) -> np.ndarray:
    """Frames that are surely steady, and those beside them that are not much louder."""

    def covered(sure: np.ndarray, power: np.ndarray) -> np.ndarray:
        return _OVER_MUSIC * highest(power * sure, _COVER_FRAMES, _COVER_FRAMES) > power

    before, after = (
        total(np.sqrt(power) * (steady - _MUSIC), *span) > 0
        for span in ((_MUSIC_FRAMES, 0), (0, _MUSIC_FRAMES))
    )
    tones = lasting(steady > _NOTE, _NOTE_FRAMES) | lasting(briefly > _BEEP, _BEEP_FRAMES)
    music = (steady > _MUSIC) & (before | after) & near(before & after, _MUSIC_FRAMES // 2)
    music &= total(music, _PHRASE_FRAMES, _PHRASE_FRAMES) > _WORD_FRAMES  # one word may be said on one note
    return covered(tones, whole) | covered(music, power)
