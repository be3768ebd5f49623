# A thin layer over CMake. Each target first installs the system packages that it lacks.
BUILD ?= .build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PYTHON ?= python3
CMAKE_FLAGS ?=

# $(call build,PACKAGE GROUPS,TESTS,BENCH,TARGETS)
define build
@sh .cmake/packages.sh $(1)
@cmake -S . -B $(BUILD) --log-level=WARNING -DTAPEGRAD_BUILD_TESTS=$(2) -DTAPEGRAD_BUILD_BENCH=$(3) \
  $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) $(CMAKE_FLAGS)
@cmake --build $(BUILD) --parallel $(JOBS) --target $(4)
endef

.PHONY: run test bench clean

run:
	$(call build,build,OFF,OFF,tapegrad_cli example_tour)
	@cmake -P $(BUILD)/fetch_seeds.cmake
	@echo
	@$(BUILD)/examples/tour

test:
	$(call build,build test,ON,OFF,all)
	@cmake -P $(BUILD)/fetch_seeds.cmake
	@ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure $(CTEST_FLAGS)
	@grep -h '^SKIPPED' $(BUILD)/Testing/Temporary/LastTest.log || true

bench:
	$(call build,build bench,OFF,ON,tapegrad_bench)
	@$(PYTHON) bench/compare.py $(BUILD)/bench/tapegrad_bench $(BENCH_FLAGS)
	$(if $(BENCH_FLAGS),,@$(PYTHON) bench/programs.py $(BUILD)/bench/tapegrad_bench)

clean:
	rm -rf $(BUILD)
