# ONNX Runtime, which export and the tests need, has no build for a later Python yet.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
KINELENS := $(BIN)/python -m main
DEMO := demo/$(shell date +%Y%m%d-%H%M%S)
PROJECT ?= demo/project

.PHONY: app demo demo-timeline demo-count test lint pytest browser system-browser

demo: .venv/installed
	$(KINELENS) fit --config configs/tsdcfn.yaml

app: .venv/installed
	$(KINELENS) app "$(PROJECT)"

demo-timeline: .venv/installed
	$(KINELENS) fit --config configs/tsdcfn.yaml --run_dir $(DEMO)/run
	$(KINELENS) generate lesson --output $(DEMO)
	$(KINELENS) timeline $(DEMO)/lesson.mp4 --ckpt_path $(DEMO)/run/checkpoints/best.ckpt \
		--truth $(DEMO)/truth.csv --output $(DEMO)/timeline

demo-count: .venv/installed
	$(KINELENS) fit --config configs/drill_rod_count.yaml --run_dir $(DEMO)/run
	$(KINELENS) generate shift --output $(DEMO)
	$(KINELENS) count $(DEMO)/shift.mp4 --ckpt_path $(DEMO)/run/checkpoints/best.ckpt \
		--rod_length 1.5 --claimed_depth 10 --output $(DEMO)/count

# Two jobs at a time, since installing and mypy each use only one core.
test:
	$(MAKE) -j2 browser
	$(MAKE) -j2 lint pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

pytest: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

# The reports are tested in a real browser: the system's, else Debian's, else Playwright's.
HAS_BROWSER := command -v chromium || command -v chromium-browser || command -v google-chrome

browser: .venv/installed-dev system-browser
	@$(HAS_BROWSER) || $(BIN)/playwright install chromium

system-browser:
	@$(HAS_BROWSER) \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } || true

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e ".[dev]"
	touch $@ .venv/installed
