# Every target sets up what it needs: uv in .tools, then Python 3.12 and the packages in .venv.
UV := .tools/bin/uv
BIN := .venv/bin
SOURCE_FOLDERS := $(shell find api models analysis -type d -not -name __pycache__)

.PHONY: demo test test-long lint bench setup constraints

demo: setup
	$(BIN)/bayescurve fit examples/bishop.csv --out out

test: setup
	$(BIN)/pytest -n 2 --dist loadfile -m "not long"

test-long: setup
	$(BIN)/pytest -n 2 -m long

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(UV) pip install --quiet --python .venv --constraints constraints.txt --group bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/automatic.py
	$(BIN)/python benchmarks/pooling.py speed
	$(BIN)/python benchmarks/memory.py
	$(BIN)/python benchmarks/law_speed.py

setup: .venv/installed

# Pin the newest versions that work together.
constraints: $(UV)
	$(UV) pip compile --quiet --upgrade --universal --no-header --no-annotate --all-extras \
		--group dev --group bench pyproject.toml -o constraints.txt

# From outside the checkout: under pyenv, .python-version would stop python3 where 3.12 is absent.
$(UV):
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet uv

# The install is a tree of links, so it is made again when a source folder gains or loses a file.
.venv/installed: $(UV) pyproject.toml constraints.txt $(SOURCE_FOLDERS)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python .venv --reinstall-package bayescurve \
		--constraints constraints.txt --group dev --all-extras -r pyproject.toml --editable .
	$(BIN)/python -m compileall -q build
	touch $@
