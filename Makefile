# Without make: python scripts/tasks.py book (or test, notebooks or records).
# To use the active environment instead of .venv: make book OPTIONS=--here
PYTHON ?= python3

.PHONY: book test notebooks records
book test notebooks records:
	@$(PYTHON) scripts/tasks.py $@ $(OPTIONS)
