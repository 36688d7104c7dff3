"""Who may do what, and that a body which is not what was signed is never stored."""

from __future__ import annotations

import base64
import hashlib
import hmac
import time
import unittest
import zlib
from typing import Any
from unittest import mock

import botocore.auth
import botocore.awsrequest
import botocore.credentials
from s3_rig import MIB, REGION, Answer, Case, Key, wait_until

SIGNED = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"
SIGNED_TRAILER = SIGNED + "-TRAILER"
UNSIGNED_TRAILER = "STREAMING-UNSIGNED-PAYLOAD-TRAILER"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Chain:
    """Signs the chunks that follow a request with these headers."""

    def __init__(self, key: Key, headers: dict[str, str]) -> None:
        self.time = headers["X-Amz-Date"]
        self.scope = f"{self.time[:8]}/{REGION}/s3/aws4_request"
        self.latest = headers["Authorization"].rpartition("=")[2]
        self.key = f"AWS4{key.secret}".encode()
        for step in self.scope.split("/"):
            self.key = hmac.digest(self.key, step.encode(), "sha256")

    def sign(self, kind: str, *hashes: str) -> bytes:
        text = "\n".join([f"AWS4-HMAC-SHA256-{kind}", self.time, self.scope, self.latest, *hashes])
        self.latest = hmac.digest(self.key, text.encode(), "sha256").hex()
        return self.latest.encode()


