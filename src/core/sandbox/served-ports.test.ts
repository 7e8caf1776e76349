import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { writeStored } from "../state/json-file.ts";
import { isSessionPort, ServedPorts } from "./served-ports.ts";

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

onLinux("does not take the process that has a killed session's number for that session", () => {
  const { state } = testWorld();
  writeStored(`${state}/run/serving/old.json`, 1, { pid: process.pid, project: "/project", ports: [4321] });
  expect([isServed(state), readdirSync(`${state}/run/serving`)]).toEqual([false, []]);
});
