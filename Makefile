# ONNX Runtime, which the tests need, has no build for Python 3.15 yet.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
REPORTS := gmmLiks.txt asrDiscussion.txt detectionDiscussion.txt
# make reports SOURCE=path/to/corpus
CORPUS := $(if $(SOURCE),--source "$(SOURCE)")

.PHONY: reports test bench $(REPORTS)

reports: $(REPORTS)

gmmLiks.txt: SCRIPT := a3_gmm.py
asrDiscussion.txt: SCRIPT := a3_levenshtein.py
detectionDiscussion.txt: SCRIPT := train.py --hidden_size 5 10 50 --folds 5

# A run that fails leaves the earlier report in place.
$(REPORTS): .venv/requirements.done
	$(BIN)/python $(SCRIPT) $(CORPUS) > .venv/$@
	@mv .venv/$@ $@

test: .venv/kenlm.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m compileall -q earwitness  # many tests start Python, which may not be caching bytecode
	$(BIN)/pytest -q -n 2 --dist loadfile -rs

# make bench BENCH="gmm --size usual"
bench: .venv/kenlm.done .venv/benchmarks/requirements.done
	$(BIN)/python -m benchmarks $(BENCH)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/requirements-dev.done: requirements.txt

# The C++ that kenlm's release holds is too old for this Python, so Cython writes it again.
.venv/kenlm.done: .venv/requirements-dev.done
	$(BIN)/python -m pip download -q --no-deps -d .venv kenlm==0.3.0
	tar -xf .venv/kenlm-0.3.0.tar.gz -C .venv
	$(BIN)/cython -3 --cplus .venv/kenlm-0.3.0/python/kenlm.pyx
	$(BIN)/python -m pip install -q .venv/kenlm-0.3.0
	@touch $@

.venv/%.done: %.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r $<
	@mkdir -p $(@D) && touch $@
