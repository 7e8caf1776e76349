import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { callsOf, hook, runAsHost } from "../../../test/support/hooks.ts";
import { describeWith, hasBubblewrap } from "../../../test/support/needs.ts";
import { testWorld } from "../../../test/support/world.ts";
import { HOSTS } from "./hosts.ts";
import { notesGrants } from "./notes.ts";

test("only a read-only folder may lie outside the host's own, and not behind a link", () => {
  const world = testWorld({ files: { "~/.agents/skills/a": "", "~/private/a": "" } });
  symlinkSync(world.path("~/private"), world.path("~/.agents/linked"));
  const [skills, linked] = [world.path("~/.agents/skills"), world.path("~/.agents/linked")];
  const host = { ...HOSTS.codex, notes: () => [skills, { readOnly: skills }, { readOnly: linked }] };
  expect(notesGrants(host, {}, world.env)).toEqual([{ op: "read", target: skills, isHostsOwn: true }]);
});

describeWith("bubblewrap", hasBubblewrap(), "a skill of the user's", () => {
  test("can be read and run unasked, but not changed", async () => {
    const folder = "~/.claude/skills/greet";
    const files = { [`${folder}/run.sh`]: 'cat "$(dirname "$0")/text"', [`${folder}/text`]: "hello", "~/other": "" };
    const world = testWorld({ policy: "version: 1\nextends: [coding]\n", files });
    const calls = callsOf("claude-code", world);
    const answer = (payload) => hook("claude-code", world, payload);
    expect(await answer(calls.read(world.path(`${folder}/text`)))).toMatchObject({ passes: true });
    const { passes, input } = await answer(calls.shell(`sh ${folder}/run.sh`));
    expect([passes, (await runAsHost(input.command, world)).stdout]).toEqual([true, "hello"]);
    expect(await answer(calls.write(world.path(`${folder}/text`)))).toMatchObject({ passes: false });
    expect(await answer(calls.shell(`cat ${folder}/text ~/other`))).toMatchObject({ passes: false });
  });
});
