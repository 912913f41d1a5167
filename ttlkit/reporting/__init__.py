"""Tables and figures from records, in one style. Nothing here imports torch."""
