import { join } from "node:path";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import type { KeyPath } from "../../doors/settings/settings-splice.ts";

/** A table of servers by name in one settings file. */
export interface ServerTable {
  readonly file: string;
  readonly path: KeyPath;
}

/** Where a host keeps the MCP servers of the user and of one project. */
export function serverTables(host: string, project: string, env: Environment): ServerTable[] {
  const home = homeFolder(env);
  const under = (key: string, ...files: string[]): ServerTable[] => files.map((file) => ({ file, path: [key] }));
  const inBoth = (file: string): ServerTable[] => under("mcpServers", join(home, file), join(project, file));
  switch (host) {
    case "claude-code": {
      const file = join(env.CLAUDE_CONFIG_DIR || home, ".claude.json");
      return [
        ...under("mcpServers", file, join(project, ".mcp.json")),
        { file, path: ["projects", project, "mcpServers"] },
      ];
    }
    case "codex": {
      const folders = [env.CODEX_HOME || join(home, ".codex"), join(project, ".codex")];
      return under("mcp_servers", ...folders.map((folder) => join(folder, "config.toml")));
    }
    case "copilot": {
      const file = join(env.COPILOT_HOME || join(home, ".copilot"), "mcp-config.json");
      return under("mcpServers", file, join(project, ".mcp.json"));
    }
    case "opencode": {
      const folders = [join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode"), project];
      return folders.flatMap((folder) => under("mcp", join(folder, "opencode.json"), join(folder, "opencode.jsonc")));
    }
    case "cursor":
      return inBoth(".cursor/mcp.json");
    default:
      return inBoth(`.${host}/settings.json`);
  }
}
