"""Requests and replies on a broker's socket, with deadlines and retries."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgpack
import zmq
from zmq.utils.monitor import recv_monitor_message

from ._types import Buffer, Keys, ShoalError

Fields = dict[str, Any]

_RETRY_CODES = frozenset({"busy", "unavailable", "timeout", "unknown_outcome"})
_TOKEN_LIFE = 540.0  # seconds: the cluster remembers a token for ten minutes
_CONNECT_PATIENCE = 1.0  # before trying the next broker
_PROBE_AFTER = 1.0  # of silence, before asking whether the broker is there at all
_PROBE_PATIENCE = 2.0
_REPLY_GRACE = 1.0  # the broker's own timeout has the better message, so let it come first
_HANG_UPS_THAT_MEAN_NO = 4
_ZAP_REFUSED = 400
# Plain numbers, since arithmetic on pyzmq's enums shows in a profile.
_FIRST_FRAME, _LAST_FRAME = int(zmq.DONTWAIT | zmq.SNDMORE), int(zmq.DONTWAIT)
_NO_DATA = memoryview(b"")
_ENDINGS = (
    zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)


class _Lost(Exception):
    """The connection ended, or never began."""


class _HungUp(_Lost):
    """During the handshake, with no reason: the broker's key is not the one we have, or it died."""


class _Refused(_Lost):
    """The broker will not have our key, or our lack of one."""


class _Connection:
    """One DEALER, used by one thread at a time, with one request in flight."""

    def __init__(self, context: zmq.Context[Any], address: str, keys: Keys | None) -> None:
        self.address = address
        self.keys = keys
        self.used = False
        self.socket = context.socket(zmq.DEALER)
        self.socket.linger = 0
        # Unguessable, since whoever claims it after us would get our last replies.
        self.socket.identity = b"\1" + os.urandom(15)
        self.socket.ipv6 = "[" in address
        # Otherwise a request would wait in the socket, and reach a broker long after we gave up.
        self.socket.immediate = True
        if keys:
            self.socket.curve_publickey = keys.public
            self.socket.curve_secretkey = keys.secret
            self.socket.curve_serverkey = keys.brokers[0]
        self.monitor = self.socket.get_monitor_socket(_ENDINGS)
        self.writable, self.readable = self._poller(zmq.POLLOUT), self._poller(zmq.POLLIN)
        try:
            self.socket.connect(address if "://" in address else f"tcp://{address}")
        except zmq.ZMQError:
            self.close()
            raise ValueError(f"expected a broker's host:port, but found {address!r}") from None

    def _poller(self, event: int) -> zmq.Poller:
        poller = zmq.Poller()
        poller.register(self.socket, event)
        poller.register(self.monitor, zmq.POLLIN)
        return poller

    def send(self, header: bytes, data: Buffer | None, patience: float) -> None:
        ready = dict(self.writable.poll(_ms(patience)))
        if self.monitor in ready and not self.used:
            raise self._handshake_failure()
        if self.monitor in ready or not ready:
            raise _Lost
        self.used = True
        try:
            self.socket.send(header, _LAST_FRAME if data is None else _FIRST_FRAME)
            if data is not None:
                self.socket.send(data, _LAST_FRAME)
        except zmq.Again:
            raise _Lost from None

    def _handshake_failure(self) -> _Lost:
        report = recv_monitor_message(self.monitor)
        event, value = report["event"], report["value"]
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH and value == _ZAP_REFUSED:
            return _Refused("it does not know our key: add it to the NameNode's keys file")
        if event == zmq.EVENT_DISCONNECTED and self.keys:
            return _HungUp("the public key that we were given for it is wrong, or it has no keys")
        mismatch = value == zmq.PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH
        if event != zmq.EVENT_DISCONNECTED and not mismatch:
            return _Lost()
        advice = (
            "it has no keys" if self.keys else "it requires a key: pass keys=, or set SHOAL_KEY"
        )
        return _Refused(advice) if mismatch else _HungUp(f"it has no room for us, or {advice}")

    def receive(self, patience: float, probe: bool) -> tuple[Fields, memoryview]:
        """With `probe`, gives up early on a broker that is frozen or cut off, not merely slow."""
        deadline = time.monotonic() + patience
        while (left := deadline - time.monotonic()) > 0:
            ready = dict(self.readable.poll(_ms(min(left, _PROBE_AFTER))))
            if self.socket in ready:
                header = self.socket.recv(copy=False)
                data = self.socket.recv(copy=False).buffer if header.more else _NO_DATA
                return msgpack.unpackb(header.buffer), data
            if ready or (probe and left > _PROBE_AFTER + _PROBE_PATIENCE and not self._greets()):
                break
        raise _Lost

    def _greets(self) -> bool:
        """A live broker shakes hands even while it is too busy to read requests."""
        with contextlib.closing(_Connection(self.socket.context, self.address, self.keys)) as probe:
            return bool(probe.socket.poll(_ms(_PROBE_PATIENCE), zmq.POLLOUT))

    def close(self) -> None:
        self.socket.disable_monitor()
        self.monitor.close(linger=0)
        self.socket.close()


