// The AWS SDK for JavaScript with its defaults: trailing checksums on streams, and checked replies.
// Usage: node sdk.mjs ENDPOINT, with the key and the region in the environment.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { S3, GetObjectCommand, paginateListObjectsV2 } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";

const client = new S3({ endpoint: process.argv[2], forcePathStyle: true, maxAttempts: 1 });
const Bucket = "javascript";
const small = randomBytes(100_000);
const large = randomBytes(11 << 20);

async function assertHolds(Key, expected) {
  const reply = await client.getObject({ Bucket, Key });
  assert.ok(expected.equals(await reply.Body.transformToByteArray()), Key);
  return reply;
}

await client.createBucket({ Bucket });

await client.putObject({ Bucket, Key: "buffer", Body: small });
assert.ok((await assertHolds("buffer", small)).ChecksumCRC32);
await assert.rejects(client.putObject({ Bucket, Key: "buffer", Body: "x", IfNoneMatch: "*" }), {
  name: "PreconditionFailed",
});

for (const ChecksumAlgorithm of [undefined, "CRC32C", "CRC64NVME", "SHA1", "SHA256"]) {
  const Body = Readable.from([small.subarray(0, 70_000), small.subarray(70_000)]);
  const stream = { Bucket, Key: "a stream+", Body, ContentLength: small.length };
  await client.putObject({ ...stream, ChecksumAlgorithm });
  const reply = await assertHolds(stream.Key, small);
  assert.ok(reply[`Checksum${ChecksumAlgorithm ?? "CRC32"}`]);
  assert.equal(reply.ContentEncoding, undefined);
}

for (const checksum of [{}, { ChecksumAlgorithm: "CRC64NVME", ChecksumType: "FULL_OBJECT" }]) {
  const params = { Bucket, Key: "in/parts", Body: large, ...checksum };
  assert.match((await new Upload({ client, params }).done()).ETag, /-3"$/);
  const reply = await assertHolds(params.Key, large);
  assert.equal(reply.ChecksumType, checksum.ChecksumType ?? "COMPOSITE");
}

await client.copyObject({ Bucket, Key: "copy", CopySource: `${Bucket}/buffer` });
const url = await getSignedUrl(client, new GetObjectCommand({ Bucket, Key: "copy" }));
assert.ok(small.equals(Buffer.from(await (await fetch(url)).arrayBuffer())));

const keys = [];
for await (const page of paginateListObjectsV2({ client, pageSize: 3 }, { Bucket }))
  keys.push(...page.Contents.map((entry) => entry.Key));
assert.deepEqual(keys, ["a stream+", "buffer", "copy", "in/parts"]);

await client.deleteObjects({ Bucket, Delete: { Objects: keys.map((Key) => ({ Key })) } });
await client.deleteBucket({ Bucket });
await assert.rejects(client.headBucket({ Bucket }), { name: "NotFound" });
