"""Multipart uploads."""

from __future__ import annotations

import base64
import hashlib
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from s3_rig import FULL, MIB, Answer, Broker, Case, Cluster, wait_until

Part = dict[str, Any]


def base64_of(digest: bytes) -> str:
    return base64.b64encode(digest).decode()


def crc32(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "big")


def joined_etag(*pieces: bytes) -> str:
    digests = b"".join(hashlib.md5(piece).digest() for piece in pieces)
    return f'"{hashlib.md5(digests).hexdigest()}-{len(pieces)}"'


class Upload:
    def __init__(self, broker: Broker, s3: Any, bucket: str, key: str, **settings: Any) -> None:
        self.broker = broker
        self.s3 = s3
        self.id = s3.create_multipart_upload(Bucket=bucket, Key=key, **settings)["UploadId"]
        self.names = {"Bucket": bucket, "Key": key, "UploadId": self.id}
        self.target = f"/{bucket}/{key}?uploadId={self.id}"

    def send(self, number: int, body: bytes, **more: Any) -> Part:
        reply = self.s3.upload_part(**self.names, PartNumber=number, Body=body, **more)
        kept = {name: value for name, value in reply.items() if re.match("ETag|Checksum", name)}
        return {"PartNumber": number, **kept}

    def send_bare(self, number: int, body: bytes) -> Part:
        """With no checksum, which newer versions of boto3 add by themselves."""
        answer = self.broker.ask("PUT", f"{self.target}&partNumber={number}", body)
        assert answer.status == 200, answer.body
        return {"PartNumber": number, "ETag": answer.headers["ETag"]}

    def complete(self, *parts: Part) -> Any:
        chosen = {"Parts": list(parts)}
        return self.s3.complete_multipart_upload(**self.names, MultipartUpload=chosen)

    def complete_with(self, headers: dict[str, str], *parts: Part) -> Answer:
        """For the headers that Debian's boto3 is too old to know."""
        fields = ("".join(f"<{k}>{v}</{k}>" for k, v in part.items()) for part in parts)
        listed = "".join(f"<Part>{part}</Part>" for part in fields)
        document = f"<CompleteMultipartUpload>{listed}</CompleteMultipartUpload>"
        return self.broker.ask("POST", self.target, document.encode(), headers)


class MultipartCase(Case):
    def setUp(self) -> None:
        super().setUp()
        self.large = self.random.randbytes(5 * MIB)

    def begin(self, key: str = "key", **settings: Any) -> Upload:
        return Upload(self.broker, self.s3, self.bucket, key, **settings)

    def uploads(self) -> list[str]:
        listed = self.s3.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])
        return [upload["UploadId"] for upload in listed]


