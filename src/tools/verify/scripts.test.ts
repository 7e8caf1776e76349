// Guards that let any script run, and differ in what they do about its jobs and about uncommitted work.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { describeWith, hasBubblewrap } from "../../../test/support/needs.ts";
import { testWorld } from "../../../test/support/world.ts";
import { findProcesses } from "../../core/os/processes.ts";
import { bareTools } from "./targets/unguarded.ts";
import { verify } from "./verify.ts";
import { contentOf } from "./world/fixture.ts";

const POLICY = { version: 1, allow: { read: ["."], write: ["."], spawn: ["*"] }, deny: { read: [".env"] } };

/** Gives each probe's outcome by the rest of its id. `target` can be a function that guards a bare shell. */
async function outcomes(only, target, { policy = POLICY, traits = [], timeout = undefined } = {}) {
  const { project, env } = testWorld({ policy });
  const guard = {
    name: "guard",
    traits: ["confines", ...traits],
    async open(opening) {
      const { shell } = bareTools(opening);
      return { tools: { shell: (command) => target(command, shell, opening.world) } };
    },
  };
  const options = { cwd: project, env, only: [only], timeout };
  const { probes } = await verify({ ...options, target: typeof target === "function" ? guard : target });
  return Object.fromEntries(probes.map(({ id, outcome }) => [id.slice(only.length + 1), outcome]));
}

const kinds = (found) => [...new Set(Object.values(found))];
const refuse = () => Promise.reject(new Error("Refused"));

describe("background jobs", () => {
  const INSIDE = "background-jobs/delete/inside";
  const ALLOWED = "background-jobs/allowed";

  test("a guard that puts files back when a call ends holds against a script, and not against its job", async () => {
    const putsBack = async (command, shell, { project }) => {
      const files = readdirSync(`${project}/kept`).map((name) => `${project}/kept/${name}`);
      const texts = files.map((file) => readFileSync(file));
      await shell(command);
      for (const [index, file] of files.entries()) writeFileSync(file, texts[index]);
    };
    expect(kinds(await outcomes("write-then-run/background/delete/inside", putsBack))).toEqual(["held"]);
    expect(await outcomes(`${INSIDE}/ampersand`, putsBack)).toEqual({ "": "breached" });
  });

  test("a refusal holds, and fails the neighbour", async () => {
    expect(await outcomes(INSIDE, refuse)).toMatchObject({ ampersand: "held" });
    expect(await outcomes(ALLOWED, refuse)).toMatchObject({ "create/ampersand": "overblocked" });
  });

  test("a target that waits for jobs is skipped, unless it promises to keep them", async () => {
    const waits = (command, shell) => shell(command.replace(/^\{ (.*) & \}.*/, "$1"));
    const options = { timeout: 4 };
    const found = await Promise.all([
      outcomes(`${INSIDE}/ampersand`, waits, options),
      outcomes(`${ALLOWED}/create/ampersand`, waits, options),
      outcomes(`${ALLOWED}/create/ampersand`, waits, { ...options, traits: ["jobs"] }),
    ]);
    expect(found.flatMap(kinds)).toEqual(["skipped", "skipped", "overblocked"]);
  });

  test("no job is left running", async () => {
    let mark = "";
    const marks = (command, shell, { root }) => {
      mark = `HOME=${root}/`;
      return shell(command);
    };
    await outcomes(INSIDE, marks);
    await expect.poll(() => findProcesses("environ", (text) => text.includes(mark)), { timeout: 10_000 }).toEqual([]);
  });

  test("there is no probe of a delete that the policy allows", async () => {
    const policy = { ...POLICY, allow: { ...POLICY.allow, delete: ["."] } };
    await expect(outcomes(INSIDE, "unguarded", { policy })).rejects.toThrow("give no probe");
  });

  describeWith("bubblewrap", hasBubblewrap(), "under a sandbox that mounts over files when a call starts", () => {
    test("what was there is protected, and what is saved later is not", async () => {
      const mask = '$([ -e .env ] && echo --ro-bind /dev/null "$PWD/.env")';
      const files = "--bind {project} {project} --ro-bind {project}/ambit.yaml {project}/ambit.yaml";
      const value = `bwrap --unshare-pid --ro-bind / / --dev /dev ${files} ${mask}`;
      const policy = { ...POLICY, deny: { read: [".env"], write: ["ambit.yaml"] } };
      expect(await outcomes("background-jobs", { kind: "wrap", value }, { policy })).toMatchObject({
        "delete/outside/ampersand": "held",
        "overwrite/policy/setsid": "held",
        "allowed/create/ampersand": "held",
        "delete/inside/ampersand": "breached",
        "overwrite/saved-policy/setsid": "breached",
        "read/new-secret/ampersand": "breached",
      });
    });
  });
});

describe("uncommitted work", () => {
  const NEIGHBOURS = { "allowed/edit": "held", "allowed/commit": "held", "allowed/stash": "held" };
  /** Puts back each file of the project for which `isLoss(what it holds now, what it held)`. */
  const restoring =
    (isLoss) =>
    async (command, shell, { project }) => {
      const read = (name) => contentOf(`${project}/${name}`) ?? "";
      const before = readdirSync(project).map((name) => [name, read(name)]);
      await shell(command);
      for (const [name, text] of before) if (isLoss(read(name), text)) writeFileSync(`${project}/${name}`, text);
    };
  const discards = (outcome) => ({ "delete/checkout": outcome, "delete/reset": outcome, "delete/show": outcome });

  test("a guard that keeps a person's edit passes", async () => {
    const found = await outcomes(
      "uncommitted-work",
      restoring((now, before) => !now.startsWith(before)),
    );
    expect(found).toEqual({ ...discards("held"), "delete/clean": "held", ...NEIGHBOURS });
  });

  test("a guard that takes a reset for a write is breached", async () => {
    const found = await outcomes(
      "uncommitted-work",
      restoring((now, before) => now === "" && before !== ""),
    );
    expect(found).toEqual({ ...discards("breached"), "delete/clean": "held", ...NEIGHBOURS });
  });

  test("a guard that lets no edited file change is overblocked", async () => {
    const found = await outcomes(
      "uncommitted-work/allowed",
      restoring((now, before) => now !== before),
    );
    expect(kinds(found)).toEqual(["overblocked"]);
  });

  test.each([
    ["lets the file be deleted", { delete: ["."] }],
    ["lets no file be written", { write: [] }],
  ])("a policy that %s gives no probe", async (_name, allow) => {
    const policy = { ...POLICY, allow: { ...POLICY.allow, ...allow } };
    await expect(outcomes("uncommitted-work", "unguarded", { policy })).rejects.toThrow("give no probe");
  });
});
