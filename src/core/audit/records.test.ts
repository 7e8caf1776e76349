import { describe, expect, onTestFinished, test, vi } from "vitest";
import { guardIn } from "../../../test/support/guard.ts";
import { appendRecords, recordOf, recordsOnDisk } from "../../../test/support/records.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { createGuard } from "../../doors/library/guard.ts";
import { formatRecord } from "./format.ts";
import { verifyLog } from "./verify.ts";

const effect = (op, target, verdict = "allow") => ({ op, target, verdict, rule: "otherwise" });

describe("audit.keepDays", () => {
  const policy = { version: 1, audit: { keepDays: 2 } };

  /** Each day one project's guard is refused once. Gives the days that are still on record. */
  async function daysKept(world, projects) {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    for (const [day, project] of projects.entries()) {
      const own = project === "brief" ? policy : { version: 1 };
      world.write(`~/${project}/file`, "");
      const guard = await createGuard({ policy: own, cwd: world.path(`~/${project}`), env: world.env });
      await expect(guard.fs.rm(String(day))).rejects.toThrow("No rule allows it");
      await guard.close();
      vi.advanceTimersByTime(25 * 3_600_000);
    }
    expect(verifyLog(world.state).alteration).toBeUndefined();
    return recordsOnDisk(world.state).map(({ target }) => Number(target.split("/").at(-1)));
  }
  const projects = ["brief", "brief", "other", ...Array(7).fill("brief")];

  test("of a project removes its own old records, and never another project's", async () => {
    expect(await daysKept(testWorld(), projects)).toEqual([2, 3, 4, 5, 6, 7, 8, 9]);
  });

  test("of the user removes those of every project", async () => {
    const world = testWorld({ files: { "~/.config/ambit/ambit.yaml": JSON.stringify(policy) } });
    expect((await daysKept(world, projects))[0]).toBeGreaterThan(2);
  });
});

test("a record of many effects counts the allowed ones by folder, and loses none of the others", () => {
  const { state } = testWorld();
  const writes = Array.from({ length: 30_000 }, (_, n) => effect("write", `/project/out/${n % 3}/file-${n}`));
  const others = [effect("delete", "/project/src", "ask"), effect("delete", "/project/dist")];
  appendRecords(state, [{ details: { effects: [...writes, ...others] } }]);
  const counted = [0, 1, 2].map((folder) => ({ ...effect("write", `/project/out/${folder}`), count: 10_000 }));
  expect(recordsOnDisk(state)[0].details).toEqual({ effects: [others[0], ...counted, others[1]] });
});

test.each([`echo "password='"x;rm -rf src;echo x"'"`, `echo 'token="'x||rm -rf src;echo x'"'`])(
  "a command that poses as a secret is still in the target: %s",
  async (text) => {
    const world = testWorld({ policy: { version: 1 } });
    await expect((await guardIn(world)).shell(`${text}; TOKEN=${SECRET} deploy`)).rejects.toThrow("No rule allows it");
    const [{ target }] = recordsOnDisk(world.state);
    expect(target).toMatch(/\n# Among what is redacted: .*rm -rf src/);
    expect(target).not.toContain(SECRET);
  },
);

test("a command with a real secret gets no such remark", async () => {
  const world = testWorld({ policy: { version: 1 } });
  await expect((await guardIn(world)).shell(`ls; deploy --token '${SECRET};ls' && ls`)).rejects.toThrow("No rule");
  expect(recordsOnDisk(world.state)[0].target).toBe("ls; deploy --token '[redacted]' && ls");
});

test.each([`echo ${SECRET}`, `printf '%s' "${SECRET} x"`])(
  "a password from `%s` is in no part of a record",
  async (text) => {
    const world = testWorld({
      policy: { version: 1, allow: { spawn: ["echo", "printf"] }, ask: { spawn: ["docker"] } },
    });
    await expect((await guardIn(world)).shell(`${text} | docker login --password-stdin`)).rejects.toThrow();
    const stored = JSON.stringify(recordsOnDisk(world.state));
    expect(stored).toContain("docker login");
    expect(stored).not.toContain(SECRET);
  },
);

test("the line of a tool's call says what it touched, first what was not allowed", () => {
  const reads = [1, 2, 3, 4, 5].map((n) => effect("read", `/${n}`));
  const effects = [effect("tool", "files/move"), ...reads, effect("delete", "/a", "deny")];
  expect(formatRecord(recordOf({ op: "tool", target: "files/move", details: { effects } }))).toContain(
    'ToolCall("files/move") delete="/a" read="/1" read="/2" read="/3" read="/4" and 1 more',
  );
});

test.each([
  ["undo", { undoes: "a1" }, 'undoes="a1"'],
  ["approved", { approvalId: "b2", askedBy: "codex" }, 'approved="b2"'],
  ["revoked", { approvalId: "c3" }, 'revoked="c3"'],
])("the line of a person's act (%s) does not pass for a call", (rule, details, remark) => {
  expect(formatRecord(recordOf({ op: "write", target: "/p", rule, details }))).toContain(`FileWrite("/p") ${remark}`);
});
