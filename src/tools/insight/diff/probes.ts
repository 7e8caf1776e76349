import { machineFor } from "../../../core/config/machine.ts";
import type { Operation, PathOperation } from "../../../core/model/operation.ts";
import { shellQuote } from "../../../core/model/text.ts";
import { addressOf } from "../../../core/policy/endpoint.ts";
import { CREATED, IGNORED } from "../../../core/policy/placeholders.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import { boundsRequests, type Traffic } from "../../../core/policy/request-rules.ts";
import { type Rule, type Ruling, stricterOf } from "../../../core/policy/rule.ts";
import { hostSamples } from "./host-samples.ts";
import { EXAMPLE } from "./names.ts";
import { type IsChanged, pathSamples } from "./path-samples.ts";
import { requestSamples } from "./request-samples.ts";
import { commandSamples, toolSamples } from "./word-samples.ts";

/** An operation to decide under both policies. */
export interface Query {
  readonly op: Operation;
  readonly target: string;
  /** The circumstances, where they matter. */
  readonly when?: string;
  /** Of two probes that show the same change, the lower is the better example. */
  readonly obscurity: number;
  ruling(policy: Policy): Ruling;
}

export type Pair = readonly [before: Policy, after: Policy];

export const WITH_EFFECTS = "where its effects are known and allowed";
const TRUSTED = "by a command that a shell rule trusts";
const KINDS = [
  { isFolder: false, obscurity: 0 },
  { isFolder: true, obscurity: 2, when: "as a folder" },
  { isFolder: undefined, obscurity: 3, when: "where nothing is yet" },
];

/** For each operation, lists of probes. The first of a list on which the policies differ speaks for the list. */
export function probesFor(
  op: Exclude<Operation, "shell">,
  pair: Pair,
  isChanged: IsChanged,
): Iterable<readonly Query[]> {
  const ops = op === "spawn" ? [op, "shell"] : [op];
  const rules = pair.map((policy) => policy.rules.filter((rule) => ops.includes(rule.op) && !rule.builtIn));
  if (op === "spawn") return commandProbes(rules.flat(), pair);
  if (op === "network") return networkProbes(rules.flat(), pair);
  return op === "tool" ? toolProbes(rules.flat(), pair) : pathProbes(op, rules, pair, isChanged);
}

/** A ban also holds for a trusted command, which needs no grant. So lifting one can matter where nothing is granted. */
function withTrusted(pair: Pair): (probe: Query) => Query[] {
  const trusts = pair.every((policy) => policy.rules.some(({ op, verdict }) => op === "shell" && verdict !== "deny"));
  return (probe) => (trusts ? [probe, needingNoGrant(probe, TRUSTED)] : [probe]);
}

function needingNoGrant(probe: Query, when: string): Query {
  return {
    ...probe,
    when,
    obscurity: probe.obscurity + 10,
    ruling: (policy) => probe.ruling(policy.assuming("allow")),
  };
}

/** Presumed bans overlap in too many ways to be sampled together, so each that has changed meets only its old self. */
function* samplesOf(
  rules: readonly Rule[][],
  isChanged: IsChanged,
  isLocal: boolean,
  ignoresCase: boolean,
): Generator<string> {
  const banOf = (rule: Rule): string | undefined => (rule.presumed ? JSON.stringify(rule.patterns) : undefined);
  const beside = (ban?: string): Rule[][] =>
    rules.map((side) => side.filter((rule) => !rule.presumed || banOf(rule) === ban));
  yield* pathSamples(beside(), isLocal ? isChanged : undefined, ignoresCase);
  for (const ban of new Set(rules.flat().filter(isChanged).map(banOf)))
    if (ban) yield* pathSamples(beside(ban), (rule) => banOf(rule) === ban, ignoresCase);
}