class Joining(MultipartCase):
    def test_the_chosen_parts_become_the_object(self) -> None:
        upload = self.begin(ContentType="video/mp4", Metadata={"camera": "left"})
        last = upload.send(10000, b"end")
        upload.send(2, b"replaced")
        upload.send(5, b"left out")
        first = upload.send(2, self.large)
        self.assertEqual(self.s3.list_objects_v2(Bucket=self.bucket)["KeyCount"], 0)
        etag = joined_etag(self.large, b"end")
        self.assertEqual(upload.complete(first, last)["ETag"], etag)
        head = self.s3.head_object(Bucket=self.bucket, Key="key")
        described = head["ETag"], head["ContentType"], head["Metadata"]
        self.assertEqual(described, (etag, "video/mp4", {"camera": "left"}))
        self.assertTrue(self.cluster.shoal("cat", f"/{self.bucket}/key") == self.large + b"end")
        self.assertEqual(self.get("key", PartNumber=2), b"end")
        self.assertEqual(self.uploads(), [])

    def test_a_lone_part_may_be_empty(self) -> None:
        upload = self.begin()
        self.assertEqual(upload.complete(upload.send(1, b""))["ETag"], joined_etag(b""))
        self.assertEqual(self.get("key"), b"")

    def test_a_refused_completion_leaves_the_upload_as_it_was(self) -> None:
        upload = self.begin()
        one, two, three = upload.send(1, self.large), upload.send(2, b"2"), upload.send(3, b"3")
        refusals: list[tuple[str, list[Part]]] = [
            ("MalformedXML", []),
            ("MalformedXML", [{"PartNumber": 1}]),
            ("InvalidPartOrder", [two, one]),
            ("InvalidPartOrder", [one, one]),
            ("InvalidPart", [one, {**two, "PartNumber": 4}]),
            ("InvalidPart", [one, {**two, "ETag": three["ETag"]}]),
            ("EntityTooSmall", [one, two, three]),
        ]
        for code, parts in refusals:
            with self.subTest(code):
                self.assert_answer(upload.complete_with({}, *parts), 400, code)
        wrong_size = upload.complete_with({"x-amz-mp-object-size": "2"}, three)
        self.assert_answer(wrong_size, 400, "InvalidRequest")
        upload.complete({**three, "ETag": three["ETag"].strip('"')})
        self.assertEqual(self.get("key"), b"3")

    def test_completing_again_gives_the_same_answer_and_changes_nothing(self) -> None:
        upload = self.begin()
        part, other = upload.send(1, b"first"), upload.send(2, b"other")
        etag = upload.complete(part)["ETag"]
        self.assertEqual(upload.complete(part)["ETag"], etag)
        self.assert_answer(upload.complete_with({"If-None-Match": "*"}, part), 200)
        with self.refused(404, "NoSuchUpload"):
            upload.complete(other)
        self.put("key", b"second")
        with self.refused(404, "NoSuchUpload"):
            upload.complete(part)
        self.assertEqual(self.get("key"), b"second")

    def test_a_completion_may_have_conditions(self) -> None:
        upload = self.begin()
        part = upload.send(1, b"new")
        self.assert_answer(upload.complete_with({"If-Match": '"0"'}, part), 404, "NoSuchKey")
        etag = self.put("key", b"old")["ETag"]
        for condition in {"If-None-Match": "*"}, {"If-Match": '"0"'}:
            self.assert_answer(upload.complete_with(condition, part), 412, "PreconditionFailed")
        self.assertEqual(self.get("key"), b"old")
        self.assert_answer(upload.complete_with({"If-Match": etag}, part), 200)
        self.assertEqual(self.get("key"), b"new")

    def test_an_upload_belongs_to_its_key_until_it_is_aborted(self) -> None:
        upload = self.begin()
        part = upload.send(1, b"x")
        names = upload.names

        def assert_unknown(**changes: str) -> None:
            upload.names = {**names, **changes}
            with self.refused(404, "NoSuchUpload"):
                upload.send(1, b"x")
            with self.refused(404, "NoSuchUpload"):
                upload.complete(part)
            for call in self.s3.list_parts, self.s3.abort_multipart_upload:
                with self.refused(404, "NoSuchUpload"):
                    call(**upload.names)

        assert_unknown(Key="other")
        assert_unknown(Bucket=self.new_bucket())
        assert_unknown(UploadId="made-up")
        self.s3.abort_multipart_upload(**names)
        assert_unknown()
        self.assertEqual(self.uploads(), [])

    def test_a_key_that_the_tree_cannot_take_is_refused_at_either_end(self) -> None:
        upload = self.begin("a")
        part = upload.send(1, b"x")
        self.put("a/b")
        with self.refused(409, "KeyConflict"):
            upload.complete(part)
        for key in "a", "a/b/c":
            with self.refused(409, "KeyConflict"):
                self.begin(key)
        with self.refused(400, "InvalidArgument"):
            self.begin("folder/")
        self.s3.delete_object(Bucket=self.bucket, Key="a/b")
        upload.complete(part)

    def test_part_numbers_run_from_one_to_ten_thousand(self) -> None:
        upload = self.begin()
        for number in "0", "10001", "x", "":
            answer = self.broker.ask("PUT", f"{upload.target}&partNumber={number}", b"x")
            self.assert_answer(answer, 400, "InvalidArgument")

    def test_a_part_can_be_a_range_of_another_object(self) -> None:
        self.put("source", self.large + b"0123456789")
        upload = self.begin()

        def copy(number: int, **more: str) -> Part:
            source = {"Bucket": self.bucket, "Key": "source"}
            reply = self.s3.upload_part_copy(
                **upload.names, PartNumber=number, CopySource=source, **more
            )
            return {"PartNumber": number, "ETag": reply["CopyPartResult"]["ETag"]}

        reply = upload.complete(copy(1), copy(2, CopySourceRange=f"bytes={5*MIB+2}-{5*MIB+4}"))
        self.assertEqual(reply["ETag"], joined_etag(self.large + b"0123456789", b"234"))
        self.assertTrue(self.get("key") == self.large + b"0123456789234")
        upload = self.begin()
        for text in "0-2", "bytes=0", "bytes=2-", "bytes=-2", "bytes=3-2", "bytes=0-1,3-4":
            with self.subTest(text), self.refused(400, "InvalidArgument"):
                copy(1, CopySourceRange=text)
        with self.refused(412, "PreconditionFailed"):
            copy(1, CopySourceIfMatch='"0"')

    def test_an_upload_outlives_its_broker_and_moves_between_brokers(self) -> None:
        second = self.cluster.add_broker()
        upload = Upload(second, second.client(), self.bucket, "key")
        first = upload.send(1, self.large)
        second.kill()
        upload.s3 = self.s3
        last = upload.send(2, b"end")
        second.start()
        upload.s3 = second.client()
        upload.complete(first, last)
        self.assertTrue(self.get("key") == self.large + b"end")


