"""The shared interface, and the methods that this book is about."""
