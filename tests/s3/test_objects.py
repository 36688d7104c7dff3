"""Putting, getting, copying and deleting one object."""

from __future__ import annotations

import base64
import email.utils
import hashlib
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from s3_rig import MIB, Answer, Case

KIB = 1024


def etag_of(body: bytes) -> str:
    return f'"{hashlib.md5(body).hexdigest()}"'


def date(offset_s: float) -> str:
    return email.utils.formatdate(time.time() + offset_s, usegmt=True)


class ObjectCase(Case):
    def ask(self, method: str, key: str, body: bytes | None = None, **headers: str) -> Answer:
        """Underscores in the names of `headers` stand for hyphens."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.broker.ask(method, f"/{self.bucket}/{key}", body, named)

    def keys(self) -> list[str]:
        listed = self.s3.list_objects_v2(Bucket=self.bucket)
        return [each["Key"] for each in listed.get("Contents", [])]


class Bytes(ObjectCase):
    def test_objects_of_every_size_come_back_with_their_md5(self) -> None:
        for size in 0, 1, 256 * KIB, 256 * KIB + 1, 8 * MIB, 8 * MIB + 1, 10 * MIB:
            with self.subTest(size):
                body = self.random.randbytes(size)
                self.assertEqual(self.ask("PUT", "a", body).headers["ETag"], etag_of(body))
                got = self.ask("GET", "a")
                self.assertTrue(got.body == body)
                head = self.ask("HEAD", "a").headers
                self.assertEqual((head["ETag"], head["Content-Length"]), (etag_of(body), str(size)))

    def test_ranges_select_what_http_says(self) -> None:
        for size in 10, 3 * MIB:
            body = self.random.randbytes(size)
            self.put("a", body)
            for text, first, last in [
                ("0-0", 0, 0),
                ("3-7", 3, 7),
                ("4-", 4, size - 1),
                ("-3", size - 3, size - 1),
                (f"-{size + 5}", 0, size - 1),
                (f"{size // 2 + 1}-{10**30}", size // 2 + 1, size - 1),
            ]:
                with self.subTest(size=size, range=text):
                    got = self.ask("GET", "a", Range=f"bytes={text}")
                    self.assertEqual(got.status, 206)
                    self.assertEqual(got.headers["Content-Range"], f"bytes {first}-{last}/{size}")
                    self.assertTrue(got.body == body[first : last + 1])
            for text in f"{size}-", "-0", f"{10**30}-":
                got = self.ask("GET", "a", Range=f"bytes={text}")
                self.assert_answer(got, 416, "InvalidRange")
                self.assertEqual(got.headers["Content-Range"], f"bytes */{size}")
            for text in "bytes=5-2", "bytes=0-1,3-4", "lines=0-1":
                got = self.ask("GET", "a", Range=text)
                self.assertTrue((got.status, got.body) == (200, body), text)

    def test_a_range_of_a_replaced_object_is_not_given_under_if_range(self) -> None:
        self.put("a", b"new bytes")
        for seen, body in (b"old", b"new bytes"), (b"new bytes", b"bytes"):
            got = self.ask("GET", "a", Range="bytes=4-", If_Range=etag_of(seen))
            self.assertEqual(got.body, body)

    def test_a_get_beside_overwrites_gives_one_whole_version(self) -> None:
        bodies = [self.random.randbytes(300 * KIB) for _ in range(2)]
        self.put("a", bodies[0])
        with ThreadPoolExecutor(4) as pool:
            rounds = [
                (pool.submit(self.ask, "PUT", "a", body), pool.submit(self.ask, "GET", "a"))
                for body in bodies * 15
            ]
        for put, get in rounds:
            self.assert_answer(put.result(), 200)
            self.assertEqual(get.result().headers["ETag"], etag_of(get.result().body))

    def test_files_are_shared_with_the_other_interfaces(self) -> None:
        self.put("from/s3", b"one")
        self.assertEqual(self.cluster.shoal("cat", f"/{self.bucket}/from/s3"), b"one")
        self.cluster.shoal("put", "-", f"/{self.bucket}/cat.JPG", input=b"two")
        got = self.ask("GET", "cat.JPG")
        self.assertEqual((got.body, got.headers["Content-Type"]), (b"two", "image/jpeg"))
        self.assertRegex(got.headers["ETag"], r'^"[0-9a-f]{32}-1"$')
        self.cluster.shoal("mv", f"/{self.bucket}/cat.JPG", f"/{self.bucket}/moved")
        self.assertEqual(self.ask("HEAD", "moved").headers["ETag"], got.headers["ETag"])


class Names(ObjectCase):
    def test_awkward_keys_are_stored_as_they_are(self) -> None:
        keys = ["a b+c", "%41", "é/日本", "?x=1&y#z", "...", "a\\b", "_shoal/x", "k" * 1024]
        for key in keys:
            self.put(key, key.encode())
        self.assertEqual([self.get(key).decode() for key in keys], keys)
        self.assertEqual(self.keys(), sorted(keys, key=str.encode))

    def test_a_key_that_a_tree_cannot_hold_is_refused_and_stored_nowhere(self) -> None:
        self.put("file")
        self.put("folder/inside")
        for key, status, code in [
            ("a//b", 400, "InvalidArgument"),
            ("/a", 400, "InvalidArgument"),
            ("a//", 400, "InvalidArgument"),
            ("a/./b", 400, "InvalidArgument"),
            ("%2E%2E/b", 400, "InvalidArgument"),
            ("a%00b", 400, "InvalidURI"),
            ("a%zz", 400, "InvalidURI"),
            ("a%ff", 400, "InvalidURI"),
            ("k" * 1025, 400, "KeyTooLongError"),
            ("file/below", 409, "KeyConflict"),
            ("folder", 409, "KeyConflict"),
            ("full/", 400, "InvalidArgument"),
        ]:
            with self.subTest(key[:20]):
                self.assert_answer(self.ask("PUT", key, b"x"), status, code)
        self.assert_answer(self.ask("PUT", "folder", bytes(9 * MIB)), 409, "KeyConflict")
        self.assertEqual(self.keys(), ["file", "folder/inside"])
        for key in "folder//inside", "folder", "folder/", "file/", "file/below":
            self.assert_answer(self.ask("GET", key), 404, "NoSuchKey")
            self.assert_answer(self.ask("HEAD", key), 404)

    def test_a_longer_key_from_another_interface_can_be_read_copied_and_deleted(self) -> None:
        one, other = (f"{'%' * 1000}/{'%' * 1000}/{'%' * 1000}/{last * 1000}" for last in "%&")
        for key in one, other:
            self.cluster.shoal("put", "-", f"/{self.bucket}/{key}", input=b"long")
        self.assertEqual(self.get(one), b"long")
        self.s3.copy_object(Bucket=self.bucket, Key="short", CopySource=f"{self.bucket}/{one}")
        with self.refused(400, "KeyTooLongError"):
            self.put(one)
        self.s3.delete_object(Bucket=self.bucket, Key=one)
        self.s3.delete_objects(Bucket=self.bucket, Delete={"Objects": [{"Key": other}]})
        self.assertEqual(self.keys(), ["short"])
        for absent in "a/" * 600 + "a", "a" * 1025, "a/" * 2048 + "a":
            self.assert_answer(self.ask("GET", absent), 400, "KeyTooLongError")

    def test_a_put_does_not_make_its_bucket(self) -> None:
        for method, body in ("PUT", b"x"), ("PUT", bytes(9 * MIB)), ("GET", None), ("DELETE", None):
            self.assert_answer(self.broker.ask(method, "/absent/a/b", body), 404, "NoSuchBucket")

    def test_a_folder_marker_comes_and_goes_apart_from_its_contents(self) -> None:
        self.put("folder/a", b"a")
        self.assertEqual(self.put("folder/", Metadata={"mode": "755"})["ETag"], etag_of(b""))
        got = self.ask("GET", "folder/")
        self.assertEqual((got.status, got.body, got.headers["x-amz-meta-mode"]), (200, b"", "755"))
        self.assert_answer(self.ask("DELETE", "folder"), 204)
        self.assertEqual(self.keys(), ["folder/", "folder/a"])
        self.assert_answer(self.ask("DELETE", "folder/"), 204)
        self.assertEqual(self.keys(), ["folder/a"])

    def test_deleting_frees_the_name_and_can_be_repeated(self) -> None:
        self.put("a/b")
        for key in "a/b/", "a/b/c":
            self.assert_answer(self.ask("DELETE", key), 204)
        self.assertEqual(self.keys(), ["a/b"])
        for key in "a/b?versionId=null", "a/b":
            self.assert_answer(self.ask("DELETE", key), 204)
        self.put("a")
        self.assertEqual(self.keys(), ["a"])


class Headers(ObjectCase):
    def test_headers_and_metadata_are_kept_until_the_next_put(self) -> None:
        sent = {
            "Content-Type": "text/x-thing",
            "Cache-Control": "max-age=5",
            "Content-Disposition": 'attachment; filename="a  b"',
            "Content-Encoding": "gzip",
            "Content-Language": "cy",
            "Expires": date(100),
            "x-amz-meta-colour": "Red",
            "x-amz-meta-empty": "",
        }
        self.assert_answer(self.ask("PUT", "a.png", b"", **sent), 200)
        for method in "GET", "HEAD":
            got = self.ask(method, "a.png").headers
            self.assertEqual({name: got[name] for name in sent}, sent)
        self.ask("PUT", "a.png", b"")
        got = self.ask("GET", "a.png").headers
        self.assertEqual((got["Content-Type"], got["x-amz-meta-colour"]), ("image/png", None))

    def test_metadata_has_a_limit(self) -> None:
        self.put("a", Metadata={"k": "v" * 2047})
        with self.refused(400, "MetadataTooLarge"):
            self.put("a", Metadata={"k": "v" * 2048})

    def test_overrides_change_headers_and_cannot_add_any(self) -> None:
        self.put("a", CacheControl="stored")
        got = self.ask("GET", "a?response-cache-control=x%0D%0AEvil%3A%201").headers
        self.assertEqual((got["Cache-Control"], got["Evil"]), ("x  Evil: 1", None))

    def test_what_a_browser_could_run_is_sandboxed(self) -> None:
        self.put("a.svg", b"<svg/>")
        self.put("mixed", b"<html>", ContentType="application/pdf, text/html")
        self.put("large.html", bytes(MIB))
        kinds = "text%2Fhtml", "video%2Fx%2Bxml", "video%2Fmp4%2Ctext%2Fhtml"
        overridden = [f"mixed?response-content-type={kind}" for kind in kinds]
        for key in "a.svg", "mixed", "large.html", *overridden:
            got = self.ask("GET", key).headers
            self.assertEqual(got["Content-Security-Policy"], "sandbox")
            self.assertEqual(got["X-Content-Type-Options"], "nosniff")

    def test_checksums_are_verified_kept_and_given_when_asked_for(self) -> None:
        body = b"123456789"
        for name, value in {
            "crc32": bytes.fromhex("cbf43926"),
            "crc32c": bytes.fromhex("e3069283"),
            "crc64nvme": bytes.fromhex("ae8b14860a799888"),
            "sha1": hashlib.sha1(body).digest(),
            "sha256": hashlib.sha256(body).digest(),
        }.items():
            header, text = f"x-amz-checksum-{name}", base64.b64encode(value).decode()
            self.assert_answer(self.ask("PUT", name, b"other", **{header: text}), 400, "BadDigest")
            self.assert_answer(self.ask("HEAD", name), 404)
            self.assertEqual(self.ask("PUT", name, body, **{header: text}).headers[header], text)
            self.assertIsNone(self.ask("GET", name).headers[header])
            self.assertEqual(
                self.ask("GET", name, x_amz_checksum_mode="ENABLED").headers[header], text
            )
            asked = self.ask("PUT", name, body, x_amz_checksum_algorithm=name.upper())
            self.assertEqual(asked.headers[header], text)
            part = self.ask("GET", name, x_amz_checksum_mode="ENABLED", Range="bytes=1-2")
            self.assertIsNone(part.headers[header])

    def test_attributes_are_those_that_were_asked_for(self) -> None:
        stored = self.put("a", b"abc", ChecksumAlgorithm="SHA256")
        got = self.s3.get_object_attributes(
            Bucket=self.bucket, Key="a", ObjectAttributes=["ETag", "Checksum", "ObjectSize"]
        )
        self.assertEqual((got["ETag"], got["ObjectSize"]), (stored["ETag"].strip('"'), 3))
        self.assertEqual(got["Checksum"]["ChecksumSHA256"], stored["ChecksumSHA256"])
        self.assertNotIn("StorageClass", got)

    def test_what_is_not_supported_says_so_and_changes_nothing(self) -> None:
        self.put("a", b"kept", ACL="private", StorageClass="STANDARD")
        for header, value in {
            "x-amz-acl": "public-read",
            "x-amz-grant-read": "id=someone",
            "x-amz-server-side-encryption": "AES256",
            "x-amz-server-side-encryption-customer-key": "key",
            "x-amz-object-lock-mode": "COMPLIANCE",
            "x-amz-storage-class": "GLACIER",
            "x-amz-tagging": "a=b",
            "x-amz-write-offset-bytes": "4",
            "x-amz-checksum-sha512": "AAAA",
            "Content-Range": "bytes 4-4/5",
        }.items():
            self.assert_answer(self.ask("PUT", "a", b"", **{header: value}), 501, "NotImplemented")
        for method, query in [
            ("PUT", "tagging"),
            ("PUT", "legal-hold"),
            ("PUT", "partNumber=1"),
            ("PUT", "notInventedYet"),
            ("PUT", "x-amz-server-side-encryption=AES256"),
            ("DELETE", "tagging"),
            ("POST", "restore"),
            ("GET", "torrent"),
        ]:
            self.assert_answer(self.ask(method, f"a?{query}", b""), 501, "NotImplemented")
        self.assert_answer(self.ask("DELETE", "a?versionId=3"), 400, "InvalidArgument")
        self.assert_answer(self.ask("PATCH", "a", b""), 405, "MethodNotAllowed")
        self.assertEqual(self.ask("GET", "a?v=2").body, b"kept")


class Conditions(ObjectCase):
    def test_reads_and_copies_follow_their_conditions(self) -> None:
        etag = self.put("a", b"a")["ETag"]
        modified = self.ask("HEAD", "a").headers["Last-Modified"]
        for conditions, status in [
            ({"if-match": f'"other", {etag}'}, 200),
            ({"if-match": '"other"'}, 412),
            ({"if-none-match": f"W/{etag}"}, 304),
            ({"if-none-match": '"other"'}, 200),
            ({"if-modified-since": modified}, 304),
            ({"if-modified-since": date(-3600)}, 200),
            ({"if-modified-since": "soon"}, 200),
            ({"if-unmodified-since": modified}, 200),
            ({"if-unmodified-since": date(-3600)}, 412),
            ({"if-match": etag, "if-unmodified-since": date(-3600)}, 200),
            ({"if-none-match": etag, "if-modified-since": date(-3600)}, 304),
        ]:
            with self.subTest(conditions):
                for method in "GET", "HEAD":
                    got = self.ask(method, "a", None, **conditions)
                    self.assertEqual(got.status, status)
                    self.assertEqual(got.headers["ETag"], None if status == 412 else etag)
                named = {f"x-amz-copy-source-{name}": value for name, value in conditions.items()}
                copied = self.ask("PUT", "b", b"", x_amz_copy_source=f"{self.bucket}/a", **named)
                self.assertEqual(copied.status, 200 if status == 200 else 412)

    def test_writes_and_deletes_follow_their_conditions(self) -> None:
        self.assert_answer(self.ask("PUT", "a", b"0", If_Match="*"), 404, "NoSuchKey")
        self.assert_answer(self.ask("PUT", "a", b"1", If_None_Match="*"), 200)
        for method, condition in [
            ("PUT", {"If-None-Match": "*"}),
            ("PUT", {"If-None-Match": etag_of(b"1")}),
            ("PUT", {"If-Match": etag_of(b"0")}),
            ("PUT", {"If-Unmodified-Since": date(-3600)}),
            ("DELETE", {"If-Match": etag_of(b"0")}),
        ]:
            self.assert_answer(self.ask(method, "a", b"", **condition), 412, "PreconditionFailed")
        self.assert_answer(self.ask("PUT", "a", b"2", If_Match=etag_of(b"1")), 200)
        self.assert_answer(self.ask("DELETE", "a", If_Match=etag_of(b"2")), 204)
        self.assertEqual(self.keys(), [])

    def test_a_change_that_cannot_follow_a_condition_refuses_it(self) -> None:
        for method, target in ("POST", "a?uploads"), ("PUT", "a?acl"), ("DELETE", ""):
            for condition in {"If-None-Match": "*"}, {"If-Match": '"other"'}:
                answer = self.ask(method, target, b"", x_amz_acl="private", **condition)
                self.assert_answer(answer, 501, "NotImplemented")

    def test_one_of_several_racing_conditional_writes_wins(self) -> None:
        def race(condition: dict[str, str]) -> str:
            bodies = [self.random.randbytes(16) for _ in range(8)]
            with ThreadPoolExecutor(len(bodies)) as pool:
                puts = [pool.submit(self.ask, "PUT", "a", body, **condition) for body in bodies]
            statuses = [put.result().status for put in puts]
            self.assertEqual(sorted(statuses), [200] + [412] * 7)
            self.assertEqual(self.get("a"), bodies[statuses.index(200)])
            return etag_of(self.get("a"))

        race({"If-Match": race({"If-None-Match": "*"})})


class Copies(ObjectCase):
    def copy(self, source: str, key: str, **more: object) -> str:
        origin = {"Bucket": self.bucket, "Key": source}
        done = self.s3.copy_object(Bucket=self.bucket, Key=key, CopySource=origin, **more)
        return str(done["CopyObjectResult"]["ETag"])

    def test_a_copy_has_the_bytes_and_headers_and_outlives_its_source(self) -> None:
        for size in 0, 5, 9 * MIB + 1:
            body = self.random.randbytes(size)
            self.ask("PUT", "a%20%2B%3F", body, Content_Type="x/y", x_amz_meta_k="v")
            self.assertEqual(self.copy("a +?", "b", Metadata={"k": "unused"}), etag_of(body))
            self.s3.delete_object(Bucket=self.bucket, Key="a +?")
            got = self.ask("GET", "b")
            self.assertTrue(got.body == body)
            self.assertEqual(
                (got.headers["Content-Type"], got.headers["x-amz-meta-k"]), ("x/y", "v")
            )

    def test_a_copy_can_replace_the_metadata_even_in_place(self) -> None:
        self.put("a", b"bytes", Metadata={"old": "1"})
        with self.refused(400, "InvalidRequest"):
            self.copy("a", "a")
        for key in "b", "a":
            etag = self.copy("a", key, MetadataDirective="REPLACE", Metadata={"new": "2"})
            got = self.s3.get_object(Bucket=self.bucket, Key=key)
            self.assertEqual((got["Body"].read(), got["Metadata"]), (b"bytes", {"new": "2"}))
            self.assertEqual({etag, got["ETag"]}, {etag_of(b"bytes")})

    def test_a_plus_in_the_source_is_a_space(self) -> None:
        for key in "a b", "a+b":
            self.put(key, key.encode())
        for source, body in ("a+b", b"a b"), ("a%20b", b"a b"), ("a%2Bb", b"a+b"):
            copied = self.ask("PUT", "copy", b"", x_amz_copy_source=f"{self.bucket}%2F{source}")
            self.assertEqual((copied.status, self.get("copy")), (200, body))

    def test_a_link_is_copied_as_the_empty_object_that_it_is_read_as(self) -> None:
        folder = self.scratch()
        (folder / "link").symlink_to("target")
        self.cluster.shoal("put", "-r", f"{folder}/.", f"/{self.bucket}")
        self.put("target", b"not followed")
        source = f"{self.bucket}/link"
        self.s3.copy_object(Bucket=self.bucket, Key="copy", CopySource=source)
        self.s3.copy_object(
            Bucket=self.bucket,
            Key="link",
            CopySource=source,
            MetadataDirective="REPLACE",
            Metadata={"k": "v"},
        )
        for key, value in ("copy", None), ("link", "v"):
            got = self.ask("GET", key)
            found = got.body, got.headers["x-amz-meta-symlink-target"], got.headers["x-amz-meta-k"]
            self.assertEqual(found, (b"", "target", value))

    def test_a_copy_to_no_key_does_not_pass_for_done(self) -> None:
        self.put("a")
        answer = self.ask("PUT", "", b"", x_amz_copy_source=f"{self.bucket}/a")
        self.assert_answer(answer, 400, "InvalidRequest")

    def test_a_copy_of_nothing_says_what_is_missing(self) -> None:
        for source, status, code in [
            (f"/{self.bucket}/absent", 404, "NoSuchKey"),
            ("absent/a", 404, "NoSuchBucket"),
            (self.bucket, 400, "InvalidArgument"),
            (f"{self.bucket}/../other/a", 400, "InvalidArgument"),
        ]:
            self.assert_answer(self.ask("PUT", "b", b"", x_amz_copy_source=source), status, code)


if __name__ == "__main__":
    unittest.main()
