"""What the client takes, gives and raises."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Union

Buffer = Union[bytes, bytearray, memoryview]
Path = Union[str, bytes, "os.PathLike[str]"]


def encode(text: Path) -> bytes:
    """As the os module does, a str holds bytes that are not UTF-8 as lone surrogates."""
    plain = os.fspath(text)
    return plain if isinstance(plain, bytes) else plain.encode("utf-8", "surrogateescape")


def decode(text: str | bytes) -> str:
    return text if isinstance(text, str) else text.decode("utf-8", "surrogateescape")


class ShoalError(Exception):
    """A failure. `code` is the protocol's, such as "not_found"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"

    @staticmethod
    def from_reply(reply: Mapping[str, Any]) -> ShoalError:
        kind = {"not_found": NotFound, "exists": Exists}.get(reply["error"], ShoalError)
        return kind(reply["error"], decode(reply["message"]))


class NotFound(ShoalError):
    """The code "not_found"."""


class Exists(ShoalError):
    """The code "exists"."""


@dataclass(frozen=True)
class Keys:
    """Our CURVE key pair, and the public key that the brokers must prove."""

    public: bytes
    secret: bytes = field(repr=False)
    broker: bytes

    @staticmethod
    def load(key_file: Path, broker_key: str) -> Keys:
        """From a file that `shoal keygen` wrote, and the brokers' public key in hex."""
        with open(key_file, encoding="ascii", errors="replace") as file:
            pair = re.match(r"\s*public = (\w{64})\s+secret = (\w{64})", file.read(256))
        if not pair or len(broker_key) != 64:
            raise ValueError("expected a key file and a public key as `shoal keygen` makes them")
        return Keys(*map(bytes.fromhex, (*pair.groups(), broker_key)))


@dataclass(frozen=True)
class Written:
    """The version that a put made."""

    size: int
    crc32c: int
    version: str

    @staticmethod
    def from_reply(reply: Mapping[str, Any]) -> Written:
        return Written(reply["size"], reply["crc32c"], reply["version"])


@dataclass(frozen=True)
class Info:
    """A file, directory or symbolic link."""

    name: str  # in a listing, the path below the listed directory; otherwise empty
    type: Literal["file", "dir", "link"]
    size: int  # of a directory, the bytes of all the files below it
    mtime_ns: int
    version: str
    crc32c: int
    attributes: Mapping[str, str]
    files: int | None  # below a directory
    target: str | None  # of a link

    @staticmethod
    def from_reply(reply: Mapping[str, Any]) -> Info:
        return Info(
            name=decode(reply.get("name", "")),
            type=reply["type"],
            size=reply["size"],
            mtime_ns=reply["mtime_ns"],
            version=reply["version"],
            crc32c=reply["crc32c"],
            attributes={decode(name): decode(text) for name, text in reply["attributes"].items()},
            files=reply.get("files"),
            target=decode(reply["target"]) if "target" in reply else None,
        )