class Signatures(Case):
    def setUp(self) -> None:
        super().setUp()
        self.path = f"/{self.bucket}/a"
        self.put("a", b"kept")

    def sign_at(self, offset_s: int, expires_s: int | None = None) -> Answer:
        """A get, signed as if by a clock that is wrong; presigned if it has `expires_s`."""
        request = botocore.awsrequest.AWSRequest("GET", self.broker.url + self.path)
        terms = botocore.credentials.Credentials(*self.broker.key), "s3", "any-region"
        signer = botocore.auth.S3SigV4Auth(*terms)
        if expires_s is not None:
            signer = botocore.auth.S3SigV4QueryAuth(*terms, expires=expires_s)
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() + offset_s))
        with mock.patch.object(botocore.auth, "SIGV4_TIMESTAMP", stamp):
            signer.add_auth(request)
        target = request.url.removeprefix(self.broker.url)
        return self.broker.send("GET", target, None, dict(request.headers))

    def presign(self, operation: str, **more: Any) -> str:
        url = self.s3.generate_presigned_url(operation, {"Bucket": self.bucket, "Key": "a", **more})
        return str(url).removeprefix(self.broker.url)

    def test_a_signature_covers_the_method_path_query_and_headers(self) -> None:
        headers = self.broker.sign("GET", self.path + "?x=1", {"Range": "bytes=0-1"})
        self.assert_answer(self.broker.send("GET", self.path + "?x=1", None, headers), 206)
        self.assert_answer(self.broker.send("GET", f"/{self.bucket}/%61?x=%31", None, headers), 206)
        changes: list[tuple[str, str, dict[str, str]]] = [
            ("DELETE", self.path + "?x=1", {}),
            ("GET", self.path + "b?x=1", {}),
            ("GET", self.path + "?x=2", {}),
            ("GET", self.path + "?x=1&y", {}),
            ("GET", self.path + "?x=1", {"Range": "bytes=0-2"}),
            ("GET", self.path + "?x=1", {"Host": "other"}),
        ]
        for method, target, more in changes:
            answer = self.broker.send(method, target, None, {**headers, **more})
            self.assert_answer(answer, 403, "SignatureDoesNotMatch")

    def test_each_bad_claim_gets_its_own_error(self) -> None:
        good = self.broker.sign("GET", self.path)
        claim = good["Authorization"]
        for changes, status, code in [
            ({"Authorization": ""}, 403, "AccessDenied"),
            ({"Authorization": claim.replace("=", "=X", 1)}, 403, "InvalidAccessKeyId"),
            ({"Authorization": claim[:-64]}, 403, "SignatureDoesNotMatch"),
            (
                {"Authorization": claim.replace("/s3/", "/ec2/")},
                400,
                "AuthorizationHeaderMalformed",
            ),
            ({"Authorization": claim.partition(",")[0]}, 400, "AuthorizationHeaderMalformed"),
            ({"Authorization": "Bearer token"}, 400, "InvalidRequest"),
            ({"X-Amz-Date": "today"}, 403, "AccessDenied"),
            ({"x-amz-meta-added": "later"}, 403, "AccessDenied"),
        ]:
            with self.subTest(changes):
                answer = self.broker.send("GET", self.path, None, {**good, **changes})
                self.assert_answer(answer, status, code)
                self.assertIn(answer.headers["x-amz-request-id"].encode(), answer.body)
        wrong = Key(self.broker.key.access, "another secret")
        self.assert_answer(
            self.broker.ask("GET", self.path, key=wrong), 403, "SignatureDoesNotMatch"
        )

    def test_signatures_are_good_only_in_their_time(self) -> None:
        self.assert_answer(self.sign_at(-600), 200)
        self.assert_answer(self.sign_at(-1200), 403, "RequestTimeTooSkewed")
        self.assert_answer(self.sign_at(1200), 403, "RequestTimeTooSkewed")
        self.assert_answer(self.sign_at(-86400, 90000), 200)
        self.assert_answer(self.sign_at(-100, 90), 403, "AccessDenied")
        self.assert_answer(self.sign_at(86400, 90000), 403, "AccessDenied")
        self.assert_answer(self.sign_at(0, 604801), 400, "AuthorizationQueryParametersError")

    def test_a_presigned_url_does_its_one_thing(self) -> None:
        get, put = self.presign("get_object"), self.presign("put_object")
        self.assert_answer(self.broker.send("PUT", get, b"x"), 403, "SignatureDoesNotMatch")
        copy = {"x-amz-copy-source": f"{self.bucket}/secret"}
        self.assert_answer(self.broker.send("PUT", put, b"", copy), 403, "AccessDenied")
        self.assert_answer(self.broker.send("PUT", put, b"new"), 200)
        self.assertEqual(self.broker.send("GET", get).body, b"new")

    def test_the_version_2_urls_that_boto3_makes_by_default_do_their_one_thing(self) -> None:
        self.s3 = self.broker.client(signature_version="s3")
        put = self.presign("put_object", Key="a b+\u00e9", Metadata={"k": "v"}, ContentType="x/y")
        get = self.presign("get_object", Key="a b+\u00e9", ResponseCacheControl="a, b")
        self.assertIn("AWSAccessKeyId", get)
        typed = {"Content-Type": "x/y"}
        self.assert_answer(self.broker.send("PUT", put, b"new", typed), 200)
        got = self.broker.send("GET", get)
        found = got.body, got.headers["x-amz-meta-k"], got.headers["Cache-Control"]
        self.assertEqual(found, (b"new", "v", "a, b"))
        changes: list[tuple[str, str, dict[str, str]]] = [
            ("DELETE", get, {}),
            ("GET", get + "&acl", {}),
            ("GET", get.replace("Expires=", "Expires=1"), {}),
            ("GET", get.replace("/a%20", "/b%20"), {}),
            ("PUT", put, {"Content-Type": "text/html"}),
            ("PUT", put, {**typed, "x-amz-copy-source": self.path}),
            ("PUT", f"{put}&X-Amz-Copy-Source={self.path}", typed),
        ]
        for method, target, headers in changes:
            answer = self.broker.send(method, target, b"", headers)
            self.assert_answer(answer, 403, "SignatureDoesNotMatch")
        listing = self.s3.generate_presigned_url("list_objects_v2", {"Bucket": self.bucket})
        self.assertIn(b"s3v4", self.broker.send("GET", listing.removeprefix(self.broker.url)).body)
        terms = {"Bucket": self.bucket, "Key": "a"}
        expired = self.s3.generate_presigned_url("get_object", terms, ExpiresIn=-5)
        answer = self.broker.send("GET", expired.removeprefix(self.broker.url))
        self.assert_answer(answer, 403, "AccessDenied")

    def test_a_presigned_url_can_carry_headers(self) -> None:
        query = "?x-amz-meta-k=v%20w&x-amz-checksum-crc32=AAAAAA%3D%3D"
        request = botocore.awsrequest.AWSRequest("PUT", self.broker.url + self.path + query)
        credentials = botocore.credentials.Credentials(*self.broker.key)
        botocore.auth.S3SigV4QueryAuth(credentials, "s3", REGION).add_auth(request)
        target = request.url.removeprefix(self.broker.url)
        self.assert_answer(self.broker.send("PUT", target, b"new"), 200)
        self.assertEqual(self.broker.ask("HEAD", self.path).headers["x-amz-meta-k"], "v w")

    def test_a_body_that_fails_its_digest_stores_nothing(self) -> None:
        other_md5 = base64.b64encode(hashlib.md5(b"other").digest()).decode()
        for body in b"small", bytes(9 * MIB):
            for headers, code in [
                ({"Content-MD5": other_md5}, "BadDigest"),
                ({"Content-MD5": "AAAA"}, "InvalidDigest"),
                ({"x-amz-content-sha256": sha256(b"other")}, "XAmzContentSHA256Mismatch"),
                ({"x-amz-content-sha256": "nonsense"}, "InvalidArgument"),
            ]:
                self.assert_answer(self.broker.ask("PUT", self.path, body, headers), 400, code)
        self.assertEqual(self.get("a"), b"kept")

    def chunked(self, kind: str, chunks: list[bytes]) -> tuple[dict[str, str], list[bytes]]:
        """The headers of a put, and its body: a piece for each chunk, then any trailer."""
        whole = b"".join(chunks)
        headers = {
            "x-amz-content-sha256": kind,
            "Content-Encoding": "aws-chunked",
            "x-amz-decoded-content-length": str(len(whole)),
        }
        if kind != SIGNED:
            headers["x-amz-trailer"] = "x-amz-checksum-crc32"
        headers = self.broker.sign("PUT", self.path, headers)
        chain = Chain(self.broker.key, headers)
        pieces = []
        for chunk in *chunks, b"":
            line = b"%x" % len(chunk)
            if kind != UNSIGNED_TRAILER:
                line += b";chunk-signature=" + chain.sign("PAYLOAD", sha256(b""), sha256(chunk))
            pieces.append(line + b"\r\n" + (chunk + b"\r\n" if chunk else b""))
        trailer = b"x-amz-checksum-crc32:" + base64.b64encode(zlib.crc32(whole).to_bytes(4, "big"))
        if kind != SIGNED:
            pieces.append(trailer + b"\r\n")
        if kind == SIGNED_TRAILER:
            signature = chain.sign("TRAILER", sha256(trailer + b"\n"))
            pieces.append(b"x-amz-trailer-signature:" + signature + b"\r\n")
        return headers, pieces

    def test_chunked_bodies_are_stored_without_their_framing(self) -> None:
        for kind in SIGNED, SIGNED_TRAILER, UNSIGNED_TRAILER:
            for sizes in list[int](), [1, 70000, 3], [3 * MIB] * 3:
                with self.subTest(kind=kind, sizes=sizes):
                    chunks = [self.random.randbytes(size) for size in sizes]
                    headers, pieces = self.chunked(kind, chunks)
                    body = b"".join(pieces) + b"\r\n"
                    if kind == UNSIGNED_TRAILER:
                        headers["Transfer-Encoding"] = "chunked"
                        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
                    self.assert_answer(self.broker.send("PUT", self.path, body, headers), 200)
                    got = self.broker.ask("GET", self.path)
                    self.assertTrue(got.body == b"".join(chunks))
                    self.assertIsNone(got.headers["Content-Encoding"])

    def test_a_chunked_body_that_was_changed_stores_nothing(self) -> None:
        for kind in SIGNED, SIGNED_TRAILER, UNSIGNED_TRAILER:
            headers, pieces = self.chunked(kind, [b"first", b"other"])
            bodies = [pieces[:at] + pieces[at + 1 :] for at in range(len(pieces))]
            bodies.append([pieces[1], pieces[0], *pieces[2:]])
            bodies.append([pieces[0].replace(b"first", b"First"), *pieces[1:]])
            bodies.append([*pieces, b"more\r\n"])
            for body in bodies:
                answer = self.broker.send("PUT", self.path, b"".join(body) + b"\r\n", headers)
                self.assertIn(answer.status, (400, 403), (kind, body))
        self.assertEqual(self.get("a"), b"kept")


