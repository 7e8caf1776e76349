// Beside another hook, no command runs until a rule or a remembered yes says that the hook leaves commands alone.
import { redact } from "../../core/audit/redact.ts";
import { openPipeline } from "../../core/gate/pipeline.ts";
import { shorten } from "../../core/model/text.ts";
import type { HostName } from "../../doors/hosts/host.ts";
import { type OtherHook, otherHooks } from "../../doors/hosts/other-hooks.ts";
import type { Site } from "./setup.ts";
import { SETUPS } from "./setups.ts";

export interface UnvouchedHook {
  readonly shown: string;
  /** Its name in a `tool` rule. */
  readonly tool: string;
  /** The policy refuses it, which no yes can change. */
  readonly isDenied: boolean;
  /** The project for which a yes is remembered. */
  readonly project: string;
}

export function shownHook({ command, file }: OtherHook): string {
  return `\`${shorten(redact(command), 80)}\` in ${file}`;
}

/** The hooks for which the site's real policy stops every confined command. */
export async function unvouchedHooks(host: HostName, site: Site): Promise<UnvouchedHook[]> {
  const hooks = await otherHooks(host, site);
  if (hooks.length === 0 || (await SETUPS[host].catchesCommands?.(site))) return [];
  const pipeline = await openPipeline({ cwd: site.project, env: site.env, agent: host, oneCall: true });
  try {
    return hooks.flatMap((hook) => {
      const { verdict } = pipeline.check({ op: "tool", target: hook.tool });
      const { project } = pipeline.policy;
      return verdict === "allow"
        ? []
        : { shown: shownHook(hook), tool: hook.tool, isDenied: verdict === "deny", project };
    });
  } finally {
    await pipeline.close();
  }
}
