"""The operations, and how large files and long batches are cut into messages."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

from ._channel import Channel, Fields
from ._types import Buffer, Info, Keys, Path, ShoalError, Written, encode, split_list

_PART_BYTES = 8 << 20
_BATCH_FILES = 1024
_RENEW_EVERY = 30.0  # seconds


def _attributes(attributes: Mapping[str, str] | None) -> dict[bytes, bytes] | None:
    return None if attributes is None else {encode(k): encode(v) for k, v in attributes.items()}


def _flat(data: Buffer) -> memoryview:
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


def _parts(source: Buffer | BinaryIO) -> Iterator[Buffer]:
    if not hasattr(source, "read"):
        view = _flat(source)
        yield from (view[at:][:_PART_BYTES] for at in range(0, len(view), _PART_BYTES))
        return
    part = bytearray()
    # A pipe or a socket gives less than it is asked for; only b"" is the end.
    while (more := source.read(_PART_BYTES - len(part))) != b"":
        part += more
        if len(part) == _PART_BYTES:
            yield part
            part = bytearray()
    if part:
        yield part


class Client:
    """A cluster, reached through one of `brokers`: "host:port", or several to fail over between.

    The default is $SHOAL_BROKER (with commas for several), or else 127.0.0.1:7601. `timeout`, in
    seconds, bounds each message with its retries, so for a large file it is the time without
    progress. Every change carries a token, so a retry never applies it twice; the code
    "unknown_outcome" means that time ran out before the answer was known. `keys` is for a cluster
    that has them; the default is the file $SHOAL_KEY with $SHOAL_BROKER_KEY. An "ipc://path"
    needs none.

    Threads may share a client. It keeps working in a forked child, and can be pickled.
    """

    def __init__(
        self,
        brokers: str | Sequence[str] | None = None,
        timeout: float = 30.0,
        keys: Keys | None = None,
    ) -> None:
        if brokers is None:
            brokers = os.environ.get("SHOAL_BROKER") or "127.0.0.1:7601"
        self._brokers = split_list(brokers)
        if not self._brokers or not timeout > 0:
            raise ValueError("a client needs at least one broker, and a timeout above zero")
        if keys is None and (key_file := os.environ.get("SHOAL_KEY")):
            keys = Keys.load(key_file, os.environ.get("SHOAL_BROKER_KEY", ""))
        if keys and len(keys.brokers) not in (1, len(self._brokers)):
            raise ValueError("expected one public key for each broker, or one for them all")
        self.timeout = timeout
        self._keys = keys
        self._channel = Channel(self._brokers, keys)

    def __reduce__(self) -> tuple[type[Client], tuple[Sequence[str], float, Keys | None]]:
        return Client, (self._brokers, self.timeout, self._keys)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections. A later call opens another."""
        self._channel.close()

    def _ask(self, op: str, **fields: Any) -> tuple[Fields, memoryview]:
        return self._channel.call({"op": op, **fields}, None, self.timeout)

    def _change(self, op: str, data: Buffer | None = None, **fields: Any) -> Fields:
        request = {"op": op, "token": os.urandom(16), **fields}
        return self._channel.call(request, data, self.timeout)[0]

    # ---- Writing

    def put(
        self,
        path: Path,
        source: Buffer | BinaryIO,
        *,
        overwrite: bool = False,
        if_version: str | None = None,
        attributes: Mapping[str, str] | None = None,
        mtime_ns: int | None = None,
    ) -> Written:
        """Stores bytes, or the rest of an open file, of any size. Makes missing parents."""
        name: Fields = {"path": encode(path), "overwrite": overwrite, "if_version": if_version}
        extras: Fields = {"attributes": _attributes(attributes), "mtime_ns": mtime_ns}
        parts = _parts(source)
        first = next(parts, b"")
        if len(first) < _PART_BYTES:
            return Written.from_reply(self._change("put", first, **name, **extras))
        with self._upload(name) as upload:
            for number, part in enumerate(itertools.chain([first], parts), start=1):
                self._change("upload_part", part, upload=upload, part=number)
            reply = self._change("upload_commit", upload=upload, parts=number, **name, **extras)
        return Written.from_reply(reply)

    @contextlib.contextmanager
    def _upload(self, name: Fields) -> Iterator[str]:
        """An upload that stays alive however slow its source is, and is discarded on failure."""
        upload: str = self._change("upload_begin", **name)["upload"]
        ended = threading.Event()

        def keep_alive() -> None:
            while not ended.wait(_RENEW_EVERY):
                with contextlib.suppress(ShoalError):  # the next part will report it
                    self._change("upload_renew", upload=upload)

        threading.Thread(target=keep_alive, daemon=True).start()
        try:
            yield upload
        except BaseException:
            with contextlib.suppress(ShoalError):  # it expires by itself
                self._channel.call({"op": "upload_abort", "upload": upload}, None, timeout=1.0)
            raise
        finally:
            ended.set()

    def put_many(
        self,
        files: Mapping[Any, Buffer] | Iterable[tuple[Path, Buffer]],
        *,
        overwrite: bool = False,
    ) -> Sequence[Written | ShoalError]:
        """Stores (path, bytes) pairs, many to a message. Gives each one's outcome, in order."""
        outcomes: list[Written | ShoalError] = []
        batch: list[Fields] = []
        body = bytearray()
        for path, data in files.items() if isinstance(files, Mapping) else files:
            view = _flat(data)
            if len(batch) == _BATCH_FILES or len(body) + len(view) > _PART_BYTES:
                outcomes += self._put_batch(batch, body)
                batch, body = [], bytearray()
            if len(view) > _PART_BYTES:
                try:
                    outcomes.append(self.put(path, view, overwrite=overwrite))
                except ShoalError as error:
                    outcomes.append(error)
                continue
            fields = {"path": encode(path), "size": len(view), "overwrite": overwrite}
            batch.append({**fields, "token": os.urandom(16)})
            body += view  # now, because an iterator may fill the same buffer again
        return outcomes + self._put_batch(batch, body)

    def _put_batch(self, batch: Sequence[Fields], body: Buffer) -> list[Written | ShoalError]:
        if not batch:
            return []
        try:
            results = self._change("put_many", body, files=batch)["results"]
        except ShoalError as error:
            return [error] * len(batch)
        return [
            Written.from_reply(result) if result["ok"] else ShoalError.from_reply(result)
            for result in results
        ]

    # ---- Reading

    def get(
        self, path: Path, offset: int = 0, length: int | None = None, if_version: str | None = None
    ) -> bytes:
        """The file, or a range of it that is clipped at its end."""
        whole = io.BytesIO()
        for _, data in self._pieces(path, offset, length, if_version):
            whole.write(data)
        return whole.getvalue()

    def get_into(
        self,
        path: Path,
        sink: BinaryIO,
        offset: int = 0,
        length: int | None = None,
        if_version: str | None = None,
    ) -> Info:
        """Writes one version to `sink`, in constant memory. "changed" if it is replaced midway."""
        for reply, unwritten in self._pieces(path, offset, length, if_version):
            while unwritten:  # an unbuffered file may take only some
                written = sink.write(unwritten)
                unwritten = unwritten[written:] if written is not None else memoryview(b"")
        return Info.from_reply(reply)

    def _pieces(
        self, path: Path, offset: int, length: int | None, if_version: str | None
    ) -> Iterator[tuple[Fields, memoryview]]:
        """At least one, and all of one version."""
        while True:
            wanted = _PART_BYTES if length is None else min(length, _PART_BYTES)
            reply, data = self._ask(
                "get", path=encode(path), offset=offset, length=wanted, if_version=if_version
            )
            yield reply, data
            offset += len(data)
            length = None if length is None else length - len(data)
            if offset >= reply["size"] or length == 0:
                return
            if_version = reply["version"]

    def get_many(self, paths: Iterable[Path]) -> Sequence[bytes | ShoalError]:
        """Fetches whole files, many to a message. Gives each one's bytes or error, in order."""
        names = [encode(path) for path in paths]
        outcomes: dict[int, bytes | ShoalError] = {}
        for start in range(0, len(names), _BATCH_FILES):
            wanted = list(range(start, min(start + _BATCH_FILES, len(names))))
            while wanted:
                outcomes.update(self._get_batch({index: names[index] for index in wanted}))
                wanted = [index for index in wanted if index not in outcomes]
        return [outcomes[index] for index in range(len(names))]

    def _get_batch(self, names: Mapping[int, bytes]) -> Iterator[tuple[int, bytes | ShoalError]]:
        """Leaves out the files that did not fit in the reply."""
        reply, data = self._ask("get_many", files=list(names.values()))
        for index, result in zip(names, reply["results"]):
            if result["ok"]:
                yield index, data[: result["length"]].tobytes()
                data = data[result["length"] :]
            elif result["error"] == "too_large":
                try:
                    yield index, self.get(names[index])
                except ShoalError as error:
                    yield index, error
            elif not result.get("again"):
                yield index, ShoalError.from_reply(result)

    # ---- Names

    def stat(self, path: Path) -> Info:
        return Info.from_reply(self._ask("stat", path=encode(path))[0])

    def list_dir(
        self, path: Path, *, recursive: bool = False, page_size: int = 1000
    ) -> Iterator[Info]:
        """A directory's entries in byte order, fetched a page at a time."""
        fields = {"path": encode(path), "recursive": recursive, "limit": page_size}
        after = None
        while True:
            page, _ = self._ask("list", after=after, **fields)
            yield from map(Info.from_reply, page["entries"])
            if (after := page["next"]) is None:
                return

    def mkdir(self, path: Path) -> None:
        """Makes missing parents too. A directory that is already there is success."""
        self._change("mkdir", path=encode(path))

    def symlink(self, path: Path, target: Path, *, overwrite: bool = False) -> None:
        """Stores a symbolic link at `path`. The cluster never follows it."""
        self._change("symlink", path=encode(path), target=encode(target), overwrite=overwrite)

    def set_attributes(self, path: Path, attributes: Mapping[str, str]) -> None:
        """Replaces all of the attributes."""
        self._change("set_attributes", path=encode(path), attributes=_attributes(attributes))

    def rename(
        self, path: Path, to: Path, *, overwrite: bool = False, if_version: str | None = None
    ) -> None:
        self._change(
            "rename", path=encode(path), to=encode(to), overwrite=overwrite, if_version=if_version
        )

    def remove(self, path: Path, *, recursive: bool = False, if_version: str | None = None) -> None:
        self._change("remove", path=encode(path), recursive=recursive, if_version=if_version)

    def status(self) -> Fields:
        """What `shoal status --json` prints."""
        report, _ = self._ask("status")
        return {name: value for name, value in report.items() if name not in ("id", "ok")}
