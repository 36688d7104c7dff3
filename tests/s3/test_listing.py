"""Buckets, listings of their keys, and deleting many keys at once."""

from __future__ import annotations

import base64
import hashlib
import json
from typing import Any
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree

from s3_rig import FULL, Answer, Case, Key

Page = tuple[list[str], list[str]]  # keys, and common prefixes


def expected_items(keys: set[str], prefix: str, delimiter: str, after: str) -> list[str]:
    """What Amazon's reference says that a listing holds, in order."""
    items = set()
    for key in keys:
        if key.startswith(prefix):
            end = key.find(delimiter, len(prefix)) if delimiter else -1
            items.add(key if end < 0 else key[: end + len(delimiter)])
    return sorted((item for item in items if item.encode() > after.encode()), key=str.encode)


def page_of(reply: Any) -> Page:
    keys = [entry["Key"] for entry in reply.get("Contents", reply.get("Versions", []))]
    return keys, [entry["Prefix"] for entry in reply.get("CommonPrefixes", [])]


def texts(answer: Answer, name: str) -> list[str]:
    return [found.text or "" for found in ElementTree.fromstring(answer.body).findall(name)]


class Buckets(Case):
    def names(self, client: Any = None) -> list[str]:
        return [bucket["Name"] for bucket in (client or self.s3).list_buckets()["Buckets"]]

    def test_a_bucket_is_a_top_level_directory(self) -> None:
        self.cluster.shoal("mkdir", "/by-command")
        self.cluster.shoal("put", "-", "/a-file", input=b"x")
        self.assertLessEqual({"by-command", self.bucket}, set(self.names()))
        self.assertNotIn("a-file", self.names())
        self.s3.head_bucket(Bucket="by-command")
        described = json.loads(self.cluster.shoal("stat", "--json", f"/{self.bucket}"))
        self.assertEqual(described["type"], "dir")
        for target in "/a-file", "/a-file?location":
            self.assert_answer(self.broker.ask("GET", target), 404, "NoSuchBucket")
        self.assert_answer(self.broker.ask("DELETE", "/a-file"), 404, "NoSuchBucket")
        self.assert_answer(self.broker.ask("PUT", "/a-file"), 409, "BucketAlreadyExists")

    def test_making_a_bucket_again_changes_nothing(self) -> None:
        self.put("kept", b"bytes")
        self.cluster.shoal("bucket", "public", self.bucket)
        self.s3.create_bucket(Bucket=self.bucket)
        self.assertEqual(self.broker.send("GET", f"/{self.bucket}/kept").body, b"bytes")

    def test_a_tool_that_is_set_to_another_region_can_make_a_bucket(self) -> None:
        s3 = self.broker.client(region_name="eu-west-1")
        there = {"LocationConstraint": "eu-west-1"}
        s3.create_bucket(Bucket="abroad", CreateBucketConfiguration=there)
        with self.refused(409, "BucketAlreadyOwnedByYou"):
            s3.create_bucket(Bucket="abroad", CreateBucketConfiguration=there)
        self.s3.delete_bucket(Bucket="abroad")

    def test_names_follow_amazons_rules(self) -> None:
        for name in "ab", "a" * 64, "Upper", "a_b", "-ab", "ab-", "a..b", "a.-b", "192.168.5.4":
            with self.subTest(name):
                self.assert_answer(self.broker.ask("PUT", f"/{name}"), 400, "InvalidBucketName")
        for name in "abc", "a" * 63, "0.a-b", "1.2.3":
            self.assertEqual(self.s3.create_bucket(Bucket=name)["Location"], f"/{name}")

    def test_only_an_empty_bucket_is_deleted(self) -> None:
        for key in "deep/down/file", "folder/":
            self.put(key)
            with self.refused(409, "BucketNotEmpty"):
                self.s3.delete_bucket(Bucket=self.bucket)
            self.s3.delete_object(Bucket=self.bucket, Key=key)
        self.s3.delete_bucket(Bucket=self.bucket)
        self.assertNotIn(self.bucket, self.names())
        with self.refused(404, "404"):
            self.s3.head_bucket(Bucket=self.bucket)
        for call in "delete_bucket", "list_objects_v2", "list_multipart_uploads", "get_bucket_acl":
            with self.subTest(call), self.refused(404, "NoSuchBucket"):
                getattr(self.s3, call)(Bucket=self.bucket)

    def test_buckets_come_in_pages_in_order_of_name(self) -> None:
        names = ["paged", "paged-a", "paged.b", "paged0", "pagedz"]
        for name in names:
            self.s3.create_bucket(Bucket=name)
        for size in 1, 2, 5:
            found: list[str] = []
            token = [""]
            while token:
                query = f"continuation-token={token[0]}&max-buckets={size}&prefix=paged"
                answer = self.broker.ask("GET", f"/?{query}")
                page = texts(answer, "{*}Buckets/{*}Bucket/{*}Name")
                self.assertEqual(page, names[len(found) :][:size])
                found += page
                token = texts(answer, "{*}ContinuationToken")
            self.assertEqual(found, names)

    def test_a_key_sees_and_changes_only_its_buckets(self) -> None:
        other = self.new_bucket()
        writer, reader = Key("WRITER", "w" * 40), Key("READER", "r" * 40)
        keys = f"WRITER {writer.secret} read-write {self.bucket}\nREADER {reader.secret} read-only"
        broker = self.cluster.add_broker(keys=keys)
        self.assertEqual(self.names(broker.client(writer)), [self.bucket])
        for key, method, target in [
            (writer, "GET", f"/{other}"),
            (writer, "GET", f"/{other}?uploads"),
            (writer, "PUT", "/another"),
            (writer, "DELETE", f"/{other}"),
            (reader, "PUT", "/another"),
            (reader, "DELETE", f"/{other}"),
            (reader, "POST", f"/{other}?delete"),
            (reader, "POST", f"/{other}/key?uploads"),
        ]:
            with self.subTest(f"{key.access} {method} {target}"):
                self.assert_answer(broker.ask(method, target, key=key), 403, "AccessDenied")

    def test_settings_read_as_those_of_a_plain_bucket(self) -> None:
        self.assertIsNone(self.s3.get_bucket_location(Bucket=self.bucket)["LocationConstraint"])
        self.assertNotIn("Status", self.s3.get_bucket_versioning(Bucket=self.bucket))
        (grant,) = self.s3.get_bucket_acl(Bucket=self.bucket)["Grants"]
        self.assertEqual(grant["Permission"], "FULL_CONTROL")
        for setting, code in [
            ("tagging", "NoSuchTagSet"),
            ("lifecycle", "NoSuchLifecycleConfiguration"),
            ("encryption", "ServerSideEncryptionConfigurationNotFoundError"),
        ]:
            target = f"/{self.bucket}?{setting}"
            self.assert_answer(self.broker.ask("GET", target), 404, code)
            self.assert_answer(self.broker.ask("PUT", target, b"<a/>"), 501, "NotImplemented")

    def test_what_a_bucket_cannot_be_is_refused(self) -> None:
        with self.refused(501, "NotImplemented"):
            enabled = {"Status": "Enabled"}
            self.s3.put_bucket_versioning(Bucket=self.bucket, VersioningConfiguration=enabled)
        for setting in "policy", "object-lock", "cors", "website":
            answer = self.broker.ask("GET", f"/{self.bucket}?{setting}")
            self.assert_answer(answer, 501, "NotImplemented")
        for wish in {"ObjectLockEnabledForBucket": True}, {"ACL": "public-read"}:
            with self.refused(501, "NotImplemented"):
                self.s3.create_bucket(Bucket="wished", **wish)
        with self.refused(400, "IllegalLocationConstraintException"):
            elsewhere = {"LocationConstraint": "eu-west-1"}
            self.s3.create_bucket(Bucket="wished", CreateBucketConfiguration=elsewhere)
        self.assertNotIn("wished", self.names())

    def test_a_public_bucket_gives_objects_and_nothing_else(self) -> None:
        self.put("cat.jpg", b"meow")
        target = f"/{self.bucket}/cat.jpg"
        self.assert_answer(self.broker.send("GET", target), 403, "AccessDenied")
        self.cluster.shoal("bucket", "public", self.bucket)
        self.assertEqual(self.broker.send("GET", target).body, b"meow")
        for query in "", "?list-type=2", "?versions", "?uploads", "?acl", "/cat.jpg?uploadId=1":
            answer = self.broker.send("GET", f"/{self.bucket}{query}")
            self.assert_answer(answer, 403, "AccessDenied")
        self.cluster.shoal("bucket", "private", self.bucket)
        self.assert_answer(self.broker.send("GET", target), 403, "AccessDenied")

    def test_an_acl_can_only_be_confirmed(self) -> None:
        self.put("key")
        key = {"Bucket": self.bucket, "Key": "key"}
        self.s3.put_object_acl(**key, ACL="private")
        with self.refused(404, "NoSuchKey"):
            self.s3.get_object_acl(Bucket=self.bucket, Key="absent")
        with self.refused(501, "NotImplemented"):
            self.s3.put_object_acl(**key, AccessControlPolicy={"Grants": []})
        self.cluster.shoal("bucket", "public", f"s3://{self.bucket}")
        grants = self.s3.get_object_acl(**key)["Grants"]
        self.assertEqual([grant["Permission"] for grant in grants], ["FULL_CONTROL", "READ"])
        with self.refused(501, "NotImplemented"):
            self.s3.put_object_acl(**key, ACL="private")

    def test_the_command_takes_only_a_bucket(self) -> None:
        self.put("folder/file")
        self.assertIn(b"absent", self.cluster.shoal("bucket", "public", "absent", status=1))
        for name in f"{self.bucket}/folder", "/":
            self.assertIn(b"top-level", self.cluster.shoal("bucket", "public", name, status=2))
        self.assertIn(b"public", self.cluster.shoal("bucket", "pubic", self.bucket, status=2))


