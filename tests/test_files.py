import io

import numpy as np
import pytest

from earwitness import files, outputs
from earwitness.archive import Archive
from earwitness.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_do_not_depend_on_where_chunks_end(monkeypatch, encoding):
    data = "añ\r\n\r\n猫\rb\u2028c\n\nd\r".encode(encoding)
    for size in range(1, 12):
        monkeypatch.setattr(files, "_CHUNK_BYTES", size)
        assert list(files.decode_lines(io.BytesIO(data), "x")) == ["añ", "", "猫", "b\u2028c", "", "d"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), outputs.atomic_write(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_an_input_is_no_output_under_another_name(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "b").symlink_to("a")
    with pytest.raises(InputError, match="also an input"):
        outputs.check_output(tmp_path / "b", outputs.TEXT, [tmp_path / "a"])


def test_archives_of_another_kind_or_version_or_with_damage_are_refused(tmp_path):
    path = tmp_path / "a.npz"
    Archive("toy", 2).save(path, {"rate": 8}, {"x": np.arange(3.0)})
    with Archive("toy", 3).open(path) as (settings, arrays):
        assert (settings["rate"], arrays["x"].tolist()) == (8, [0, 1, 2])
    for archive, cause in ((Archive("toy", 1), "newer"), (Archive("other", 2), "is a toy file")):
        with pytest.raises(InputError, match=cause), archive.open(path):
            pass
    whole = path.read_bytes()
    for size in range(0, len(whole), 37):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged"), Archive("toy", 2).open(path):
            pass
