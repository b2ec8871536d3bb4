# Every target sets up what it needs in .venv. Python 3.11 or later is the only prerequisite.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --fork-strategy fewest --no-header --no-annotate
WORKFLOWS := $(wildcard .github/workflows/*.yml examples/*/.github/workflows/*.yml)

.PHONY: demo test lint actionlint test-live generate pins

# Exit status 1 is a verdict too: the judge was measured and refused.
demo: .venv/runtime.stamp
	$(BIN)/kappa-gate check --config examples/rag/kappa-gate.yml --cache examples/rag/replies --offline || [ $$? -eq 1 ]
	@printf '\nTo see a judge refused, add --config examples/rag/six-cases.yml. examples/README.md has more.\n'

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses auto --dist loadfile $(FLAGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/generate.py --check
	$(BIN)/check-jsonschema --builtin-schema vendor.github-actions action.yml
	$(BIN)/check-jsonschema --builtin-schema vendor.github-workflows $(WORKFLOWS)
	$(BIN)/zizmor --quiet --offline --strict-collection --config .github/zizmor.yml action.yml $(WORKFLOWS)

# Apart from `lint` because pip cannot install it.
actionlint:
	actionlint $(WORKFLOWS)

# Needs `ollama` on PATH. Makes 105 calls to a small model on the CPU.
test-live: .venv/dev.stamp .live/model/model.safetensors
	$(BIN)/pytest -m live --capture=no tests/live

generate: .venv/runtime.stamp
	$(BIN)/python scripts/generate.py

# Keeps the versions that are pinned. `make pins FLAGS=--upgrade` moves them on.
pins: | $(BIN)/uv
	$(PIN) $(FLAGS) pyproject.toml --group dev -o requirements/dev.txt
	$(PIN) pyproject.toml -c requirements/dev.txt --generate-hashes -o requirements/image.txt
	$(PIN) --group build -c requirements/dev.txt --generate-hashes -o requirements/build.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements/dev.txt uv

.venv/runtime.stamp: pyproject.toml requirements/dev.txt | $(BIN)/uv
	$(INSTALL) -c requirements/dev.txt
	@touch $@

.venv/dev.stamp: pyproject.toml requirements/dev.txt | $(BIN)/uv
	$(INSTALL) -c requirements/dev.txt --group dev
	@touch $@

.live/model/model.safetensors: | $(BIN)/uv
	$(BIN)/uv tool run --from huggingface_hub hf download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir $(@D) \
		config.json generation_config.json special_tokens_map.json tokenizer.json tokenizer_config.json $(@F)
