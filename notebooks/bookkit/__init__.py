"""What several chapters of the book share. `ttlkit` never imports it."""
