# Each target does all of its own set-up.
BIN := .venv/bin
SUITE := -n auto --dist worksteal --ignore tests/clients
# The tests start Python thousands of times, and each start would compile everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-clients quick coverage lint setup setup-tests setup-clients constraints

demo: setup
	$(BIN)/redfirst demo

test: setup-tests
	$(BIN)/pytest $(SUITE)

test-clients: setup-clients
	$(BIN)/pytest -n auto --dist worksteal tests/clients

quick: setup-tests
	$(BIN)/pytest $(SUITE) -m "not slow"

coverage: setup-tests
	$(BIN)/python tests/support/measure_coverage.py $(SUITE)

lint: setup-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

setup:
	@sh .ci/setup

setup-tests:
	@sh .ci/setup tests

setup-clients:
	@sh .ci/setup clients

constraints:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o constraints.txt
