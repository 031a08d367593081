"""The project as a whole: import directions, help, the wheel, and the examples in the docs."""

import ast
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from earwitness.__main__ import COMMANDS

ROOT = Path(__file__).parent.parent
SCRIPTS = {"a3_gmm", "a3_gmm_structured", "a3_levenshtein", "model", "train"}
MODELS = {"speakers", "deception", "isolated", "asr", "punctuation"}
LAYERS = [
    {"errors", "files", "outputs", "archive", "workers", "jit", "simd", "inference", "descent", "pretrained"},
    {"audio", "corpus", "transcripts", "text"},
    {"gmm", "hmm", "language", "scoring", "statistics"},
    MODELS,
    {"pipelines"},
    {"reports", "service"},
    {"commands", "api", "__main__", "__init__"},
]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if page.exists()]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer(part):
    return next(number for number, parts in enumerate(LAYERS) if part in parts)


def test_imports_run_one_way():
    for path in ROOT.glob("earwitness/**/*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts[1]
        for top, *rest in (name.split(".") for name in imports(path)):
            assert top not in SCRIPTS | {"benchmarks", "tools", "tests"}, path
            if top == "earwitness" and rest[0] != own:
                assert layer(rest[0]) <= layer(own) and not {rest[0], own} <= MODELS, (path, rest)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(run, command):
    result = run(command, "--help")
    assert result.returncode == 0 and re.search(rf"example:\n.*earwitness {command}", result.stdout)


def test_no_command_loads_a_heavy_library_to_start(python):
    modules = ", ".join(f"earwitness.commands.{command}" for command in COMMANDS)
    result = python("-c", f"import sys, a3_gmm, a3_levenshtein, {modules}; print(*sys.modules)")
    assert "numpy" in result.stdout.split(), result.stderr
    assert not {"torch", "transformers", "matplotlib", "sklearn", "scipy.stats"} & set(result.stdout.split())


def test_reports_are_utf8_under_a_windows_code_page(python, tmp_path):
    (tmp_path / "text.txt").write_text("žņaugs", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert python("-m", "earwitness", "lexicon", tmp_path / "text.txt", env=environment).stdout[0] == "ž"


def test_the_wheel_runs_the_three_jobs_from_another_folder(python, tmp_path):
    built = python("-m", "build", "--no-isolation", "--outdir", tmp_path)  # by way of the sdist
    assert built.returncode == 0, built.stderr
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert {path.stem for path in site.glob("*.py")} == SCRIPTS - {"model", "train"}
    entries = dict(re.findall(r"(\S+) = (\S+):main", next(site.glob("*/entry_points.txt")).read_text()))
    for name, expected in (("a3-gmm", "S-12"), ("a3-levenshtein", "S-12"), ("a3-train", "test accuracy")):
        code = f"from {entries[name]} import main; main()"
        result = python("-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
        assert expected in result.stdout, result.stderr


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_in_the_docs_run(page, tmp_path):
    for name in ("data", "samples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for script in SCRIPTS:
        shutil.copy(ROOT / f"{script}.py", tmp_path)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        command = ["bash", "-e", "-c", code] if language == "sh" else [sys.executable, "-c", code]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, code + result.stderr


def test_links_in_the_docs_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in ROOT.glob("earwitness/**/*.py"))
    names = [node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    assert sorted(names) == sorted(set(names))


def test_only_commands_and_reports_name_flags_and_only_outputs_writes_files():
    for path in ROOT.glob("earwitness/**/*.py"):
        part, text = path.relative_to(ROOT).with_suffix("").parts[1], path.read_text("utf-8")
        assert part in ("commands", "reports", "__main__") or not re.search(r"[ \"]--[a-z]", text), path
        assert part == "outputs" or not re.search(r"\.write_(text|bytes)\(|open\(.*\"wt?\"", text), path


def test_benchmarks_and_tools_import_only_names_that_exist():
    for path in (*ROOT.glob("benchmarks/**/*.py"), *ROOT.glob("tools/*.py")):
        for name in (name for name in imports(path) if name.startswith("earwitness.")):
            assert pkgutil.resolve_name(name) is not None, path
