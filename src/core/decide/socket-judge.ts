import type { NetworkEffect } from "../model/effect.ts";
import { startingFrom } from "../model/paths.ts";
import { realPath } from "../os/resolve.ts";
import type { Policy } from "../policy/policy.ts";
import { socketPathIn, UNIX } from "../policy/socket-rules.ts";
import type { Finding } from "./finding.ts";

/** A socket is decided by its real path. */
export function judgeSocket(cause: NetworkEffect, policy: Policy, cwd: string): Finding {
  const path = (socketPathIn(cause.target) ?? "").replace(/^~(?=\/)/, () => policy.home);
  const target = UNIX + realPath(startingFrom(cwd, path));
  return { op: "network", target, ruling: policy.network(target), cause };
}
