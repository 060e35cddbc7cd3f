"""The hiding gate: how much less a scenario shows of its values than its baseline does."""

from leakline.gates.hiding.baseline import baseline_of
from leakline.gates.hiding.verdict import judge

__all__ = ["baseline_of", "judge"]
