import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { writeStored } from "../state/json-file.ts";
import { isSessionPort, leadsIntoSandbox, ServedPorts } from "./served-ports.ts";

const onLinux = it.runIf(process.platform === "linux");
const isServed = (state, project = "/project") => isSessionPort(state, project, "localhost:4321", false);

onLinux("knows a session's port while it is announced, each time", () => {
  const { state } = testWorld();
  const served = new ServedPorts(state);
  for (let round = 0; round < 2; round++) {
    for (const ports of [[], [4321]]) served.announce("/project", ports);
    expect([isServed(state), isServed(state, "/other")]).toEqual([true, false]);
    served.announce("/project", undefined);
    expect([readdirSync(`${state}/run/serving`), isServed(state)]).toEqual([[], false]);
  }
});

onLinux("knows a forwarder from the moment it listens", async () => {
  const { state } = testWorld();
  const forwarder = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => forwarder.close());
  await once(forwarder, "listening");
  const { port } = forwarder.address();
  const served = new ServedPorts(state);
  served.announce("/project", []);
  expect(isSessionPort(state, "/project", `localhost:${port}`, false)).toBe(false);
  served.announce("/project", [], { opening: [port] });
  expect(isSessionPort(state, "/project", `localhost:${port}`, false)).toBe(true);
  expect(leadsIntoSandbox(state, ["127.0.0.1"], port)).toBe(true);
  served.announce("/project", undefined);
});

onLinux("does not take the process that has a killed session's number for that session", () => {
  const { state } = testWorld();
  writeStored(`${state}/run/serving/old.json`, 1, { pid: process.pid, project: "/project", ports: [4321] });
  expect([isServed(state), readdirSync(`${state}/run/serving`)]).toEqual([false, []]);
});
