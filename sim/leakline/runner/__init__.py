"""Selects scenarios, takes each through its gates, and gathers the report."""

from pathlib import Path

BASELINE_FILE = Path("ci/cycle-baseline.json")
