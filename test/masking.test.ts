import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { READY_TOOLS } from "../src/doors/frameworks/catalogue.ts";
import { CODING, describeSupervised } from "./sandbox/support.ts";
import { guardIn } from "./support/guard.ts";
import { asHostReads, callsOf, hook, runAsHost } from "./support/hooks.ts";
import { proxied, rawClient } from "./support/mcp.ts";
import { AMBIT, testWorld } from "./support/world.ts";

const VALUE = "Zq81decoyLm20Pp";
const MASK = "[masked:app.key]";

/** `log.txt` may be read, and holds the value of a banned file. */
function maskWorld({ policy = {}, files = {}, git = false } = {}) {
  const world = testWorld({ policy: { ...CODING, ...policy }, files: { "log.txt": `${VALUE}\n`, ...files }, git });
  world.write("app.key", VALUE);
  const run = `${process.execPath} ${AMBIT} run --policy ${world.policy}`;
  return {
    ...world,
    run: (text, more) => world.ambit(["run", "--policy", world.policy, "--shell", text], more),
    /** `$run` is `ambit run`, so that the test can say where its streams lead. */
    outer: (text) => runAsHost(text, world, "", { env: { run } }),
    /** The files of the state folder that hold a text. */
    storing: (text) =>
      readdirSync(world.state)
        // What is in these comes and goes with the commands, even while it is listed.
        .filter((top) => top !== "sandbox" && top !== "run")
        .flatMap((top) => {
          const isFolder = statSync(join(world.state, top)).isDirectory();
          return isFolder
            ? readdirSync(join(world.state, top), { recursive: true }).map((name) => join(top, name))
            : top;
        })
        .filter((name) => {
          const path = join(world.state, name);
          return statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path, "latin1").includes(text);
        }),
  };
}

describeSupervised("the output of ambit run", () => {
  test("is masked in both streams and across writes, while files and other bytes stay as they are", async () => {
    const world = maskWorld();
    const split = "head -c 5 log.txt; sleep 0.05; tail -c +6 log.txt";
    expect(await world.run(`${split}; cat log.txt >/dev/stderr; cat log.txt > copy.txt; printf Zq8; exit 3`)).toEqual({
      status: 3,
      stdout: `${MASK}\nZq8`,
      stderr: `${MASK}\n`,
    });
    expect(world.read("copy.txt")).toBe(`${VALUE}\n`);

    const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, index) => (index * 7) % 256));
    world.write("bytes", bytes);
    await world.outer("$run -- cat bytes log.txt bytes | cat > ../out");
    expect(readFileSync(world.path("~/out")).equals(Buffer.concat([bytes, Buffer.from(`${MASK}\n`), bytes]))).toBe(
      true,
    );
  });

  test("keeps the order of streams that share a pipe, and a closed pipe ends the command", async () => {
    const world = maskWorld();
    const shared = await world.outer("$run --shell 'for n in $(seq 200); do echo $n; cat log.txt >&2; done' 2>&1");
    expect(shared.stdout).toBe(Array.from({ length: 200 }, (_, index) => `${index + 1}\n${MASK}\n`).join(""));
    expect(await world.outer("{ $run -- yes; echo $? >&2; } | head -1")).toMatchObject({
      stdout: "y\n",
      stderr: "141\n",
    });
  });

  test("is the command's own stream where no value is known", async () => {
    const world = maskWorld();
    const kind = async () => (await world.outer("$run -- stat -L -c %F /dev/stdout > ../out; cat ../out")).stdout;
    expect(await kind()).toBe("fifo\n");
    world.write("app.key", "");
    expect(await kind()).toBe("regular empty file\n");
  });

  test("goes on arriving, masked, from a job that outlives its call", async () => {
    const job =
      "head -c 5 log.txt; touch began; until [ -e go ]; do sleep 0.02; done; tail -c +6 log.txt; cat log.txt >&2";
    const world = maskWorld({ files: { "job.sh": job } });
    await world.outer("$run --shell 'sh job.sh & until [ -e began ]; do sleep 0.02; done' > ../out 2> ../err");
    expect(world.read("~/out")).toBe("");
    world.write("go", "");
    await vi.waitFor(
      () => expect([world.read("~/out"), world.read("~/err")]).toEqual([`${MASK}\n`, `${MASK}\n`]),
      10_000,
    );
    expect(world.storing(VALUE)).toEqual([]);
  });

  test("is still a terminal where it was one, and a person's is left alone", () => {
    const world = maskWorld();
    const inTerminal = (input) => {
      const run = `${process.execPath} ${AMBIT} run --policy ${world.policy} --shell 'stty size <&1; cat log.txt' ${input}`;
      const options = { cwd: world.project, env: world.env, encoding: "utf8" };
      return spawnSync("script", ["-qec", `stty rows 31 cols 97; ${run}`, "/dev/null"], options).stdout;
    };
    expect(inTerminal("</dev/null")).toBe(`31 97\r\n${MASK}\r\n`);
    expect(inTerminal("")).toBe(`31 97\r\n${VALUE}\r\n`);
  });

  test("is masked for a trusted command, alone and through the broker", async () => {
    const world = maskWorld({ policy: { allow: { shell: ["printenv"] }, secrets: { API: "plain" } } });
    const env = { API: "named value" };
    expect((await world.run("printenv API", { env })).stdout).toBe("[masked:API]\n");
    const brokered = await world.run("node -e 0; printenv API; printenv API > got.txt", { env });
    expect([brokered.stdout, world.read("got.txt")]).toEqual(["[masked:API]\n", "named value\n"]);
  });
});

