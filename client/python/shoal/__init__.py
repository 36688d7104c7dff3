"""A client for the Shoal file store, through its broker.

    import shoal

    with shoal.Client("127.0.0.1:7601") as client:
        client.put("/photos/cat.jpg", data)
        assert client.get("/photos/cat.jpg") == data
"""

from ._client import Client
from ._types import Exists, Info, Keys, NotFound, ShoalError, Written

__all__ = ["Client", "Exists", "Info", "Keys", "NotFound", "ShoalError", "Written"]
