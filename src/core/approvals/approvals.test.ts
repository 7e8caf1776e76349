import { describe, expect, onTestFinished, test, vi } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { Review } from "../../ui/review/review.ts";
import { openPipeline } from "../gate/pipeline.ts";
import { narrowRules } from "./narrow-rules.ts";
import { MOST_PENDING, queueAsker } from "./queue.ts";

const DELETE = { op: "delete", target: "notes" };

async function queueWorld() {
  const policy = { version: 1, otherwise: "ask", deny: { delete: ["keep/secret"] } };
  const world = testWorld({ policy, files: { notes: "", other: "", "a[1]": "", a1: "", "keep/file": "" } });
  const open = async (more = {}) => {
    const confirm = queueAsker(world.state);
    const pipeline = await openPipeline({
      policy: world.policy,
      cwd: world.project,
      env: world.env,
      session: "one",
      confirm,
      ...more,
    });
    onTestFinished(() => pipeline.close());
    /** Gives "passed", or how the call was put off. */
    return (call) =>
      pipeline.admit(call).then(
        () => "passed",
        (error) => error.deferral ?? (error.decision.verdict === "ask" ? error.message : "denied"),
      );
  };
  return { ...world, open, attempt: await open(), review: new Review(world.env) };
}

describe("the approval queue", () => {
  test("a refused call is filed once, and after a yes passes once, even when calls race", async () => {
    const { attempt, review } = await queueWorld();
    const { approvalId } = await attempt(DELETE);
    await attempt(DELETE);
    expect((await review.waiting()).map(({ id }) => id)).toEqual([approvalId]);
    await review.approve(approvalId);
    const outcomes = await Promise.all([1, 2, 3, 4].map(() => attempt(DELETE)));
    expect(outcomes.filter((outcome) => outcome === "passed")).toHaveLength(1);
  });

  test("a yes covers no other target, content, folder, agent or session", async () => {
    const world = await queueWorld();
    const write = { op: "write", target: world.path("notes"), input: "shown" };
    await world.review.approve((await world.attempt(write)).approvalId);
    const others = [
      await world.attempt({ ...write, target: world.path("other") }),
      await world.attempt({ ...write, input: "not shown" }),
      await world.attempt({ ...write, cwd: world.path("keep") }),
      await (await world.open({ agent: "another" }))(write),
      await (await world.open({ session: "two" }))(write),
    ];
    expect(others).not.toContain("passed");
    expect(await world.attempt(write)).toBe("passed");
  });

  test("requests and approvals expire", async () => {
    const { attempt, review } = await queueWorld();
    await review.approve((await attempt(DELETE)).approvalId);
    const { approvalId } = await attempt({ ...DELETE, target: "other" });
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 61 * 60_000 });
    onTestFinished(() => vi.useRealTimers());
    await expect(review.approve(approvalId)).rejects.toThrow("expired");
    expect(await attempt(DELETE)).not.toBe("passed");
  });

  test("a rejected call is told so, and an unused approval can be revoked", async () => {
    const { attempt, review } = await queueWorld();
    await review.reject((await attempt(DELETE)).approvalId);
    expect(await attempt(DELETE)).toContain("rejected");
    expect(await review.waiting()).toEqual([]);

    const other = { ...DELETE, target: "other" };
    const { approvalId } = await attempt(other);
    await review.approve(approvalId);
    await review.revoke(approvalId);
    expect(await attempt(other)).not.toBe("passed");
  });

  test("an id is never a path, and a flood is refused", async () => {
    const { attempt, review } = await queueWorld();
    const { approvalId } = await attempt(DELETE);
    await expect(review.approve(`../queue/${approvalId}`)).rejects.toThrow("Nothing waits");
    for (let count = 0; count < MOST_PENDING; count++) await attempt({ op: "tool", target: `tool-${count}` });
    expect(await review.waiting()).toHaveLength(MOST_PENDING);
  });
});

describe("remembered answers", () => {
  test("cover exactly what was asked, in any session, until they are revoked", async () => {
    const { attempt, review, open } = await queueWorld();
    const call = { ...DELETE, target: "a[1]" };
    const { remembered } = await review.approve((await attempt(call)).approvalId, { remember: true });
    const later = await open({ session: "two" });
    expect([await later(call), await later(call)]).toEqual(["passed", "passed"]);
    expect(await later({ ...DELETE, target: "a1" })).not.toBe("passed");
    await review.revoke(remembered[0].id);
    expect([await attempt(call), await later(call)]).not.toContain("passed");
  });

  test("never lift a deny", async () => {
    const world = await queueWorld();
    await world.review.approve((await world.attempt({ ...DELETE, target: "keep" })).approvalId, { remember: true });
    world.write("keep/secret", "");
    expect(await world.attempt({ ...DELETE, target: "keep/secret" })).toBe("denied");
  });

  test.each([
    [{ op: "network", target: "example.com:443" }, "network example.com:443"],
    [{ op: "spawn", target: "git push origin", outside: ["git", "push", "origin"] }, "shell git push origin"],
    [{ op: "spawn", target: "make" }, "spawn make"],
    [{ op: "unknown", target: "npm test", source: "npm test" }, "shell npm test"],
  ])("%j is remembered as %s", (effect, rule) => {
    expect(narrowRules([effect]).map(({ op, match }) => `${op} ${match}`)).toEqual([rule]);
  });

  test.each([
    { op: "unknown", target: "bash", source: "bash" },
    { op: "unknown", target: "python", source: "python -c" },
    { op: "unknown", target: "rm", source: "rm -rf $DIR" },
    { op: "spawn", target: "git push $X", outside: ["git", "push", undefined] },
    { op: "tool", target: "*" },
    { op: "delete", target: "/data", rule: "undo" },
  ])("%j has no narrow rule", (effect) => {
    expect(() => narrowRules([effect])).toThrow("No narrow rule");
  });
});
