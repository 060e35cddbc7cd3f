"""The leakage gate: t-tests, fixed against random, on simulated traces."""

from leakline.gates.leakage.verdict import judge, model_files

__all__ = ["judge", "model_files"]