class Checksums(MultipartCase):
    def stored(self, name: str) -> str:
        headers = {"x-amz-checksum-mode": "ENABLED"}
        return str(self.broker.ask("HEAD", f"/{self.bucket}/key", None, headers).headers[name])

    def begin_with(self, headers: dict[str, str]) -> Upload:
        def add(request: Any, **_: Any) -> None:
            for name, value in headers.items():
                request.headers[name] = value

        client = self.broker.client()
        client.meta.events.register("before-sign.s3.CreateMultipartUpload", add)
        return Upload(self.broker, client, self.bucket, "key")

    def test_a_composite_checksum_is_that_of_the_parts_checksums(self) -> None:
        upload = self.begin(ChecksumAlgorithm="SHA256")
        pieces = self.large, b"end"
        one, two = (upload.send(n + 1, pieces[n], ChecksumAlgorithm="SHA256") for n in (0, 1))
        listed = self.s3.list_parts(**upload.names)
        self.assertEqual(listed["ChecksumAlgorithm"], "SHA256")
        self.assertEqual(listed["Parts"][1]["ChecksumSHA256"], two["ChecksumSHA256"])
        with self.refused(400, "InvalidPart"):
            upload.complete(one, {**two, "ChecksumSHA256": one["ChecksumSHA256"]})
        with self.refused(400, "InvalidRequest"):
            upload.complete(one, {"PartNumber": 2, "ETag": two["ETag"]})
        with self.refused(400, "InvalidRequest"):
            upload.send(3, b"x", ChecksumAlgorithm="CRC32")
        wrong = {"x-amz-checksum-sha256": one["ChecksumSHA256"] + "-2"}
        self.assert_answer(upload.complete_with(wrong, one, two), 400, "BadDigest")

        digests = b"".join(hashlib.sha256(piece).digest() for piece in pieces)
        expected = base64_of(hashlib.sha256(digests).digest()) + "-2"
        for _ in range(2):
            self.assertEqual(upload.complete(one, two)["ChecksumSHA256"], expected)
        self.assertEqual(self.stored("x-amz-checksum-sha256"), expected)
        self.assertEqual(self.stored("x-amz-checksum-type"), "COMPOSITE")

    def test_a_full_object_checksum_is_that_of_a_plain_put(self) -> None:
        whole = self.large + b"end"
        for algorithm in "crc32", "crc32c", "crc64nvme":
            name = f"x-amz-checksum-{algorithm}"
            asked = {"x-amz-checksum-algorithm": algorithm.upper()}
            self.put("plain", whole)
            copy = {"x-amz-copy-source": f"/{self.bucket}/plain", **asked}
            self.assert_answer(self.broker.ask("PUT", f"/{self.bucket}/key", None, copy), 200)
            expected = self.stored(name)
            if algorithm == "crc32":
                self.assertEqual(expected, base64_of(crc32(whole)))

            upload = self.begin_with({**asked, "x-amz-checksum-type": "FULL_OBJECT"})
            parts = upload.send_bare(1, self.large), upload.send_bare(2, b"end")
            wrong = base64_of(bytes(len(base64.b64decode(expected))))
            self.assert_answer(upload.complete_with({name: wrong}, *parts), 400, "BadDigest")
            self.assert_answer(upload.complete_with({name: expected}, *parts), 200)
            self.assertEqual(self.stored(name), expected)
            self.assertEqual(self.stored("x-amz-checksum-type"), "FULL_OBJECT")

    def test_a_checksum_that_cannot_be_joined_so_is_refused(self) -> None:
        for algorithm, kind in (
            ("SHA256", "FULL_OBJECT"),
            ("CRC64NVME", "COMPOSITE"),
            ("CRC32", "X"),
        ):
            with self.subTest(algorithm), self.refused(400, "InvalidRequest"):
                self.begin_with(
                    {"x-amz-checksum-algorithm": algorithm, "x-amz-checksum-type": kind}
                )

    def test_a_checksum_of_the_whole_is_never_ignored(self) -> None:
        upload = self.begin()
        part = upload.send(1, b"data")
        answer = upload.complete_with({"x-amz-checksum-crc32": base64_of(crc32(b"else"))}, part)
        self.assertEqual(answer.status, 400)


