import os
import shutil

CALLEE = "from earwitness.jit import kernel\n\n\n@kernel\ndef inner():\n    return {}\n"
CALLER = "from earwitness.callee import inner\n" + CALLEE.replace("inner", "outer").format("inner()")


def test_editing_a_kernel_recompiles_its_callers_in_other_files(python, root, tmp_path):
    (package := tmp_path / "earwitness").mkdir()
    shutil.copy(root / "earwitness/jit.py", package)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    code = "from earwitness.caller import outer; print(outer(), len(outer.stats.cache_hits))"
    seen = []
    for value in (1, 1, 2):
        (package / "callee.py").write_text(CALLEE.format(value))
        seen.append(
            python("-B", "-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}).stdout.split()
        )
    assert seen == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_cache_that_names_a_renamed_class_is_compiled_again(python, root, tmp_path):
    code = "import typing, earwitness.jit\nclass {0}(typing.NamedTuple): n: int\n"
    code += "@earwitness.jit.kernel\ndef first(pair): return pair.n\nprint(first({0}(7)))"
    for name in ("Old", "New"):
        (tmp_path / "renamed.py").write_text(code.format(name))
        result = python(
            "-B", "-c", "import renamed", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(root)}
        )
        assert result.stdout == "7\n", result.stderr
