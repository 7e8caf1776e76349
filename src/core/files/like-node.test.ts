import fs from "node:fs";
import plain from "node:fs/promises";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { guardIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";

const policy = { version: 1, allow: { read: ["."], write: ["."], delete: ["."] } };
const LARGE = "0123456789".repeat(100_000);

function plant(root) {
  fs.rmSync(root, { recursive: true, force: true });
  fs.mkdirSync(`${root}/dir/sub`, { recursive: true });
  fs.mkdirSync(`${root}/empty`);
  for (const name of ["file", "dir/one", "dir/sub/two"]) fs.writeFileSync(`${root}/${name}`, `text of ${name} é`);
  fs.writeFileSync(`${root}/script`, "", { mode: 0o750 });
  fs.symlinkSync("file", `${root}/link`);
  fs.symlinkSync("../file", `${root}/dir/up`);
  fs.symlinkSync("absent", `${root}/dangling`);
}

function contents(folder) {
  return fs.readdirSync(folder).map((name) => {
    const [path, stats] = [`${folder}/${name}`, fs.lstatSync(`${folder}/${name}`)];
    if (stats.isSymbolicLink()) return [name, "->", fs.readlinkSync(path)];
    return [name, stats.mode, stats.isDirectory() ? contents(path) : fs.readFileSync(path, "latin1")];
  });
}

/** Does the same to the same tree through Node and through the guard. Node's own `ERR_` texts vary by version. */
async function outcomes(world, guard, work) {
  const root = world.path("tree");
  const outcome = async (files) => {
    plant(root);
    const result = await work(files, (name) => `${root}/${name}`).catch(({ code, message, path, dest, syscall }) =>
      /^E(?!RR_)/.test(code) ? { code, message, path, dest, syscall } : { code },
    );
    return { result, tree: contents(root) };
  };
  return [await outcome(guard.fs), await outcome(plain)];
}

const kindOf = (stats) => [stats.isFile(), stats.isDirectory(), stats.isSymbolicLink(), stats.size, stats.mode];
const entries = (found) => found.map((entry) => [entry.parentPath, entry.name, entry.isDirectory()]).sort();
const codeOnly = (promise) => promise.catch((error) => error.code);

const CASES = {
  "readFile as bytes": (fs, at) => fs.readFile(at("file")),
  "readFile in an encoding": (fs, at) => fs.readFile(at("link"), { encoding: "hex" }),
  "readFile by URL": (fs, at) => fs.readFile(pathToFileURL(at("file")), "utf8"),
  "readFile by Buffer": (fs, at) => fs.readFile(Buffer.from(at("file")), "utf8"),
  "readFile of nothing": (fs, at) => fs.readFile(at("no/such")),
  "readFile of a folder": (fs, at) => codeOnly(fs.readFile(at("dir"))),
  "readFile below a file": (fs, at) => fs.readFile(at("file/x")),
  "readFile with a trailing slash": (fs, at) => fs.readFile(at("file/")),
  "readFile of an empty path": (fs) => fs.readFile(""),
  "readFile with a null byte": (fs, at) => fs.readFile(at("file\0")),
  "readFile of a number": (fs) => fs.readFile(0),
  "readFile, aborted": (fs, at) => fs.readFile(at("file"), { signal: AbortSignal.abort() }),
  "a large file there and back": (fs, at) =>
    fs.writeFile(at("file"), LARGE).then(() => fs.readFile(at("file"), "utf8")),
  "writeFile of less": (fs, at) => fs.writeFile(at("file"), "x"),
  "writeFile with a mode": (fs, at) => fs.writeFile(at("new"), "ff", { encoding: "hex", mode: 0o600, flush: true }),
  "writeFile of a typed array": (fs, at) => fs.writeFile(at("new"), new Uint16Array([1, 2])),
  "writeFile of a stream": (fs, at) => fs.writeFile(at("file"), Readable.from(["a", "b"])),
  "writeFile through a dangling link": (fs, at) => fs.writeFile(at("dangling"), "x"),
  "writeFile, exclusive": (fs, at) => fs.writeFile(at("dangling"), "x", { flag: "wx" }),
  "writeFile in place": (fs, at) => fs.writeFile(at("file"), "x", { flag: "r+" }),
  "writeFile of a number": (fs, at) => fs.writeFile(at("file"), 1),
  "writeFile in no encoding": (fs, at) => fs.writeFile(at("file"), "x", "nonsense"),
  "writeFile with no such flag": (fs, at) => fs.writeFile(at("file"), "x", { flag: "z" }),
  "writeFile onto a folder": (fs, at) => fs.writeFile(at("dir"), "x"),
  "writeFile with a trailing slash": (fs, at) => fs.writeFile(at("new/"), "x"),
  appendFile: (fs, at) => fs.appendFile(at("file"), "more").then(() => fs.appendFile(at("new"), LARGE)),
  async "open, and a handle in place of a path"(fs, at) {
    const handle = await fs.open(at("file"), "w+");
    await handle.write("abc", 0);
    return fs.readFile(handle, "utf8").finally(() => handle.close());
  },
  readdir: (fs, at) => fs.readdir(at("dir")),
  "readdir as bytes": (fs, at) => fs.readdir(at("dir"), "buffer"),
  "readdir, recursive": async (fs, at) => (await fs.readdir(at("dir"), { recursive: true })).sort(),
  "readdir with types": (fs, at) => fs.readdir(at("dir"), { recursive: true, withFileTypes: true }).then(entries),
  "readdir of a file": (fs, at) => fs.readdir(at("file")),
  stat: (fs, at) => fs.stat(at("link"), { bigint: true }).then(kindOf),
  "stat of a dangling link": (fs, at) => fs.stat(at("dangling")),
  lstat: (fs, at) => fs.lstat(at("link")).then(kindOf),
  access: (fs, at) => fs.access(at("file"), fs.constants.R_OK),
  "access, not executable": (fs, at) => fs.access(at("file"), fs.constants.X_OK),
  readlink: (fs, at) => fs.readlink(at("dir/up")),
  "readlink of a file": (fs, at) => fs.readlink(at("file")),
  realpath: (fs, at) => fs.realpath(at("dir/sub/../up")),
  "realpath of nothing": (fs, at) => fs.realpath(at("dangling")),
  chmod: (fs, at) => fs.chmod(at("link"), 0o600),
  utimes: (fs, at) => fs.utimes(at("file"), 1, 2).then(async () => (await fs.stat(at("file"))).mtimeMs),
  truncate: (fs, at) => fs.truncate(at("file"), 3),
  mkdir: (fs, at) => fs.mkdir(at("new/"), 0o700),
  "mkdir of what is there": (fs, at) => fs.mkdir(at("dir")),
  "mkdir without its parent": (fs, at) => fs.mkdir(at("a/b")),
  "mkdir, recursive": (fs, at) => fs.mkdir(at("dir/a/b/c"), { recursive: true }),
  "mkdir, recursive, of what is there": (fs, at) => fs.mkdir(at("dir"), { recursive: true }),
  "mkdir, recursive, of a file": (fs, at) => fs.mkdir(at("file"), { recursive: true }),
  "mkdir, recursive, below a file": (fs, at) => fs.mkdir(at("file/a"), { recursive: true }),
  "mkdir twice at once": (fs, at) =>
    Promise.all(["a/b/c", "a/b/d"].map((name) => fs.mkdir(at(name), { recursive: true }))).then(() => {}),
  mkdtemp: (fs, at) => fs.mkdtemp(at("t-")).then((made) => fs.rmdir(made).then(() => made.length)),
  "unlink of a link": (fs, at) => fs.unlink(at("link")),
  "unlink of a folder": (fs, at) => fs.unlink(at("empty")),
  rmdir: (fs, at) => fs.rmdir(at("empty")),
  "rmdir of a full folder": (fs, at) => fs.rmdir(at("dir")),
  "rmdir of a file": (fs, at) => fs.rmdir(at("file")),
  "rm of a folder": (fs, at) => fs.rm(at("empty")),
  "rm of a tree": (fs, at) => fs.rm(at("dir"), { recursive: true }),
  "rm of nothing": (fs, at) => fs.rm(at("no/such")),
  "rm of nothing, forced": (fs, at) => fs.rm(at("no/such"), { force: true, recursive: true }),
  "rm of a dot": (fs, at) => codeOnly(fs.rm(at("dir/."), { recursive: true })),
  rename: (fs, at) => fs.rename(at("dir"), at("empty")),
  "rename of a link onto a link": (fs, at) => fs.rename(at("link"), at("dangling")),
  "rename of nothing": (fs, at) => fs.rename(at("absent"), at("new")),
  link: (fs, at) => fs.link(at("file"), at("new")).then(() => fs.appendFile(at("new"), "!")),
  symlink: (fs, at) => fs.symlink("one", at("dir/new")),
  "symlink onto a link": (fs, at) => fs.symlink("file", at("dangling")),
  copyFile: (fs, at) => fs.copyFile(at("script"), at("file")),
  "copyFile through links": (fs, at) => fs.copyFile(at("link"), at("dangling")),
  "copyFile onto itself": (fs, at) => fs.copyFile(at("link"), at("file")),
  "copyFile, exclusive": (fs, at) => fs.copyFile(at("script"), at("file"), fs.constants.COPYFILE_EXCL),
  "copyFile of a folder": (fs, at) => fs.copyFile(at("dir"), at("new")),
  "cp of a file into new folders": (fs, at) => fs.cp(at("script"), at("a/b/c")),
  "cp of a tree": (fs, at) => fs.cp(at("dir"), at("new"), { recursive: true }),
  "cp of a tree, links as they are": (fs, at) =>
    fs.cp(at("dir"), at("empty"), { recursive: true, verbatimSymlinks: true }),
  "cp of a tree, links followed": (fs, at) => fs.cp(at("dir"), at("new"), { recursive: true, dereference: true }),
  "cp with a filter": (fs, at) =>
    fs.cp(at("dir"), at("a/b"), { recursive: true, filter: (path) => !path.endsWith("two") }),
  "cp without recursive": (fs, at) => fs.cp(at("dir"), at("new")),
  "cp into itself": (fs, at) => fs.cp(at("dir"), at("dir/sub/new"), { recursive: true }),
  "cp, not forced": (fs, at) => fs.cp(at("script"), at("file"), { force: false }),
  "cp with errorOnExist": (fs, at) => fs.cp(at("script"), at("file"), { force: false, errorOnExist: true }),
  "cp of a folder onto a file": (fs, at) => fs.cp(at("dir"), at("file"), { recursive: true }),
};

test.each(Object.entries(CASES))("%s", async (_name, work) => {
  const world = testWorld({ policy });
  const [guarded, node] = await outcomes(world, await guardIn(world), work);
  expect(guarded).toEqual(node);
});

test("generated runs of steps end as they do through Node", async () => {
  const world = testWorld({ policy });
  const guard = await guardIn(world);
  const name = fc.constantFrom("file", "link", "dangling", "new", "dir", "dir/up", "dir/new", "empty", "empty/new");
  const op = fc.constantFrom("readFile", "writeFile", "readdir", "mkdir", "rmdir", "unlink", "rename", "copyFile");
  const steps = fc.array(fc.tuple(op, name, name), { maxLength: 8 });
  const property = fc.asyncProperty(steps, async (run) => {
    const [guarded, node] = await outcomes(world, guard, async (files, at) => {
      const results = [];
      for (const [op, first, second] of run) {
        // Node removes the destination of a copy that fails.
        if (op === "copyFile" && fs.statSync(at(first), { throwIfNoEntry: false })?.isDirectory()) continue;
        const more = op === "writeFile" ? [second] : op === "rename" || op === "copyFile" ? [at(second)] : [];
        results.push(await files[op](at(first), ...more).catch(() => "failed"));
      }
      return results;
    });
    expect(guarded).toEqual(node);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a relative path starts from the guard's folder, and errors name it as it was given", async () => {
  const { fs: files } = await guardIn(testWorld({ policy, files: { "./~/a": "tilde" } }));
  expect(await files.readFile("~/a", "utf8")).toBe("tilde");
  expect(await files.mkdir("a/b", { recursive: true })).toBe("a");
  await expect(files.rename("x/y", "a")).rejects.toThrow("ENOENT: no such file or directory, rename 'x/y' -> 'a'");
});
