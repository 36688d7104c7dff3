"""What the client takes, gives and raises."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Union

Buffer = Union[bytes, bytearray, memoryview]
Path = Union[str, bytes, "os.PathLike[str]"]

_HEX_KEY = "[0-9a-fA-F]{64}"


def split_list(items: str | Sequence[str]) -> list[str]:
    return [item.strip() for item in (items.split(",") if isinstance(items, str) else items)]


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
    """Our CURVE key pair, and the public key that each broker must prove, or one for them all."""

    public: bytes
    secret: bytes = field(repr=False)
    brokers: tuple[bytes, ...]

    @staticmethod
    def load(key_file: Path, broker_keys: str | Sequence[str]) -> Keys:
        """From a file that `shoal keygen` wrote, and the brokers' public keys in hex."""
        # No message repeats what it was given, in case that is a secret in the wrong place.
        if re.fullmatch(_HEX_KEY, os.fsdecode(key_file)):
            raise ValueError("expected the path of a key file, not a key")
        with open(key_file, encoding="ascii", errors="replace") as file:
            if os.fstat(file.fileno()).st_mode & 0o077:
                raise ValueError(f"others have access to {key_file!r}: run chmod 600 on it")
            pair = re.match(rf"\s*public = ({_HEX_KEY})\s+secret = ({_HEX_KEY})", file.read(256))
        if not pair:
            raise ValueError(f"{key_file!r} is not a key pair as `shoal keygen` writes it")
        brokers = split_list(broker_keys)
        if not brokers or not all(re.fullmatch(_HEX_KEY, key) for key in brokers):
            raise ValueError("expected each broker's public key ($SHOAL_BROKER_KEY): 64 hex digits")
        public, secret = map(bytes.fromhex, pair.groups())
        return Keys(public, secret, tuple(map(bytes.fromhex, brokers)))


@dataclass(frozen=True)
class Written:
    """The version that a put made."""

    size: int
    crc32c: int
    version: str

    @staticmethod
    def from_reply(reply: Mapping[str, Any]) -> Written:
        return Written(reply["size"], reply["crc32c"], reply["version"])


class Info(NamedTuple):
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
        # A tuple, and by position, since making these is most of the cost of a listing.
        stored = reply["attributes"]
        return Info(
            decode(reply.get("name", "")),
            reply["type"],
            reply["size"],
            reply["mtime_ns"],
            reply["version"],
            reply["crc32c"],
            {decode(name): decode(text) for name, text in stored.items()} if stored else {},
            reply.get("files"),
            decode(reply["target"]) if "target" in reply else None,
        )
