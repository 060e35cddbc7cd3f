"""Selects scenarios, takes each through its gates, and gathers the report."""