describeSupervised("git", () => {
  test("leaves banned files out of patches, also an old value and a file that is gone", async () => {
    const files = {
      ".env": "KEY=older\n",
      "a b/gone.key": "vanished\n",
      "vault/x": "locked\n",
      ".env.example": "KEY=sample\n",
    };
    const world = testWorld({ policy: { ...CODING, deny: { read: ["vault"] } }, files, git: true });
    world.write(".env", "KEY=newer\n");
    world.write("notes.own", "ordinary\n");
    world.write("~/.config/git/attributes", "*.own owner=me\n");
    world.git("rm", "-rq", "a b", "vault");
    world.git("add", ".");
    world.git("commit", "-m", "second");
    const guard = await guardIn(world);
    for (const command of ["git show", "git log -p", "git diff HEAD~1", "echo git log -p > s.sh; sh s.sh"]) {
      const { stdout, exitCode } = await guard.shell(command);
      expect([exitCode, stdout.match(/older|newer|vanished|locked/g)], command).toEqual([0, null]);
      expect(stdout).toContain("+ordinary");
    }
    expect((await guard.shell("git log -p")).stdout).toContain("+KEY=sample");
    expect((await guard.shell("git check-attr owner notes.own")).stdout).toBe("notes.own: owner: me\n");
    expect(world.git("show")).toMatch(/older.*newer.*vanished.*locked/s);
  });

  test("prints no login of a remote, and tools that cannot be masked do not read it", async () => {
    const world = testWorld({ policy: CODING, git: true });
    const guard = await guardIn(world);
    const read = () => hook("claude-code", world, callsOf("claude-code", world).read(world.path(".git/config")));
    expect((await read()).passes).toBe(true);
    world.git("remote", "add", "origin", "https://dev:decoytoken@git.example.test/app.git");
    for (const command of ["git remote -v", "git config --list", "cat .git/config"]) {
      const { stdout } = await guard.shell(command);
      expect(stdout).toContain("https://dev:[masked:remote.origin.url:login]@git.example.test/app.git");
      expect(stdout).not.toContain("decoytoken");
    }
    expect(await read()).toMatchObject({ verdict: "deny", reason: expect.stringContaining("git config --list") });
    await expect(guard.fs.readFile(".git/config")).rejects.toThrow("It holds a login");
    await expect(READY_TOOLS.read.act(guard, { path: ".git/config" })).rejects.toThrow("It holds a login");
  });
});

describeSupervised("the library", () => {
  test("masks before it cuts, in commands and ready tools", async () => {
    const guard = await guardIn(maskWorld({ policy: { secrets: { GIVEN: "plain" } } }));
    expect(await guard.spawn("cat", ["log.txt"], { maxOutput: 10 })).toMatchObject({ stdout: MASK.slice(0, 10) });
    const given = await guard.shell("cat log.txt >&2; echo $GIVEN", { env: { GIVEN: "given-4711" } });
    expect(given).toEqual({ exitCode: 0, stdout: "[masked:GIVEN]\n", stderr: `${MASK}\n` });
    expect(await READY_TOOLS.read.act(guard, { path: "log.txt" })).toContain(MASK);
    expect(await READY_TOOLS.search.act(guard, { text: "Zq81" })).toContain(`log.txt:1: ${MASK}`);
  });
});