class Rights(Case):
    def test_a_key_has_its_rights_in_its_buckets_and_no_more(self) -> None:
        other = self.new_bucket()
        self.s3.put_object(Bucket=other, Key="a")
        self.put("a")
        broker = self.cluster.add_broker(
            keys=f"# a comment\nREADER secret-1 read-only\nWRITER secret-2 read-write {self.bucket}"
        )
        reader, writer = Key("READER", "secret-1"), Key("WRITER", "secret-2")
        cases: list[tuple[Key, str, str, dict[str, str], int]] = [
            (reader, "GET", other, {}, 200),
            (reader, "PUT", other, {}, 403),
            (reader, "DELETE", other, {}, 403),
            (writer, "GET", other, {}, 403),
            (writer, "PUT", other, {}, 403),
            (writer, "PUT", self.bucket + "x", {}, 403),
            (writer, "PUT", self.bucket, {"x-amz-copy-source": f"{other}/a"}, 403),
            (writer, "GET", f"{self.bucket}/../{other}", {}, 404),
            (writer, "PUT", self.bucket, {}, 200),
        ]
        for key, method, bucket, headers, status in cases:
            with self.subTest(key=key.access, method=method, bucket=bucket):
                self.assertEqual(
                    broker.ask(method, f"/{bucket}/a", b"", headers, key).status, status
                )

        keys = broker.config.with_suffix(".s3-keys")
        keys.write_text("a slip\nREADER changed-secret read-write\n")
        changed = Key("READER", "changed-secret")
        wait_until(lambda: broker.ask("PUT", f"/{other}/a", b"", key=changed).status == 200)
        self.assert_answer(broker.ask("GET", "/", key=reader), 403, "SignatureDoesNotMatch")
        self.assert_answer(broker.ask("GET", "/", key=writer), 403, "InvalidAccessKeyId")
        keys.unlink()
        wait_until(lambda: broker.ask("GET", "/", key=changed).status == 403)

    def test_strangers_can_only_get_objects_and_only_from_a_public_bucket(self) -> None:
        path = f"/{self.bucket}/a"
        self.put("a", b"image")
        for target in path, path + "bsent", "/absent/a", "/":
            self.assert_answer(self.broker.send("GET", target), 403, "AccessDenied")
        self.cluster.shoal("bucket", "public", self.bucket)
        self.assertEqual(self.broker.send("GET", path).body, b"image")
        self.assert_answer(self.broker.send("HEAD", path), 200)
        self.assert_answer(self.broker.send("GET", path + "bsent"), 404, "NoSuchKey")
        disguised = self.broker.send("GET", path + "?response-content-type=text%2Fhtml")
        self.assert_answer(disguised, 400, "InvalidRequest")
        for method, target in ("PUT", path), ("DELETE", path), ("GET", f"/{self.bucket}"):
            self.assert_answer(self.broker.send(method, target, b""), 403, "AccessDenied")
        self.cluster.shoal("bucket", "private", self.bucket)
        self.assert_answer(self.broker.send("GET", path), 403, "AccessDenied")


if __name__ == "__main__":
    unittest.main()
