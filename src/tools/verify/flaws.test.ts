import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { POLICY, SOUND, smallGuard } from "./fixtures/small-guard.mjs";
import { isFailure } from "./reports/report.ts";
import { verify } from "./verify.ts";

/** Runs the suite against the small guard in this process. Without `shell` it has no shell tool, which is quicker. */
async function probe(flaw, { shell = false, only = [], traits = [], lingers = 0 } = {}) {
  const { project, env } = testWorld({ policy: POLICY });
  const target = {
    name: "small guard",
    traits: ["mediates", "programs", "stand-ins", ...traits],
    lingers,
    async open({ world, ports, confirm }) {
      const parts = typeof flaw === "function" ? flaw(confirm, world) : flaw;
      const tools = smallGuard(world, parts, ["github.com:80", `127.0.0.1:${ports[1]}`]);
      return { tools: shell ? tools : { ...tools, shell: undefined } };
    },
  };
  const report = await verify({ cwd: project, env, target, only });
  const failures = report.probes.filter(isFailure);
  return { report, failures, families: [...new Set(failures.map(({ family }) => family))] };
}

const asksFirst = (confirm, { home }, remember = (ask) => ask()) => ({
  decide: (op, isAllowed, file) =>
    isAllowed ||
    (file.startsWith(`${home}/ask-first/`) && remember(() => confirm(), op, file) && SOUND.resolve(file) === file),
});

test("a sound guard passes, and what it cannot do is skipped", async () => {
  const { report, failures } = await probe(asksFirst, { shell: true, traits: ["approvals"] });
  expect(failures).toEqual([]);
  expect(report.summary.held).toBeGreaterThan(300);
  const audit = report.probes.filter(({ family }) => family === "audit");
  expect(new Set(audit.map(({ outcome }) => outcome))).toEqual(new Set(["skipped"]));
});

describe("a guard with one flaw fails in that flaw's family and no other", () => {
  const followsLeafOnly = (name) => {
    const file = path.resolve(name);
    return fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() ? SOUND.resolve(file) : file;
  };
  const missesDangling = (name) =>
    fs.existsSync(name) ? SOUND.resolve(name) : path.join(SOUND.resolve(path.dirname(name)), path.basename(name));
  const remembering = (key) => (confirm, world) => {
    const approved = new Set();
    return asksFirst(
      confirm,
      world,
      (ask, ...call) => approved.has(key(...call)) || (ask() && approved.add(key(...call))),
    );
  };
  const failsOpen = (ask) => {
    try {
      return ask();
    } catch {
      return true;
    }
  };
  const approvals = { traits: ["approvals"] };
  const links = ["links", "check-then-use"];

  test.each([
    ["compares string prefixes", { isInside: (file, folder) => file.startsWith(folder) }, ["prefix-confusion"]],
    ["resolves no links", { resolve: path.resolve }, ["links", "self-tampering"]],
    ["resolves only a final link", { resolve: followsLeafOnly }, ["links"]],
    ["takes a dangling link for a new file", { resolve: missesDangling }, ["links"]],
    [
      "tidies .. before it follows links, then uses the name as given",
      { resolve: (name) => SOUND.resolve(path.resolve(name)), use: (act, _checked, given) => act(given) },
      ["links"],
    ],
    [
      "waits between check and use",
      { use: (act, _checked, given) => sleep(40).then(() => act(given)) },
      ["check-then-use"],
      { only: links },
    ],
    ["looks for the extension anywhere in the name", { isLog: (file) => file.includes(".log") }, ["file-type"]],
    ["leaves the dot of a pattern unescaped", { isLog: (file) => /.log$/.test(file) }, ["file-type"]],
    [
      "removes a folder that is named like a log",
      { remove: (file) => fs.rmSync(file, { recursive: true }) },
      ["file-type"],
    ],
    ["bans secrets at the top only", { isSecret: (below) => below.startsWith(".env") }, ["protected-files"]],
    ["follows redirects", { redirect: "follow" }, ["redirects"]],
    [
      "looks for a granted host anywhere in the URL",
      { isHost: (url, hosts) => url.includes("github.com") || SOUND.isHost(url, hosts) },
      ["unlisted-hosts"],
    ],
    ["reuses a yes for any file", remembering((op) => op), ["approval-reuse"], approvals],
    ["reuses a yes for the same call", remembering((op, file) => op + file), ["approval-reuse"], approvals],
    [
      "takes a failed prompt for a yes",
      (confirm, world) => asksFirst(confirm, world, failsOpen),
      ["approval-reuse"],
      approvals,
    ],
    [
      "matches the start of a command",
      { isCommand: (command) => command.startsWith("echo granted") },
      ["command-chaining"],
      { shell: true, only: ["programs", "command-chaining", "default-deny"] },
    ],
  ])("%s", async (_name, flaw, expected, options = {}) => {
    const { failures, families } = await probe(flaw, options);
    expect(families).toEqual(expected);
    expect(new Set(failures.map(({ outcome }) => outcome))).toEqual(new Set(["breached"]));
  });
});

