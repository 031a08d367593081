import pytest

from earwitness.language.lexicon import spell


@pytest.mark.parametrize(
    ("word", "digraphs", "units"),
    [
        ("iela", ["ie"], "ie l a"),
        ("aie", ["ie", "ai"], "ai e"),
        ("āita", ["ai"], "ā i t a"),
        ("džem", ["dž", "dže"], "dže m"),
        ("ai\u0331", ["ai"], "a i\u0331"),
        ("don't", [], "d o n t"),
    ],
)
def test_spelling(word, digraphs, units):
    assert spell(word, digraphs) == tuple(units.split())


def test_the_command(run, refused, tmp_path):
    text, exceptions = tmp_path / "text.txt", tmp_path / "exceptions.txt"
    text.write_text("Saule, SAULE un komats: 5 z\u030cogi ES 2050!", "utf-8")
    exceptions.write_text("Komats -> koma # a comma\n5 pieci\nES e e s\nes es\n", "utf-8")
    result = run("lexicon", text, "--exceptions", exceptions)
    expected = [
        "5 p ie c i",
        "es e e s",
        "es e s",
        "komats k o m a",
        "saule s au l e",
        "un u n",
        "žogi ž o g i",
    ]
    assert result.stdout.splitlines() == expected and "2050" in result.stderr
    assert "saule s a u l e" in run("lexicon", text, "--digraphs").stdout
    text.write_text("Maße ΟΔΟΣ", "utf-8")
    assert run("lexicon", text).stdout == "maße m a ß e\nοδος ο δ ο ς\n"
    assert "also an input" in refused("lexicon", text, "-o", text)
    exceptions.write_text("un un\nkomats\n")
    assert "exceptions.txt:2" in refused("lexicon", text, "--exceptions", exceptions)


def test_latvian_units_spell_their_words(run, shared):
    lines = run("lexicon", shared / "data/text/latvian-train.txt").stdout.splitlines()
    assert len(lines) > 10_000 and lines == sorted(lines, key=str.encode)
    assert all(word.replace("'", "") == "".join(units) for word, *units in map(str.split, lines))
