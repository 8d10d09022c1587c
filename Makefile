PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint check-package

run: .venv/.product
	$(BIN)/python -m streamlit run app.py

test: .venv/.tools
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

check-package: .venv/.tools
	$(BIN)/python -m pytest .ci/check_package.py $(ARGS)

$(BIN)/pip:
	@$(PYTHON) check_platform.py
	$(PYTHON) -m venv .venv

# A stamp is written last, so an install that was interrupted starts again.
.venv/.product: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --editable .
	$(BIN)/python -m compileall -q recsys features
	touch $@

.venv/.tools: requirements-dev.txt .venv/.product
	$(BIN)/python -m pip install --requirement requirements-dev.txt
	touch $@
