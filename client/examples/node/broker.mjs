// Stores a file and fetches it through the broker. Run `npm ci`, then `node broker.mjs`.
import { decode, encode } from "@msgpack/msgpack";
import { Request } from "zeromq";

const broker = new Request({ receiveTimeout: 35_000, linger: 0 });
broker.connect(`tcp://${process.env.SHOAL_BROKER ?? "127.0.0.1:7601"}`);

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
