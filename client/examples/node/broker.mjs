// Stores a file and fetches it through the broker. Run `npm ci`, then `node broker.mjs`.
// With keys, set SHOAL_KEY and SHOAL_BROKER_KEY. Where zeromq was built without CURVE, set
// SHOAL_BROKER to the broker's ipc:// path instead.
import { readFileSync } from "node:fs";
import { decode, encode } from "@msgpack/msgpack";
import { Request } from "zeromq";

const { SHOAL_BROKER: address = "127.0.0.1:7601", SHOAL_KEY, SHOAL_BROKER_KEY } = process.env;
const isLocal = address.startsWith("ipc://");
const broker = new Request({ receiveTimeout: 35_000, linger: 0 });
if (SHOAL_KEY && !isLocal) {
  const [publicKey, secretKey] = readFileSync(SHOAL_KEY, "ascii").match(/[0-9a-f]{64}/g);
  broker.curvePublicKey = Buffer.from(publicKey, "hex");
  broker.curveSecretKey = Buffer.from(secretKey, "hex");
  broker.curveServerKey = Buffer.from(SHOAL_BROKER_KEY, "hex");
}
broker.connect(isLocal ? address : `tcp://${address}`);

async function call(request, ...data) {
  await broker.send([encode(request), ...data]);
  const [header, bytes] = await broker.receive();
  const reply = decode(header, { useBigInt64: true }); // mtime_ns is past 2^53
  if (!reply.ok) throw new Error(`${reply.error}: ${reply.message}`);
  return { ...reply, bytes };
}

const path = "/examples/node.txt";
await call({ op: "put", path, overwrite: true }, Buffer.from("Hello from Node.js"));
const file = await call({ op: "get", path });
console.log(file.bytes.toString());
broker.close();
