BIN := .venv/bin
BOOTSTRAP := python3 packaging/bootstrap.py

.PHONY: run test lint lab lab-full deb rpm bench simulate docs pins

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
	$(BIN)/python -m tests.lab build
	$(BIN)/pytest -v -n 2 --dist loadgroup tests/lab -m "not full"

lab-full:
	@$(BOOTSTRAP) lab
	$(BIN)/python -m tests.lab build
	$(BIN)/pytest -v tests/lab --kernels 6.1,6.12

deb:
	@$(BOOTSTRAP) package
	packaging/deb/build dist
	lintian --fail-on error dist/*.deb

rpm:
	@$(BOOTSTRAP) package
	rpmbuild -bb --build-in-place --define "_topdir $(CURDIR)/dist/rpm" --define "_rpmdir $(CURDIR)/dist" \
		--define "nvmetune_version $$($(BIN)/nvmetune --version | cut -d' ' -f2)" \
		--define "python_series $$($(BIN)/python -c 'import sys; print(f"3.{sys.version_info[1]}")')" \
		packaging/rpm/nvmetune.spec

# The figures in docs/performance.md.
bench:
	@$(BOOTSTRAP) test
	$(BIN)/python -m bench

# The figures in docs/method.md.
simulate:
	@$(BOOTSTRAP) test
	$(BIN)/python -m tests.support.simulation

docs:
	@$(BOOTSTRAP) test
	$(BIN)/python packaging/settings_page.py > docs/settings.md
	$(BIN)/python packaging/causes_page.py > docs/causes.md
	$(BIN)/python packaging/options_page.py > docs/options.md

# Needs uv. Run it after a change to the dependencies in pyproject.toml.
PIN := uv pip compile -q --universal --python-version 3.10 --no-header --no-annotate pyproject.toml
pins:
	$(PIN) --extra build -o packaging/requirements.txt
	$(PIN) --extra build --extra dev -o packaging/requirements-dev.txt
