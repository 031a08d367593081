PYTHON ?= python3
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

test: .venv/requirements-dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q

# make bench BENCH="gmm --size usual"
bench: .venv/requirements-dev.done .venv/benchmarks/requirements.done
	$(BIN)/python -m benchmarks $(BENCH)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/requirements-dev.done: requirements.txt

.venv/%.done: %.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r $<
	@mkdir -p $(@D) && touch $@
