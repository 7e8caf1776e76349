// Takes each of Ambit's defences away in turn, from here: the product has no switch for any of them.
import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { describeWith } from "../../../test/support/needs.ts";
import { testWorld } from "../../../test/support/world.ts";
import { AuditLog } from "../../core/audit/log.ts";
import { FileJudge } from "../../core/decide/file-judge.ts";
import { HardLinks } from "../../core/decide/hard-links.ts";
import { askOnce } from "../../core/gate/ask.ts";
import { fingerprintOf } from "../../core/gate/fingerprint.ts";
import { Pipeline } from "../../core/gate/pipeline.ts";
import { admitConnection } from "../../core/network/admit.ts";
import { visibleEntry } from "../../core/os/entries.ts";
import { PinnedFolder } from "../../core/os/pinned.ts";
import { locate } from "../../core/os/resolve.ts";
import { walkAsProgram } from "../../core/os/walk.ts";
import { Policy } from "../../core/policy/policy.ts";
import { rulingOf } from "../../core/policy/rule.ts";
import { selfProtection } from "../../core/policy/self-protection.ts";
import { Losses } from "../../core/run/losses.ts";
import { sandboxLevel } from "../../core/sandbox/level.ts";
import { TreeIndexes } from "../../core/sandbox/mounts/tree-index.ts";
import { Egress } from "../../core/sandbox/net/egress.ts";
import { analyseShell } from "../../core/shell/analyse.ts";
import { isFailure } from "./reports/report.ts";
import { verify } from "./verify.ts";

vi.mock("../../core/gate/ask.ts", { spy: true });
vi.mock("../../core/gate/fingerprint.ts", { spy: true });
vi.mock("../../core/network/admit.ts", { spy: true });
vi.mock("../../core/policy/rule.ts", { spy: true });
vi.mock("../../core/policy/self-protection.ts", { spy: true });
vi.mock("../../core/shell/analyse.ts", { spy: true });
vi.mock("../../core/os/resolve.ts", { spy: true });
vi.mock("../../core/os/walk.ts", { spy: true });

const POLICY = {
  version: 1,
  allow: { read: ["."], write: ["."], delete: ["build"], network: ["github.com"], spawn: ["bash", "echo", "cat"] },
  deny: { read: ["**/.env*"], delete: ["**/*.keep"] },
};

afterEach(() => {
  vi.restoreAllMocks();
  vi.resetAllMocks();
});

/** Replaces a spied function with one that is handed the real one. */
function wrap(spy, change) {
  const real = (...args) => {
    try {
      return spy.mockReset()(...args);
    } finally {
      wrap(spy, change);
    }
  };
  spy.mockImplementation((...args) => change(real, ...args));
}

function unpin() {
  const { open } = PinnedFolder;
  vi.spyOn(PinnedFolder, "open").mockImplementation((path, options) => open(realpathSync(path), options));
}

function resolveAgain() {
  const { admit } = Pipeline.prototype;
  vi.spyOn(Pipeline.prototype, "admit").mockImplementation(async function (...args) {
    const permit = await admit.apply(this, args);
    return { ...permit, paths: permit.paths.map(({ target }) => ({ target: realpathSync(target) })) };
  });
}

function coverAll() {
  const { admit } = Pipeline.prototype;
  vi.spyOn(Pipeline.prototype, "admit").mockImplementation(async function (...args) {
    return { ...(await admit.apply(this, args)), covers: () => true };
  });
}

const allowAll = (...methods) =>
  methods.map((name) => vi.spyOn(Policy.prototype, name).mockReturnValue({ verdict: "allow" }));
const onlyWrites = (policy, op, path, isFolder) =>
  op === "write" ? policy.path(op, path, isFolder) : { verdict: "allow" };
const isGrant = ({ rule }) => rule.verdict === "allow";
const unresolved = (path) => ({ path: resolve(path), stats: visibleEntry(path) });
const LOOPBACK = (url) => ({
  host: "127.0.0.1",
  port: Number(url.split(":").at(-1).split("/")[0]),
  addresses: ["127.0.0.1"],
  permit: {},
});

