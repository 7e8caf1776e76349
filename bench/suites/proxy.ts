import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { createGuard } from "../../dist/index.js";
import { selfSigned } from "../../test/support/certificate.ts";
import { makeWorld } from "../../test/support/world.ts";
import { type Row, race } from "../measure.ts";

const LARGE = crypto.getRandomValues(Buffer.alloc(1 << 16));
const WORK = [
  { name: "100 MB", path: "/1600" },
  { name: "200 requests", path: "/0?[1-200]" },
];

/** A confined curl over HTTPS. On loopback no network time hides the proxy's own, so these are the worst ratios. */
export default async function* proxying(): AsyncGenerator<Row> {
  const [world, site] = [makeWorld(), makeWorld()];
  const server = createServer(selfSigned(site), async ({ url = "" }, response) => {
    for (let left = Number.parseInt(url.slice(1), 10); left > 0; left--)
      if (!response.write(LARGE)) await once(response, "drain");
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `localhost:${(server.address() as AddressInfo).port}`;
  const env = { ...world.env, API: "decoy-value-7c41e0-5d92", SSL_CERT_FILE: site.path("cert") };
  const policies = {
    plain: { allow: { network: [host] } },
    "rules on another host": { allow: { network: [host, { match: "api.invalid", methods: ["GET"] }] } },
    "opened for methods": { allow: { network: [{ match: host, methods: ["GET"] }] } },
    "opened for a secret": { allow: { network: [host] }, secrets: { API: { hosts: [host] } } },
  };
  const guards = await Promise.all(
    Object.values(policies).map((more) =>
      createGuard({ policy: { version: 1, extends: ["ci"], ...more }, cwd: world.project, env }),
    ),
  );
  try {
    for (const { name, path } of WORK) {
      const contenders = guards.map((guard) => async () => {
        const { exitCode, stderr } = await guard.shell(`curl -fsS 'https://${host}${path}' >/dev/null`);
        if (exitCode !== 0) throw new Error(stderr);
      });
      const [theirs = 0, ...times] = await race(contenders, { rounds: 5, warmUp: 1 });
      for (const [index, kind] of Object.keys(policies).slice(1).entries()) {
        const row = { work: `proxy, ${name}, ${kind}`, beside: "a policy with no such rule", theirs };
        yield { ...row, ours: times[index] ?? 0, ...(index === 0 && { target: 1 / 1.1 }) };
      }
    }
  } finally {
    server.close().closeAllConnections();
    await Promise.all(guards.map((guard) => guard.close()));
    await Promise.all([world.remove(), site.remove()]);
  }
}