def _ms(seconds: float) -> int:
    return max(1, math.ceil(seconds * 1000))


def _keys_for(address: str, position: int, keys: Keys | None) -> Keys | None:
    """With that broker's public key alone. A Unix socket is guarded by its permissions instead."""
    if not keys or address.startswith("ipc://"):
        return None
    return dataclasses.replace(keys, brokers=(keys.brokers[position % len(keys.brokers)],))


class Channel:
    """A pool of connections that threads share, and that a forked child starts afresh."""

    def __init__(self, brokers: Sequence[str], keys: Keys | None) -> None:
        self._keys = {address: _keys_for(address, n, keys) for n, address in enumerate(brokers)}
        self._hang_ups = dict.fromkeys(brokers, 0)  # in a row
        self._brokers = brokers
        self._current = 0
        self._ids = itertools.count(1)
        # pyzmq gives a forked child a new context, so it never touches its parent's sockets.
        self._idle: dict[zmq.Context[Any], list[_Connection]] = {}

    def close(self) -> None:
        while connection := self._take_idle(zmq.Context.instance()):
            connection.close()

    def _take_idle(self, context: zmq.Context[Any]) -> _Connection | None:
        try:
            return self._idle[context].pop()
        except (KeyError, IndexError):
            return None

    @contextlib.contextmanager
    def _connection(self) -> Iterator[_Connection]:
        context: zmq.Context[Any] = zmq.Context.instance()
        address = self._broker()
        connection = self._take_idle(context) or _Connection(context, address, self._keys[address])
        try:
            yield connection
        except BaseException:
            # Its reply may still come, and must not be taken for the next request's.
            connection.close()
            raise
        self._idle.setdefault(context, []).append(connection)

    def _broker(self) -> str:
        return self._brokers[self._current]

    def _move_on_from(self, address: str) -> None:
        if self._broker() == address:
            self._current = (self._current + 1) % len(self._brokers)

    def _means_no(self, address: str, cause: _Lost) -> bool:
        self._hang_ups[address] = self._hang_ups[address] + 1 if isinstance(cause, _HungUp) else 0
        return isinstance(cause, _Refused) or self._hang_ups[address] >= _HANG_UPS_THAT_MEAN_NO

    def _attempt(
        self, fields: Fields, data: Buffer | None, left: float
    ) -> tuple[Fields, memoryview]:
        """One try. Trouble with the connection comes back in the shape of the broker's errors."""
        header = msgpack.packb({**fields, "id": next(self._ids), "timeout_ms": _ms(left)})
        code, message = "unavailable", "cannot reach the broker at {}"
        try:
            with self._connection() as connection:
                connection.send(header, data, min(left, _CONNECT_PATIENCE))
                code = "unknown_outcome" if "token" in fields else "timeout"
                message = "no reply from the broker at {}"
                reply = connection.receive(left + _REPLY_GRACE, probe=len(self._brokers) > 1)
        except _Lost as cause:
            self._move_on_from(connection.address)
            if self._means_no(connection.address, cause):
                code, message = "denied", f"refused by the broker at {{}}: {cause}"
            message = message.format(connection.address)
            return {"ok": False, "error": code, "message": message}, _NO_DATA
        self._hang_ups[connection.address] = 0
        return reply

    def call(
        self, fields: Fields, data: Buffer | None, timeout: float
    ) -> tuple[Fields, memoryview]:
        """Tries until the deadline. A change must have a token, which makes that safe."""
        deadline = time.monotonic() + (min(timeout, _TOKEN_LIFE) if "token" in fields else timeout)
        doubt = None
        for attempt in itertools.count():
            reply, body = self._attempt(fields, data, deadline - time.monotonic())
            if reply["ok"]:
                break
            if reply["error"] not in _RETRY_CODES:
                # Being turned away says nothing about an earlier try.
                raise ShoalError.from_reply(
                    doubt if doubt and reply["error"] == "denied" else reply
                )
            # Once a try may have been applied, a later "unavailable" no longer proves anything.
            doubt = reply if reply["error"] == "unknown_outcome" else doubt
            pause = min(0.01 * 2 ** min(attempt, 6), 0.5)
            if time.monotonic() + pause >= deadline:
                raise ShoalError.from_reply(doubt or reply)
            time.sleep(pause)
        for result in reply.get("results", ()) if doubt else ():
            if result.get("error") in _RETRY_CODES:
                result["error"] = "unknown_outcome"
        return reply, body
