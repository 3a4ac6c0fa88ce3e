BIN := .venv/bin
BOOTSTRAP := python3 packaging/bootstrap.py

.PHONY: run test lint lab lab-full bench simulate pins

run:
	@$(BOOTSTRAP) run
	@$(BIN)/nvmetune

test: lint
	$(BIN)/pytest -q -n 3

lint:
	@$(BOOTSTRAP) test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab:
	@$(BOOTSTRAP) lab
	$(BIN)/pytest -v tests/lab -m "not full"

lab-full:
	@$(BOOTSTRAP) lab
	$(BIN)/pytest -v tests/lab --kernels 6.1,6.12

# The figures in docs/performance.md.
bench:
	@$(BOOTSTRAP) test
	$(BIN)/python -m bench

# The figures in docs/method.md.
simulate:
	@$(BOOTSTRAP) test
	$(BIN)/python -m tests.support.simulation

# Needs uv. Run it after a change to the dependencies in pyproject.toml.
PIN := uv pip compile -q --universal --python-version 3.10 --no-header --no-annotate pyproject.toml
pins:
	$(PIN) --extra build -o packaging/requirements.txt
	$(PIN) --extra build --extra dev -o packaging/requirements-dev.txt
