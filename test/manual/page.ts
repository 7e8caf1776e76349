// Runs the examples of one page of the manual, in order, in one decoy world and one shell.
// A file in this folder calls `testPage("docs/NAME.md", options)`: see readme.test.ts.
//
// What happens to a block:
//   console              Each `$ command` runs, and what it prints (both streams) must be what follows it.
//                        Its status is not checked: show it with `$ echo $?`. A line `[...]` stands for omitted lines.
//   sh, bash             Every command must succeed.
//   `# name.ext` first   Is written to that file (also `// name.ext`, `# ~/.npmrc`). An ambit.yaml is not yet trusted.
//   yaml, `version: 1`   Becomes the project's ambit.yaml, and is trusted.
//   js, python           Runs, and must print what the comments after its `console.log` or `print` calls say.
//   anything else        Fails, unless `instead` or `notRun` names it.
//
// Pages call the home folder /home/me and the project /home/me/project. Times, durations, ports of 127.0.0.1 and
// white space may differ. So may an id (seven or more letters and digits, with both): once a transcript has shown it,
// later commands get the real one. There is no terminal. A mismatch prints the real output, ready to paste.
// A whole `ambit verify` takes most of a minute: narrow it with `--only`, in the page or with `standIn`.
//
// Options. A KEY is any text that occurs in the block; a key that fits no block is an error.
//   policy, files, git     As for `makeWorld`. The policy is trusted.
//   supervised: true       Skips the page on a machine without the supervised sandbox.
//   programs: ["psql"]     The same for programs.
//   setup(world)           Runs first. It may add to `world.env`, and return a function that cleans up.
//   before: { KEY: fn }    `fn(world, text)` runs before the block, to set the scene,
//   after: { KEY: fn }     after it, to check what happened (`text` is then its output),
//   instead: { KEY: fn }   or in its place.
//   notRun: { KEY: why }   For a diagram, or a command that another test runs.
//   varying: [/\d+ kB/]    More output that may differ.
// The world also has `sh(script)`, which must succeed in the page's shell and gives the output, and
// `standIn(shown, real)`, which swaps a text such as a host name for your mock's in blocks, and back in output.
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sandboxLevel } from "../../src/core/sandbox/level.ts";
import { lendSandboxLevel } from "../support/caches.ts";
import { describeWith, hasBubblewrap, hasProgram } from "../support/needs.ts";
import { makeWorld, REPOSITORY } from "../support/world.ts";
import { blocksOf, stepsOf } from "./blocks.ts";
import { isAsShown } from "./output.ts";
import { shellIn } from "./shell.ts";

const PROGRAMS = {
  js: { file: "example.mjs", command: "node", promise: /console\.log.*\/\/ (.*)/g },
  python: { file: "example.py", command: "python3", promise: /print\(.*# (.*)/g },
};

export function testPage(page, options = {}) {
  const { supervised = false, programs = [], before = {}, after = {}, instead = {}, notRun = {} } = options;
  const blocks = blocksOf(page);
  const keys = [before, after, instead, notRun].flatMap(Object.keys);
  const unused = keys.filter((key) => !blocks.some(({ text }) => text.includes(key)));
  if (unused.length > 0) throw new Error(`No block of ${page} has: ${unused.join(", ")}`);

  const needs = [...(supervised ? ["the supervised level"] : []), ...programs].join(", ");
  const isPossible =
    programs.every((name) => (name === "bwrap" ? hasBubblewrap() : hasProgram(name))) &&
    (!supervised || sandboxLevel(process.env) === "supervised");
  describeWith(needs, isPossible, page, () => {
    const reader = readerOf(options);
    for (const block of blocks) {
      const named = (hooks) => Object.keys(hooks).flatMap((key) => (block.text.includes(key) ? [hooks[key]] : []));
      if (named(notRun).length > 0) continue;
      test(`line ${block.line}: ${block.text.split("\n")[0]}`, async () => {
        for (const hook of named(before)) await hook(reader.world, block.text);
        const [own] = named(instead);
        const output = await (own ? own(reader.world, block.text) : follow(block, reader));
        for (const hook of named(after)) await hook(reader.world, output);
      });
    }
  });
}

/** The world and the shell of someone who follows a page, for the length of the running suite. */
function readerOf({ policy, files, git, setup, varying }) {
  const ids = new Map();
  const standIns = new Map();
  const swapped = (text, pairs) => pairs.reduce((result, [from, to]) => result.replaceAll(from, to), text);
  let shell = null;
  let cleanUp = null;
  const reader = {
    world: undefined,
    real: (text) => swapped(text, [...standIns, ...ids]),
    run(script) {
      // Started late, so that `setup` can add to the environment.
      shell ??= shellIn(reader.world);
      return shell.run(reader.real(script));
    },
    expectShown(output, shown, what) {
      const printed = swapped(
        output,
        [...standIns].map((pair) => pair.toReversed()),
      );
      if (!isAsShown(printed, shown, ids, varying)) expect.soft(printed, `${what} printed:\n${printed}\n`).toBe(shown);
    },
  };
  beforeAll(async () => {
    const world = makeWorld({ policy, files, git });
    reader.world = Object.assign(world, {
      standIn: (shown, real) => void standIns.set(shown, real),
      async sh(script) {
        const { output, failed } = await reader.run(script);
        expect(failed, `${script}\n${output}`).toBe(false);
        return output;
      },
    });
    standIns.set("/home/me/.local/state/ambit", world.state).set("/home/me", world.home);
    lendSandboxLevel(world.state);
    // Above the home folder, where imports find it and no listing of the project shows it.
    const installed = join(world.root, "node_modules/ambit-guard");
    mkdirSync(dirname(installed));
    symlinkSync(REPOSITORY, installed);
    if (policy !== undefined) await trust(world);
    cleanUp = await setup?.(world);
  });
  afterAll(async () => {
    shell?.close();
    if (typeof cleanUp === "function") await cleanUp();
    await reader.world?.remove();
  });
  return reader;
}

async function trust(world) {
  const { status, stdout, stderr } = await world.ambit(["trust"]);
  expect(status, stdout + stderr).toBe(0);
}

/** Does with a block what a reader would, and gives what that printed. */
async function follow({ language, text, file }, { world, real, run, expectShown }) {
  if (file) return world.write(file, real(text));
  if (language === "sh" || language === "bash") return world.sh(text);
  if (language === "yaml" && text.startsWith("version: 1")) {
    world.write("ambit.yaml", real(text));
    return trust(world);
  }
  if (language === "console") {
    let all = "";
    for (const { command, shown } of stepsOf(text)) {
      const { output } = await run(command);
      expectShown(output, shown, command);
      all += output;
    }
    return all;
  }
  const program = PROGRAMS[language];
  if (!program) throw new Error(`Nothing runs this \`${language}\` block. Name it in \`instead\` or \`notRun\`.`);
  world.write(program.file, real(text));
  const output = await world.sh(`${program.command} ${world.path(program.file)}`);
  expectShown(output, [...text.matchAll(program.promise)].map(([, line]) => `${line}\n`).join(""), program.file);
  return output;
}
