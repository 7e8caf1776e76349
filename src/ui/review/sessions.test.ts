import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { appendRecords, recordsOnDisk } from "../../../test/support/records.ts";
import { treeOf } from "../../../test/support/supervised.ts";
import { testWorld } from "../../../test/support/world.ts";
import { changesOutcome, isEnding, Sequels } from "../../core/audit/outcome.ts";
import { trustPolicy } from "../../core/config/trust.ts";
import { guardedFs } from "../../core/files/fs.ts";
import { openPipeline } from "../../core/gate/pipeline.ts";
import { history } from "../../core/undo/history.ts";
import { Objects } from "../../core/undo/objects.ts";
import { restoreUnchecked } from "../../core/undo/restore.ts";
import { editFile, applyPatch as patchTool } from "../../doors/hosts/tools/readers.ts";
import { patchOf, whyNotInPatch } from "./git-patch.ts";
import { Sessions } from "./sessions.ts";
import { planFor } from "./undo-plans.ts";
import { Undoing } from "./undoing.ts";

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index}\n`).join("");

function sessionWorld(files = {}) {
  const policy = { version: 1, allow: { read: ["."], write: ["."], delete: ["."] }, deny: { read: ["key", ".env"] } };
  const world = testWorld({ policy, files });
  const [sessions, undoing] = [new Sessions(world.env, world.policy), new Undoing(world.env)];
  const named = (session = "s") => ({ session, project: world.project });

  async function agent(session = "s") {
    const pipeline = await openPipeline({ policy: world.policy, cwd: world.project, env: world.env, session });
    onTestFinished(() => pipeline.close());
    /** After a hook, nobody says that the call has ended. */
    async function act(effects, work, isHooked = false) {
      const permit = await pipeline.admit({ op: "write", target: effects[0].target, effects });
      work();
      if (!isHooked) permit.done();
      return permit.id;
    }
    const on = (op, name, more) => [{ op, target: world.path(name), reach: "tree", onLink: true, ...more }];
    return {
      pipeline,
      change: (name, work) => act(on("write", name), () => work(world.path(name))),
      write: (name, text) => act(on("write", name), () => world.write(name, text)),
      hooked: (name, content) => act(on("write", name, { content }), () => world.write(name, content), true),
      tool: (reader, input, work) =>
        act(reader(input, { paths: (name) => [world.path(name)] }).call.effects, work, true),
      delete: (name) => act(on("delete", name), () => rmSync(world.path(name), { recursive: true })),
      move: (from, to) =>
        act([{ op: "move", from: world.path(from), target: world.path(to) }], () =>
          renameSync(world.path(from), world.path(to)),
        ),
    };
  }

  async function patch(session = "s") {
    const { comparisons, mask } = await sessions.changesOf(named(session));
    const carried = comparisons.filter((each) => !whyNotInPatch(each, mask));
    return carried
      .flatMap((each) => [...patchOf(each, relative(world.project, each.path))].map((line) => `${line}\n`))
      .join("");
  }
  const git = (args, text) =>
    execFileSync("git", args, { cwd: world.project, env: world.env, input: Buffer.from(text, "latin1") });
  const left = (result) => result.left.map(({ path }) => relative(world.project, path));
  return { ...world, sessions, undoing, named, agent, patch, git, left, tree: () => treeOf(world.project) };
}

test("git takes a session's patch back and applies it again, whatever was changed", async () => {
  const files = { text: numbered(50), crlf: "a\r\nb", gone: "x\n", bin: "\0\x01", run: "", "to link": "t", same: "s" };
  const world = sessionWorld({ ...files, many: numbered(4000), 'odd "näme"\t': "1\n", "was/folder": "f" });
  const [agent, before] = [await world.agent(), world.tree()];
  await agent.write("text", numbered(50).replace("line 7\n", "").replace("line 40", "é"));
  await agent.hooked("crlf", "a\r\nc");
  await agent.write("many", `line 0\n${numbered(3990).replaceAll("line", "row")}line 3999\n`);
  await agent.write('odd "näme"\t', "2\n");
  await agent.write("same", "s");
  await agent.write("new/deep/with space", "new\n");
  await agent.write("empty", "");
  await agent.write("brief", "here");
  for (const name of ["brief", "gone", "was", "to link"]) await agent.delete(name);
  await agent.write("was", "now a file");
  await agent.change("to link", (path) => symlinkSync("text", path));
  await agent.change("run", (path) => chmodSync(path, 0o755));
  await agent.change("bin", (path) => {
    writeFileSync(path, Buffer.from(Array.from({ length: 700 }, (_, index) => index ** 2)));
    chmodSync(path, 0o755);
  });
  const [patch, after] = [await world.patch(), world.tree()];
  expect(patch).not.toMatch(/brief|same/);
  const { files: shown, changes } = await world.sessions.show(world.named());
  expect(shown.find(({ path }) => path.endsWith("/bin")).note).toBe("binary, 2 to 700 bytes, mode 644 to 755");
  expect([changes, (await world.sessions.list({ count: 1 })).sessions[0].changes]).toEqual([12, 12]);

  world.git(["apply", "-R"], patch);
  expect(world.tree()).toEqual(before);
  world.git(["apply"], patch);
  expect(world.tree()).toEqual(after);
});

test("a session's diff has none of a person's edits, made after it or during it, and no secret", async () => {
  const world = sessionWorld({ after: numbered(30), during: numbered(30), key: "old" });
  const agent = await world.agent();
  const edited = (name, from, to) => world.read(name).replace(from, to);
  await agent.hooked("after", edited("after", "line 2\n", "agent\n"));
  await agent.write("during", edited("during", "line 2\n", "agent\n"));
  await agent.write("key", "secret");
  for (const name of ["after", "during"]) world.write(name, edited(name, "line 15", "mine"));
  await agent.write("during", edited("during", "line 28", "agent"));

  const patch = await world.patch();
  expect(patch).not.toMatch(/mine|secret/);
  expect(await world.sessions.diff(world.named(), world.path("key"))).toEqual({ lines: [] });
  world.git(["apply", "-R"], patch);
  expect(["after", "during"].map(world.read)).toEqual(Array(2).fill(numbered(30).replace("line 15", "mine")));
});

test("a known secret is in no patch, and what is written to a secret file is not copied", async () => {
  const token = "Zq7vK2mXw9Lp4RtB8nYc";
  const world = sessionWorld({
    ".env": `API_TOKEN=${token}\n`,
    near: `${token}\n1\n`,
    far: `${token}\n${numbered(9)}`,
  });
  const agent = await world.agent();
  await agent.write("near", `${token}\n2\n`);
  await agent.write("far", `${token}\n${numbered(10)}`);
  await agent.write("binary", `\0${token}`);
  await agent.write("key", "written");
  await agent.hooked("key", "promised");
  expect((await world.patch()).match(/^diff .*/gm)).toEqual(["diff --git a/far b/far"]);
  const [hooked, written] = Array.from(history(world.state), ({ call }) => call);
  expect([hooked.changes[0].result, written.seal.left[0].content]).toEqual([undefined, undefined]);
});

test("a file is a secret also by the policy that a program gave its guard", async () => {
  const world = sessionWorld({ "app/customers": "private\n" });
  await trustPolicy(world.policy, world.env);
  const name = { session: "s", project: world.path("app") };
  const policy = { version: 1, allow: { write: ["."] }, deny: { read: ["customers"] } };
  const pipeline = await openPipeline({ policy, cwd: name.project, env: world.env, session: "s" });
  await guardedFs(pipeline).appendFile("customers", "more\n");
  await pipeline.close();
  expect(await new Sessions(world.env).diff(name, world.path("app/customers"))).toEqual({ lines: [] });
});

test("a write that a host never made is not the session's once a person edits the file", async () => {
  const world = sessionWorld({ never: "1\n2\n", later: "1\n2\n" });
  const { pipeline, hooked } = await world.agent();
  await hooked("later", "1\nmade\n");
  for (const name of ["never", "later", "new/file"]) {
    const target = world.path(name);
    await pipeline.admit({ op: "write", target, effects: [{ op: "write", target, content: "1\nrefused\n" }] });
  }
  expect((await world.sessions.show(world.named())).edits.map(({ files }) => files)).toEqual([1, 1, 1, 1]);
  for (const name of ["never", "later"]) world.write(name, `${world.read(name)}mine\n`);
  world.write("new/file", "mine\n");
  expect((await world.patch()).match(/^[+-](?![+-]).*/gm)).toEqual(["-2", "+made"]);
});

describe("undoing a session", () => {
  test("takes back one file, one call or all, each of which can be undone in turn", async () => {
    const world = sessionWorld({ a: "a", b: "b", c: "c" });
    const [agent, before] = [await world.agent(), world.tree()];
    await agent.write("a", "a1");
    await agent.hooked("a", "a22");
    await agent.move("b", "moved");
    const created = await agent.hooked("new/x", "x");
    await agent.delete("c");
    const outcomes = async () => (await world.sessions.show(world.named())).edits.map(({ isUndone }) => isUndone);

    await world.undoing.undo({ ...world.named(), paths: [world.path("moved")] });
    await world.undoing.undo(created);
    expect([world.read("a"), world.read("b"), world.exists("moved"), world.exists("new")]).toEqual([
      "a22",
      "b",
      false,
      false,
    ]);
    expect(await outcomes()).toEqual([false, true, true, false, false]);

    const partly = world.tree();
    const { id } = await world.undoing.undo(world.named());
    expect([world.tree(), await outcomes()]).toEqual([before, Array(5).fill(true)]);
    const { files, answers } = await world.sessions.show(world.named());
    expect([files, answers.map(({ headline }) => headline)]).toEqual([
      [],
      [`undo: ${world.path("moved")} of session s`, `undo: write ${world.path("new/x")}`, "undo: session s"],
    ]);
    await world.undoing.undo(id);
    expect([world.tree(), await outcomes()]).toEqual([partly, [false, true, true, false, false]]);
  });

  test("a call is shown as undone only once an undo of it has ended well", async () => {
    const world = sessionWorld({ a: "one\n" });
    const id = await (await world.agent()).write("a", "two!\n");
    const outcomes = () => {
      const [sequels, records] = [new Sequels(), recordsOnDisk(world.state)];
      for (const record of records.filter(changesOutcome)) sequels.add(record);
      return records.filter((record) => !isEnding(record)).map((record) => sequels.outcomeOf(record, {}));
    };
    let meanwhile = [];
    vi.spyOn(Objects.prototype, "chunksOf").mockImplementationOnce(() => {
      // All that a kill would leave.
      meanwhile = outcomes();
      throw new Error("disk failed");
    });
    await expect(world.undoing.undo(id)).rejects.toThrow("disk failed");
    expect(meanwhile).toEqual(["allowed", "by-person"]);
    expect(outcomes()).toEqual(["allowed", "failed"]);
    await world.undoing.undo(id);
    expect(outcomes()).toEqual(["undone", "failed", "by-person"]);
  });

  test("removes only what it made, and names what it leaves", async () => {
    const world = sessionWorld({ thesis: "mine", edited: "0", between: "0" });
    const agent = await world.agent();
    for (const name of ["pkg/x", "pkg/y", "edited", "between"]) await agent.write(name, "agent");
    renameSync(world.path("thesis"), world.path("pkg/thesis"));
    for (const name of ["pkg/y", "edited", "between"]) world.write(name, "a person's");
    await agent.write("between", "agent again");

    await expect(world.undoing.undo(world.named())).rejects.toThrow(/newer work in \S*edited\.$/);
    expect(world.left(await world.undoing.undo(world.named(), { newer: "keep" })).sort()).toEqual([
      "between",
      "edited",
      "pkg/thesis",
      "pkg/y",
    ]);
    expect(["pkg/y", "edited", "between"].map(world.read)).toEqual(Array(3).fill("a person's"));
    expect([world.read("pkg/thesis"), world.exists("pkg/x")]).toEqual(["mine", false]);
  });

  test("takes a save that changed nothing for nobody's work, and is filed with a guard's own project", async () => {
    const world = sessionWorld({ "app/a": "first" });
    await trustPolicy(world.policy, world.env);
    const name = { session: "s", project: world.path("app") };
    const policy = { version: 1, allow: { write: ["."] } };
    const pipeline = await openPipeline({ policy, cwd: name.project, env: world.env, session: "s" });
    for (const text of ["one", "two"]) {
      await guardedFs(pipeline).writeFile("a", text);
      utimesSync(world.path("app/a"), 1000, 1000);
    }
    await pipeline.close();
    await world.undoing.undo(name);
    const { edits, answers } = await world.sessions.show(name);
    expect([world.read("app/a"), edits.map(({ isUndone }) => isUndone), answers.length]).toEqual([
      "first",
      [true, true],
      1,
    ]);
  });

  test.each(["b", "a"])(
    "by force overwrites only the files and versions that were shown (%s is saved)",
    async (name) => {
      const world = sessionWorld({ a: "a", b: "b" });
      const agent = await world.agent();
      for (const each of ["a", "b"]) await agent.write(each, "agent");
      world.write("a", "seen by the person");
      const { shown } = await world.undoing.preview(world.named());
      world.write(name, "unseen");
      for (const options of [{ shown }, {}])
        await expect(world.undoing.undo(world.named(), { newer: "overwrite", ...options })).rejects.toThrow(
          "Look again",
        );
      expect(world.read(name)).toBe("unseen");
      await world.undoing.undo(world.named(), { newer: "overwrite", ...(await world.undoing.preview(world.named())) });
      expect(["a", "b"].map(world.read)).toEqual(["a", "b"]);
    },
  );

  test("by force leaves nothing standing, and once that is taken back the person's work is newer again", async () => {
    const world = sessionWorld({ a: "a\n" });
    const agent = await world.agent();
    await agent.write("a", "one\n");
    const second = await agent.write("a", "two!\n");
    const force = async (target) =>
      (await world.undoing.undo(target, { newer: "overwrite", ...(await world.undoing.preview(target)) })).id;
    const steps = async () => (await world.undoing.preview(world.named())).steps.map(({ isNewer }) => isNewer);
    for (const [target, patch, standing] of [
      [world.named(), /^$/, []],
      [second, /\n-a\n\+one\n$/, [undefined]],
    ]) {
      world.write("a", "a person's\n");
      const id = await force(target);
      expect([await world.patch(), await steps()]).toEqual([expect.stringMatching(patch), standing]);
      await world.undoing.undo(id);
      expect([world.read("a"), await steps()]).toEqual(["a person's\n", [true]]);
    }
  });

  test("by force covers only what was in a folder that it replaces", async () => {
    const world = sessionWorld({ notes: "a file" });
    await (await world.agent()).delete("notes");
    world.write("notes/deep/mine", "seen");
    const { shown } = await world.undoing.preview(world.named());
    world.write("notes/deep/mine", "unseen");
    await expect(world.undoing.undo(world.named(), { newer: "overwrite", shown })).rejects.toThrow("Look again");
  });

  test("knows of an undo that an earlier release filed under a session of its own", async () => {
    const world = sessionWorld({ a: "a\n" });
    const agent = await world.agent();
    await agent.write("a", "one\n");
    const undoes = await agent.write("a", "two!\n");
    const { undo: store } = agent.pipeline;
    const label = { id: "old", agent: "user", session: "its own", summary: "undo", undoes };
    restoreUnchecked(planFor(world.state, undoes).steps, store.objects, store, label);
    expect(await world.patch()).toMatch(/\n-a\n\+one\n$/);
    await world.undoing.undo(world.named());
    expect(world.read("a")).toBe("a\n");
  });

  test.each([
    ["an edit", editFile("path"), { path: "a", old_string: "two", new_string: "$&" }],
    ["a patch", patchTool("text"), { text: "*** Update File: a\n@@\n one\n-two\n+$&\n*** End Patch" }],
  ])("tells a host's own edit from a save just after it: %s", async (_name, reader, input) => {
    const world = sessionWorld({ a: "one\ntwo\n" });
    await (await world.agent()).tool(reader, input, () => world.write("a", "one\n$&\n"));
    const isNewer = async () => (await world.undoing.preview(world.named())).steps.map((step) => step.isNewer);
    expect(await isNewer()).toEqual([undefined]);
    world.write("a", "one\n$&\nmine\n");
    expect(await isNewer()).toEqual([true]);
  });

  test.each(["\r\n", "\n"])(
    "tells a save from an edit of a file with CRLF, which a host writes with %j",
    async (end) => {
      const world = sessionWorld({ a: "\ufeffone\r\ntwo\r\n" });
      const input = { path: "a", old_string: "one\ntwo", new_string: "1\n2" };
      await (await world.agent()).tool(editFile("path"), input, () => world.write("a", `\ufeff1${end}2${end}`));
      const isNewer = async () => (await world.undoing.preview(world.named())).steps.map((step) => step.isNewer);
      expect(await isNewer()).toEqual([undefined]);
      world.write("a", `${world.read("a")}mine`);
      expect(await isNewer()).toEqual([true]);
    },
  );

  test.each([
    ["that leaves an empty line", "", "one\n\n"],
    ["that takes the line away", "", "one\n"],
    ["of a large file", "é".repeat(300_000), "one\n"],
  ])("tells a save from an edit %s", async (_name, start, left) => {
    const world = sessionWorld({ a: `${start}one\ntwo\n` });
    const input = { path: "a", old_string: "two", new_string: "" };
    await (await world.agent()).tool(editFile("path"), input, () => world.write("a", start + left));
    const isNewer = async () => (await world.undoing.preview(world.named())).steps.map((step) => step.isNewer);
    expect(await isNewer()).toEqual([undefined]);
    world.write("a", `${start}${left}mine`);
    expect(await isNewer()).toEqual([true]);
  });

  test.each([
    ["a save after an edit that the host refuses", "x", (world) => world.write("a", "x\nx\nz\nmine\n")],
    ["a change of mode after its edit", "z", (world) => chmodSync(world.path("a"), 0o755)],
  ])("takes for newer work %s", async (_name, from, person) => {
    const world = sessionWorld({ a: "x\nx\nz\n" });
    const input = { path: "a", old_string: from, new_string: "y" };
    await (await world.agent()).tool(editFile("path"), input, () => from === "z" && world.write("a", "x\nx\ny\n"));
    person(world);
    expect(await world.patch()).not.toMatch(/mine|new mode/);
    await expect(world.undoing.undo(world.named())).rejects.toThrow("newer work");
  });

  test("never loses the work of others, however it is interleaved with theirs", async () => {
    const world = sessionWorld();
    const name = fc.constantFrom("a", "b", "d/c", "d/e");
    const who = fc.constantFrom("agent", "agent", "hook", "person", "other", "undo");
    const step = fc.tuple(who, fc.constantFrom("write", "write", "delete", "move"), name, name);
    const other = await world.agent("other");
    let runs = 0;
    const holds = async (steps) => {
      const root = `run-${runs++}`;
      const [agent, session] = [await world.agent(root), world.named(root)];
      const at = (each) => `${root}/${each}`;
      const contents = () =>
        ["a", "b", "d/c", "d/e"].map((each) => [each, world.exists(at(each)) && world.read(at(each))]);
      for (const each of ["a", "d/c"]) world.write(at(each), `first ${each}`);
      const person = {
        write: world.write,
        delete: (each) => rmSync(world.path(each)),
        move: (from, to) => renameSync(world.path(from), world.path(to)),
      };
      // What each file would hold had the session never touched it. To delete a file of one's own leaves no trace.
      const rightful = new Map(contents().map(([each, text]) => [each, [text]]));
      let [hasActed, hasMoved] = [false, false];
      for (const [index, [by, op, file, to]] of steps.entries()) {
        if (by === "undo" && hasActed)
          await world.undoing.undo({ ...session, paths: [world.path(at(file))] }, { newer: "keep" });
        if (by === "undo" || (op !== "write" && !world.exists(at(file))) || (op === "move" && file === to)) continue;
        const actor = { agent, other, person, hook: { ...agent, write: agent.hooked } }[by];
        await actor[op](at(file), op === "move" ? at(to) : `${by} ${"!".repeat(10 + index)}`);
        const isSessions = by === "agent" || by === "hook";
        [hasActed, hasMoved] = [hasActed || isSessions, hasMoved || op === "move"];
        for (const [each, text] of isSessions ? [] : contents())
          if (each === file || (op === "move" && each === to))
            rightful.set(each, text ? [text] : [...rightful.get(each), false]);
      }
      if (!hasActed) return;
      const theirs = contents().flatMap(([, text]) => (/^(person|other|first)/.test(text) ? text : []));
      await world.undoing.undo(session, { newer: "keep" });
      expect(contents().map(([, text]) => text)).toEqual(expect.arrayContaining(theirs));
      for (const [each, text] of hasMoved ? [] : contents()) expect(rightful.get(each), each).toContain(text);
    };
    await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 9 }), holds), {
      seed: 19,
      numRuns: 50,
    });
  });
});

test("the list and a session's own page count alike, by project, also from the stored index", async () => {
  const world = testWorld();
  const inProject = (project, records) => records.map((each) => ({ ...each, details: { ...each.details, project } }));
  const work = [
    { id: "test", op: "shell", target: "npm test" },
    { op: "network", target: "registry.example:443", details: { call: "test" } },
    { op: "network", target: "https://evil.example/x", verdict: "deny", result: "denied" },
    { id: "test", op: "shell", details: { outcome: { exitCode: 1 } } },
    { id: "clean", op: "shell", target: "make clean" },
    { agent: "user", session: "an earlier release's", result: "confirmed", details: { undoes: "clean" } },
  ];
  appendRecords(world.state, inProject("/a", [...work, ...Array(4000).fill({ session: "busy" })]), {
    fileMegabytes: 1.05,
  });
  expect((await new Sessions(world.env).list({ count: 5, isPatient: true })).total).toBe(2);
  appendRecords(world.state, [...inProject("/b", [{}]), ...inProject("/a", work.slice(2, 3))]);

  const sessions = new Sessions(world.env);
  const list = await sessions.list({ count: 1, project: "/a", isPatient: true });
  expect(list).toMatchObject({
    total: 2,
    sessions: [{ session: "s1", agents: ["build-01"], refusals: 2, failures: 1 }],
  });
  expect(await sessions.show({ session: "s1", project: "/a" })).toMatchObject({
    ...list.sessions[0],
    commands: [{ headline: "npm test", outcome: "failed" }, { outcome: "undone" }],
    hosts: [
      { host: "evil.example", reached: 0, refused: 2 },
      { host: "registry.example", reached: 1, refused: 0 },
    ],
  });

  for (const folder of ["audit", "keys"]) rmSync(`${world.state}/${folder}`, { recursive: true });
  mkdirSync(`${world.state}/keys`);
  appendRecords(world.state, [{ session: "afresh" }]);
  for (const each of [sessions, new Sessions(world.env)])
    expect((await each.list({ count: 5, isPatient: true })).sessions).toMatchObject([{ session: "afresh" }]);
});
