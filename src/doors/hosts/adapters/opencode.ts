import { isFields } from "../../../core/model/fields.ts";
import { optionalText, requiredFields, requiredText } from "../fields.ts";
import type { Host } from "../host.ts";
import { openCodeRules, openCodeSettings } from "../own-rules/opencode.ts";
import { joinedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";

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
    bash: reader.shell({ folder: "workdir" }),
    read: reader.readFile("filePath"),
    write: reader.writeFile("filePath"),
    edit: reader.editFile("filePath"),
    multiedit: reader.editFile("filePath"),
    lsp: reader.readFile("filePath"),
    apply_patch: reader.applyPatch("patchText"),
    list: reader.listFiles("path"),
    glob: reader.listFiles("path"),
    grep: reader.searchFiles({ folder: "path", glob: "include", walk: reader.hiddenToo }),
    webfetch: reader.fetchUrls,
    ...reader.quiet("task todowrite todoread question skill plan_enter plan_exit invalid"),
  },
  async mcpName(name, caller) {
    const servers = (await openCodeSettings(caller)).flatMap(([, { mcp }]) => (isFields(mcp) ? Object.keys(mcp) : []));
    return joinedMcpName(name, "_", servers);
  },
  prompts: () => false,
  rewriting: { keeps: "nothing", isFinal: true },
  ownRules: openCodeRules,
};
