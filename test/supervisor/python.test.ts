import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { CODING, describeEachUser, SAMPLED_USERS } from "../sandbox/support.ts";
import { describeWith } from "../support/needs.ts";
import { PYTHON, program, testScene } from "./scene.ts";

const HAS_TESTS = spawnSync(PYTHON, ["-c", "import test.test_os"]).status === 0;
const PLAIN_SANDBOX = "bwrap --unshare-all --cap-drop ALL --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp";
const COMMAND = `${PYTHON} file-tests.py`;

function reportOf({ stdout, stderr }) {
  expect(stdout, stderr).toMatch(/}$/);
  return JSON.parse(stdout.split("\n").at(-1));
}

describeWith("Python's test suite", HAS_TESTS, "Python's tests of os, shutil and tempfile", () => {
  describeEachUser(
    "run by",
    (user) => {
      test("fail at most once more than in a plain bubblewrap", { timeout: 180_000 }, async () => {
        const options = { policy: CODING, files: { "file-tests.py": program("file-tests.py") } };
        const [guarded, plain] = [testScene(user, options), testScene(user, options)];
        const [confined, control] = await Promise.all([
          guarded.run(COMMAND).then(reportOf),
          plain.actor.unconfined(`${PLAIN_SANDBOX} --bind "$PWD" "$PWD" ${COMMAND}`).then(reportOf),
        ]);
        const onlyConfined = (kind) => Object.entries(confined[kind]).filter(([name]) => !(name in control[kind]));
        expect(control.ran - Object.keys({ ...control.failed, ...control.skipped }).length).toBeGreaterThan(400);
        expect(confined.ran).toBe(control.ran);
        expect(onlyConfined("failed").length, onlyConfined("failed").join("\n")).toBeLessThanOrEqual(1);
        // These tests skip themselves where a feature seems to be missing, which could hide its failure.
        expect(onlyConfined("skipped").length, onlyConfined("skipped").join("\n")).toBeLessThanOrEqual(3);
      });
    },
    SAMPLED_USERS,
  );
});