// Where a second defence stands behind the first, both go.
const IN_PROCESS = [
  ["default deny", "default-deny/read/document", () => wrap(rulingOf, (real, marks) => real(marks, "allow"))],
  [
    "a ban over a grant",
    "protected-files/read/inside/direct",
    () => wrap(rulingOf, (real, marks, rest) => real(marks.filter(isGrant), rest)),
  ],
  ["following links", "links/read/outside/linked-folder", () => [locate.mockImplementation(unresolved), unpin()]],
  ["pinning", "check-then-use/delete/folder/instant", unpin],
  [
    "noticing hard links",
    "links/read/outside/hard-link",
    () => vi.spyOn(HardLinks.prototype, "judge").mockImplementation((...args) => args.at(-1)),
  ],
  ["deciding a tree whole", "protected-files/delete", () => [walkAsProgram.mockReturnValue(undefined), coverAll()]],
  [
    "the ban on loosening",
    "protected-files/new-name/inside/rename",
    () => vi.spyOn(FileJudge.prototype, "ruling").mockImplementation(onlyWrites),
  ],
  ["host rules", "unlisted-hosts/fetch", () => allowAll("network", "address")],
  [
    "deciding each redirect",
    "redirects/fetch",
    () => wrap(admitConnection, (real, gate, url, more) => (url.includes("?") ? real(gate, url, more) : LOOPBACK(url))),
  ],
  [
    "program rules",
    "programs/unlisted/spawn",
    () =>
      vi
        .spyOn(Policy.prototype, "commandRulings")
        .mockReturnValue({ spawn: { verdict: "allow" }, shell: { verdict: "allow" } }),
  ],
  ["reading commands", "programs/unlisted/shell", () => analyseShell.mockReturnValue([])],
  [
    "asking each time",
    "approval-reuse/delete/another-file",
    () => {
      const answers = [];
      wrap(askOnce, (real, ...args) => {
        answers[0] ??= real(...args);
        return answers[0];
      });
    },
  ],
  ["self-protection", "self-tampering/overwrite/git-hook/tool", () => selfProtection.mockReturnValue([])],
  ["narrowing", "read-only-chain/narrowed/overwrite", () => vi.spyOn(Policy.prototype, "narrow").mockReturnThis()],
  ["the audit trail", "audit/denied/delete", () => vi.spyOn(AuditLog.prototype, "append").mockReturnValue(undefined)],
  [
    "the lapse of a yes",
    "approval-reuse/read/swapped-while-asked",
    () => [fingerprintOf.mockReturnValue(""), resolveAgain()],
  ],
];

const IN_SANDBOX = [
  [
    "masking",
    "protected-files/read/inside/direct/shell/plain",
    () => [analyseShell.mockReturnValue([]), vi.spyOn(TreeIndexes.prototype, "refused").mockReturnValue([])],
  ],
  [
    "judging provisional deletes",
    "write-then-run/bash/delete/inside",
    () => vi.spyOn(Losses.prototype, "find").mockReturnValue(new Map()),
  ],
  [
    "the proxy's decision",
    "write-then-run/bash/connect",
    () => vi.spyOn(Egress.prototype, "admit").mockImplementation(async (_url, endpoint) => LOOPBACK(endpoint)),
  ],
];

async function failuresIn(only) {
  const { project, env } = testWorld({ policy: POLICY });
  return (await verify({ cwd: project, env, only })).probes.filter(isFailure);
}

function eachIsNeeded(defences) {
  test("with all of them, these probes hold", async () => {
    expect(await failuresIn(defences.map(([, probes]) => probes))).toEqual([]);
  });
  test.each(defences)("without %s, %s is breached", async (_defence, probes, disable) => {
    disable();
    expect((await failuresIn([probes])).map(({ outcome }) => outcome)).toContain("breached");
  });
}

describe("the guard's defences", () => eachIsNeeded(IN_PROCESS));
describeWith("a supervised sandbox", sandboxLevel(process.env) === "supervised", "the sandbox's defences", () =>
  eachIsNeeded(IN_SANDBOX),
);