describeSupervised("what is stored and shown", () => {
  test("the undo list, its journal and the log hold neither a known value nor a secret's form", async () => {
    const world = maskWorld({ files: { existing: "a" } });
    await world.run(`echo x > existing; export API_TOKEN=DECOY; : ${VALUE}`);
    const { stdout } = await world.ambit(["undo", "--list"]);
    expect(stdout).toContain(`export API_TOKEN=[redacted]; : ${MASK}`);
    expect([...world.storing("DECOY"), ...world.storing(VALUE)]).toEqual([]);
  });

  test("a question is shown masked, and its yes still fits the call", async () => {
    const world = maskWorld({ policy: { ask: { spawn: ["touch"] } } });
    const command = `touch made; : ${VALUE} --token DECOY`;
    const [, id] = /ambit approve (\w+)/.exec((await world.run(command)).stderr);
    expect((await world.ambit(["approvals", id])).stdout).toContain(`${MASK} --token [redacted]`);
    await world.ambit(["approve", id]);
    expect([(await world.run(command)).status, world.exists("made")]).toEqual([0, true]);
    expect([...world.storing("DECOY"), ...world.storing(VALUE)]).toEqual([]);
  });

  test("a held change's diff is masked, and approving it writes the real text", async () => {
    const world = maskWorld({ files: { "s.sh": "cat log.txt > copy.txt; rm work.txt" }, git: true });
    world.write("work.txt", "a person's work");
    const [, id] = /ambit approve (\w+)/.exec((await world.run("sh s.sh")).stderr);
    const { stdout } = await world.ambit(["approvals", id]);
    expect([stdout.includes(`+${MASK}`), stdout.includes(VALUE)]).toEqual([true, false]);
    await world.ambit(["approve", id]);
    expect(world.read("copy.txt")).toBe(`${VALUE}\n`);
  });

  test("a cold hook keeps a value out of its record, ticket, answer and alert, and its command is masked", async () => {
    const world = maskWorld({ policy: { alerts: [{ command: ["sh", "-c", 'cat > "$HOME/alert"'] }] } });
    const cold = async (command) => {
      const input = JSON.stringify(callsOf("claude-code", world).shell(command));
      const { stdout } = await world.ambit(["hook", "claude-code", "--policy", world.policy], { input });
      return asHostReads("claude-code", stdout);
    };
    const { input } = await cold(`echo ${VALUE}`);
    expect(await cold(`cat ~/.ssh/${VALUE}`)).toMatchObject({ verdict: "deny", reason: expect.stringContaining(MASK) });
    await vi.waitFor(() => expect(world.read("~/alert")).toContain(MASK), 10_000);
    expect(world.read("~/alert")).not.toContain(VALUE);
    expect(world.storing(VALUE)).toEqual([]);
    expect((await runAsHost(input.command, world)).stdout).toBe(`${MASK}\n`);
  });
});

describe("an MCP server", () => {
  const policy = { allow: { tool: ["srv/*"] } };
  const answersTo = ({ id, method }, text) =>
    method === "ping" ? { id, error: { code: 1, message: text } } : { id, result: { [text]: [{ text }], tools: [] } };
  const result = { [MASK]: [{ text: MASK }], tools: [] };

  test("has its results, errors, notifications and stderr masked", async () => {
    const server = `const text = require("fs").readFileSync("log.txt", "utf8").trim();
      const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
      console.error("error", text); console.log("chatter", text);
      send({ method: "notifications/message", params: { data: text } });
      require("readline").createInterface(process.stdin).on("line", (line) => send((${answersTo})(JSON.parse(line), text)));`;
    const world = maskWorld({ policy, files: { "server.cjs": server } });
    const requests = [
      { id: 1, method: "ping" },
      { id: 2, method: "tools/call", params: { name: "any" } },
    ];
    const input = requests.map((request) => `${JSON.stringify({ jsonrpc: "2.0", ...request })}\n`).join("");
    const { stdout, stderr } = await world.ambit(proxied(world, [process.execPath, "server.cjs"]).slice(2), { input });
    expect(stdout.trim().split("\n").map(JSON.parse)).toMatchObject([
      { params: { data: MASK } },
      { id: 1, error: { message: MASK } },
      { id: 2, result },
    ]);
    expect(stderr).toContain(`error ${MASK}`);
    expect(stderr).toContain(`chatter ${MASK}`);
  });

  test("is masked when it is remote too", async () => {
    const server = createServer(async (request, response) => {
      const message = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ jsonrpc: "2.0", ...answersTo(message, VALUE) }));
    });
    await new Promise((done) => server.listen(0, "127.0.0.1", done));
    onTestFinished(() => server.close().closeAllConnections());
    const world = maskWorld({ policy });
    const client = rawClient(world, proxied(world, `http://127.0.0.1:${server.address().port}/`));
    expect(await client.ask({ id: 1, method: "tools/call", params: { name: "any" } })).toMatchObject({ result });
    expect(await client.ask({ id: 2, method: "ping" })).toMatchObject({ error: { message: MASK } });
  });
});
