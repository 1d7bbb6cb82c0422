"""The server that simulators drive over HTTP and WebSocket, and its live view."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.server.app import create_app as create_app
    from musterpoint.server.catalogue import Catalogue as Catalogue
    from musterpoint.server.guard import Access as Access
    from musterpoint.server.running import serve as serve

__getattr__ = exports(
    __name__,
    {"app": ["create_app"], "catalogue": ["Catalogue"], "guard": ["Access"], "running": ["serve"]},
)
