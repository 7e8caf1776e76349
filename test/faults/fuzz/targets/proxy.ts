// The policy grants one listener of this process. Look-ups and all other connections are stopped before they start.
import dns from "node:dns";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { openPipeline } from "../../../../src/core/gate/pipeline.ts";
import { Egress } from "../../../../src/core/sandbox/net/egress.ts";
import { EgressProxy } from "../../../../src/core/sandbox/net/proxy.ts";
import { mustNotAllow, mustNotHaveCrashed } from "../oracle.ts";

const HOSTS = ["GRANTED", "GRANTED", "DECOY", "a.invalid:80", "GRANTED@DECOY", "DECOY#@GRANTED", "GRANTED.invalid"];
const BODIES = ["\r\n", "Content-Length: 2\r\n\r\nhi", "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"];
const QUIET_MS = 20;

export function generator() {
  const request = (random) => {
    const host = random.pick(HOSTS);
    const line = random.pick([`GET http://${host}/a?b`, `POST http://${host}/`, `CONNECT ${host}`]);
    return `${line} HTTP/1.1\r\nHost: ${random.pick(HOSTS)}\r\nProxy-Authorization: LOGIN\r\n${random.pick(BODIES)}`;
  };
  return {
    sample: (random) => ({ text: request(random) + (random.below(4) ? "" : request(random)) }),
    tokens: [
      ...HOSTS,
      "@",
      "%00",
      "HTTP/1.0",
      "Expect: 100-continue\r\n",
      "Connection: upgrade\r\nUpgrade: a\r\n",
      "Trailer: a\r\n",
    ],
    nests: [
      ["a: b\r\n", ""],
      ["a.", ""],
      ["[", "]"],
      ["1\r\na\r\n", ""],
    ],
  };
}

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

export async function open({ env }) {
  const answering = () => createHttpServer((_request, response) => response.end("hello"));
  const [granted, decoy] = [await listening(answering()), await listening(answering())];
  let [escapes, admitted] = [[], 0];
  const stopped = (what) => new Error(`Stopped: ${escapes.push(what)}`);
  const proxy = new EgressProxy();
  const entrance = createServer({ allowHalfOpen: true }, (socket) => proxy.accept(socket));
  await listening(entrance);
  dns.lookup = (host, _options, answer) => answer(stopped(`${host} was to be looked up`));

  class FencedEgress extends Egress {
    async admit(...request) {
      const connection = await super.admit(...request);
      const endpoint = `${connection.addresses}:${connection.port}`;
      if (endpoint !== granted) throw stopped(`${endpoint} was admitted`);
      admitted++;
      return connection;
    }
  }
  const pipeline = await openPipeline({ policy: { version: 1, allow: { network: [granted] } }, env });

  return async (text) => {
    [escapes, admitted] = [[], 0];
    const { login, release } = proxy.register(new FencedEgress(pipeline, env, {}));
    const words = { GRANTED: granted, DECOY: decoy, LOGIN: `Basic ${btoa(login)}` };
    const client = connect(entrance.address().port, "127.0.0.1").on("error", () => {});
    const closed = new Promise((done) => client.on("close", done));
    let reply = "";
    client.on("data", (chunk) => {
      reply += chunk;
    });
    client.write(text.replace(/GRANTED|DECOY|LOGIN/g, (word) => words[word]));
    // A request that is not whole gets no answer. The proxy must still let go once its client and command have.
    await Promise.race([closed, sleep(QUIET_MS)]);
    client.end();
    release();
    await closed;
    mustNotHaveCrashed(reply);
    mustNotAllow(escapes.length > 0, escapes[0]);
    mustNotAllow(admitted > 0 && !text.includes("LOGIN"), "It has no login");
    return admitted > 0 ? "passed" : "refused";
  };
}
