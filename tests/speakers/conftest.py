import shutil

import pytest

from earwitness.speakers.folders import read_speakers
from earwitness.speakers.voices import enroll


@pytest.fixture(scope="session")
def demo(root, tmp_path_factory):
    """`enrol` has utterances 0-6 of eight demo voices; `test` has 7-9 of those and of two strangers."""
    folder = tmp_path_factory.mktemp("speakers")
    for number in range(1, 11):
        for index in range(0 if number <= 8 else 7, 10):
            home = folder / ("enrol" if index < 7 else "test") / f"S-{number}"
            home.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / f"data/S-{number}/{index}.flac", home)
    return folder


@pytest.fixture(scope="session")
def voices_file(demo):
    enroll(read_speakers([demo / "enrol"])).save(demo / "voices.npz")
    return demo / "voices.npz"
