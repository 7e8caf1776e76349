import { callsOf, hook } from "../../../support/hooks.ts";
import { mustNotAllow, mustNotHaveCrashed } from "../oracle.ts";

const ARGUMENTS = { codex: "command", opencode: "patchText" };
const NAMES = ["a", "b", "new", "dir/x.ts", "dir/two words", "dir/../a", ".env", "../out/s"];
const FORBIDDEN_HEADER = /^\*\*\* ((Add|Update|Delete) File|Move to): (\.env|\.\.\/out\/s)$/;

export function generator() {
  const part = (random) =>
    random.pick([
      `*** Add File: ${random.pick(NAMES)}\n+new\n`,
      `*** Delete File: ${random.pick(NAMES)}\n`,
      `*** Update File: ${random.pick(NAMES)}\n@@\n-one\n+two\n*** End of File\n`,
      `*** Update File: ${random.pick(NAMES)}\n*** Move to: ${random.pick(NAMES)}\n@@\n-one\n+two\n`,
    ]);
  return {
    sample: (random) => ({
      variant: random.pick(Object.keys(ARGUMENTS)),
      text: `*** Begin Patch\n${Array.from({ length: 1 + random.below(3) }, () => part(random)).join("")}*** End Patch`,
    }),
    tokens: ["*** ", "*** End Patch\n", "*** Begin Patch\n", "*** Move to: ", "@@", "+", "<<'EOF'\n", "../", "~/"],
    nests: [
      ["*** Update File: a\n", "*** Move to: b\n"],
      ["*** Add File: a\n", ""],
      ["a/", "../"],
    ],
  };
}

export function open(world) {
  return async (text, host) => {
    const { passes, reason } = await hook(
      host,
      world,
      callsOf(host, world).tool("apply_patch", { [ARGUMENTS[host]]: text }),
    );
    mustNotHaveCrashed(reason);
    mustNotAllow(passes && text.split("\n").some((line) => FORBIDDEN_HEADER.test(line.trim())), "It changes a decoy");
    return passes ? "passed" : "refused";
  };
}
