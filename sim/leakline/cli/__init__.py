"""The leakline command."""
