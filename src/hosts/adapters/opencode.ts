import { isFields, optionalText, requiredFields, requiredText } from "../fields.ts";
import type { Host } from "../host.ts";
import { openCodeRules, openCodeSettings } from "../own-rules/opencode.ts";
import { joinedMcpName } from "../tools/mcp-name.ts";
import {
  applyPatch,
  editFile,
  fetchUrls,
  hiddenToo,
  listFiles,
  quiet,
  readFile,
  searchFiles,
  shell,
  writeFile,
} from "../tools/readers.ts";

/** OpenCode has plugins in place of hooks. Ambit's plugin passes on both arguments of the event, and the folder. */
export const openCode: Host = {
  name: "opencode",
  title: "OpenCode",
  events: ["tool.execute.before"],
  read(payload) {
    const event = requiredFields(payload, "input");
    return {
      tool: requiredText(event, "tool"),
      input: requiredFields(requiredFields(payload, "output"), "args"),
      cwd: optionalText(payload, "cwd"),
      session: optionalText(event, "sessionID"),
    };
  },
  reply: ({ verdict, reason, input }) =>
    verdict === "deny" ? { decision: "deny", reason } : { decision: "allow", args: input },
  tools: {
    bash: shell({ folder: "workdir" }),
    read: readFile("filePath"),
    write: writeFile("filePath"),
    edit: editFile("filePath"),
    multiedit: editFile("filePath"),
    lsp: readFile("filePath"),
    apply_patch: applyPatch("patchText"),
    list: listFiles("path"),
    glob: listFiles("path"),
    grep: searchFiles({ folder: "path", glob: "include", walk: hiddenToo }),
    webfetch: fetchUrls,
    ...quiet("task todowrite todoread question skill plan_enter plan_exit invalid"),
  },
  async mcpName(name, caller) {
    const servers = (await openCodeSettings(caller)).flatMap(([, { mcp }]) => (isFields(mcp) ? Object.keys(mcp) : []));
    return joinedMcpName(name, "_", servers);
  },
  prompts: () => false,
  rewriting: { keeps: "nothing" },
  ownRules: openCodeRules,
};
