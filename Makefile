# Shortcuts over CMake. Each target installs what it needs, and writes only under build/.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PYTHON ?= python3
VENV = build/venv/bin
CMAKE_BUILD = MAKEFLAGS=-s cmake --build
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --timeout 300 --test-dir
PYTEST = $(VENV)/python -m pytest --numprocesses $(JOBS) --dist worksteal

.PHONY: all demo picture test wheel test-wheel test-arm64 compile-macos sanitize fuzz lint \
	bench clean with-python with-tests
.NOTPARALLEL:

all:
	@scripts/install-packages build
	test -f build/compile_commands.json || cmake -S . -B build -DSTEADFIT_TESTS=OFF
	$(CMAKE_BUILD) build --parallel $(JOBS)

demo: all build/venv/tests.installed
	$(VENV)/python scripts/demo_data.py build/demo
	build/steadfit fit build/demo/train.csv --target diagnosis -o build/demo/model
	build/steadfit eval build/demo/model build/demo/test.csv

picture: demo
	@scripts/install-packages test
	cd build/demo && ../steadfit audit train.csv --target diagnosis --html report.html
	$(VENV)/python scripts/report_picture.py build/demo/report.html docs/report.png

test: with-tests
	$(CMAKE_BUILD) build --parallel $(JOBS)
	$(CTEST) build
	$(PYTEST)

# The sdist and a self-contained wheel, in build/dist.
wheel: build/venv/scripts.installed build/toolchain/installed
	@scripts/install-packages python wheel
	rm -rf build/dist
	PATH="$(CURDIR)/$(VENV):$$PATH" python scripts/build_wheel.py build/toolchain build/dist

test-wheel: wheel build/venv/tests.installed
	$(VENV)/python -m pytest tests/installed_wheel.py

# The C tests, cross-built and run under QEMU.
test-arm64:
	@scripts/install-packages build arm64
	cmake -S . -B build/arm64 --toolchain cmake/arm64.cmake -DSTEADFIT_MPI=OFF
	$(CMAKE_BUILD) build/arm64 --parallel $(JOBS)
	env -u OPENBLAS_CORETYPE $(CTEST) build/arm64 --timeout 1200

compile-macos: build/venv/scripts.installed build/toolchain/installed
	$(VENV)/python scripts/compile_for_macos.py build/toolchain

# Tests that also use the Python package take it from the ordinary build.
sanitize: with-tests
	$(CMAKE_BUILD) build --parallel $(JOBS)
	cmake -S . -B build/sanitize -DCMAKE_BUILD_TYPE=Debug -DSTEADFIT_SANITIZE=ON
	$(CMAKE_BUILD) build/sanitize --parallel $(JOBS)
	$(CTEST) build/sanitize
	STEADFIT_PROGRAM=build/sanitize/steadfit $(PYTEST) -m 'not release_only' \
	    --ignore-glob='tests/test_python_*.py'

# Each reader runs for FUZZ_SECONDS. An input that fails is kept in build/fuzzing.
FUZZ_SECONDS ?= 60
FUZZ_READERS = table libsvm model checkpoint cache arrow

fuzz:
	@scripts/install-packages build fuzz
	CC=clang CXX=clang++ cmake -S . -B build/fuzzing -DCMAKE_BUILD_TYPE=Debug -DSTEADFIT_TESTS=OFF \
	    -DSTEADFIT_SANITIZE=ON -DSTEADFIT_FUZZ=ON
	$(CMAKE_BUILD) build/fuzzing --parallel $(JOBS) --target $(FUZZ_READERS:%=fuzz_%)
	for reader in $(FUZZ_READERS); do \
	    mkdir -p build/fuzzing/corpus/$$reader && \
	    build/fuzzing/fuzz/fuzz_$$reader -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
	        -print_final_stats=1 -artifact_prefix=build/fuzzing/ \
	        build/fuzzing/corpus/$$reader fuzz/seeds/$$reader || exit; \
	done

lint: with-tests
	@scripts/install-packages lint
	JOBS=$(JOBS) scripts/lint

# For example: make bench ROWS='exact/logistic-a9a whole'
bench: with-python all build/venv/bench.installed build/bench/lasso-venv/installed \
		build/bench/pygam-venv/installed
	@scripts/install-packages bench
	cmake -S . -B build && $(CMAKE_BUILD) build --parallel $(JOBS)  # with MPI, if it is new
	$(VENV)/python -m bench.conversions
	set -f; $(VENV)/python -m bench $(ROWS)

clean:
	rm -rf build

with-python: build/venv/tests.installed
	@scripts/install-packages build python
	test -f build/compile_commands.json || cmake -S . -B build -DSTEADFIT_TESTS=OFF
	cmake -S . -B build -DSTEADFIT_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/python"

with-tests: with-python
	@scripts/install-packages build test
	cmake -S . -B build -DSTEADFIT_TESTS=ON

build/venv/%.installed: %/requirements.txt tests/requirements.txt
	@scripts/install-packages python
	test -x $(VENV)/pip || $(PYTHON) -m venv build/venv
	$(VENV)/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# OpenBLAS comes alone, since its package would put LLVM's OpenMP in the place of GNU's.
CONDA = micromamba --quiet --yes --root-prefix "$(CURDIR)/build/conda"
FROM_FORGE = --override-channels --channel conda-forge --prefix "$(CURDIR)/build/toolchain"
build/toolchain/installed: scripts/wheel-toolchain.txt
	$(CONDA) create $(FROM_FORGE) --file $<
	$(CONDA) install $(FROM_FORGE) --no-deps 'openblas=0.3.34=openmp*'
	touch $@

build/bench/%-venv/installed: bench/served/%-requirements.txt
	@scripts/install-packages python
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
