"""What the S3 tests share: a cluster from `shoal up`, its brokers, and clients for them.

Run one file with:  SHOAL_BUILD=build python3 -B -m unittest discover -s tests/s3 -p test_NAME.py
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import http.client
import itertools
import os
import random
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import boto3
import botocore.auth
import botocore.awsrequest
import botocore.config
import botocore.credentials
import botocore.exceptions

MIB = 1 << 20
PATIENCE = 60.0
REGION = "us-east-1"
FULL = bool(os.environ.get("FULL"))
SEED = int(os.environ.get("SEED") or random.getrandbits(32))
ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("SHOAL_BUILD", ROOT / "build"), "bin").resolve()

# No client may find the user's own keys, a proxy, or an instance metadata service.
for _name in list(os.environ):
    if re.match(r"AWS_|RCLONE_|SHOAL_CONFIG", _name):
        del os.environ[_name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_DEFAULT_REGION=REGION,
    AWS_REGION=REGION,
    no_proxy="127.0.0.1,localhost",
    NO_PROXY="127.0.0.1,localhost",
)


class Key(NamedTuple):
    access: str
    secret: str


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def code(self) -> str | None:
        """The S3 error code, if the body has one."""
        found = re.search(rb"<Code>(\w+)</Code>", self.body)
        return found[1].decode() if found else None


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never held")
        time.sleep(0.02)


def run(*command: str | Path, status: int = 0, **options: Any) -> bytes:
    """Runs a program, which must exit with `status`. Gives its output, or its errors if not 0."""
    done = subprocess.run(command, capture_output=True, timeout=4 * PATIENCE, **options)
    assert done.returncode == status, (command, done.returncode, done.stdout[-2000:], done.stderr)
    return bytes(done.stderr if status else done.stdout)


def reserve_ports() -> range:
    """Free ports that are ours until this process ends, claimed as in tests/support/ports.c."""
    for first in random.SystemRandom().sample(range(10240, 20480, 32), 320):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0shoal-test-ports-{first}".encode().ljust(108, b"\0"))
            for port in range(first, first + 32):
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        atexit.register(claim.close)
        return range(first, first + 32)
    raise AssertionError("no block of loopback ports is free")


class _Signer(botocore.auth.SigV4Auth):  # type: ignore[misc]
    """Signs the path and x-amz-content-sha256 just as they are given."""

    def _normalize_url_path(self, path: str) -> str:
        return path


class Broker:
    """One broker's addresses, and ways to talk to it."""

    def __init__(self, config: Path, key: Key) -> None:
        self.config = config
        self.key = key
        settings = dict(re.findall(r"^(\w+) = (\S+)", config.read_text(), re.MULTILINE))
        self.zeromq: str = settings["listen"]
        self.address: str = settings["http"]
        self.port = int(self.address.rpartition(":")[2])
        certificate = settings.get("tls_certificate")
        self.certificate = str(config.parent / certificate) if certificate else None
        self.url = f"{'https' if certificate else 'http'}://{self.address}"
        self.process: subprocess.Popen[bytes] | None = None

    def client(self, key: Key | None = None, **config: Any) -> Any:
        """A boto3 client that never retries. `config` is for botocore's Config."""
        key = key or self.key
        defaults = {
            "signature_version": "s3v4",
            "s3": {"addressing_style": "path"},
            "retries": {"total_max_attempts": 1},
            "region_name": REGION,
        }
        client = boto3.client(
            "s3",
            endpoint_url=self.url,
            aws_access_key_id=key.access,
            aws_secret_access_key=key.secret,
            verify=self.certificate,
            config=botocore.config.Config(**{**defaults, **config}),
        )
        atexit.register(client.close)
        return client

    def environment(self) -> dict[str, str]:
        """For a program that takes its key from the environment."""
        key = {"AWS_ACCESS_KEY_ID": self.key.access, "AWS_SECRET_ACCESS_KEY": self.key.secret}
        return {**os.environ, **key}

    def connect(self) -> http.client.HTTPConnection:
        if not self.certificate:
            return http.client.HTTPConnection(self.address, timeout=PATIENCE)
        trust = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection(self.address, timeout=PATIENCE, context=trust)

    def sign(
        self,
        method: str,
        target: str,
        headers: dict[str, str] | None = None,
        key: Key | None = None,
    ) -> dict[str, str]:
        """`headers` and a signature. The payload is unsigned unless they say otherwise."""
        request = botocore.awsrequest.AWSRequest(method, self.url + target, headers)
        if "x-amz-content-sha256" not in request.headers:
            request.headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD"
        _Signer(botocore.credentials.Credentials(*(key or self.key)), "s3", REGION).add_auth(
            request
        )
        return dict(request.headers)

    def send(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
    ) -> Answer:
        """One request, just as it is given. `target` is the encoded path and query."""
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def ask(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
        key: Key | None = None,
    ) -> Answer:
        """The same, signed."""
        return self.send(method, target, body, self.sign(method, target, headers, key))

    def start(self) -> None:
        """For a broker from Cluster.add_broker(), as are stop() and kill()."""
        log = self.config.with_suffix(".log")
        with log.open("ab") as errors:
            process = subprocess.Popen([PROGRAMS / "shoald", self.config], stderr=errors)
        self.process = process

        def listens() -> bool:
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_until(listens)

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            status, self.process = self.process.wait(PATIENCE), None
            assert status == 0, self.config.with_suffix(".log").read_text()

    def kill(self) -> None:
        assert self.process
        self.process.kill()
        self.process.wait()
        self.process = None


