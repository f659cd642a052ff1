PYTHON ?= python3
BIN := .venv/bin

# Compile only llama.cpp's core, with its AMX code whole. CMAKE_ARGS stays free for the user's own flags, such as CUDA.
export SKBUILD_CMAKE_DEFINE = LLAVA_BUILD=OFF;CMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/cmake/lean-llama.cmake

.PHONY: setup rebuild demo test lint queries reference

setup: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo "Installing. The first time, llama.cpp is compiled, which takes some minutes."
	$(BIN)/python -m pip install --quiet --editable ".[dev,chess,lmql,mcp,meaning,parquet,ray,serve]"
	@# pip reuses a cached build, whatever flags or CPU it was made with.
	-$(BIN)/python -m tot_lang.engines.llamacpp.probe 2>/dev/null || $(MAKE) rebuild
	$(BIN)/python -m compileall -q tot_lang
	touch $@

rebuild:
	@echo "Compiling llama.cpp for this machine, which takes some minutes."
	$(BIN)/python -m pip install --quiet --force-reinstall --no-deps --no-cache-dir \
		--no-binary llama-cpp-python $$(grep -o 'llama-cpp-python==[0-9.]*' pyproject.toml)

demo: setup
	$(BIN)/tot run function "def count_vowels(text):" --allow-exec --set reasoning.search.stop=verified \
		--input tests="assert count_vowels('Education') == 5 and count_vowels('sky') == 0"

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --quiet --numprocesses logical --maxprocesses 4 --dist loadfile

queries: setup
	rm -f queries/*/*_queries.py
	for tree in configs/*/; do $(BIN)/tot compile $$tree --output queries || exit; done

reference: setup
	$(BIN)/python docs/reference.py
