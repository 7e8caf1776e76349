// A new version of a client may offer a tool that its adapter does not know, and each use would then be asked about.
import { beforeAll, expect, test } from "vitest";
import { HOSTS } from "../../src/doors/hosts/hosts.ts";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { toolsIn } from "../../src/tools/verify/clients/wire.ts";
import { describeWith, hasBubblewrap } from "../support/needs.ts";
import { drive, pathWithClients, taskWorld } from "./task.ts";

beforeAll(() => void pathWithClients(), 600_000);

/** A tool's names in any of the four protocols. Codex tells a hook the namespace too, unless it is `functions`. */
function namesOf(tool) {
  const prefix = tool.name === "functions" ? "" : (tool.name ?? "");
  const members = tool.tools ?? tool.functionDeclarations;
  return members?.flatMap(namesOf).map((name) => prefix + name) ?? [tool.name ?? tool.function?.name ?? tool.type];
}

const all = (text, form) => [...text.matchAll(form)].map(([, name]) => name);

/**
 * `deferred` finds the tools that a client only names in its prompt or on request, and `includes` are tools that must
 * be among those found. `hookNames` are for the tools that a hook meets under another name, or never.
 */
const WAYS = {
  "claude-code": {
    deferred: ({ sent }) => all(sent, /before calling them:\\n(.*?)\\n\\n/g).flatMap((list) => list.split("\\n")),
    includes: ["Bash", "WebFetch"],
  },
  codex: {
    calls: [{ name: "exec", input: 'text(ALL_TOOLS.map(({ name }) => "<" + name + ">").join(""))' }],
    deferred: ({ results }) => all(results.join(), /<(\w+)>/g).map((name) => name.replace("__", "")),
    includes: ["collaborationspawn_agent", "exec_command", "clockcurr_time"],
    hookNames: { exec_command: "Bash" },
  },
  gemini: { args: ["--model", "auto"], includes: ["run_shell_command"] },
  qwen: {
    deferred: ({ sent }) => all(sent, /\\n- \\"(\w+)\\": /g),
    includes: ["run_shell_command", "web_fetch"],
    hookNames: { tool_call: [] },
  },
  // Offline, these two have no default model. They choose their tools for editing by the model's name.
  copilot: { includes: ["bash", "edit"] },
  opencode: { includes: ["bash", "edit"] },
};

describeWith("bubblewrap", hasBubblewrap(), "the adapter knows each tool on offer", () => {
  test.each(Object.keys(CLIENTS))(
    "in %s",
    async (name) => {
      const { calls = [], args, deferred = () => [], includes, hookNames = {} } = WAYS[name];
      const run = await drive(taskWorld(), name, calls, { args });
      const requests = run.sent.split("\n").filter((line) => line.startsWith("{"));
      const offered = [...requests.flatMap((body) => toolsIn(JSON.parse(body))).flatMap(namesOf), ...deferred(run)];
      expect(offered, run.output).toEqual(expect.arrayContaining(includes));

      const seenByHook = [...new Set(offered)].flatMap((tool) => hookNames[tool] ?? tool);
      expect(seenByHook.filter((tool) => !Object.hasOwn(HOSTS[name].tools, tool))).toEqual([]);
    },
    240_000,
  );
});
