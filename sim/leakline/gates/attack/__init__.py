"""The attack gate: whether a named attack succeeds on simulated traces."""

from leakline.gates.attack.verdict import judge

__all__ = ["judge"]