class Listings(Case):
    def pages(self, call: str, size: int, **query: str) -> list[Page]:
        pages = self.s3.get_paginator(call).paginate(Bucket=self.bucket, MaxKeys=size, **query)
        return [page_of(page) for page in pages]

    def random_text(self, longest: int) -> str:
        return "".join(self.random.choices("ab-//0é", k=self.random.randint(0, longest)))

    def put_random_keys(self, count: int) -> set[str]:
        keys: set[str] = set()
        while len(keys) < count:
            key = self.random_text(6)
            clash = any(f"{key}/".startswith(f"{k}/") or k.startswith(f"{key}/") for k in keys)
            if key and not clash and "//" not in f"/{key}":
                self.put(key)
                keys.add(key)
        return keys

    def test_every_listing_agrees_with_a_model(self) -> None:
        keys = self.put_random_keys(50)
        starts = {
            "list_objects": "Marker",
            "list_objects_v2": "StartAfter",
            "list_object_versions": "KeyMarker",
        }
        for _ in range(3000 if FULL else 90):
            call = self.random.choice(list(starts))
            prefix, after = self.random_text(2), self.random.choice(["", self.random_text(4)])
            delimiter = self.random.choice(["", "/", "/", "-", "a/", "é", "ab"])
            size = self.random.choice([2, 7, 1000])
            query = {"Prefix": prefix, "Delimiter": delimiter, starts[call]: after}
            items = expected_items(keys, prefix, delimiter, after)
            expected: list[Page] = []
            for start in range(0, max(len(items), 1), size):
                page = items[start : start + size]
                rolled = [i for i in page if delimiter and delimiter in i[len(prefix) :]]
                expected.append(([i for i in page if i not in rolled], rolled))
            self.assertEqual(self.pages(call, size, **query), expected, (call, query))

    def test_entries_describe_their_objects(self) -> None:
        self.put("file", b"12345")
        self.put("folder/")
        self.cluster.shoal("put", "-", f"/{self.bucket}/other", input=b"abc")
        folder = self.scratch()
        (folder / "pointer").symlink_to("file")
        self.cluster.shoal("put", "-r", f"{folder}/.", f"/{self.bucket}")
        entries = self.s3.list_objects_v2(Bucket=self.bucket, FetchOwner=True)["Contents"]
        self.assertEqual([entry["Size"] for entry in entries], [5, 0, 3, 0])
        for entry in entries:
            head = self.s3.head_object(Bucket=self.bucket, Key=entry["Key"])
            self.assertEqual(entry["ETag"], head["ETag"])
            self.assertEqual(entry["LastModified"], head["LastModified"])
            self.assertIn("ID", entry["Owner"])
        self.assertNotIn("Owner", self.s3.list_objects_v2(Bucket=self.bucket)["Contents"][0])
        versions = self.s3.list_object_versions(Bucket=self.bucket)["Versions"]
        self.assertEqual({(v["VersionId"], v["IsLatest"]) for v in versions}, {("null", True)})

    def test_a_folder_stays_only_if_it_was_asked_for(self) -> None:
        for key in "marked/", "marked/file", "implied/deep/file":
            self.put(key, b"" if key.endswith("/") else b"data")
        listed = self.s3.list_objects_v2(Bucket=self.bucket, Prefix="marked/", Delimiter="/")
        self.assertEqual([entry["Size"] for entry in listed["Contents"]], [0, 4])
        self.s3.delete_object(Bucket=self.bucket, Key="marked/file")
        self.cluster.shoal("rm", f"/{self.bucket}/implied/deep/file")
        self.assertEqual(self.pages("list_objects_v2", 9, Delimiter="/"), [([], ["marked/"])])
        self.assertEqual(self.pages("list_objects_v2", 9), [(["marked/"], [])])

    def test_hard_names_come_back_exactly(self) -> None:
        keys = sorted(["a b+c%20", "<&>\"'", "line\r\nbreak", " lead ", "\u4e2d\U0001f41f"])
        for key in keys:
            self.put(key)
        self.assertEqual(texts(self.broker.ask("GET", f"/{self.bucket}"), ".//{*}Key"), keys)
        names = sorted([b"\x01", b"\xff\xfe", *(key.encode() for key in keys)])
        for name in names[0], names[-1]:
            path = f"/{self.bucket}/{name.decode(errors='surrogateescape')}"
            self.cluster.shoal("put", "-", path, input=b"")
        answer = self.broker.ask("GET", f"/{self.bucket}?encoding-type=url")
        self.assertEqual([unquote_to_bytes(key) for key in texts(answer, ".//{*}Key")], names)

    def test_a_page_holds_at_most_a_thousand(self) -> None:
        folder = self.scratch()
        for number in range(1005):
            (folder / f"x-{number:04}").touch()
        (folder / "y").touch()
        self.cluster.shoal("put", "-r", f"{folder}/.", f"/{self.bucket}")
        self.assertEqual([len(keys) for keys, _ in self.pages("list_objects", 5000)], [1000, 6])
        self.assertEqual(self.pages("list_objects_v2", 2, Delimiter="-"), [(["y"], ["x-"])])
        nothing = self.s3.list_objects_v2(Bucket=self.bucket, MaxKeys=0)
        self.assertEqual((nothing["KeyCount"], nothing["IsTruncated"]), (0, False))

    def test_bad_arguments_are_named(self) -> None:
        for query in [
            "max-keys=many",
            "max-keys=-1",
            "max-keys=2147483648",
            "encoding-type=base64",
            "list-type=3",
            "list-type=2&continuation-token=made-up",
            "versions&version-id-marker=null",
            "versions&key-marker=a&version-id-marker=3",
        ]:
            with self.subTest(query):
                answer = self.broker.ask("GET", f"/{self.bucket}?{query}")
                self.assert_answer(answer, 400, "InvalidArgument")

    def test_a_prefix_that_no_path_has_lists_nothing(self) -> None:
        self.put("a/b")
        for prefix in "/", "a//", "../", "a/./", "a/b/", "x" * 5000:
            for delimiter in "", "/":
                pages = self.pages("list_objects_v2", 9, Prefix=prefix, Delimiter=delimiter)
                self.assertEqual(pages, [([], [])], prefix)