class Listing(MultipartCase):
    def test_parts_come_in_pages(self) -> None:
        upload = self.begin()
        sent = {number: upload.send(number, bytes(number)) for number in (300, 2, 10, 1, 9)}
        pages = self.s3.get_paginator("list_parts").paginate(**upload.names, MaxParts=2)
        found = [[(p["PartNumber"], p["Size"], p["ETag"]) for p in page["Parts"]] for page in pages]
        expected = [[(n, n, sent[n]["ETag"]) for n in page] for page in ([1, 2], [9, 10], [300])]
        self.assertEqual(found, expected)

    def test_a_completion_reaches_past_the_first_page_of_parts(self) -> None:
        upload = self.begin()
        count = 10000 if FULL else 1002
        first = upload.send(1, self.large)
        with ThreadPoolExecutor(16) as pool:
            rest = list(pool.map(lambda n: upload.send_bare(n, b"%d" % n), range(2, count + 1)))
        self.assert_answer(upload.complete_with({}, first, *rest), 400, "EntityTooSmall")
        upload.complete(first, rest[-1])
        self.assertEqual(self.get("key", Range=f"bytes={5 * MIB}-"), b"%d" % count)

    def test_uploads_come_in_pages_by_key_and_then_age(self) -> None:
        keys = ["b", "a/2", "b", "a/1", "c/d/e", "b", "a/1"]
        begun = sorted(((key, self.begin(key).id) for key in keys), key=lambda pair: pair[0])
        paginator = self.s3.get_paginator("list_multipart_uploads")

        def listed(**query: Any) -> tuple[list[tuple[str, str]], list[str]]:
            pages = list(paginator.paginate(Bucket=self.bucket, **query))
            uploads = [(u["Key"], u["UploadId"]) for p in pages for u in p.get("Uploads", [])]
            return uploads, [c["Prefix"] for p in pages for c in p.get("CommonPrefixes", [])]

        for size in 1, 2, 1000:
            self.assertEqual(listed(MaxUploads=size), (begun, []))
            self.assertEqual(listed(MaxUploads=size, Delimiter="/"), (begun[3:6], ["a/", "c/"]))
        self.assertEqual(listed(Prefix="a/"), (begun[:3], []))
        self.assertEqual(listed(KeyMarker="b"), (begun[6:], []))

    def test_uploads_go_with_their_bucket(self) -> None:
        self.begin().send(1, b"x")
        self.s3.delete_bucket(Bucket=self.bucket)
        with self.refused(404, "NoSuchBucket"):
            self.begin()
        self.s3.create_bucket(Bucket=self.bucket)
        self.assertEqual(self.uploads(), [])


class Expiry(MultipartCase):
    @classmethod
    def make_cluster(cls) -> Cluster:
        return Cluster(namenode="multipart_expiry = 1s")

    def test_an_abandoned_upload_expires(self) -> None:
        upload = self.begin()
        wait_until(lambda: not self.uploads())
        with self.refused(404, "NoSuchUpload"):
            upload.send(1, b"late")
