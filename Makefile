PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip install --quiet
INSTALL := $(PIP) --no-build-isolation --config-settings=build-dir=build
SOURCES := meson.build meson.options $(shell find src -type f -not -name '*.pyc')

# meson-python looks for its tools on PATH.
export PATH := $(BIN):$(PATH)

.PHONY: install demo test test-arm lint bench sanitize fuzz clean

install: .venv/installed

demo: .venv/installed
	.venv/bin/seqdice markov bench_data/ecoli536.fa.gz

test: .venv/installed .venv/extras .venv/test-tools
	.venv/bin/pytest --numprocesses=2 --dist=loadfile $(ARGS)

# The tests that reach the kernels, cross-compiled and emulated. The script says what it needs.
# Emulation is slow, so these are the tests of each instruction level, and files for the other kernels.
KERNEL_TESTS := portable or test_aligned_reads or test_tsv or test_read_filter or test_sets or \
  test_evidence or test_exceptional or test_samples_and_shuffles or test_matching
test-arm: .venv/build-tools
	tests/run-on-arm --numprocesses=2 $(or $(ARGS),-k "$(KERNEL_TESTS)")

lint: .venv/installed .venv/extras .venv/test-tools .venv/lint-tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/cython-lint $(filter %.pyx %.pxd,$(SOURCES))
	PYTHONPATH=src .venv/bin/lint-imports --no-logo

bench: .venv/installed .venv/extras .venv/test-tools .venv/bench-tools
	.venv/bin/pytest benchmarks --benchmark-quiet $(ARGS)

# The whole suite, on kernels with bounds checks and AddressSanitizer. It needs GCC and Linux.
sanitize: .venv/installed .venv/extras .venv/test-tools
	$(PIP) --no-build-isolation --no-deps --upgrade --target build/sanitized -Cbuild-dir=build/asan \
	  -Csetup-args=-Db_sanitize=address -Csetup-args=-Dboundscheck=true -Csetup-args=-Doptimization=1 .
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
	  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
	  PYTHONPATH="$(CURDIR)/build/sanitized" .venv/bin/pytest --capture=sys $(ARGS)

SECONDS ?= 10
fuzz: .venv/installed .venv/extras .venv/test-tools
	SEQDICE_FUZZ_SECONDS=$(SECONDS) .venv/bin/pytest tests/test_fuzz.py $(ARGS)

clean:
	rm -rf .venv build

.venv/created:
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	touch $@

.venv/%-tools: pyproject.toml .venv/created
	$(PIP) --group $*
	touch $@

# A real install, so the tests see what users get. The kept build folder makes it incremental.
.venv/installed: $(SOURCES) .venv/build-tools
	$(INSTALL) .
	touch $@

.venv/extras: pyproject.toml | .venv/installed
	$(INSTALL) '.[all]'
	touch $@

.SECONDARY:
