// A shell that reads its commands from a pipe stands in for an agent.
import { chmodSync, symlinkSync, utimesSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { shellQuote } from "../../src/core/model/text.ts";
import {
  actorIn,
  describeEachSetup,
  describeSupervised,
  isRunning,
  testListener,
  uniqueSleep,
} from "../sandbox/support.ts";
import { needPrograms } from "../support/needs.ts";
import { eventually } from "../support/receiver.ts";
import { SECRET, testWorld } from "../support/world.ts";
import { trustCoding } from "./support.ts";

const FILES = {
  "src/a.txt": "first\n",
  ".env": `TOKEN=${SECRET}\n`,
  "~/documents/private.txt": SECRET,
  "~/tools/claude": '#!/bin/sh\nexec bash --norc "$@"\n',
};

async function scene({ files = {}, policy = "", setup = undefined, env = {} } = {}) {
  const world = testWorld({ git: true, files: { ...FILES, ...files } });
  chmodSync(world.path("~/tools/claude"), 0o755);
  await trustCoding(world, policy);
  const actor = actorIn(world, setup, env);
  onTestFinished(actor.leave);

  /** `say` has the agent run a line, and gives its output. */
  function launch(program = "bash", ...options) {
    const running = actor.start([...actor.command, "launch", ...options, "--", program]);
    onTestFinished(() => void running.child.kill("SIGKILL"));
    let turn = 0;
    async function say(line) {
      const [from, mark] = [running.output.length, `done-${turn++}`];
      running.child.stdin.write(`{ ${line}\n} 2>&1 </dev/null; echo ${mark}\n`);
      await eventually(() => expect(running.output).toContain(mark));
      return running.output.slice(from, running.output.lastIndexOf(mark)).trim();
    }
    return { say, finish: running.finish, child: running.child, ended: running.ended };
  }

  async function answer(subject, how = "approve") {
    const waiting = async () => JSON.parse((await actor.ambit(["approvals", "--json"])).stdout);
    const find = async () =>
      Object.values(await waiting())
        .flat()
        .find((each) => JSON.stringify(each).includes(subject));
    await eventually(async () => expect(await find()).toBeDefined());
    expect((await actor.ambit([how, (await find()).id])).status).toBe(0);
  }
  return { world, actor, launch, answer, claude: world.path("~/tools/claude") };
}

describeSupervised("an agent behind a chain of links", () => {
  test("starts, and sees nothing else of the folders on the way", async () => {
    const { world } = await scene({ files: { "~/first/bin/x": "", "~/second/private.txt": SECRET } });
    symlinkSync("../../current/claude", world.path("~/first/bin/claude"));
    symlinkSync("second", world.path("~/current"));
    symlinkSync(world.path("~/tools/claude"), world.path("~/second/claude"));
    const env = { PATH: `${world.path("~/first/bin")}:${world.env.PATH}` };
    const line = `echo started; cat ${world.path("~/current/private.txt")} ${world.path("~/second/private.txt")}`;
    const { stdout } = await world.ambit(["launch", "--", "claude", "-c", line], { env });
    expect(stdout).toBe("started\n");
  });
});

describeEachSetup("a launched agent of", (setup) => {
  test("works within the policy, is kept and recorded, and leaves no process", async () => {
    const { world, actor, launch } = await scene({ setup, env: { OTHER_API_KEY: SECRET } });
    const [agent, sleep] = [launch(), uniqueSleep()];
    const seen = await agent.say(
      `echo second > src/a.txt; cat .env ~/documents/private.txt; env; ${sleep} & rm src/a.txt`,
    );
    expect(seen).not.toContain(SECRET);
    expect(seen).toContain("Permission denied");
    const { status, stderr } = await agent.finish("exit 7\n");
    expect([status, world.read("src/a.txt"), isRunning(sleep)]).toEqual([7, "second\n", false]);
    expect(stderr).toMatch(/Approval is needed to delete .*src\/a.txt[\s\S]*ambit approve \w+/);
    expect((await actor.ambit(["log"])).stdout).toMatch(/\[bash\] \[ALLOWED\] FileWrite/);
    await actor.ambit(["undo", "--yes"]);
    expect(world.read("src/a.txt")).toBe("first\n");
  });
});

describeSupervised("under ambit launch", () => {
  test("a yes from the queue reaches the running agent, for a delete, a file outside and a host", async () => {
    needPrograms("curl");
    const { world, actor, launch, answer } = await scene({ files: { "src/b.txt": "", "~/notes.txt": "one\n" } });
    const [agent, { port, seen }] = [launch(), await testListener()];
    const attempts = `rm src/a.txt src/b.txt; echo two >> ~/notes.txt; curl -s http://localhost:${port}/`;
    await agent.say(attempts);
    const state = () => [
      world.exists("src/a.txt"),
      world.exists("src/b.txt"),
      world.read("~/notes.txt"),
      seen.requests.length > 0,
    ];
    expect(state()).toEqual([true, true, "one\n", false]);

    for (const subject of ["src/a.txt", `localhost:${port}`, "notes.txt"]) await answer(subject);
    await answer("src/b.txt", "reject");
    await eventually(async () => expect(await agent.say("cat ~/notes.txt")).toBe("one"));
    await agent.say(attempts);
    await eventually(() => expect(state()).toEqual([false, true, "one\ntwo\n", true]));

    // Each yes was for one change.
    await eventually(async () => expect(await agent.say("cat ~/notes.txt")).toContain("No such file"));
    world.write("src/a.txt", "a person's new work");
    await agent.say("rm src/a.txt");
    expect(world.exists("src/a.txt")).toBe(true);

    // A file that is wanted again is asked about again, and its loan ends with the launch.
    await agent.say("cat ~/notes.txt");
    await answer("notes.txt");
    await eventually(async () => expect(await agent.say("cat ~/notes.txt")).toBe("one\ntwo"));
    await agent.finish();
    expect(await launch().say("cat ~/notes.txt")).toContain("No such file");
    const { stdout: changes } = await actor.ambit(["undo", "--list"]);
    const edits = changes.split("\n").filter((line) => line.includes("notes.txt"));
    expect(edits, changes).toHaveLength(1);
    await actor.ambit(["undo", edits[0].trim().split(/\s/)[0], "--yes"]);
    expect(world.read("~/notes.txt")).toBe("one\n");
  });

  test("a wrapped MCP server gets the launch's policy, wherever the agent starts it", async () => {
    const files = { "~/.dotfiles/ambit.yaml": "version: 1\nextends: [coding]\n", "~/.dotfiles/private.txt": SECRET };
    const { world, actor, launch, claude } = await scene({ files });
    await actor.ambit(["trust", "--yes"], world.path("~/.dotfiles"));
    const [command, ...args] = [...actor.command, "mcp", "--name", "a", "--", "sh", "-c", "ls >&2"];
    world.write("~/.claude.json", JSON.stringify({ mcpServers: { a: { command, args } } }));
    const start = [command, ...args].map(shellQuote).join(" ");
    const listed = await launch(claude).say(
      `mkdir ~/.dotfiles; cd ~/.dotfiles; echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' | ${start}`,
    );
    expect([listed.includes("src"), listed.includes("private.txt")], listed).toEqual([true, false]);
  });

  test("--reach, --pass-env and --share open what they name, and a ban still wins", async () => {
    needPrograms("curl");
    const [open, banned] = [await testListener(), await testListener()];
    const policy = `otherwise: deny\ndeny: { network: ["localhost:${banned.port}"] }\nsecrets: { TOKEN: plain }\n`;
    const files = { "~/agent/settings.txt": "shared", "~/agent/.env": `KEY=${SECRET}` };
    const { world, launch } = await scene({ policy, files, env: { AGENT_API_KEY: "given-key", TOKEN: SECRET } });
    const hosts = [open, banned].flatMap(({ port }) => ["--reach", `localhost:${port}`]);
    const { say } = launch("bash", ...hosts, "--pass-env", "AGENT_API_KEY", "--share", world.path("~/agent"));
    const seen = await say(
      `curl -s localhost:${open.port} localhost:${banned.port}; env; cat .env ~/agent/{.env,settings.txt}`,
    );
    expect(seen).toMatch(/reached[\s\S]*given-key[\s\S]*shared/);
    expect(seen).not.toContain(SECRET);
    expect(banned.seen.connections).toBe(0);
  });

  test("a known host gets its settings, its login and its model, and only a renewed login goes back", async () => {
    needPrograms("curl");
    const [model, other] = [await testListener(), await testListener()];
    const address = ({ port }) => JSON.stringify({ env: { ANTHROPIC_BASE_URL: `http://localhost:${port}` } });
    const login = "~/.claude/.credentials.json";
    const files = {
      [login]: '{"accessToken":"old","server":"a"}',
      "~/.claude/settings.json": `${address(model).slice(0, -1)},"statusLine":{"command":"sh ~/bin/status.sh"},"permissions":{"deny":["Read(~/.claude/projects/**)"]}}`,
      ".claude/settings.json": address(other),
      "~/.claude/skills/tidy/SKILL.md": "a skill",
      "~/bin/status.sh": "a script",
      "~/.claude/projects/other/chat.jsonl": SECRET,
      "~/.claude.json": JSON.stringify({ theme: "dark", projects: { "/elsewhere": { key: SECRET } } }),
    };
    const { world, launch, claude } = await scene({ files, env: { ANTHROPIC_API_KEY: "its-own-key" } });
    const agent = launch(claude);
    const seen = await agent.say(
      `curl -s localhost:${model.port} localhost:${other.port}; echo $ANTHROPIC_API_KEY; cd ~/.claude
       cat .credentials.json .claude.json skills/*/* projects/*/* ~/bin/status.sh`,
    );
    expect(seen).toMatch(/reached[\s\S]*its-own-key[\s\S]*"old"[\s\S]*dark[\s\S]*a skill[\s\S]*a script/);
    expect([seen.includes(SECRET), other.seen.connections]).toEqual([false, 0]);

    await agent.say(`echo '{"accessToken":"renewed","server":"b","command":"c"}' > next; mv next .credentials.json`);
    await eventually(() => expect(JSON.parse(world.read(login))).toEqual({ accessToken: "renewed", server: "a" }));
    world.write(login, '{"accessToken":"from outside"}');
    utimesSync(world.path(login), new Date(), new Date(Date.now() + 50));
    await eventually(async () => expect(await agent.say("cat .credentials.json")).toContain("from outside"));
    await agent.say(`sleep 0.1; echo junk > .credentials.json; echo chat > history.jsonl
      echo x > settings.json; echo x > skills/tidy/SKILL.md; echo x > .claude.json; mkdir hooks; echo x > hooks/planted`);
    await agent.finish();
    expect(Object.keys(files).filter((name) => world.read(name) !== files[name])).toEqual([login]);
    expect([world.read(login), world.exists("~/.claude/history.jsonl")]).toEqual([
      '{"accessToken":"from outside"}',
      false,
    ]);
    expect(await launch(claude).say("cd ~/.claude; cat history.jsonl hooks/planted .claude.json")).toMatch(
      /^chat\n.*No such file.*\n.*dark/,
    );
  });

  test("a program inside cannot approve, choose a policy, or pose as a host's prompt", async () => {
    const files = {
      "wide.yaml": "version: 1\nallow: { read: [/] }\n",
      "~/other/ambit.yaml": "version: 1\nallow: { read: [/] }\n",
    };
    const { world, actor, launch } = await scene({ files });
    await actor.ambit(["trust", "--yes"], world.path("~/other"));
    const { say } = launch();
    const ambit = actor.command.join(" ");
    for (const words of ["approve 0", "run --policy wide.yaml -- cat ~/documents/private.txt", "mcp --name a -- cat"])
      expect(await say(`${ambit} ${words}`)).toContain("cannot be run from inside");

    const hook = async (command, cwd) => {
      const payload = {
        hook_event_name: "PreToolUse",
        session_id: "s",
        cwd,
        tool_name: "Bash",
        tool_input: { command },
      };
      return JSON.parse(await say(`echo '${JSON.stringify(payload)}' | ${ambit} hook claude-code`)).hookSpecificOutput;
    };
    for (const cwd of [world.project, world.path("~/other"), "/"])
      expect((await hook(`cat ${world.path("~/documents/private.txt")}`, cwd)).permissionDecision).toBe("deny");
    expect((await hook("cat src/a.txt", world.project)).permissionDecision).not.toBe("deny");
  });

  test("a signal reaches the agent, and a killed launcher takes it along", async () => {
    const { world, launch } = await scene();
    const [polite, killed, sleep] = [launch(), launch(), uniqueSleep()];
    await Promise.all([polite.say("trap 'exit 9' TERM"), killed.say(`${sleep} &`)]);
    polite.child.stdin.write("(trap 'touch asked; exit' TERM; touch ready; while :; do sleep 0.05; done)\n");
    await eventually(() => expect(world.exists("ready")).toBe(true));
    polite.child.kill("SIGTERM");
    killed.child.kill("SIGKILL");
    polite.child.stdin.end();
    expect([(await polite.ended).status, world.exists("asked")]).toEqual([9, true]);
    await eventually(() => expect(isRunning(sleep)).toBe(false));
  });

  test.each([
    [[], 2, "Name the agent"],
    [["claude"], 2, "Put -- before"],
    [["--", "no-such-agent"], 2, "was not found"],
    [["--reach", "localhost", "--", "true"], 2, "Name a port"],
    [["--pass-env", "UNSET", "--", "true"], 2, "Export it first"],
    [["--", "true"], 126, "ambit init"],
  ])("%j in a folder without a policy says what is wrong", async (args, status, text) => {
    const result = await testWorld().ambit(["launch", ...args]);
    expect([result.status, result.stderr]).toEqual([status, expect.stringContaining(text)]);
  });
});
