"""Running a routine in Renode's Cortex-M4."""

from leakline.engines.renode.engine import NOT_INSTALLED, Renode
from leakline.engines.renode.install import find_renode, install_renode
from leakline.engines.renode.process import RunFailed
from leakline.engines.renode.protocol import Reply, Request

__all__ = [
    "NOT_INSTALLED",
    "Renode",
    "Reply",
    "Request",
    "RunFailed",
    "find_renode",
    "install_renode",
]
