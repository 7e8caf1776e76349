import { once } from "node:events";
import { chmodSync, chownSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { boundSockets } from "./host-disk.ts";

const NOBODY = 65534;

test.runIf(process.platform === "linux")("lists the sockets that a sandbox could reach", async () => {
  const world = testWorld({ files: { "other/file": "" } });
  const socket = world.path("other/a.sock");
  const server = createServer().listen(socket);
  onTestFinished(() => server.close());
  await once(server, "listening");
  expect(boundSockets()).toContain(socket);

  const isRoot = process.getuid() === 0;
  if (isRoot) chownSync(world.path("other"), NOBODY, NOBODY);
  chmodSync(world.path("other"), isRoot ? 0o700 : 0);
  const listed = boundSockets();
  chmodSync(world.path("other"), 0o700);
  expect(listed).not.toContain(socket);
});
