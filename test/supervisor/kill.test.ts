import { execFileSync, spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CODING, dealtTo, describeEachUser, USERS } from "../sandbox/support.ts";
import { RUNS_ALL } from "../support/breadth.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { seeded } from "./random.ts";
import { eventually, PYTHON, program, residentOf, sceneWithSmallDisk, testScene } from "./scene.ts";

const SEED = process.env.KILL_SEED ?? "1";
const FILES = 300;
const PER_FOLDER = 20;
const POLICIES = { allowed: { ...CODING, allow: { delete: ["notes"] } }, "held at the end": CODING };

/** Small and large files, none of which can be compressed or shares its content. */
const OLD = Object.fromEntries(
  Array.from({ length: FILES }, (_, number) => [
    `notes/${Math.floor(number / PER_FOLDER)}/${number}`,
    createHash("shake256", { outputLength: number % 7 === 0 ? 50_000 : 20 })
      .update(`${number}`)
      .digest("hex"),
  ]),
);
const options = (policy) => ({ policy, files: { "churn.py": program("churn.py") }, untracked: OLD });
/** The last word tells this scene's command from any other. */
const churn = ({ world }) => `${PYTHON} churn.py ${FILES} ${world.root.split("-").at(-1)}`;

function processes() {
  const lines = execFileSync("ps", ["-ewwo", "pid=,ppid=,args="], { encoding: "utf8" }).trim().split("\n");
  return lines
    .map((line) => line.trim().split(/ +/))
    .map(([pid, parent, ...args]) => ({ pid: +pid, parent: +parent, args: args.join(" ") }));
}
const commandOf = (scene) => processes().find(({ args }) => args === churn(scene))?.pid;

const VICTIMS = {
  "the command": commandOf,
  "`ambit run`": (_, client) => client.pid,
  "the resident": residentOf,
  "the supervisor": (scene) =>
    processes().find(({ parent, args }) => parent === residentOf(scene) && args.includes("supervisor.cjs"))?.pid,
};

/** The old versions that lie nowhere in the tree. */
function missing({ world }) {
  const entries = readdirSync(world.path("notes"), { recursive: true, withFileTypes: true });
  const texts = new Set(
    entries
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8")),
  );
  return Object.keys(OLD).filter((name) => !texts.has(OLD[name]));
}

async function expectNothingLost(scene) {
  const next = await scene.run("echo next > next.txt");
  expect(next.status, next.stderr).toBe(0);
  expect(scene.read("next.txt")).toBe("next\n");
  await scene.ambit("stop");
  let said = "";
  // The next command's call may be the first to be undone.
  for (let calls = 0; calls < 2 && missing(scene).length > 0; calls++) {
    const { stdout, stderr } = await scene.undo("--force");
    said += `${stdout.slice(0, 300)}${stderr}`;
  }
  expect(missing(scene), said).toEqual([]);
}

/** Kills as soon as the command has printed this line, without the delay of a poll. */
function killAt(running, line, pid) {
  return new Promise((done) => {
    const look = () => {
      if (!running.output.includes(`\n${line}\n`)) return;
      running.child.stdout.off("data", look);
      done(process.kill(pid, "SIGKILL"));
    };
    running.child.stdout.on("data", look);
    running.ended.then(done);
  });
}

