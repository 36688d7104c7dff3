"""Stores a file and fetches it through the broker, with only ZeroMQ and msgpack."""

import os

import msgpack
import zmq

broker = zmq.Context().socket(zmq.REQ)
broker.connect("tcp://" + os.environ.get("SHOAL_BROKER", "127.0.0.1:7601"))

put = {"op": "put", "path": "/examples/hello.txt", "overwrite": True}
broker.send_multipart([msgpack.packb(put), b"Hello from Python"])
print(msgpack.unpackb(broker.recv()))

broker.send(msgpack.packb({"op": "get", "path": "/examples/hello.txt"}))
header, data = broker.recv_multipart()
print(data.decode())
