PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SERVED := saved_models/hybrid_tf

# Photo paths reach the demo through the environment, so neither make nor the shell rewrites them.
override A := $(value A)
override B := $(value B)
export A B

.PHONY: demo test test-slow test-engines flink-job-server lint saved-model

demo: $(VENV)/installed-demo
	@$(BIN)/python examples/demo.py $${A:+"$$A"} $${B:+"$$B"}

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m 'not slow'

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 -m slow

# Real Flink needs Java and Maven, and the S3 server needs SeaweedFS's weed on PATH.
test-engines: $(VENV)/installed-dev flink-job-server
	$(BIN)/pytest tests/beam_pipelines/test_engines.py

flink-job-server:
	mvn --quiet --batch-mode --file examples/flink/pom.xml package

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Always version 1, where `hybrid-tf export` would take the next number.
saved-model: $(VENV)/installed-tensorflow
	rm -rf $(SERVED)/.new
	$(BIN)/hybrid-tf export $(SERVED)/.new > /dev/null
	rm -rf $(SERVED)/1
	mv $(SERVED)/.new/1 $(SERVED)/1
	rmdir $(SERVED)/.new

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-demo $(VENV)/installed-tensorflow $(VENV)/installed-dev: $(VENV)/installed-%: setup.py | $(BIN)/pip
	$(BIN)/pip install --editable '.[$*]'
	touch $@
