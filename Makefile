PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
FOR_DEMO := .venv/.installed-for-demo
# Pinned here alone: given a range, pip may choose a CUDA build of several GB.
TORCH ?= torch==2.13.0
# A file's tests share its servers, so they stay in one process.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
DEMO_STORE ?= demo.graphgram

.PHONY: install demo picture reference test quick faults lowest newest lint bench

install: $(INSTALLED)

# pip would compile on one core. Some packages ship files that do not compile, which does no harm.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/' .venv/lib pipeline flows || true

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile $(TORCH)
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@$(COMPILE)
	@touch $@ $(FOR_DEMO)

$(FOR_DEMO): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[chem]'
	@$(COMPILE)
	@touch $@

demo: $(FOR_DEMO)
	PREFECT_HOME=$${PREFECT_HOME:-$(CURDIR)/.prefect} $(BIN)/graphgram run \
		"$$($(BIN)/python -c 'from rdkit import RDConfig; print(RDConfig.RDDataDir)')/NCI/first_5K.smi" \
		--config configs/demo.yaml --store $(DEMO_STORE)

picture: install demo
	chromium --headless --no-sandbox --disable-background-networking --hide-scrollbars --window-size=1240,1900 \
		--virtual-time-budget=10000 --screenshot=docs/report.png $(DEMO_STORE)/report.html
	$(BIN)/python -c 'from PIL import Image; Image.open("docs/report.png").quantize(method=Image.Quantize.FASTOCTREE).save("docs/report.png", optimize=True)'

reference: install
	$(BIN)/python docs/write_reference.py

test: install
	$(PYTEST) -m 'not campaign'

quick: install
	$(PYTEST) -q -m 'not slow'

faults: install
	GRAPHGRAM_KILLS=20 $(BIN)/pytest tests/operations/test_faults.py tests/operations/test_integrity.py \
		tests/operations/test_slurm.py tests/pipeline/test_prefect.py
	GRAPHGRAM_CAMPAIGN=1 $(PYTEST) tests/pipeline/test_append.py tests/pipeline/test_reuse.py \
		tests/pipeline/test_training.py tests/readers/test_public_data.py
	GRAPHGRAM_CRASHES=1000 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 tests/operations/test_crash_sequences.py

# The quick tests, with every dependency at the lowest version that pyproject.toml allows.
lowest: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip compile --quiet --python .venv-lowest --resolution lowest-direct \
		--extra chem --extra dashboard --extra gcs --extra slurm pyproject.toml > .venv-lowest/floors.txt
	$(BIN)/uv pip install --quiet --python .venv-lowest --constraints .venv-lowest/floors.txt $(TORCH) --editable '.[dev]'
	$(subst $(BIN),.venv-lowest/bin,$(PYTEST)) -q -m 'not slow' -W ignore::DeprecationWarning

# The quick tests, on the newest Python that conda-forge offers.
NEWEST_PYTHON ?= python
newest: install
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv-newest --channel conda-forge '$(NEWEST_PYTHON)'
	$(BIN)/uv pip install --quiet --python .venv-newest/bin/python $(TORCH) --editable '.[dev]'
	$(subst $(BIN),.venv-newest/bin,$(PYTEST)) -q -m 'not slow'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Every one runs, even after another has failed.
bench: install
	status=0; for name in mmd embedding weights release spectral gram_stage commands deep_step many_labels ingest classical fingerprints grakel_kinds low_rank out_of_core many_tiles panel jobs billion resuming bucket million ten_million; do \
		$(BIN)/python benchmarks/$$name.py || status=1; \
	done; exit $$status
