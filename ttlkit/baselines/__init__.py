"""The methods that TTL and TTR are compared with, one to a file."""