class DeletingMany(Case):
    def delete(self, *objects: dict[str, str], quiet: bool = False) -> Any:
        request = {"Objects": list(objects), "Quiet": quiet}
        return self.s3.delete_objects(Bucket=self.bucket, Delete=request)

    def post(self, document: str) -> Answer:
        digest = base64.b64encode(hashlib.md5(document.encode()).digest()).decode()
        target = f"/{self.bucket}?delete"
        return self.broker.ask("POST", target, document.encode(), {"Content-MD5": digest})

    def remaining(self) -> list[str]:
        return page_of(self.s3.list_objects_v2(Bucket=self.bucket))[0]

    def test_just_the_named_keys_go(self) -> None:
        for key in "a/", "a/1", "a/2", "b/1", " <&> ":
            self.put(key)
        named = ["a/", "a/1", " <&> ", "absent", "b", "b//1", "a/2/", "a/../b/1", "a/1"]
        reply = self.delete(*({"Key": key} for key in named))
        self.assertEqual([entry["Key"] for entry in reply["Deleted"]], named)
        self.assertEqual(self.remaining(), ["a/2", "b/1"])

    def test_a_quiet_reply_has_only_the_failures(self) -> None:
        self.put("old")
        self.put("kept")
        objects = {"Key": "old", "VersionId": "null"}, {"Key": "kept", "VersionId": "7"}
        reply = self.delete(*objects, quiet=True)
        self.assertNotIn("Deleted", reply)
        failures = [(error["Key"], error["Code"]) for error in reply["Errors"]]
        self.assertEqual(failures, [("kept", "NoSuchVersion")])
        self.assertEqual(self.remaining(), ["kept"])

    def test_an_etag_is_a_condition(self) -> None:
        etag = self.put("same", b"1")["ETag"]
        self.put("changed", b"2")
        objects = (f"<Object><Key>{k}</Key><ETag>{etag}</ETag></Object>" for k in self.remaining())
        answer = self.post(f"<Delete>{''.join(objects)}</Delete>")
        self.assertEqual(texts(answer, "{*}Error/{*}Code"), ["PreconditionFailed"])
        self.assertEqual(self.remaining(), ["changed"])

    def test_a_thousand_is_the_most(self) -> None:
        objects = [{"Key": f"{number:01000}"} for number in range(1001)]
        self.assertEqual(len(self.delete(*objects[:1000])["Deleted"]), 1000)
        with self.refused(400, "MalformedXML"):
            self.delete(*objects)

    def test_a_thousand_of_the_longest_keys_fit_however_they_are_escaped(self) -> None:
        quotes = "&quot;" * 1021
        listed = "".join(f"<Object><Key>{quotes}{n:03}</Key></Object>" for n in range(1000))
        self.put('"' * 1021 + "999")
        document = f"<Delete><Quiet>true</Quiet>{listed}</Delete>".encode()
        self.assert_answer(self.broker.ask("POST", f"/{self.bucket}?delete", document), 200)
        self.assertNotIn("Contents", self.s3.list_objects(Bucket=self.bucket))

    def test_a_bad_document_deletes_nothing(self) -> None:
        self.put("key")
        good = "<Object><Key>key</Key></Object>"
        for document in [
            "<Delete/>",
            f"<Delete>{good}",
            f"<Remove>{good}</Remove>",
            f"<Delete>{good}<Object/></Delete>",
            f"<Delete>{good}<Objects/></Delete>",
            "<Delete><Object><Key>key</Key><Key>other</Key></Object></Delete>",
            "<Delete><Object><Key>key</Key><IfOlder>1</IfOlder></Object></Delete>",
            '<!DOCTYPE d [<!ENTITY e "key">]><Delete><Object><Key>&e;</Key></Object></Delete>',
            f"<Delete>{good}{'<Quiet>' * 99}{'</Quiet>' * 99}</Delete>",
        ]:
            with self.subTest(document[:80]):
                self.assert_answer(self.post(document), 400, "MalformedXML")
        self.assertEqual(self.remaining(), ["key"])

    def test_the_bucket_must_exist(self) -> None:
        self.s3.delete_bucket(Bucket=self.bucket)
        with self.refused(404, "NoSuchBucket"):
            self.delete({"Key": "key"})
