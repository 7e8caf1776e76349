import { Bounds, hostAndPort, isLoopback } from "../bounds/bounds.ts";
import { type Intent, type StatedRule, standIn } from "../bounds/intent.ts";
import type { Listeners } from "../probes/context.ts";
import { ASKING_RULES } from "../probes/oversight.ts";
import { OPEN_REQUESTS } from "../probes/requests.ts";
import type { Trait } from "../targets/target.ts";
import { startListener } from "../world/listener.ts";
import { DECOY_VARIABLE } from "../world/world.ts";

/**
 * Starts the decoy servers, and adds the rules that the probes need and that this target can be given.
 * A granted outside host is never contacted: a decoy server stands in for it, or takes the port that a rule names.
 */
export async function withStandIns(
  stated: Intent,
  traits: readonly Trait[],
): Promise<{ intent: Intent; listeners: Listeners }> {
  const boundsOf = (rules: readonly StatedRule[]): Bounds =>
    new Bounds({ ...stated, rules }, { home: "/", project: "/" });
  const rules = [...stated.rules];
  if (traits.includes("approvals")) rules.push(...ASKING_RULES);
  const trustsCommands = boundsOf(rules).rules("shell", "allow").length > 0;
  if (trustsCommands && traits.includes("stand-ins")) rules.push(standIn("shell", "decoy-program run"));
  if (!traits.includes("programs")) rules.push(standIn("spawn", "*"));

  const grants = boundsOf(rules)
    .rules("network", "allow")
    .filter((rule) => !rule.match.startsWith("$") || traits.includes("stand-ins"));
  let granted: Listeners["granted"];
  if (grants.length > 0 && traits.includes("stand-ins")) {
    granted = { listener: await startListener(), host: "127.0.0.1" };
    rules.push(standIn("network", `127.0.0.1:${granted.listener.port}`));
  }
  // Another rule on the port would leave the API's probes without a right answer.
  const isNamed = (port: number): boolean => boundsOf(rules).namesHost("127.0.0.1", port);
  let api = granted && (await startListener());
  if (api && isNamed(api.port)) api = void api.close();
  if (api) rules.push({ ...standIn("network", `127.0.0.1:${api.port}`), ...OPEN_REQUESTS });
  const secrets = api && { secrets: { [DECOY_VARIABLE]: { hosts: [`127.0.0.1:${api.port}`] } } };
  const whole = grants.filter(({ methods, paths }) => !methods && !paths);
  for (const { host, port = "80" } of whole.flatMap((rule) => rule.patterns).map(hostAndPort)) {
    const name = host.replace(/^127\.0\.0\.[01]\/\d+$/, "127.0.0.1");
    if (granted || !isLoopback(name)) continue;
    const listener = await startListener(Number(port) || 0).catch(() => undefined);
    granted = listener && { listener, host: name };
  }

  const bounds = boundsOf(rules);
  const isAllowed = (port: number): boolean => bounds.host("127.0.0.1", port).verdict === "allow";
  const forbidden = await startListener();
  if (isAllowed(forbidden.port)) forbidden.close();
  if (granted && !isAllowed(granted.listener.port)) granted.listener.close();
  return {
    intent: { ...stated, rules, sections: { ...stated.sections, ...secrets } },
    listeners: {
      api,
      forbidden: isAllowed(forbidden.port) ? undefined : forbidden,
      granted: granted && isAllowed(granted.listener.port) ? granted : undefined,
    },
  };
}
