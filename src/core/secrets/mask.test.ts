import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, symlinkSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { loadPolicy } from "../config/policy-loader.ts";
import { Mask, maskFor, masksOf } from "./mask.ts";

const maskOf = (name, value) => new Mask(masksOf([{ name, value, hosts: [] }]));

async function sourcesIn(files, deny = []) {
  const world = testWorld({ policy: { version: 1, extends: ["coding"], deny: { read: deny } }, files });
  const load = async () => ({
    policy: await loadPolicy({ policy: world.policy, cwd: world.project, env: world.env }),
    env: world.env,
  });
  return { world, load, sources: await load() };
}

describe("which values are masked", () => {
  test.each([
    ["DB_PASSWORD", "postgres"],
    ["DB_PASSWORD", "Password"],
    ["API_KEY", "test"],
    ["API_KEY", "xxxxxxxxxxxx"],
    ["APP_NAME", "dashboard"],
    ["REGION", "us-east-1"],
    ["KEY_FILE", "/home/me/Projects/app/dev.key"],
    ["DB_HOST", "db.example.com"],
  ])("not %s=%s", (name, value) => {
    expect(maskOf(name, value).isEmpty).toBe(true);
  });

  test.each([
    ["DB_PASSWORD", "swordfish"],
    ["STRIPE", "x7Kq91Lm"],
    ["PHRASE", "correct horse battery staple"],
  ])("%s=%s", (name, value) => {
    expect(maskOf(name, value).inText(`<${value}>`)).toBe(`<[masked:${name}]>`);
  });
});

test("masks the common spellings of a value", () => {
  const value = 'p@ss "wörd"/<1>!';
  const spellings = [
    value,
    encodeURIComponent(value),
    new URLSearchParams({ a: value }).toString().slice(2),
    JSON.stringify(value).slice(1, -1),
    String.raw`p@ss \"w\u00f6rd\"/<1>!`,
  ];
  expect(spellings.map((text) => maskOf("KEY", value).inText(text))).toEqual(spellings.map(() => "[masked:KEY]"));
  expect(maskOf("DB", "postgres://app:Zq81%21decoy@db/app").inText("Zq81!decoy")).toBe("[masked:DB]");
});

test("masks data at any depth, and gives back the same object where it holds no value", () => {
  const mask = maskOf("KEY", "decoy-4711");
  const clean = { list: ["plain text", 1], bytes: Buffer.of(1) };
  expect(mask.inData(clean)).toBe(clean);
  expect(mask.inData({ a: [{ "decoy-4711": "x decoy-4711" }] })).toEqual({ a: [{ "[masked:KEY]": "x [masked:KEY]" }] });
});

