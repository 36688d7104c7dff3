"""Stores a file and fetches it through the broker, with only ZeroMQ and msgpack."""

import os
from pathlib import Path

import msgpack
import zmq

broker = zmq.Context().socket(zmq.REQ)
if key_file := os.environ.get("SHOAL_KEY"):  # a cluster with keys
    _, _, public, _, _, secret = Path(key_file).read_text().split()
    broker.curve_publickey = bytes.fromhex(public)
    broker.curve_secretkey = bytes.fromhex(secret)
    broker.curve_serverkey = bytes.fromhex(os.environ["SHOAL_BROKER_KEY"])
broker.connect("tcp://" + os.environ.get("SHOAL_BROKER", "127.0.0.1:7601"))

put = {"op": "put", "path": "/examples/hello.txt", "overwrite": True}
broker.send_multipart([msgpack.packb(put), b"Hello from Python"])
print(msgpack.unpackb(broker.recv()))

broker.send(msgpack.packb({"op": "get", "path": "/examples/hello.txt"}))
header, data = broker.recv_multipart()
print(data.decode())