function* pathProbes(
  op: PathOperation,
  rules: readonly Rule[][],
  pair: Pair,
  isChanged: IsChanged,
): Generator<Query[]> {
  const [before, after] = pair;
  const { ignoresCase } = machineFor(after.project, { HOME: after.home });
  const variants = withTrusted(pair);
  const kinds = ([CREATED, IGNORED] as const).filter((kind) => rules.flat().some(({ match }) => match === kind));
  // A change to `otherwise`, `$CREATED` or `$IGNORED` can show anywhere.
  const isLocal =
    before.otherwise === after.otherwise &&
    !rules.flat().some((rule) => kinds.some((kind) => kind === rule.match) && isChanged(rule));
  const hasPresumed = rules.flat().some(({ presumed }) => presumed);
  for (const path of samplesOf(rules, isChanged, isLocal, ignoresCase)) {
    const target = portable(path, after);
    for (const { isFolder, obscurity, when } of KINDS) {
      const ruling = (policy: Policy): Ruling => policy.path(op, path, isFolder);
      const probe = { op, target, when, obscurity: obscurity + obscurityOf(target), ruling };
      yield variants(probe);
      if (hasPresumed && isFolder === false) {
        const harmless = { ...probe, when: "if it holds no secret", obscurity: probe.obscurity + 5 };
        yield [probe, { ...harmless, ruling: (policy) => policy.unpresumed(op, path) }];
      }
      for (const kind of kinds) {
        const own = {
          ...probe,
          when: kind === CREATED ? "once the session has made it" : "if git ignores it",
          obscurity: probe.obscurity + 5,
        };
        yield [probe, { ...own, ruling: (policy) => policy.path(op, path, isFolder, kind) }];
      }
    }
  }
}

/** A made-up file makes the plainest example, unless it lies below what looks like a file. */
function obscurityOf(path: string): number {
  return /\w\.\w+\//.test(path) ? 1.5 : Number(!path.includes(EXAMPLE));
}

function* networkProbes(rules: readonly Rule[], pair: Pair): Generator<Query[]> {
  const variants = withTrusted(pair);
  const samples = hostSamples(rules);
  const isOpenName = (endpoint: (typeof samples)[number]): boolean =>
    !addressOf(endpoint.host) &&
    pair.every((policy) => policy.network(endpoint, { proxied: true }).verdict === "allow");
  const openNames = new Map(
    samples
      .filter(isOpenName)
      .reverse()
      .map((endpoint) => [endpoint.port, endpoint]),
  );
  const requests = rules.some(boundsRequests) ? requestSamples(rules.filter(boundsRequests)) : [];
  for (const endpoint of samples) {
    const { host, port } = endpoint;
    const place = port === 443 ? host : `${host}:${port}`;
    const isBounded = pair.some((policy) => policy.boundsRequests(endpoint, addressOf(host) ? [host] : []));
    for (const request of [...(isBounded ? requests : []), undefined]) {
      const traffic: Traffic = { request };
      const target = request ? `${request.method} https://${place}${request.path}` : place;
      const obscurity = Number(isBounded && !request);
      const probe: Query = { op: "network", target, obscurity, ruling: (policy) => policy.network(endpoint, traffic) };
      yield variants(probe);
      const name = addressOf(host) && openNames.get(port);
      if (!name) continue;
      const when = `as the address of ${name.host}`;
      yield [probe, { ...probe, when, obscurity: 5, ruling: (policy) => policy.address(name, host, traffic) }];
    }
  }
}

function* commandProbes(rules: readonly Rule[], pair: Pair): Generator<Query[]> {
  for (const argv of commandSamples(rules)) {
    const [target, obscurity] = [argv.map(shellQuote).join(" "), argv.length];
    const start = (policy: Policy): Ruling => policy.command("spawn", argv, argv, argv[0]);
    const trust = (policy: Policy): Ruling => stricterOf(policy.command("shell", argv, argv, argv[0]), start(policy));
    const starting: Query = { op: "spawn", target, obscurity, ruling: start };
    const trusting: Query = { op: "shell", target, obscurity: obscurity - 0.5, when: "unconfined", ruling: trust };
    // A new question about a command that was allowed narrows it, although it runs unconfined after a yes.
    yield [starting, trusting];
    if (pair.some((policy) => trust(policy).verdict === "allow")) yield [trusting];
  }
}

export const hasCondition = (pair: Pair, tool: string): boolean =>
  pair.some((policy) => policy.conditions.on(tool).length > 0);

function* toolProbes(rules: readonly Rule[], pair: Pair): Generator<Query[]> {
  for (const target of toolSamples(rules).filter((tool) => !hasCondition(pair, tool))) {
    const obscurity = /^\/|\/$|\/.*\//.test(target) ? 2 : 0;
    const probe: Query = { op: "tool", target, obscurity, ruling: (policy) => policy.tool(target) };
    yield [probe, needingNoGrant(probe, WITH_EFFECTS)];
  }
}
