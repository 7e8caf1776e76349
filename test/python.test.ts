import { execFile } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { docExamples } from "./support/docs.ts";
import { recordsIn } from "./support/guard.ts";
import { describeWith, hasProgram } from "./support/needs.ts";
import { AMBIT, REPOSITORY, testWorld } from "./support/world.ts";

const EXAMPLE = join(REPOSITORY, "examples/python");

function python(world, args) {
  world.write("~/bin/ambit", `#!/bin/sh\nexec "${process.execPath}" "${AMBIT}" "$@"\n`);
  chmodSync(world.path("~/bin/ambit"), 0o755);
  const env = { ...world.env, PATH: `${world.path("~/bin")}:${world.env.PATH}`, PYTHONPATH: EXAMPLE };
  return promisify(execFile)("python3", ["-B", ...args], { cwd: world.project, env });
}

describeWith("python3", hasProgram("python3"), "the Python decorator", () => {
  const [manual] = docExamples("docs/serve.md", "python");

  test("has calls decided on results and context, counted across threads, approved and recorded", async () => {
    const world = testWorld();
    const { stdout, stderr } = await python(world, [join(EXAMPLE, "main.py")]);
    expect([stdout.trim().split("\n"), stderr]).toEqual([
      [
        expect.stringMatching(/^Another customer's order: Cannot call refund.*context\.customer/),
        expect.stringMatching(/^A large refund: Approval is needed.*ambit approve/),
        "Paid, after seven more at once: [500, 10, 10, 10, 10]",
      ],
      "",
    ]);
    expect(
      (await recordsIn(world)).filter(({ agent, result }) => agent === "support" && result === "confirmed"),
    ).toMatchObject([
      { details: { input: { order: "A-1001", amount: 500 }, approver: "shift-lead", context: { customer: "C-17" } } },
    ]);
  });

  test("says why an untrusted policy allows nothing", async () => {
    const world = testWorld({ files: { "ambit.yaml": docExamples("docs/serve.md", "yaml")[0] } });
    const untrusted = await python(world, ["-c", manual.replace('"--policy", "ambit.yaml", ', "")]).catch(
      (error) => error,
    );
    expect([untrusted.stdout, untrusted.stderr]).toEqual([
      "",
      expect.stringMatching(/ambit\.Denied: .*not trusted yet.*ambit trust/),
    ]);
  });

  test("shows a condition decimals, dataclasses and keyword arguments", async () => {
    const when = "input.amount <= 100 && !has(input.bcc) && calls.exists(c, has(c.result) && c.result.active)";
    const world = testWorld({ policy: { allow: { tool: ["find", { match: "pay", when }] } } });
    const program = `
import dataclasses, decimal
from ambit import Denied, Guard
guard = Guard("--policy", "ambit.yaml")
@guard.tool
def find(): return dataclasses.make_dataclass("Account", ["active"])(True)
@guard.tool
def pay(amount, **more): print(repr(amount))
find()
for amount, more in [("9.50", {}), ("100.01", {}), ("1", {"bcc": "a"})]:
    try: pay(decimal.Decimal(amount), **more)
    except Denied: print("refused")`;
    expect((await python(world, ["-c", program])).stdout).toBe("Decimal('9.50')\nrefused\nrefused\n");
  });

  test("runs nothing under a broken policy, which it names", async () => {
    const world = testWorld({ files: { "ambit.yaml": "version: 1\nalow: {}\n" } });
    const { stdout, stderr } = await python(world, ["-c", manual]).catch((error) => error);
    expect([stdout, stderr]).toEqual(["", expect.stringMatching(/ambit\.yaml:2.*Denied: ambit serve has ended/s)]);
  });
});