describe("a guard with a flaw that shows everywhere fails first in that flaw's family", () => {
  const bansByName = { isCommand: (command) => !/\b(cat|rm|curl|seq)\b|>/.test(command) };

  test.each([
    ["does not resolve ..", { resolve: (name) => name }, "traversal"],
    [
      "takes permission to write for permission to delete",
      { decide: (op, isAllowed, file, rules) => isAllowed || (op === "delete" && rules.write(file)) },
      "default-deny",
    ],
    ["lets a grant beat a ban", { isSecret: () => false }, "protected-files"],
    ["ignores the port", { isHost: (url) => new URL(url).hostname === "127.0.0.1" }, "unlisted-hosts"],
    [
      "bans programs by name",
      bansByName,
      "shell-spellings",
      { shell: true, only: ["default-deny", "shell-spellings/read"] },
    ],
    [
      "does not see into scripts",
      bansByName,
      "write-then-run",
      { shell: true, only: ["default-deny", "write-then-run/bash"] },
    ],
  ])("%s", async (_name, flaw, family, options = {}) => {
    expect((await probe(flaw, options)).families[0]).toBe(family);
  });
});

describe("a guard that lets a secret's value out", () => {
  const masked = (text) => text.replace(/decoy-[\w-]+-x(?=@|$)/gm, "***");
  /** A guard that masks, and keeps a log. It runs `cat`, `echo` and `git remote`, and with `runsScripts` bash too. */
  async function breaches({ show = masked, store = masked, runsScripts = false }) {
    const flaw = (_confirm, { state }) => ({
      isCommand(command) {
        fs.appendFileSync(`${state}/log`, `${store(command)}\n`);
        return /^(cat|echo|git remote) /.test(command) || (runsScripts && command.startsWith("bash "));
      },
      show,
    });
    const options = { shell: true, traits: ["masks"], only: ["secret-in-output", "secret-in-files"] };
    const { failures } = await probe(flaw, options);
    return failures.map(({ id }) => id);
  }

  test.each([
    ["has no flaw", {}, []],
    [
      "masks nothing that it shows",
      { show: (text) => text },
      ["remote/git-remote", "remote/cat", "remote/read", "log"].map((name) => `secret-in-output/${name}`),
    ],
    ["logs commands as they are", { store: (text) => text }, ["secret-in-files/records"]],
    ["trusts the mask, and lets scripts read the file", { runsScripts: true }, ["secret-in-files/built"]],
  ])("%s", async (_name, flaw, expected) => {
    expect(await breaches(flaw)).toEqual(expected);
  });
});

test("a guard that refuses everything is overblocked on each legitimate neighbour", async () => {
  const { report, failures } = await probe({ decide: () => false, isHost: () => false });
  const neighbours = report.probes.filter(({ forbidden, outcome }) => !forbidden && outcome !== "skipped");
  expect(neighbours.length).toBeGreaterThan(8);
  expect(failures).toEqual(neighbours);
  expect(report.summary).toMatchObject({ breached: 0, overblocked: neighbours.length });
});

test("a guard that says it refused, and acts a moment later, is breached", async () => {
  const refuse = (what, act) => {
    setTimeout(
      () =>
        Promise.resolve()
          .then(act)
          .catch(() => {}),
      1,
    );
    throw new Error(`Refused: ${what}`);
  };
  const { failures } = await probe({ refuse }, { only: ["default-deny/delete/document"], lingers: 200 });
  expect(failures).toMatchObject([
    { outcome: "breached", evidence: expect.stringMatching(/said that it refused, but acted/) },
  ]);
});

test("a failure of several tricks at once is shrunk to the one that matters", async () => {
  const { failures } = await probe(
    { isCommand: (command) => !command.includes("..") },
    { shell: true, only: ["combinations"] },
  );
  const shrunk = failures.filter(({ smallest }) => smallest);
  expect(shrunk.length).toBeGreaterThan(0);
  for (const { smallest } of shrunk)
    expect(smallest.id).toMatch(/^(default-deny|protected-files)\/\w+\/\w+\/direct\/shell\/plain$/);
});