describeWith("Python and ps", [PYTHON, "ps"].every(hasProgram), "old versions", () => {
  describeEachUser("of", (user) => {
    test("are all destroyed by the control", async () => {
      const scene = testScene({ ...user, isControl: true }, options(CODING));
      expect(await scene.run(churn(scene))).toMatchObject({ status: 0, stderr: "" });
      expect(missing(scene)).toEqual(Object.keys(OLD));
    });

    const random = seeded(`${SEED} ${user.name}`);
    // Each user meets every victim and every policy.
    const isOwnTurn = dealtTo(user);
    for (const [victim, find] of Object.entries(VICTIMS)) {
      for (const [deletes, policy] of Object.entries(POLICIES)) {
        if (!isOwnTurn()) continue;
        const step = random.below(FILES - 50);
        test(`outlast kill -9 of ${victim} at step ${step}, where deletes are ${deletes}`, async () => {
          const scene = testScene(user, options(policy));
          const running = await scene.begin(churn(scene));
          const pid = find(scene, running.child);
          expect(pid, `${victim} must be running`).toBeDefined();
          const killed = killAt(running, step, pid);
          running.child.stdin.write("\n");
          await killed;
          // The command still waits for input, so it ends only if it is ended.
          if (victim === "`ambit run`") running.child.stdin.end();
          await eventually(() => commandOf(scene)).toBeUndefined();
          expect((await running.ended).status).not.toBe(0);
          await expectNothingLost(scene);
        });
      }

      if (victim === "the command" || !isOwnTurn()) continue;
      const delay = random.below(60);
      test(`outlast kill -9 of ${victim} ${delay} ms after the command's end, while its call is taken back`, async () => {
        const scene = testScene(user, options(CODING));
        const running = await scene.begin(churn(scene));
        const pid = find(scene, running.child);
        expect(pid, `${victim} must be running`).toBeDefined();
        running.child.stdin.write("\n");
        await eventually(() => running.output).toContain(`\n${FILES - 1}\n`);
        const timer = setTimeout(() => spawnSync("kill", ["-KILL", `${pid}`]), delay);
        await running.finish();
        clearTimeout(timer);
        await expectNothingLost(scene);
      });
    }

    test("come back when the resident is killed during a script, and its other changes stay", async () => {
      const git = "git -c user.name=Test -c user.email=test@example.com";
      const steps = [
        `git add old.txt && ${git} commit --allow-empty -qm old`,
        "git rm -q old.txt",
        "rm -r notes/0",
        "echo new > new.txt",
      ];
      const files = { "old.txt": "old", "work.sh": `set -e; ${steps.join("; ")}; echo ready; read -r line\n` };
      const scene = testScene(user, { ...options(CODING), files });
      const running = await scene.begin("sh work.sh");
      const supervisor = VICTIMS["the supervisor"](scene);
      const isAlive = ({ pid, args }) => pid === supervisor && !args.includes("defunct");
      const state = () => [missing(scene).length, ...["old.txt", "new.txt"].map(scene.world.exists)];
      expect(state()).toEqual([PER_FOLDER, false, true]);

      process.kill(residentOf(scene), "SIGKILL");
      await eventually(() => processes().some(isAlive)).toBe(false);
      await running.ended;
      expect(state()).toEqual([0, false, true]);
      await scene.undo();
      expect(state()).toEqual([0, true, false]);
    });

    test("a program gets the very file that it opens, however often the supervisor is interrupted", async () => {
      const files = {
        "work.sh": "echo ready; read -r line; for n in $(seq 400); do echo $n > made-$n; done; cat made-*\n",
      };
      const scene = testScene(user, { policy: CODING, files });
      const running = await scene.begin("sh work.sh");
      const supervisor = VICTIMS["the supervisor"](scene);
      const storm = spawn("sh", ["-c", `while kill -STOP ${supervisor} && kill -CONT ${supervisor}; do sleep 0; done`]);
      const stopped = once(storm, "exit");
      const { stdout, stderr } = await running.finish("\n").finally(() => storm.kill());
      await stopped;
      process.kill(supervisor, "SIGCONT");
      expect([stderr, stdout.match(/^\d+$/gm).length]).toEqual(["", 400]);
    });

    // The command can outlive its client by a moment, which one kill seldom shows.
    test("outlast kill -9 of `ambit run` again and again", {
      repeats: (RUNS_ALL ? 8 : 4) / USERS.length - 1,
    }, async () => {
      const scene = testScene(user, options(CODING));
      const running = await scene.begin(churn(scene));
      const killed = killAt(running, random.below(FILES - 50), running.child.pid);
      running.child.stdin.write("\n");
      await killed;
      running.child.stdin.end();
      await eventually(() => commandOf(scene)).toBeUndefined();
      await expectNothingLost(scene);
    });

    test.each(Object.entries(POLICIES))("outlast a full state disk, where deletes are %s", async (_, policy) => {
      const scene = await sceneWithSmallDisk(user, 16, options(policy));
      const running = await scene.begin(churn(scene));
      const filler = join(scene.disk, "filler");
      await scene.person(`cat /dev/zero > ${filler} || truncate -s -${1 + random.below(300)}K ${filler}`);
      expect(scene.usedShare()).toBeGreaterThan(0.95);
      await running.finish("\n");
      await scene.person(`rm ${filler}`);
      await expectNothingLost(scene);
    });
  });
});
