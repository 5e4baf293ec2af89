PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SERVED := saved_models/hybrid_tf

# Photo paths reach the demo through the environment, so neither make nor the shell rewrites them.
override A := $(value A)
override B := $(value B)
export A B

.PHONY: demo test test-slow lint saved-model

demo: $(VENV)/installed-demo
	@$(BIN)/python examples/demo.py $${A:+"$$A"} $${B:+"$$B"}

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m 'not slow'

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 -m slow

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Always version 1, where `hybrid-tf export` would take the next number.
saved-model: $(VENV)/installed-demo
	rm -rf $(SERVED)/.new
	$(BIN)/hybrid-tf export $(SERVED)/.new > /dev/null
	rm -rf $(SERVED)/1
	mv $(SERVED)/.new/1 $(SERVED)/1
	rmdir $(SERVED)/.new

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-demo $(VENV)/installed-dev: $(VENV)/installed-%: setup.py | $(BIN)/pip
	$(BIN)/pip install --editable '.[$*]'
	touch $@
