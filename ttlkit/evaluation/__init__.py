"""Running methods over images, and the records and statistics that come of it."""
