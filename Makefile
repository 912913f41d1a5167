# Without make: python scripts/tasks.py book (or test, or notebooks).
# To use the active environment instead of .venv: make book OPTIONS=--here
PYTHON ?= python3

.PHONY: book test notebooks
book test notebooks:
	@$(PYTHON) scripts/tasks.py $@ $(OPTIONS)
