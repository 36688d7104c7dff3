"""The HTTP port itself: its settings, TLS, hosts, origins, and clients that are slow or vanish."""

from __future__ import annotations

import contextlib
import functools
import http.client
import json
import os
import re
import signal
import socket
import unittest
from pathlib import Path

from s3_rig import MIB, PATIENCE, PROGRAMS, Broker, Case, Cluster, run, wait_until


def read_reply(connection: socket.socket) -> tuple[int, bytes]:
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


class Connections(Case):
    def connect(self, broker: Broker) -> socket.socket:
        return self.enterContext(socket.create_connection(("127.0.0.1", broker.port), PATIENCE))

    def begin(self, broker: Broker, method: str, key: str, **more: object) -> socket.socket:
        """Sends the head of a signed request."""
        path = f"/{self.bucket}/{key}"
        headers: dict[str, object] = {"Host": broker.address, **broker.sign(method, path), **more}
        lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
        connection = self.connect(broker)
        connection.sendall(f"{method} {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode())
        return connection

    def test_a_body_is_asked_for_only_if_it_is_wanted(self) -> None:
        waiting = {"Expect": "100-continue", "Content_Length": 2}
        refused = self.begin(self.broker, "PUT", "a", If_Match='"absent"', **waiting)
        self.assertRegex(refused.recv(100), b"^HTTP/1.1 404")
        wanted = self.begin(self.broker, "PUT", "a", **waiting)
        self.assertRegex(wanted.recv(100), b"^HTTP/1.1 100")
        wanted.sendall(b"hi")
        self.assertEqual(read_reply(wanted)[0], 200)

    def test_a_length_that_is_absent_unclear_or_too_large_is_refused_at_once(self) -> None:
        cases: list[tuple[dict[str, object], int]] = [
            ({}, 411),
            ({"Content_Length": 1, "content_length": 2}, 400),
            ({"Transfer_Encoding": "gzip"}, 400),
            ({"Content_Length": 5 * 1024 * MIB + 1}, 400),
        ]
        for headers, status in cases:
            self.assertEqual(read_reply(self.begin(self.broker, "PUT", "a", **headers))[0], status)

    def test_a_connection_lasts_through_errors(self) -> None:
        path = f"/{self.bucket}/a"
        with contextlib.closing(self.broker.connect()) as connection:
            for method, body, signed, status in [
                ("PUT", bytes(MIB), False, 403),
                ("GET", None, True, 404),
                ("PUT", b"", True, 200),
                ("HEAD", None, True, 200),
            ]:
                connection.request(
                    method, path, body, self.broker.sign(method, path) if signed else {}
                )
                response = connection.getresponse()
                response.read()
                self.assertEqual((response.status, response.will_close), (status, False))

    def test_clients_that_vanish_or_are_cut_off_leave_nothing(self) -> None:
        broker = self.cluster.add_broker()
        self.broker.ask("PUT", f"/{self.bucket}/large", bytes(20 * MIB))
        for vanish in True, False:
            connections = [self.begin(broker, "GET", "large"), self.connect(broker)]
            connections[0].recv(1)
            connections[1].sendall(b"GET /half-a-head HTTP/1.1\r\nHo")
            for size in 100, 12 * MIB:
                connections.append(self.begin(broker, "PUT", "a", Content_Length=size))
                connections[-1].sendall(bytes(size - 1))
            for connection in connections if vanish else []:
                connection.close()
            self.assert_answer(broker.ask("HEAD", f"/{self.bucket}/large"), 200)
        broker.stop()
        self.assert_answer(self.broker.ask("HEAD", f"/{self.bucket}/a"), 404)

    def test_stalled_clients_that_hold_all_the_memory_stop_nobody(self) -> None:
        broker = self.cluster.add_broker("http_memory = 6M\nprocessors = 2")
        body = self.random.randbytes(12 * MIB + 1)
        self.broker.ask("PUT", f"/{self.bucket}/large", body)
        stalled = [self.begin(broker, "GET", "large") for _ in range(3)]
        for connection in stalled:
            connection.recv(1, socket.MSG_PEEK)
        self.assert_answer(broker.ask("PUT", f"/{self.bucket}/a", body[:MIB]), 200)
        self.assertTrue(broker.ask("GET", f"/{self.bucket}/a").body == body[:MIB])
        listed = "".join(f"<Object><Key>{number:0300}</Key></Object>" for number in range(1000))
        document = f"<Delete><Quiet>true</Quiet>{listed}</Delete>".encode()
        self.assert_answer(broker.ask("POST", f"/{self.bucket}?delete", document), 200)
        self.assertTrue(read_reply(stalled[-1]) == (200, body))

    def test_with_no_memory_to_borrow_a_listing_comes_in_shorter_pages(self) -> None:
        broker = self.cluster.add_broker("http_memory = 0")
        folder, names = self.scratch(), [f"{number:03}" for number in range(200)]
        for name in names:
            (folder / name).touch()
        prefix = "%" * 1000
        self.cluster.shoal("put", "-r", folder, f"/{self.bucket}/{prefix}")
        pages = broker.client().get_paginator("list_objects").paginate(Bucket=self.bucket)
        keys = [[each["Key"] for each in page["Contents"]] for page in pages]
        self.assertEqual(sum(keys, []), [f"{prefix}/{name}" for name in ["", *names]])
        self.assertLess(len(keys[0]), 100)

    def test_idle_connections_make_way_for_those_beyond_the_limit(self) -> None:
        broker = self.cluster.add_broker("http_connections = 2\nhttp_idle = 1s\nprocessors = 1")
        idle = [self.connect(broker) for _ in range(2)]
        self.assert_answer(broker.ask("HEAD", f"/{self.bucket}"), 200)
        self.assertEqual([connection.recv(1) for connection in idle], [b"", b""])

    def test_a_request_that_never_ends_is_cut_off(self) -> None:
        broker = self.cluster.add_broker("http_idle = 1s")
        rest = b" /b/a HTTP/1.1\r\nContent-Length: 99999\r\n\r\n"
        for start in b"GET /", b"PUT" + rest, b"GET" + rest:
            connection = self.connect(broker)
            with self.assertRaises(ConnectionError):
                connection.sendall(start)
                wait_until(functools.partial(connection.sendall, b"a"))

    def test_bytes_that_cannot_be_reached_are_an_error_and_not_a_short_body(self) -> None:
        broker = self.cluster.add_broker("timeout = 200ms")
        self.put("a", b"bytes")
        datanode = int(next(self.cluster.folder.glob("datanode*.pid")).read_text())
        os.kill(datanode, signal.SIGSTOP)
        self.addCleanup(os.kill, datanode, signal.SIGCONT)
        for headers in dict[str, str](), {"If-None-Match": '"other"'}:
            answer = broker.ask("GET", f"/{self.bucket}/a", None, headers)
            self.assert_answer(answer, 503, "ServiceUnavailable")
            self.assertIsNone(answer.headers["ETag"])

    def test_requests_count_in_the_rates_of_their_broker(self) -> None:
        def is_counted() -> bool:
            self.put("a")
            nodes = json.loads(self.cluster.shoal("status", "--json"))["nodes"]
            return any(node["role"] == "broker" and node.get("requests_per_s") for node in nodes)

        wait_until(is_counted)


class Settings(Case):
    @classmethod
    def make_cluster(cls) -> Cluster:
        """One cluster has spare ports for only so many brokers."""
        return Cluster()

    def make_certificate(self) -> tuple[Path, Path]:
        folder = self.scratch()
        options = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        names = "-addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate"
        run("openssl", "req", "-x509", *options.split(), *names.split(), cwd=folder)
        return folder / "certificate", folder / "key"

    def test_tls_carries_bodies_both_ways_and_nothing_goes_in_the_clear(self) -> None:
        certificate, key = self.make_certificate()
        broker = self.cluster.add_broker(f"tls_certificate = {certificate}\ntls_key = {key}")
        s3 = self.enterContext(contextlib.closing(broker.client()))
        body = self.random.randbytes(9 * MIB)
        s3.put_object(Bucket=self.bucket, Key="a", Body=body, ChecksumAlgorithm="CRC32")
        got = s3.get_object(Bucket=self.bucket, Key="a", ChecksumMode="ENABLED")
        self.assertTrue(got["Body"].read() == body and "ChecksumCRC32" in got)
        broker.certificate = None
        with self.assertRaises((OSError, http.client.HTTPException)):
            broker.send("GET", "/")

    def test_unsafe_or_mistaken_settings_are_refused_with_their_cause(self) -> None:
        folder = self.scratch()
        certificate, _ = self.make_certificate()
        for name, text, mode in [
            ("keys", "KEY a-secret admin", 0o600),
            ("open", "KEY a-secret admin", 0o644),
            ("wrong", "\nKEY a-secret writer", 0o600),
        ]:
            (folder / name).write_text(text)
            (folder / name).chmod(mode)
        listen = f"listen = 127.0.0.1:{next(self.cluster.spare_ports)}"
        local = f"http = 127.0.0.1:{next(self.cluster.spare_ports)}"
        usual = f"{local}\ns3_keys = keys"
        for settings, cause in [
            (local, "s3_keys"),
            (f"{local}\ns3_keys = open", "chmod 600"),
            (f"{local}\ns3_keys = wrong", "wrong:2: expected an access key"),
            (f"{usual}\nplain_http = maybe", "yes or no"),
            (f"{usual}\ns3_cors = https://example.com/", "no path"),
            (f"{usual}\ntls_certificate = {certificate}", "tls_key"),
            (f"{usual}\ntls_certificate = {certificate}\ntls_key = {certificate}", "PEM"),
            (f"http = {self.broker.address}\ns3_keys = keys", "in use"),
        ]:
            config = folder / "broker.conf"
            config.write_text(f"[broker]\n{listen}\nnamenode = {self.namenode()}\n{settings}\n")
            said = run(PROGRAMS / "shoald", config, status=1).decode()
            self.assertIn(cause, said)
            self.assertNotIn("a-secret", said)

    def test_plain_http_beyond_loopback_must_be_asked_for(self) -> None:
        config = self.scratch() / "broker.conf"
        text = (
            f"[broker]\nlisten = 127.0.0.1:1\nnamenode = {self.namenode()}\nhttp = 0.0.0.0:1\n"
            f"s3_keys = {self.cluster.folder / 's3-keys'}\n"
        )
        config.write_text(text)
        self.assertIn(b"plain_http = yes", run(PROGRAMS / "shoald", "--check", config, status=1))
        config.write_text(text + "plain_http = yes\n")
        run(PROGRAMS / "shoald", "--check", config)

    def namenode(self) -> str:
        return str(re.findall(r"(?m)^namenode = (\S+)", self.broker.config.read_text())[0])

    def test_a_bucket_can_be_named_by_the_host(self) -> None:
        broker = self.cluster.add_broker("s3_domain = s3.test")
        own = {"Host": f"{self.bucket}.S3.test:80"}
        self.assert_answer(broker.ask("PUT", "/_shoal/a", b"hi", own), 200)
        self.assertIn(b"<Key>_shoal/a</Key>", broker.ask("GET", "/", None, own).body)
        for host in "s3.test", "nots3.test":
            got = broker.ask("GET", f"/{self.bucket}/_shoal/a", None, {"Host": host})
            self.assertEqual(got.body, b"hi")

    def test_only_the_configured_origins_may_read_replies(self) -> None:
        broker = self.cluster.add_broker("s3_cors = https://a.test, https://b.test")
        path, allow = f"/{self.bucket}/a", "Access-Control-Allow-Origin"
        asking = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "x-a"}
        for server, origin, allowed in [
            (broker, "https://b.test", True),
            (broker, "https://b.test.evil.test", False),
            (self.broker, "https://b.test", False),
        ]:
            got = server.ask("GET", path, None, {"Origin": origin})
            self.assertEqual(got.headers[allow], origin if allowed else None)
            got = server.send("OPTIONS", path, None, {"Origin": origin, **asking})
            found = got.status, got.headers[allow], got.headers["Access-Control-Allow-Headers"]
            self.assertEqual(found, (200, origin, "x-a") if allowed else (403, None, None))
        self.assertIsNone(
            broker.send("GET", "/_shoal/", None, {"Origin": "https://b.test"}).headers[allow]
        )


if __name__ == "__main__":
    unittest.main()
