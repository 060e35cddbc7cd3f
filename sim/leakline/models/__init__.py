"""Leakage models: which signals leak, and how."""
