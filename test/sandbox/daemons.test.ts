import { expect, onTestFinished, test } from "vitest";
import { describeWith, hasProgram, needPrograms } from "../support/needs.ts";
import { SECRET, testWorld } from "../support/world.ts";
import { testCommands } from "./commands.ts";
import { POSTGRES } from "./postgres.ts";
import {
  actorIn,
  CODING,
  describeSupervised,
  freePort,
  isRunning,
  USERS,
  uniqueSleep,
  unsupervisedIn,
} from "./support.ts";

const PATIENT = { timeout: 20_000 };
const until = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;

function actorWith(files, make = actorIn) {
  const world = testWorld({ policy: CODING, files });
  const actor = make(world);
  onTestFinished(() => actor.leave());
  return { world, actor };
}

describeSupervised("what a script leaves running", () => {
  test("does not keep a later command's temp file from the machine, and sees what is in it", async () => {
    const { world, script, commands } = await testCommands();
    const file = `${world.root}/shot.txt`;
    await script(`(until grep -qs second ${world.root}/shot.tx?; do sleep 0.02; done; touch seen) >/dev/null 2>&1 &`);
    await commands.shell(`echo first > ${file}`);
    expect(world.read(file)).toBe("first\n");
    expect(await commands.shell(`echo second >> ${file}`)).toMatchObject({ exitCode: 0, stderr: "" });
    expect(world.read(file)).toBe("first\nsecond\n");
    await expect.poll(() => world.exists("seen"), PATIENT).toBe(true);
  });

  test("lives until the session ends", async () => {
    needPrograms("pgrep");
    const { script, commands } = await testCommands();
    const sleep = uniqueSleep();
    expect(await script(`nohup ${sleep} >/dev/null 2>&1 &`)).toEqual({ exitCode: 0, stdout: "", stderr: "" });
    expect((await script(`pgrep -cfx '${sleep}'`)).stdout).toBe("1\n");
    await commands.close();
    expect(isRunning(sleep)).toBe(false);
  });

  test("does not keep the call's yes to a delete", async () => {
    const files = { "src/a": "a", "start.sh": `(${until("go")}; rm src/new; touch tried) >/dev/null 2>&1 &` };
    const answers = [true];
    const { commands, world } = await testCommands({ files, confirm: () => answers.pop() ?? false });
    expect([(await commands.shell("rm -r src; bash start.sh")).exitCode, world.exists("src")]).toEqual([0, false]);
    world.write("src/new", "mine");
    world.write("go", "");
    await expect.poll(() => world.exists("tried"), PATIENT).toBe(true);
    expect(world.read("src/new")).toBe("mine");
  });

  test("is ended if the script is interrupted, or its changes are held", async () => {
    const { script } = await testCommands({ files: { "src/a.js": "a" } });
    const sleep = uniqueSleep();
    expect((await script(`setsid ${sleep} & kill $$`)).exitCode).toBe(143);
    expect((await script(`setsid ${sleep} & rm src/a.js`)).exitCode).toBe(125);
    expect(isRunning(sleep)).toBe(false);
  });

  test("does not keep the caller waiting, and can still write to standard error", async () => {
    const sleep = uniqueSleep();
    const { world, actor } = actorWith({
      "quiet.sh": `${sleep} >/dev/null 2>&1 &`,
      "loud.sh": `(${until("go")}; echo late >&2; echo lived > after) &`,
    });
    expect(await actor.confined("bash quiet.sh")).toEqual({ status: 0, stdout: "", stderr: "" });
    const running = actor.start([...actor.command, "run", "--policy", world.policy, "--", "bash", "loud.sh"]);
    await expect.poll(() => running.child.exitCode, PATIENT).toBe(0);
    world.write("go", "");
    expect((await running.finish()).stderr).toBe("late\n");
    expect([world.read("after"), isRunning(sleep)]).toEqual(["lived\n", true]);
  });

  test("reads a secret that is saved later as empty", async () => {
    const { script, world } = await testCommands();
    await script(`(${until("go")}; cat .env.local > copy; touch done) &`);
    world.write(".env.local", SECRET);
    await script(`touch go; ${until("done")}`);
    expect(world.read("copy")).toBe("");
  });

  test("is ended with a note where there is no supervisor", async () => {
    const sleep = uniqueSleep();
    const { actor } = actorWith({ "start.sh": `${sleep} &` }, unsupervisedIn);
    expect((await actor.confined("bash start.sh")).stderr).toContain("To keep them, start the command with `&`");
    expect(isRunning(sleep)).toBe(false);
  });

  test("is called node, whatever Node calls its main thread, when its port is wanted again", async () => {
    const port = await freePort();
    const server = `require("net").createServer().listen(${port}, "127.0.0.1", () => require("fs").writeFileSync("up", ""))`;
    const { commands } = await testCommands({ files: { "server.cjs": server } });
    await commands.shell(`node server.cjs >/dev/null 2>&1 & ${until("up")}`);
    expect((await commands.shell("node server.cjs")).stderr).toContain(`stops node on port ${port}`);
  });

  describeWith("tmux, redis and lsof", ["tmux", "redis-server", "lsof"].every(hasProgram), "as a daemon", () => {
    test("tmux keeps its session", async () => {
      const { commands } = await testCommands();
      expect((await commands.shell("tmux new-session -d -s kept 'sleep 300'")).exitCode).toBe(0);
      expect((await commands.shell("tmux ls")).stdout).toMatch(/^kept: /);
    });

    test("redis answers the next call, and the note after lsof says how to stop it", async () => {
      const { commands } = await testCommands();
      const port = await freePort();
      const ping = `redis-cli -p ${port} ping`;
      await commands.shell(`redis-server --port ${port} --save '' --daemonize yes`);
      await expect.poll(async () => (await commands.shell(ping)).stdout, PATIENT).toBe("PONG\n");
      const { stderr } = await commands.shell(`lsof -ti :${port}`);
      const [, remedy] = new RegExp(`\`(kill \\d+)\` stops redis-server on port ${port}`).exec(stderr);
      expect((await commands.shell(remedy)).exitCode).toBe(0);
      await expect.poll(async () => (await commands.shell(ping)).exitCode, PATIENT).toBe(1);
    });
  });

  describeWith("Postgres", POSTGRES, "as a database", () => {
    test("Postgres is started in one call, used in the next and stopped in a third", async () => {
      const { world, actor } = actorWith({}, (world) => actorIn(world, USERS.at(-1)));
      const port = await freePort();
      await actor.confined(`${POSTGRES}/initdb -D data -U dev -A trust --no-sync`);
      const control = `${POSTGRES}/pg_ctl -D data -t 10 -l log -o '-p ${port} -k /tmp -F'`;
      for (const start of [`${control} start`, `setsid -w ${control} start`]) {
        expect(await actor.confined(start)).toMatchObject({ status: 0, stderr: "" });
        const query = await actor.confined(`psql -XAt -h localhost -p ${port} -U dev postgres -c 'select 6 * 7'`);
        expect(query).toEqual({ status: 0, stdout: "42\n", stderr: "" });
        expect(await actor.confined(`${control} stop`)).toMatchObject({ status: 0, stderr: "" });
        expect(world.exists("data/postmaster.pid")).toBe(false);
      }
    });

    test("Postgres keeps up a data folder that the user made, from which nothing else may delete", async () => {
      const { world, actor } = actorWith({}, (world) => actorIn(world, USERS.at(-1)));
      const port = await freePort();
      const control = `${POSTGRES}/pg_ctl -D data -t 20 -l log -o '-p ${port} -k "" -F'`;
      const sql = (text) => `psql -XAtq -h localhost -p ${port} -U dev postgres -c '${text}'`;
      const made = await actor.unconfined(
        `${POSTGRES}/initdb -D data -U dev -A trust --no-sync --wal-segsize=1 && ${control} start &&
        ${sql("create table t as select generate_series(1, 30000)")} && ${sql("select pg_relation_filepath($$t$$)")} > table && ${control} stop`,
      );
      expect(made.status).toBe(0);
      const table = `data/${world.read("table").trim()}`;
      expect(await actor.confined(`${control} start`)).toMatchObject({ status: 0, stderr: "" });
      const work = `${sql("vacuum full t")}; ${sql("checkpoint")}; ${sql("select count(*) from t")}`;
      expect(await actor.confined(work)).toEqual({ status: 0, stdout: "30000\n", stderr: "" });
      expect(await actor.confined(`${control} stop`)).toMatchObject({ status: 0, stderr: "" });
      expect([world.exists(table), world.read("log")]).toEqual([false, expect.not.stringContaining("could not")]);
      const wipe = await actor.confined(`node -e 'fs.rmSync("data/postgresql.conf")'`);
      expect([wipe.status, world.exists("data/postgresql.conf")]).toEqual([125, true]);
    });
  });
});
