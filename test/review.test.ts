import { describe, expect, test } from "vitest";
import { queueAsker } from "../src/core/approvals/queue.ts";
import { latestRecords } from "../src/core/audit/read.ts";
import { describeSupervised, supervisedWorld } from "./support/supervised.ts";

const files = { "src/a.js": "one\ntwo\n", "src/b.js": "beta\n" };
const rulesOnRecord = (world) => latestRecords(world.state, {}, 50).map(({ rule, result }) => `${rule} ${result}`);

describeSupervised("settling a held call", () => {
  test("a person sees the diff, approves once, and can undo it", async () => {
    const world = await supervisedWorld({ files });
    const before = world.tree();
    const { id } = await world.run("rm src/b.js; printf 'one\\n\\033[2Jthree\\n' > src/a.js");
    expect((await world.ambit(["approvals"])).stdout).toMatch(new RegExp(`${id}.*\n.*\n  ask   delete .*src/b.js`));
    expect((await world.ambit(["approvals", id])).stdout).toContain(
      "change src/a.js\n  @@ -1,2 +1,2 @@\n   one\n  -two\n  +\\u001b[2Jthree",
    );

    const statuses = await Promise.all([1, 2].map(async () => (await world.ambit(["approve", id])).status));
    expect([statuses.sort(), world.exists("src/b.js")]).toEqual([[0, 1], false]);
    expect((await world.ambit(["undo", "--yes"])).status).toBe(0);
    expect(world.tree()).toEqual(before);
    expect(rulesOnRecord(world).slice(-4)).toEqual([
      "otherwise confirmed",
      "approved confirmed",
      "undo confirmed",
      "undo confirmed",
    ]);
  });

  test("reject discards it, on record", async () => {
    const world = await supervisedWorld({ files });
    const { id } = await world.run("rm src/b.js");
    expect((await world.ambit(["reject", id])).status).toBe(0);
    expect([(await world.ambit(["approve", id])).status, world.exists("src/b.js")]).toEqual([1, true]);
    expect(rulesOnRecord(world).at(-1)).toBe("rejected denied");
  });

  test("what the policy denies is left out, and the rest is applied", async () => {
    const world = await supervisedWorld({ files, git: true });
    const { id } = await world.run("mkdir pkg; echo x > pkg/index.js; echo '[core] pager = mine' >> .git/config");
    const { stdout } = await world.ambit(["approve", id, "--force"]);
    expect(stdout).toContain("the policy denies it: .git/config");
    expect([world.exists("pkg/index.js"), world.read(".git/config").includes("mine")]).toEqual([true, false]);
  });

  test("it is checked again: against the policy as it is now, and against later saves", async () => {
    const world = await supervisedWorld({ files });
    const [first, second] = [await world.run("rm src/a.js"), await world.run("rm src/b.js")];
    world.write("ambit.yaml", "version: 1\nextends: [coding]\ndeny: { delete: [src/a.js] }");
    world.write("src/b.js", "saved");
    expect((await world.ambit(["approve", first.id])).stderr).toContain("The policy denies all");
    expect((await world.ambit(["approve", second.id])).stderr).toContain("changed after the command began");
    expect([world.exists("src/a.js"), world.read("src/b.js")]).toEqual([true, "saved"]);

    await world.ambit(["approve", second.id, "--force"]);
    expect(world.exists("src/b.js")).toBe(false);
    await world.ambit(["undo", "--yes"]);
    expect(world.read("src/b.js")).toBe("saved");
  });
});

describe("without a terminal", () => {
  const DELETE = { op: "delete", target: "src/a.js" };
  const attempt = (world) =>
    world.pipeline.admit(DELETE, { ask: queueAsker(world.state) }).catch((error) => error.deferral);

  test("a rule is shown before it is remembered, then listed, then revoked", async () => {
    const world = await supervisedWorld({ files });
    const { approvalId } = await attempt(world);
    const shown = await world.ambit(["approve", approvalId, "--remember"]);
    expect([shown.status, shown.stdout]).toEqual([
      1,
      expect.stringContaining(`delete ${world.path("src/a.js")} (and all`),
    ]);
    expect(world.pipeline.check(DELETE).verdict).toBe("ask");

    await world.ambit(["approve", approvalId, "--remember", "--yes"]);
    expect(world.pipeline.check(DELETE).verdict).toBe("allow");
    const { remembered } = JSON.parse((await world.ambit(["approvals", "--json"])).stdout);
    await world.ambit(["revoke", remembered[0].id]);
    expect(world.pipeline.check(DELETE).verdict).toBe("ask");
  });

  test("undo shows what it would do, and acts only with --yes", async () => {
    const world = await supervisedWorld({ files });
    expect((await world.ambit(["undo"])).stderr).toContain("Nothing is left to undo");
    const permit = await world.pipeline.admit({ op: "write", target: "src/a.js" });
    world.write("src/a.js", "spoilt");
    permit.done();
    expect((await world.ambit(["undo", "--list"])).stdout).toContain(permit.id);
    const shown = await world.ambit(["undo"]);
    expect([shown.status, shown.stdout]).toEqual([1, expect.stringContaining("revert  src/a.js")]);
    expect(world.read("src/a.js")).toBe("spoilt");
    await world.ambit(["undo", permit.id, "--yes"]);
    expect(world.read("src/a.js")).toBe(files["src/a.js"]);
  });

  test("an agent cannot approve, undo or reach the queue", async () => {
    const world = await supervisedWorld({ files });
    const { approvalId } = await attempt(world);
    const calls = [
      ...["approve", "reject", "revoke", "undo"].map((name) => ({
        op: "shell",
        target: `ambit ${name} ${approvalId}`,
      })),
      { op: "write", target: `${world.state}/approvals/queue/${approvalId}.approved` },
    ];
    expect(calls.map((call) => world.pipeline.check(call).verdict)).toEqual(Array(5).fill("deny"));
  });
});
