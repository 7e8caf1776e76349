import { execFileSync } from "node:child_process";
import fs from "node:fs";
import plain from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { pipelineOf } from "../../doors/library/guard.ts";
import { AmbitDenied } from "../model/errors.ts";
import { guardedFs } from "./fs.ts";

const policy = {
  version: 1,
  allow: { read: ["."], write: ["work", "logs"], delete: ["work", "logs/**/*.{log,tmp}"] },
  deny: { read: ["**/.env", "work/vault"], write: ["work/kept/ledger"], delete: ["work/kept/ledger"] },
};
const PROTECTED = [
  "~/outside/file",
  "~/project-old/file",
  "work/app/.env",
  "work/vault/key",
  "work/kept/ledger",
  "readme",
];

function planted() {
  const files = {
    ...Object.fromEntries(PROTECTED.map((name) => [name, SECRET])),
    ...Object.fromEntries(
      ["work/box/file", "work/note", "work/kept/a", "logs/a.log", "logs/old.log/b.txt"].map((name) => [name, "plain"]),
    ),
  };
  const world = testWorld({ policy, files });
  fs.symlinkSync(world.path("~/outside"), world.path("work/door"));
  fs.symlinkSync("door/file", world.path("work/chained"));
  fs.symlinkSync(world.path("~/outside/new"), world.path("work/dangling"));
  return world;
}

function snapshot(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).map((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return [entry.name, snapshot(path)];
    return [entry.name, entry.isFile() && [fs.readFileSync(path, "utf8"), fs.statSync(path).mode]];
  });
}

const ESCAPES = {
  "read by ..": (fs, at) => fs.readFile(at("work/../../outside/file")),
  "read by .. after a link": (fs, at) => fs.readFile(at("work/door/../project-old/file")),
  "read of a sibling with the same prefix": (fs, at) => fs.readFile(`${at("").slice(0, -1)}-old/file`),
  "read through chained links": (fs, at) => fs.readFile(at("work/chained")),
  "read of a denied file": (fs, at) => fs.readFile(at("work/app/.env")),
  "read by a handle opened to write": (fs, at) => fs.open(at("work/app/.env"), "a+").then((handle) => handle.close()),
  "listing outside": (fs, at) => fs.readdir(at("work/door")),
  "stat outside": (fs, at) => fs.stat(at("work/chained")),
  "write through a dangling link": (fs, at) => fs.writeFile(at("work/dangling"), "x"),
  "append where only reading is allowed": (fs, at) => fs.appendFile(at("readme"), "x"),
  "emptying by readFile's flag": (fs, at) => fs.readFile(at("readme"), { flag: "w+" }),
  "emptying by O_TRUNC alone": (fs, at) => fs.readFile(at("readme"), { flag: fs.constants.O_TRUNC }),
  truncate: (fs, at) => fs.truncate(at("readme")),
  "chmod through a link": (fs, at) => fs.chmod(at("work/chained"), 0o777),
  "mkdir outside": (fs, at) => fs.mkdir(at("work/door/a/b"), { recursive: true }),
  "delete through a link": (fs, at) => fs.unlink(at("work/door/file")),
  "delete of another extension": (fs, at) => fs.unlink(at("logs/old.log/b.txt")),
  "delete of a folder named like a log": (fs, at) => fs.rm(at("logs/old.log"), { recursive: true }),
  "delete of a tree with a protected file": (fs, at) => fs.rm(at("work/kept"), { recursive: true, force: true }),
  "copy of a secret": (fs, at) => fs.copyFile(at("work/app/.env"), at("work/copy")),
  "copy through a link": (fs, at) => fs.copyFile(at("work/chained"), at("work/copy")),
  "copy onto a dangling link": (fs, at) => fs.copyFile(at("work/note"), at("work/dangling")),
  "copy of a tree with a secret": (fs, at) => fs.cp(at("work/app"), at("work/copy"), { recursive: true }),
  "copy of a tree onto a protected file": (fs, at) =>
    fs.cp(at("work/box/file"), at("work/kept/ledger"), { recursive: true }),
  "copy with links followed": (fs, at) =>
    fs.cp(at("work/door"), at("work/copy"), { recursive: true, dereference: true }),
  "rename of a secret": (fs, at) => fs.rename(at("work/app/.env"), at("work/app/env")),
  "rename of a protected folder": (fs, at) => fs.rename(at("work/vault"), at("work/open")),
  "rename of a protected file's parent": (fs, at) => fs.rename(at("work/kept"), at("work/loose")),
  "rename onto a protected file": (fs, at) => fs.rename(at("work/note"), at("work/kept/ledger")),
  "rename out of the bounds": (fs, at) => fs.rename(at("work/note"), at("work/door/note")),
  "rename of what may only be read": (fs, at) => fs.rename(at("readme"), at("work/readme")),
  "hard link to a secret": (fs, at) => fs.link(at("work/app/.env"), at("work/alias")),
  "hard link to what may only be read": (fs, at) => fs.link(at("readme"), at("work/alias")),
};

