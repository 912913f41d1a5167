"""The per-image records: their format, their storage and their statistics. Nothing here imports torch."""
