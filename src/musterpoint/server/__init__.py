"""The server that simulators drive over HTTP and WebSocket, and its live view."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.server.running import serve as serve

__getattr__ = exports(__name__, {"running": ["serve"]})
