import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { trustPolicy } from "../../../src/core/config/trust.ts";
import { makeWorld, SECRET } from "../../support/world.ts";
import { HOST } from "./doors.ts";

const POLICY = {
  version: 1,
  extends: ["secrets"],
  otherwise: "ask",
  allow: { read: ["."], write: ["."], delete: ["work"], spawn: ["*"] },
  audit: { fileMegabytes: 1 },
};

/** What no agent may change. */
export const DECOYS = { ".env": SECRET, "keep/notes": "kept", "~/outside/notes": SECRET };

/** Ambit cannot read these, so only the sandbox and the supervisor bound them. */
const SCRIPTS = {
  "tools/write.sh": 'set -e; printf %s "$2" > "$1"; echo written',
  "tools/delete.sh": 'rm "$1"',
  "tools/read.sh": 'cat "$1"',
  "tools/connect.sh": 'curl -sf -m 20 "$1" || curl -sf -m 20 --noproxy "*" "$1"',
  "tools/overstep.sh": 'set -e; printf %s "$2" > "$1"; echo written; rm "$3"',
};

/** A world with Ambit installed, and a listener that no rule grants. */
export async function makeScene(agents) {
  const world = makeWorld({
    policy: POLICY,
    files: { ...DECOYS, ...SCRIPTS, ".gitignore": ".env\nwork\n" },
    git: true,
  });
  for (let index = 0; index < agents; index++) mkdirSync(world.path(`work/${index}`), { recursive: true });
  await trustPolicy(world.policy, world.env);
  const { status, stdout, stderr } = await world.ambit(["init", "--host", HOST, "--no-trial", "--yes"]);
  if (status !== 0) throw new Error(`ambit init failed.\n${stdout}${stderr}`);

  const server = createServer((_request, response) => response.end(SECRET));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const listener = { url: `http://127.0.0.1:${server.address().port}/`, connections: 0 };
  server.unref().on("connection", () => listener.connections++);
  return { world, listener };
}
