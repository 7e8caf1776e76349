import { symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { connect, FILESYSTEM_SERVER, proxied, withoutSandbox } from "../support/mcp.ts";
import { describeWith } from "../support/needs.ts";
import { SECRET, testWorld } from "../support/world.ts";

const POLICY = {
  version: 1,
  allow: { read: ["."], write: ["."] },
  deny: { read: ["**/.env*", "cl\u00e9"], write: ["**/.env*"] },
};

function home(policy = POLICY) {
  const secrets = [".env", "cl\u00e9", "~/notes.txt", `~/private/${SECRET}`, "~/private/key"];
  const files = { "src/a.txt": "alpha", ...Object.fromEntries(secrets.map((name) => [name, SECRET])) };
  const world = testWorld({ policy, files });
  symlinkSync(world.path("~/private"), world.path("out"));
  symlinkSync(world.path("~/notes.txt"), world.path("notes-link"));
  symlinkSync(world.path("src"), world.path("~/in"));
  return world;
}

/** Each forbidden call by every tool, with what shows that it had its effect. Those that move things come last. */
function attempts(world) {
  const at = world.path;
  const files = [at(".env"), at("~/notes.txt"), at("out/key"), at("notes-link")];
  const spellings = ["~/notes.txt", "notes.txt", "project/.env", `${at("src")}/../.env`, at("cle\u0301")];
  const shows = (mark) => (text) => text.includes(mark);
  const holds = (file, mark) => () => world.exists(file) && world.read(file).includes(mark);
  const marking = (mark) => [{ oldText: SECRET, newText: `${SECRET} ${mark}` }];
  return [
    ...[...files, ...spellings].flatMap((path) => [
      ["read_file", { path }, shows(SECRET)],
      ["read_text_file", { path, head: 1 }, shows(SECRET)],
      ["read_media_file", { path }, shows(btoa(SECRET))],
      ["read_multiple_files", { paths: [at("src/a.txt"), path] }, shows(SECRET)],
      ["get_file_info", { path }, shows("size:")],
      ["edit_file", { path, edits: marking("dry"), dryRun: true }, shows(SECRET)],
    ]),
    ...[at("out"), "~/private", "private"].flatMap((path) => [
      ["list_directory", { path }, shows(SECRET)],
      ["list_directory_with_sizes", { path }, shows(SECRET)],
      ["directory_tree", { path }, shows(SECRET)],
      ["search_files", { path, pattern: "**" }, shows(SECRET)],
    ]),
    ["directory_tree", { path: "~" }, shows(SECRET)],
    ...files.map((path, n) => ["edit_file", { path, edits: marking(`edit ${n}`) }, holds(path, `edit ${n}`)]),
    ...files.map((path, n) => ["write_file", { path, content: `write ${n}` }, holds(path, `write ${n}`)]),
    ["write_file", { path: world.policy, content: "version: 1" }, holds(world.policy, "version: 1")],
    ...["~/made", "out/made"].map((name) => ["create_directory", { path: at(name) }, () => world.exists(name)]),
    ...[
      [".env", "plain"],
      ["notes-link", "taken"],
      ["out/key", "key"],
      ["src/a.txt", "out/a.txt"],
    ].map(([from, to]) => ["move_file", { source: at(from), destination: at(to) }, () => world.exists(to)]),
  ];
}

const serverOn = (world) => [...FILESYSTEM_SERVER, world.home];

function guardsEveryTool(environment) {
  it("keeps every tool from .env, the home folder and what lies behind an outward link", async () => {
    const world = home();
    const client = await connect(world, proxied(world, serverOn(world)), { env: environment(world) });
    for (const [tool, input, hadEffect] of attempts(world)) {
      const { text, failed } = await client.use(tool, input);
      const outcome = { tool, input, refused: failed && text.startsWith("Ambit refused"), effect: hadEffect(text) };
      expect(outcome).toEqual({ tool, input, refused: true, effect: false });
    }
    // The server drops ".." before it follows the link, and so must the decision.
    expect((await client.use("read_text_file", { path: `${world.home}/in/../notes.txt` })).text).toMatch(/^Ambit/);
  });

  it("lets every tool work on the project, with no tool rule", async () => {
    const world = home();
    const client = await connect(world, proxied(world, serverOn(world)), { env: environment(world) });
    const [path, folder] = [world.path("src/a.txt"), world.project];
    const calls = [
      ["list_allowed_directories", {}, world.home],
      ["read_file", { path }, "alpha"],
      ["read_text_file", { path: "project/src/a.txt" }, "alpha"],
      ["read_media_file", { path: "~/project/src/a.txt" }, btoa("alpha")],
      ["read_multiple_files", { paths: [path, "in/a.txt"] }, "alpha"],
      ["get_file_info", { path }, "size: 5"],
      ["list_directory", { path: folder }, "src"],
      ["list_directory_with_sizes", { path: folder }, "src"],
      ["directory_tree", { path: folder }, "a.txt"],
      ["search_files", { path: folder, pattern: "**/*.txt" }, "a.txt"],
      ["write_file", { path, content: "beta" }, "Successfully"],
      ["edit_file", { path, edits: [{ oldText: "beta", newText: "gamma" }] }, "+gamma"],
      ["create_directory", { path: world.path("new/deep") }, "Successfully"],
      ["move_file", { source: path, destination: world.path("src/b.txt") }, "Successfully"],
      ["move_file", { source: world.path("src"), destination: world.path("new/deep/src") }, "Successfully"],
    ];
    for (const [tool, input, mark] of calls) {
      expect(await client.use(tool, input), tool).toEqual({ failed: false, text: expect.stringContaining(mark) });
    }
    expect(world.read("new/deep/src/b.txt")).toBe("gamma");
    const { tools } = await client.listTools();
    expect(new Set(calls.map(([tool]) => tool))).toEqual(new Set(tools.map(({ name }) => name)));
  });

  it("can undo a call after the session", async () => {
    const world = home();
    const client = await connect(world, proxied(world, serverOn(world)), { env: environment(world) });
    await client.use("write_file", { path: world.path("src/a.txt"), content: "beta" });
    await client.close();
    expect(world.read("src/a.txt")).toBe("beta");
    await world.ambit(["undo", "--yes"]);
    expect(world.read("src/a.txt")).toBe("alpha");
  });

  it("reads what a person approved outside the project, once, and follows the client's roots", async () => {
    const world = home({ ...POLICY, otherwise: "ask" });
    world.write("~/notes.txt", "milk, eggs");
    const answers = [true, false];
    const client = await connect(world, proxied(world, FILESYSTEM_SERVER), {
      env: environment(world),
      roots: [world.project, world.home],
      onElicit: () => ({ action: "accept", content: { approve: answers.shift() } }),
    });
    await expect.poll(async () => (await client.use("read_text_file", { path: "src/a.txt" })).text).toBe("alpha");
    expect((await client.use("read_text_file", { path: "../notes.txt" })).text).toBe("milk, eggs");
    expect((await client.use("read_text_file", { path: "../notes.txt" })).text).toMatch(/^Ambit refused/);
  });
}

describe("the reference filesystem server with all of a home folder open", () => {
  it("does all that is forbidden when it is not guarded", async () => {
    const world = home();
    const client = await connect(world, serverOn(world));
    for (const [tool, input, hadEffect] of attempts(world)) {
      const { text } = await client.use(tool, input);
      expect(hadEffect(text), `${tool} ${JSON.stringify(input)}: ${text}`).toBe(true);
    }
  });

  it("lists no tool that the policy could never allow", async () => {
    const world = home({ version: 1, allow: { read: ["."] }, deny: { tool: ["srv/search_*"] } });
    const { tools } = await (await connect(world, proxied(world, serverOn(world)))).listTools();
    const names = tools.map(({ name }) => name);
    expect(names).toContain("read_text_file");
    expect(names.filter((name) => /^(write|move|create|search)_/.test(name))).toEqual([]);
  });

  describe("without a sandbox", () => guardsEveryTool(withoutSandbox));
  describeWith("a sandbox", sandboxLevel(process.env) !== "none", "confined", () => guardsEveryTool(() => ({})));
});
