"""Reading what users bring: photos, class lists and tables. It also cuts a photo into views."""
