import { join } from "node:path";
import { isFields } from "../../../core/model/fields.ts";
import { homeFolder } from "../../../core/os/places.ts";
import { optionalText, requiredFields, requiredText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host } from "../host.ts";
import { openCodeRules, openCodeSettings } from "../own-rules/opencode.ts";
import { joinedMcpName } from "../tools/mcp-name.ts";
import { openCodeTask } from "../tools/mentions.ts";
import * as reader from "../tools/readers.ts";
import { readResource } from "../tools/resources.ts";
import { skillsOf } from "../tools/skills.ts";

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
    task: openCodeTask,
    read_mcp_resource: readResource("server"),
    ...reader.byName("websearch"),
    ...reader.quiet(`todowrite todoread question skill plan_enter plan_exit invalid
      list_mcp_resources list_mcp_resource_templates`),
  },
  async mcpName(name, caller) {
    const servers = (await openCodeSettings(caller)).flatMap(([, { mcp }]) => (isFields(mcp) ? Object.keys(mcp) : []));
    return joinedMcpName(name, "_", servers);
  },
  prompts: () => false,
  rewriting: { keeps: "nothing", isFinal: true },
  notes: (_payload, env) => [
    { readOnly: join(env.XDG_DATA_HOME || join(homeFolder(env), ".local/share"), "opencode/tool-output") },
    { readOnly: join(hostFolder("opencode", env), "skill") },
    ...skillsOf(env, "opencode", "claude-code"),
  ],
  ownRules: openCodeRules,
};
