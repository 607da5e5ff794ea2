# Each target installs what it needs into .venv first. Choose the Python with PYTHON=...
PYTHON ?= python$(shell cat .python-version)
PYTHON_FOR_ADELIE ?= python3.12
BIN := .venv/bin
# Tests run side by side, so each keeps to one thread of linear algebra.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4

.PHONY: book test test-site lint lab data bench pdf assignments grades clean
.PRECIOUS: .venv/has-%

book: .venv/has-book
	BOOK_PAGES="$(PAGES)" $(BIN)/jupyter-book build .
	@echo "Open _build/html/index.html"

test: .venv/has-test
	$(PYTEST) --dist worksteal

# Checks the book that `make book` left: its pages in Chromium, and its notebooks.
test-site: .venv/has-test
	$(PYTEST) --maxschedchunk 1 -m site tests/site

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lab: .venv/has-lab
	BOOK_PAGES=none $(BIN)/jupyter-book build . --quiet --path-output _build/lab
	$(BIN)/python book/_ext/copy_notebooks.py _build/lab/_build/html
	$(BIN)/jupyter-lab notebooks

data: .venv/has-data
	$(BIN)/python -m cslite.datasets

bench: .venv/has-bench .venv-adelie/ready
	ADELIE_PYTHON=.venv-adelie/bin/python $(BIN)/python -m benchmarks --save $(SUITES)

pdf: .venv/has-book
	$(BIN)/jupyter-book build . --builder pdflatex
	@echo "Open _build/latex/book.pdf"

assignments: .venv/has-course
	$(BIN)/python -m coursekit assignments "$(COURSE)" $(if $(SOURCES),--sources "$(SOURCES)")

grades: .venv/has-course
	$(BIN)/python -m coursekit grades "$(COURSE)"

clean:
	rm -rf _build

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# .venv/has-book records that the extra "book" is installed, and so on.
.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

# adelie needs an older Python and NumPy than cslite does, so it has an environment of its own.
.venv-adelie/ready:
	$(PYTHON_FOR_ADELIE) -m venv .venv-adelie
	.venv-adelie/bin/pip install --quiet adelie==1.1.52
	@touch $@
