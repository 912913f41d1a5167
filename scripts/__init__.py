"""Scripts that make the records and the book. Those that share code run as `python -m scripts.NAME`."""