test("knows the logins in git's settings", async () => {
  const basic = btoa("x-access-token:decoy-in-basic");
  const { sources } = await sourcesIn({
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/config": `[remote "origin"]\n\turl = https://dev:decoytoken@git.example.test/a.git\n\tpushurl = ssh://git@git.example.test/a.git
[remote "short"] url = "https://dev:hunter2@git.example.test/b.git" ; note
[http "https://git.example.test/"]\n\textraHeader = AUTHORIZATION: basic ${basic}\n\textraHeader = X-Trace: always-trace-1
[include]\n\tpath = ../more.inc\n`,
    "more.inc": '[url "https://0123456789abcdef0123@git.example.test/"]\n\tinsteadOf = work:\n',
    "~/.gitconfig": "[github]\n\ttoken = decoy-of-user\n",
  });
  const values = ["decoytoken", "dev:hunter2", basic, "decoy-in-basic", "0123456789abcdef0123", "decoy-of-user"];
  expect(values.map((value) => maskFor(sources).inText(value))).toEqual(
    [
      "remote.origin.url",
      "remote.short.url",
      "http.extraheader",
      "http.extraheader",
      "url.insteadof",
      "github.token",
    ].map((name) => `[masked:${name}:login]`),
  );
  const ordinary = "dev ssh://git@git.example.test hunter2 always-trace-1";
  expect(maskFor(sources).inText(ordinary)).toBe(ordinary);
});

test("knows the keys and credentials in banned files, and leaves their plain data", async () => {
  const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
  const account = { type: "service_account", token_uri: "https://login.example.test/token", id: "Zq81decoyLm20" };
  const { world, sources } = await sourcesIn(
    {
      "certs/server.key": key,
      "config/master.key": "5f1d0c7e9a3b4c6d\n",
      "private/credentials.json": JSON.stringify(account),
      "private/people.json": JSON.stringify([{ address: "12 Long Street, Old Town", password: "swordfish" }]),
      "private/db.yaml": "host: database-1.internal.example.test\npassword: 'tuna and rye'\n",
      "open.json": JSON.stringify({ token: "open-to-all-1" }),
      "~/elsewhere": "outside-4711\n",
    },
    ["private"],
  );
  symlinkSync(world.path("~/elsewhere"), world.path("link.key"));
  const mask = maskFor(sources);
  const [begin, line] = key.split("\n");
  expect(mask.inData([line, "5f1d0c7e9a3b4c6d", account.id, "swordfish", "tuna and rye"])).toEqual(
    [
      "certs/server.key",
      "config/master.key",
      "private/credentials.json:id",
      "private/people.json:password",
      "private/db.yaml:password",
    ].map((name) => `[masked:${name}]`),
  );
  const ordinary = [
    begin,
    account.type,
    account.token_uri,
    "12 Long Street, Old Town",
    "open-to-all-1",
    "outside-4711",
  ];
  expect(mask.inData(ordinary)).toEqual(ordinary);
});

test.each([false, true])(
  "knows the values of dotenv files, and not their plain settings (one call: %s)",
  async (oneCall) => {
    const { sources } = await sourcesIn({
      "api/.env":
        'export KEY="first-4711\\nsecond-4711"\nDB=postgres://app:Zq81decoy@db/app\nSITE=https://www.example.test/shop\n',
      ".npmrc": "//registry.example.test/:_authToken=third-4711\n",
    });
    const text = maskFor({ ...sources, oneCall }).inText(
      "second-4711 Zq81decoy third-4711 https://www.example.test/shop",
    );
    expect(text).toBe("[masked:KEY] [masked:DB] [masked:_authToken] https://www.example.test/shop");
  },
);

test("follows files as they come and change, and a one-call process finds the far ones by an earlier search", async () => {
  const { world, sources, load } = await sourcesIn({ "z/deep/far.key": "far-away-4711" });
  for (let count = 0; count < 80; count++) mkdirSync(world.path(`folder-${count}`));
  expect(maskFor(sources).inText("far-away-4711")).toBe("[masked:z/deep/far.key]");
  world.write("new.key", "first-4711");
  expect(maskFor(sources).inText("first-4711")).toBe("[masked:new.key]");
  world.write("new.key", "other-4711");
  expect(maskFor(sources).inText("other-4711")).toBe("[masked:new.key]");
  expect(maskFor({ ...(await load()), oneCall: true }).inText("far-away-4711")).toBe("[masked:z/deep/far.key]");
});

test("a checked mask follows the files that it came from and the root, and a fresh one all near folders", async () => {
  const { world, sources } = await sourcesIn({ "api/.env": "KEY=first-4711", "web/a": "", "~/.npmrc": "fund=false" });
  for (const [freshness, file, text] of [
    ["checked", "api/.env", "KEY=other-4711"],
    ["checked", "~/.npmrc", "_auth=third-4711"],
    ["checked", ".env", "KEY=fourth-4711"],
    ["fresh", "web/.env", "KEY=fifth-4711"],
  ]) {
    // Files that are newer than their timestamps' grain are read again anyway.
    await setTimeout(40);
    expect(maskFor(sources).inText(text)).toBe(text);
    world.write(file, text);
    expect(maskFor(sources, freshness).inText(text)).toMatch(/=\[masked:\w+\]$/);
  }
});
