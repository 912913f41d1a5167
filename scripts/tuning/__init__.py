"""The searches that chose the settings of tuned methods."""
