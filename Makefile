PYTHON ?= python3
BIN := .venv/bin

# Compile only llama.cpp's core. CMAKE_ARGS stays free for the user's own flags, such as CUDA.
export SKBUILD_CMAKE_DEFINE = LLAVA_BUILD=OFF;CMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/cmake/lean-llama.cmake

.PHONY: setup demo test lint queries

setup: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo "Installing. The first time, llama.cpp is compiled, which takes some minutes."
	$(BIN)/python -m pip install --quiet --editable ".[dev,chess,lmql,meaning,ray,serve]"
	touch $@

demo: setup
	$(BIN)/tot run game24 "4 9 10 13"

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --quiet --numprocesses logical --maxprocesses 4 --dist loadfile

queries: setup
	for tree in configs/*/; do $(BIN)/tot compile $$tree --output queries || exit; done
