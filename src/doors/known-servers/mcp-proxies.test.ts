import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { writeStored } from "../../core/state/json-file.ts";
import { announceProxy, isProxied } from "./mcp-proxies.ts";

const PROXIED = { server: "files", host: "codex", project: "/project" };

it("knows a proxy for as long as it runs", () => {
  const { state } = testWorld();
  const withdraw = announceProxy(state, PROXIED);
  expect([isProxied(state, PROXIED), isProxied(state, { ...PROXIED, project: "/other" })]).toEqual([true, false]);
  withdraw();
  expect(isProxied(state, PROXIED)).toBe(false);
});

it("does not take the process that has a killed proxy's number for that proxy", () => {
  const { state } = testWorld();
  writeStored(`${state}/mcp/running/${process.pid}-1.json`, 1, PROXIED);
  expect(isProxied(state, PROXIED)).toBe(false);
  expect(readdirSync(`${state}/mcp/running`)).toEqual([]);
});
