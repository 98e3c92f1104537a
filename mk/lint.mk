RUFF ?= ruff
MYPY ?= mypy
tracked = $(shell git ls-files $(1))

.PHONY: lint format
lint: test-programs bench-programs ## check formatting and run clang-tidy, shellcheck, ruff and mypy
	clang-format --dry-run --Werror $(call tracked,'*.c' '*.h' '*.cu' '*.cuh')
	shellcheck $(call tracked,'*.sh' .ci/run)
	$(RUFF) check .
	$(RUFF) format --check .
	$(MYPY) --explicit-package-bases $(call tracked,'*.py' ':!tests/')
	scripts/lint.sh

format: ## reformat the C, CUDA and Python files
	clang-format -i $(call tracked,'*.c' '*.h' '*.cu' '*.cuh')
	$(RUFF) format .
