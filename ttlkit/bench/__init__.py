"""Speed, measured against plain implementations in the same run."""