class Cluster:
    """One DataNode and one broker, unless told otherwise."""

    def __init__(self, datanodes: int = 1, secure: bool = False, namenode: str = "") -> None:
        """`namenode` holds more settings for it; it does not go with `secure`."""
        self.folder = Path(tempfile.mkdtemp())
        self.added: list[Broker] = []
        ports = reserve_ports()
        self.spare_ports = iter(ports[16:])
        if namenode:
            (self.folder / "namenode.conf").write_text(
                f"[namenode]\nlisten = 127.0.0.1:{ports[0]}\ndata_dir = namenode\n"
                f"replicas = {min(datanodes, 3)}\n{namenode}\n"
            )
        options = [f"--port={ports[0]}", f"--datanodes={datanodes}", *["--secure"] * secure]
        run(PROGRAMS / "shoal", "up", "--detach", *options, self.folder)
        pair = dict(re.findall(r"(\w+)=(\S+)", (self.folder / "s3.env").read_text()))
        self.key = Key(pair["AWS_ACCESS_KEY_ID"], pair["AWS_SECRET_ACCESS_KEY"])
        self.broker = Broker(self.folder / "broker.conf", self.key)

    def shoal(self, *words: str | Path, status: int = 0, **options: Any) -> bytes:
        """Runs the command. `options` are subprocess.run()'s, such as `input`."""
        config = self.folder / "client.conf"
        return run(PROGRAMS / "shoal", "--config", config, *words, status=status, **options)

    def add_broker(self, settings: str = "", keys: str = "") -> Broker:
        """Starts another. `keys` are lines for its keys file, beside the cluster's admin key."""
        name = f"broker{len(self.added) + 2}"
        keys_file = self.folder / f"{name}.s3-keys"
        keys_file.touch(0o600)
        keys_file.write_text(f"{self.key.access} {self.key.secret} admin\n{keys}\n")
        shared = re.sub(r"(?m)^(name|listen|http|s3_keys) = .*", "", self.broker.config.read_text())
        config = self.folder / f"{name}.conf"
        config.write_text(
            f"{shared}\nname = {name}\nlisten = 127.0.0.1:{next(self.spare_ports)}\n"
            f"http = 127.0.0.1:{next(self.spare_ports)}\ns3_keys = {keys_file.name}\n{settings}\n"
        )
        self.added.append(Broker(config, self.key))
        self.added[-1].start()
        return self.added[-1]

    def close(self) -> None:
        """Stops it, and fails if a server has died or a sanitizer has spoken."""
        try:
            pids = {file.stem: int(file.read_text()) for file in self.folder.glob("*.pid")}
            dead = [name for name, pid in pids.items() if not Path(f"/proc/{pid}/exe").exists()]
            for broker in self.added:
                broker.stop()
        finally:
            run(PROGRAMS / "shoal", "down", self.folder)
            logs = {log.stem: log.read_text(errors="replace") for log in self.folder.glob("*.log")}
            shutil.rmtree(self.folder)
        for name, log in logs.items():
            faulty = name in dead or re.search("Sanitizer|runtime error", log)
            assert not faulty, f"{name} failed:\n{log[-6000:]}"


@functools.cache
def shared_cluster() -> Cluster:
    """One for all the tests of a file."""
    print(f"SEED={SEED}")
    cluster = Cluster()
    unittest.addModuleCleanup(cluster.close)
    unittest.addModuleCleanup(shared_cluster.cache_clear)
    return cluster


class Case(unittest.TestCase):
    """Gives each test `cluster`, its `broker`, a boto3 client `s3`, and an empty `bucket`."""

    cluster: Cluster
    broker: Broker
    s3: Any
    _numbers = itertools.count()

    @classmethod
    def make_cluster(cls) -> Cluster | None:
        """A class that wants its own, and not the shared one, overrides this."""
        return None

    @classmethod
    def setUpClass(cls) -> None:
        own = cls.make_cluster()
        if own:
            cls.addClassCleanup(own.close)
        cls.cluster = own or shared_cluster()
        cls.broker = cls.cluster.broker
        cls.s3 = cls.broker.client()

    def setUp(self) -> None:
        self.random = random.Random(f"{SEED} {self.id()}")
        self.bucket = self.new_bucket()

    def new_bucket(self) -> str:
        name = f"bucket-{next(self._numbers):04}"
        self.s3.create_bucket(Bucket=name)
        return name

    def scratch(self) -> Path:
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def put(self, key: str, body: bytes = b"", **more: Any) -> Any:
        return self.s3.put_object(Bucket=self.bucket, Key=key, Body=body, **more)

    def get(self, key: str, **more: Any) -> bytes:
        return bytes(self.s3.get_object(Bucket=self.bucket, Key=key, **more)["Body"].read())

    @contextlib.contextmanager
    def refused(self, status: int, code: str) -> Iterator[None]:
        """The boto3 call inside must fail so. The code of a HEAD is its status, such as "404"."""
        with self.assertRaises(botocore.exceptions.ClientError) as caught:
            yield
        response = caught.exception.response
        found = response["ResponseMetadata"]["HTTPStatusCode"], response["Error"]["Code"]
        self.assertEqual(found, (status, code), response["Error"].get("Message"))

    def assert_answer(self, answer: Answer, status: int, code: str | None = None) -> None:
        self.assertEqual((answer.status, answer.code), (status, code), answer.body[:500])
