# Each target does all of its own set-up.
BIN := .venv/bin
# The tests start Python thousands of times, and each start would compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick coverage lint setup setup-tests constraints

demo: setup
	$(BIN)/redfirst demo

test: setup-tests
	$(BIN)/pytest -n auto --dist worksteal

quick: setup-tests
	$(BIN)/pytest -n auto --dist worksteal -m "not slow"

coverage: setup-tests
	$(BIN)/python tests/support/measure_coverage.py -n auto --dist worksteal

lint: setup-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

setup:
	@sh .ci/setup

setup-tests:
	@sh .ci/setup tests

constraints:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o constraints.txt
