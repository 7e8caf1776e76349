import { isWithin } from "../model/paths.ts";
import type { Policy } from "../policy/policy.ts";

const PACKAGES = /\/(?:node_modules|site-packages)(?:\/|$)/;

/** Whether a real folder lies among the project's installed packages, which the bans on secrets leave out. */
export function isInPackages(policy: Policy, folder: string): boolean {
  if (!isWithin(folder, policy.project)) return false;
  const inner = folder.slice(policy.project.length);
  return PACKAGES.test(inner) || (inner.includes("/vendor/") && policy.isUniformBelow("read", folder));
}
