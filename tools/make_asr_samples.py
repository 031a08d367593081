"""Make samples/asr and samples/text: invented station announcements, spoken and written. Needs espeak-ng."""

import random

import numpy as np
import soundfile

from earwitness.files import bundled
from earwitness.outputs import write_text
from tools.espeak import speak

RATE = 16000
CLIPS = {  # text, words a minute
    "word": ("Information.", 150),
    "sentence": ("The next train to Bristol will leave from platform four in about ten minutes.", 165),
    "slow": ("Please keep your luggage with you, and stand well back from the edge of the platform.", 95),
}
TOWNS = "Bristol Leeds York Dover Oxford Glasgow Cardiff Derby Bath Hull Perth Exeter".split()
CAUSES = ("a signal failure", "leaves on the line", "a shortage of drivers", "heavy snow", "a fallen tree")
PATTERNS = (
    "The next train to {town} will leave from platform {platform}.",
    "The {time} service to {town} is running about {minutes} minutes late.",
    "We're sorry that the {time} train from {town} is delayed by {cause}.",
    "The train at platform {platform} will leave in about {minutes} minutes.",
    "Passengers for {town} should change at {other}.",
    "A return ticket to {town} costs £{minutes}.",
    "Please keep your {thing} with you at all times.",
    "Please stand well back from the edge of platform {platform}.",
    "For information on trains to {town}, ask on the platform, and have your {thing} ready.",
)
OTHER_PATTERNS = (
    "The ferry to {town} will sail from berth {platform} at {time}.",
    "Sailings to {town} are delayed by {minutes} minutes because of high winds.",
    "Drivers should return to the car deck and have their {thing} ready.",
)


def announcements(patterns: tuple[str, ...], count: int, rng: random.Random) -> str:
    lines = []
    for _ in range(count):
        town, other = rng.sample(TOWNS, 2)
        time, thing = f"{rng.randint(6, 11)}:{rng.randrange(5, 60, 5):02}", rng.choice(["luggage", "ticket"])
        numbers = {"platform": rng.randint(1, 9), "minutes": rng.randrange(5, 50, 5)}
        pattern = rng.choice(patterns)
        lines.append(
            pattern.format(
                town=town, other=other, time=time, thing=thing, cause=rng.choice(CAUSES), **numbers
            )
        )
    return "\n".join(lines) + "\n"


def main() -> None:
    audio, text = bundled("samples") / "asr", bundled("samples") / "text"
    for folder in (audio, text):
        folder.mkdir(exist_ok=True)
    for name, (said, pace) in CLIPS.items():
        samples = np.pad(np.trim_zeros(speak(said, "en-us", pace=pace)), RATE // 8)
        soundfile.write(audio / f"{name}.flac", 0.25 * samples, RATE)
    write_text(audio / "reference.txt", "".join(f"{name} {said}\n" for name, (said, _) in CLIPS.items()))
    rng = random.Random(0)
    write_text(text / "trains.txt", announcements(PATTERNS, 300, rng))
    write_text(text / "ferries.txt", announcements(OTHER_PATTERNS, 30, rng))
    write_text(text / "held-out.txt", announcements(PATTERNS + OTHER_PATTERNS, 50, rng))


if __name__ == "__main__":
    main()
