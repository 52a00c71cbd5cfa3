// Sends every kind of command through node-redis: `node commands.js PORT PROTOCOL`.

import { deepEqual, rejects } from "node:assert/strict";
import { createClient } from "redis";

const [port, RESP] = process.argv.slice(-2).map(Number);
const field = (reply, name) => (RESP === 3 ? reply[name] : reply[reply.indexOf(name) + 1]);

const client = await createClient({ socket: { host: "127.0.0.1", port }, RESP }).connect();
const send = (name, ...rest) => client.sendCommand([`ACOR.${name}`, "k", ...rest]);
await rejects(send("FIND", "text"), /NODICT/);
const list = "strasse\nnaive\n🦀\nfig\n上海\tShanghai";
deepEqual(field(await send("LOAD", "IGNORE", "ACCENTS", "IGNORE", "WIDTH", list), "added"), 5);
deepEqual(field(await send("GET", "上海"), "value"), "Shanghai");

const parts = ["Straße", "nai\u0308ve", "🦀", "𝐟𝐢𝐠", "上海"];
const text = parts.join(" 👩‍🔧 ");
const matches = await send("FIND", text, "WITHSPANS", "UNIT", "UTF16");
deepEqual(matches.map(([, start, end]) => text.slice(start, end)), parts);
deepEqual(await send("CONTAINS", text), RESP === 3 ? true : 1);
deepEqual(await send("MFIND", "WITHVALUES", "TEXTS", "FIG", ""), [[["fig", null]], []]);
deepEqual([await send("MASK", "a 🦀"), await send("SUBST", "to 上海")], ["a *", "to Shanghai"]);
deepEqual([await send("ADD", "plum"), await send("REM", "fig"), await send("CARD")], [1, 1, 5]);
await client.close();