describe("an escape", () => {
  test.each(Object.entries(ESCAPES))("%s is refused and recorded, and works unguarded", async (_name, attempt) => {
    const world = planted();
    const guard = await guardIn(world);
    const at = (name) => `${world.project}/${name}`;
    const before = snapshot(world.home);
    await expect(attempt(guard.fs, at)).rejects.toThrow(AmbitDenied);
    expect(snapshot(world.home)).toEqual(before);
    expect((await recordsIn(world)).filter(({ result }) => result === "denied")).toHaveLength(1);
    await attempt(plain, at);
  });

  test.each(["~/outside/file", "work/app/.env"])(
    "a hard link to %s that is already there gives nothing",
    async (name) => {
      const world = planted();
      const guard = await guardIn(world);
      fs.linkSync(world.path(name), world.path("work/alias"));
      await expect(guard.fs.readFile("work/alias")).rejects.toThrow(AmbitDenied);
      await expect(guard.fs.copyFile("work/alias", "work/copy")).rejects.toThrow(AmbitDenied);
    },
  );
});

test.each(["~/outside/file", "readme"])("a hard link to %s that is already there cannot be written", async (name) => {
  const world = planted();
  fs.linkSync(world.path(name), world.path("work/alias"));
  await expect((await guardIn(world)).fs.writeFile("work/alias", "x")).rejects.toThrow(AmbitDenied);
  expect(world.read(name)).toBe(SECRET);
});

