PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run install test check lock bench bench-sweep bench-accuracy bench-tables bench-scale bench-records bench-gpu production image-check

run: .venv/.runtime
	$(BIN)/rowcast train
	$(BIN)/rowcast serve

install: .venv/.dev .venv/.clients .venv/.exporters

# Many tests wait for a server, so three processes are quicker than two even on two cores.
test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# TABLES is a folder of CSV files with a tables.json, such as {"houses": {"target": "price"}}.
bench: install
	$(BIN)/python -m benchmarks.targets $(if $(TABLES),--tables "$(TABLES)")

bench-sweep: install
	$(BIN)/python -m benchmarks.sweep

bench-accuracy: install
	$(BIN)/python -m benchmarks.accuracy

bench-tables: install
	$(BIN)/python -m benchmarks.learners "$(TABLES)"

bench-scale: install
	$(BIN)/python -m benchmarks.scale

bench-records: install
	$(BIN)/python -m benchmarks.records

bench-gpu: install
	$(BIN)/python -m benchmarks.gpu

production: install
	$(BIN)/python -m benchmarks.production

image-check:
	deploy/check-image

# Records what .venv holds, after an upgrade there.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' | grep -viE '^(nvidia-|cuda-|triton=)' > requirements/lock.txt

.venv/.runtime: pyproject.toml requirements/lock.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements/lock.txt --editable .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install --quiet --constraint requirements/lock.txt --editable '.[dev]'
	touch $@

# Third-party clients that the tests call the server with, and exporters of models. Their pins conflict with ours.
# kserve names Python 3.13 as its last, but its client runs on ours.
.venv/.clients .venv/.exporters: .venv/.%: requirements/%.txt | .venv/.runtime
	$(PYTHON) -m venv .venv/$*
	.venv/$*/bin/pip install --quiet --ignore-requires-python --requirement requirements/$*.txt
	touch $@
