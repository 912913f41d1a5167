"""Running methods over images to make records. `runner` is the way in, and `work` does the work."""