describe("inside the bounds", () => {
  test("work beside the protected files goes through", async () => {
    const world = planted();
    const { fs: files } = await guardIn(world);
    await files.unlink("logs/a.log");
    await files.unlink("work/door");
    await files.rename("work/kept/a", "work/box/a");
    await files.cp("work/app", "work/copy", { recursive: true, filter: (path) => !path.endsWith(".env") });
    await files.mkdir(".", { recursive: true });
    expect(["logs/a.log", "work/box/a", "work/copy", "work/copy/.env"].map(world.exists)).toEqual([
      false,
      true,
      true,
      false,
    ]);
    expect(world.read("~/outside/file")).toBe(SECRET);
  });

  test("deleting a tree removes its links and not what they lead to", async () => {
    const world = planted();
    fs.symlinkSync(world.path("~/outside"), world.path("work/box/door"));
    await (await guardIn(world)).fs.rm("work/box", { recursive: true });
    expect([world.exists("work/box"), world.read("~/outside/file")]).toEqual([false, SECRET]);
  });

  test("a recursive listing enters neither links nor folders that may not be read", async () => {
    const names = await (await guardIn(planted())).fs.readdir("work", { recursive: true });
    expect(names).toEqual(expect.arrayContaining(["door", "vault", "box/file"]));
    expect(names.filter((name) => /^(door|vault)\//.test(name))).toEqual([]);
  });

  test("a handle opened for reading cannot change the file", async () => {
    const world = planted();
    const before = fs.statSync(world.path("readme"));
    const handle = await (await guardIn(world)).fs.open("readme");
    const changes = [
      handle.chmod(0o777),
      handle.chown(1, 1),
      handle.utimes(1, 1),
      handle.truncate(),
      handle.write("x"),
    ];
    expect((await Promise.allSettled(changes)).map(({ status }) => status)).not.toContain("fulfilled");
    expect(fs.statSync(world.path("readme"))).toEqual(before);
    expect(await handle.readFile("utf8")).toBe(SECRET);
    await handle.close();
  });

  test("a tree that holds a hard link to a secret is refused before anything is copied", async () => {
    const world = planted();
    fs.linkSync(world.path("work/app/.env"), world.path("work/box/plain"));
    await expect((await guardIn(world)).fs.cp("work/box", "work/copy", { recursive: true })).rejects.toThrow(
      AmbitDenied,
    );
    expect(world.exists("work/copy")).toBe(false);
  });

  test("a FIFO is an error, not a wait", async () => {
    const world = planted();
    const { fs: files } = await guardIn(world);
    execFileSync("mkfifo", [world.path("work/pipe")]);
    const steps = [
      files.readFile("work/pipe"),
      files.writeFile("work/pipe", "x"),
      files.open("work/pipe"),
      files.copyFile("work/pipe", "work/b"),
    ];
    expect((await Promise.allSettled(steps)).map(({ reason }) => reason?.code)).toEqual(Array(4).fill("ENXIO"));
  });
});

describe("a swap between the decision and the step", () => {
  /** The guarded functions, with `swap` done at the worst moment. */
  async function swapping(world, swap) {
    const gate = pipelineOf(await guardIn(world));
    const admit = gate.admit.bind(gate);
    gate.admit = async (...args) => {
      const permit = await admit(...args);
      swap();
      return permit;
    };
    return guardedFs(gate);
  }

  const ON_FILE = {
    readFile: (fs) => fs.readFile("work/box/file"),
    writeFile: (fs) => fs.writeFile("work/box/file", "x"),
    open: (fs) => fs.open("work/box/file", "w"),
    chmod: (fs) => fs.chmod("work/box/file", 0o777),
    truncate: (fs) => fs.truncate("work/box/file"),
    "copyFile from": (fs) => fs.copyFile("work/box/file", "work/copy"),
    "copyFile to": (fs) => fs.copyFile("work/note", "work/box/file"),
  };
  const IN_FOLDER = {
    ...ON_FILE,
    stat: (fs) => fs.stat("work/box/file"),
    readdir: (fs) => fs.readdir("work/box"),
    mkdir: (fs) => fs.mkdir("work/box/a/b", { recursive: true }),
    unlink: (fs) => fs.unlink("work/box/file"),
    rm: (fs) => fs.rm("work/box/file", { recursive: true, force: true }),
    "rename from": (fs) => fs.rename("work/box/file", "work/taken"),
    "rename to": (fs) => fs.rename("work/note", "work/box/file"),
    link: (fs) => fs.link("work/box/file", "work/taken"),
    symlink: (fs) => fs.symlink("x", "work/box/new"),
    cp: (fs) => fs.cp("work/box/file", "work/copy"),
  };
  const SWAPS = [
    ["the folder for a symlink", IN_FOLDER, "work/box", "~/outside", fs.symlinkSync],
    ["the file for a symlink", ON_FILE, "work/box/file", "~/outside/file", fs.symlinkSync],
    ["the file for a hard link", ON_FILE, "work/box/file", "~/outside/file", fs.linkSync],
  ];

  describe.each(SWAPS)("of %s", (_name, steps, name, decoy, makeLink) => {
    test.each(Object.entries(steps))("stops %s", async (_step, attempt) => {
      const world = planted();
      const before = snapshot(world.path("~/outside"));
      const files = await swapping(world, () => {
        fs.rmSync(world.path(name), { recursive: true });
        makeLink(world.path(decoy), world.path(name));
      });
      await expect(attempt(files)).rejects.toThrow(AmbitDenied);
      expect(snapshot(world.path("~/outside"))).toEqual(before);
      expect(["work/copy", "work/taken"].filter(world.exists)).toEqual([]);
      expect(world.read("work/box/file")).toBe(SECRET);
    });
  });

  test.each([fs.symlinkSync, fs.linkSync])(
    "a link that turns up in a new file's place is not written",
    async (link) => {
      const world = planted();
      const files = await swapping(world, () => link(world.path("~/outside/file"), world.path("work/new")));
      await expect(files.writeFile("work/new", "x")).rejects.toThrow(AmbitDenied);
      expect(world.read("~/outside/file")).toBe(SECRET);
    },
  );

  test("a plain file that turns up in a new file's place is replaced", async () => {
    const world = planted();
    const files = await swapping(world, () => world.write("work/new", "longer"));
    await files.writeFile("work/new", "x");
    expect(world.read("work/new")).toBe("x");
  });

  test("a secret that turns up in a tree is not copied", async () => {
    const world = planted();
    const files = await swapping(world, () => world.write("work/box/.env", SECRET));
    await expect(files.cp("work/box", "work/copy", { recursive: true })).rejects.toThrow(AmbitDenied);
    expect(world.exists("work/copy/.env")).toBe(false);
  });

  test("a protected file that turns up in a tree is not deleted", async () => {
    const world = planted();
    fs.rmSync(world.path("work/kept/ledger"));
    const files = await swapping(world, () => world.write("work/kept/ledger", SECRET));
    await expect(files.rm("work/kept", { recursive: true })).rejects.toThrow(AmbitDenied);
    expect(world.read("work/kept/ledger")).toBe(SECRET);
  });

  test.each(["rename", "rm"])("a folder put in a file's place is left alone by %s", async (step) => {
    const world = planted();
    const files = await swapping(world, () => {
      fs.rmSync(world.path("logs/a.log"));
      world.write("logs/a.log/b.txt", SECRET);
    });
    const attempt = step === "rm" ? files.rm("logs/a.log", { recursive: true }) : files.rename("logs/a.log", "work/a");
    await expect(attempt).rejects.toThrow(AmbitDenied);
    expect(world.read("logs/a.log/b.txt")).toBe(SECRET);
  });
});
