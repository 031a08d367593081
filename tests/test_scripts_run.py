"""What a reader sees in a script is what runs: an edit to a copy shows in that copy's report."""

import doctest
import importlib.util
import os
import sys

import pytest

GMM, STRUCTURED, LEVENSHTEIN = "a3_gmm", "a3_gmm_structured", "a3_levenshtein"
FLAGS = {GMM: ["--speakers", 2], STRUCTURED: ["--speakers", 2], LEVENSHTEIN: [], "train": ["--epochs", 2]}


@pytest.fixture
def edited(root, tmp_path):
    """Import a copy of a script, in which (or in the model.py beside which) some text is replaced."""

    def load(script, old="", new="", where=None):
        for name in (script, "model"):
            text = (root / f"{name}.py").read_text()
            if name == (where or script):
                assert old in text
                text = text.replace(old, new)
            (tmp_path / f"{name}.py").write_text(text)
        spec = importlib.util.spec_from_file_location("copied", tmp_path / f"{script}.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module

    sys.dont_write_bytecode, before = True, sys.dont_write_bytecode  # two copies may share a size and a date
    yield load
    sys.dont_write_bytecode = before


@pytest.mark.parametrize(
    ("script", "old", "new"),
    [
        (GMM, "log_denominator = 0.5", "log_denominator = 0.4"),  # log_b_m_x
        (GMM, "joint -= log_sum(joint)", "joint -= log_sum(2 * joint) / 2"),  # log_p_m_x
        (GMM, ".sum(dtype=float))", ".mean())"),  # logLik
        (GMM, "myTheta.omega = p / p.sum()", "pass"),
        (GMM, "while i <= maxIter", "while i <= 1"),
        (GMM, "np.argsort(-Ls", "np.argsort(Ls"),
        (STRUCTURED, "return (exponent(", "return (2 * exponent("),  # log_b_m_x
        (STRUCTURED, "joint -= log_sum(joint)", "joint -= log_sum(2 * joint) / 2"),
        (STRUCTURED, ".sum(dtype=float))", ".mean())"),
        (STRUCTURED, "return 0.5 * (mu", "return 0.4 * (mu"),  # precomputedForM
        (STRUCTURED, 'self.mu = shaped("mu", mu', 'self.mu = shaped("mu", mu / 2'),
        ("train", "optimizer.step()", "pass"),
    ],
)
def test_an_edit_changes_the_report(run, edited, script, old, new):
    before, after = (run(*FLAGS[script], main=edited(script, old, text).main) for text in (old, new))
    assert before.returncode == after.returncode == 0 and before.stdout != after.stdout


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("return [wer,", "return [wer / 2,", [True, True, False]),
        ("deletions, insertions, deletions]", "deletions, insertions + 1, deletions]", [True, True, True]),
        ("errors.append((r[i], h[j]))", "errors.append((h[j], r[i]))", [False, False, True]),
        ("np.equal(", "np.not_equal(", [True, True, True]),
    ],
)
def test_an_edit_reaches_the_lines_the_summary_and_the_remarks(run, edited, old, new, changed):
    reports = (run(main=edited(LEVENSHTEIN, old, text).main).stdout.splitlines() for text in (old, new))
    assert [a != b for a, b in zip(*([r[:-2], r[-2], r[-1]] for r in reports), strict=True)] == changed


def test_the_plain_model_learns_what_the_kernel_does(run, edited):
    flags = "--epochs", 2, "--json"
    kernel, plain = (
        run(*flags, main=edited("train", "FAST = True", text, "model").main).stdout
        for text in ("FAST = True", "FAST = False")
    )
    assert '"accuracy"' in plain and plain == kernel


@pytest.mark.parametrize("script", [GMM, STRUCTURED, LEVENSHTEIN, "model"])
def test_doctests(script):
    failed, attempted = doctest.testmod(importlib.import_module(script))
    assert attempted and not failed


@pytest.mark.parametrize("command", [["a3_gmm.py", "--fast"], ["train.py"]])
def test_disabling_numba_gets_one_line(python, command):
    result = python(*command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    (error,) = (line for line in result.stderr.splitlines() if not line.startswith("note: "))
    assert result.returncode == 2 and error.startswith("error: NUMBA_DISABLE_JIT")


def test_training_leaves_only_notes_on_stderr(python):
    result = python("train.py", "--epochs", 1)
    assert result.returncode == 0 and "leak" not in result.stderr and len(result.stderr.splitlines()) < 10
