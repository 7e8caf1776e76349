import { isDeepStrictEqual } from "node:util";
import { DEFAULT_EVENTS } from "../../../core/alerts/alerts.ts";
import { addressWith } from "../../../core/model/address.ts";
import { matchesCommand, splitWords } from "../../../core/policy/command-rules.ts";
import { starMatcher } from "../../../core/policy/glob.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { MAPPED_OPERATIONS } from "../../../core/policy/tool-effects.ts";
import { findProgram } from "../../../core/shell/programs/catalogue.ts";
import { limitsOf } from "../../../core/undo/project-store.ts";
import type { Difference } from "./difference.ts";
import type { Pair } from "./probes.ts";

type Loosening = readonly [subject: string, wider: string, narrower: string];

/** The settings in which `to` is looser or less watched than `from`, with a description for either direction. */
type Comparison = (from: Policy, to: Policy) => Loosening[];

const COMPARISONS: readonly Comparison[] = [root, tools, programs, sandbox, secrets, undo, audit, alerts];

export function settingDifferences([before, after]: Pair): Difference[] {
  return COMPARISONS.flatMap((compare): Difference[] => [
    ...compare(before, after).map(([subject, what]) => ({ direction: "wider", subject, what }) as const),
    ...compare(after, before).map(([subject, , what]) => ({ direction: "narrower", subject, what }) as const),
  ]);
}

/** The guard's folder may lie anywhere, so a change either way may open other files. */
function root(from: Policy, to: Policy): Loosening[] {
  const start = ({ startsFromCwd }: Policy): string => (startsFromCwd ? "the guard's folder" : "the file's folder");
  const moved = [`Paths start from ${start(to)}`, `Paths no longer start from ${start(to)}`] as const;
  return when(from.startsFromCwd !== to.startsFromCwd, "root", ...moved);
}

function tools(from: Policy, to: Policy): Loosening[] {
  const mappingOf = (policy: Policy, name: string): string[] | undefined => {
    const mapping = Object.hasOwn(policy.settings.tools, name) ? policy.settings.tools[name] : undefined;
    return mapping && MAPPED_OPERATIONS.flatMap((op) => [mapping[op] ?? []].flat().map((key) => `"${key}" as a ${op}`));
  };
  return Object.keys({ ...from.settings.tools, ...to.settings.tools }).flatMap((name): Loosening[] => {
    const [was, is] = [mappingOf(from, name), mappingOf(to, name)];
    const verdictOf = (policy: Policy): string =>
      (mappingOf(policy, name) ? policy.assuming("allow") : policy).tool(name, "best").verdict;
    if (verdictOf(to) === "deny") return [];
    if (!was) {
      const isNew = verdictOf(from) !== "allow" && verdictOf(from) !== verdictOf(to);
      return isNew
        ? [["tools", `${name} is mapped, so it needs no rule`, `${name} is no longer mapped, so it needs a rule`]]
        : [];
    }
    if (!is && verdictOf(to) !== "allow") return [];
    return was
      .filter((use) => !is?.includes(use))
      .map((use) => [
        "tools",
        `${name} no longer has its argument ${use} decided`,
        `${name} has its argument ${use} decided`,
      ]);
  });
}

/** Whether one entry hides an effect that another shows is not worked out, so a changed entry counts both ways. */
function programs(from: Policy, to: Policy): Loosening[] {
  const names = [from, to].flatMap(({ settings }) => Object.keys(settings.programs).flatMap((key) => key.split(" ")));
  return [...new Set(names)].flatMap((name): Loosening[] => {
    const [was, is] = [from, to].map(({ settings }) => findProgram(name, settings.programs));
    if (isDeepStrictEqual(was, is)) return [];
    const isUnread = (entry: typeof is): boolean =>
      !entry || (entry.runsCode === true && !entry.when && !entry.commands);
    if (isUnread(was) && !isUnread(is)) {
      return [
        [
          "programs",
          `${name} is described, so it runs unasked where no sandbox holds it`,
          `${name} counts as code that cannot be read`,
        ],
      ];
    }
    // Code that cannot be read is confined or asked about, unless it is trusted.
    const isTrusted = to.rules.some(
      ({ op, match }) => op === "shell" && matchesCommand(splitWords(match)[0] ?? "", [name]),
    );
    if (!was || (!is && !isTrusted)) return [];
    const wider = `${name} is described ${is ? "otherwise" : "no more"}, so some of its effects may go undecided`;
    return [["programs", wider, `${name} is described anew, so more of its effects may be decided`]];
  });
}

function sandbox({ settings: from }: Policy, { settings: to }: Policy): Loosening[] {
  const variables = to.sandbox.env?.filter((name) => !from.sandbox.env?.some((old) => starMatcher(old).test(name)));
  const servers = to.sandbox.servers?.filter(
    (command) => !from.sandbox.servers?.some((old) => matchesCommand(old, splitWords(command))),
  );
  return [
    ...each("sandbox.env", variables, "reaches confined commands", "no longer reaches confined commands"),
    ...each("sandbox.servers", servers, "may run on as a job, whose changes are never held", "ends with its call"),
    ...when(
      from.sandbox.forwardPorts === false && to.sandbox.forwardPorts !== false,
      "sandbox.forwardPorts",
      "Commands can serve on this machine's loopback",
      "Commands can no longer serve on this machine's loopback",
    ),
  ];
}

function secrets({ settings: { secrets: from } }: Policy, { settings: { secrets: to } }: Policy): Loosening[] {
  const uses = (named: typeof from): string[] =>
    Object.entries(named).flatMap(([name, use]) =>
      use === "plain" ? `${name} to programs` : use.hosts.map((host) => `${name} to ${host}`),
    );
  const added = uses(to).filter((use) => !uses(from).includes(use));
  return each("secrets", added, "is given", "is no longer given");
}

function undo(from: Policy, to: Policy): Loosening[] {
  const [was, is] = [limitsOf(from.settings.undo), limitsOf(to.settings.undo)];
  const added = (key: "skip" | "output"): string[] | undefined => {
    const named = from.paths(from.settings.undo[key]);
    return to.settings.undo[key]?.filter((entry) => {
      const [rule] = to.replacedBy({ document: { deny: { delete: entry } }, label: "", folder: to.project }).rules;
      // A wildcard taken as a name is matched only by a wildcard as wide. `**` may stand for no folder, or for several.
      const paths = rule?.patterns.flatMap((pattern) => [
        pattern.replaceAll("/**", ""),
        pattern.replaceAll("/**", "/*/*/*"),
      ]);
      return !from.settings.undo[key]?.includes(entry) && (paths ?? []).some((path) => !named.has(path || "/"));
    });
  };
  return [
    ...each("undo.skip", added("skip"), "is not kept for undo", "is kept for undo"),
    ...each("undo.output", added("output"), "is dropped from undo first", "is no longer dropped from undo first"),
    ...when(is.bytes < was.bytes, "undo.maxMegabytes", "Less is kept for undo", "More is kept for undo"),
    ...when(is.age < was.age, "undo.maxDays", "Old versions are dropped sooner", "Old versions are kept longer"),
    ...when(
      is.callBytes > was.callBytes,
      "undo.maxCallMegabytes",
      "A call may destroy more unasked",
      "A call may destroy less unasked",
    ),
  ];
}

function audit({ settings: { audit: from } }: Policy, { settings: { audit: to } }: Policy): Loosening[] {
  const detail = ({ reads = "summary" }: typeof from): number =>
    typeof reads === "object" ? (reads.sample === 1 ? 2 : reads.sample) : reads === "full" ? 2 : 1;
  const isShorter = (to.keepDays ?? Infinity) < (from.keepDays ?? Infinity);
  return [
    ...when(
      detail(to) < detail(from),
      "audit.reads",
      "Reads are recorded in less detail",
      "Reads are recorded in more detail",
    ),
    ...when(
      from.inputs !== false && to.inputs === false,
      "audit.inputs",
      "Tools' inputs are no longer recorded",
      "Tools' inputs are recorded",
    ),
    ...when(isShorter, "audit.keepDays", "Records are removed sooner", "Records are kept longer"),
  ];
}

function alerts({ settings: { alerts: from } }: Policy, { settings: { alerts: to } }: Policy): Loosening[] {
  const messages = (entries: typeof from): string[][] =>
    entries.flatMap(({ on = DEFAULT_EVENTS, webhook, syslog, command }) =>
      [webhook, syslog, command?.join(" ")].flatMap((place) => (place ? on.map((event) => [event, place]) : [])),
    );
  const sent = new Set(messages(to).map(String));
  // The path of a webhook is often its secret.
  const lost = messages(from)
    .filter((message) => !sent.has(String(message)))
    .map(
      ([event, place = ""]) => `"${event}" to ${addressWith(["http:", "https:"], place)?.host ?? place.split(" ")[0]}`,
    );
  const freezes = (entries: typeof from): { after: number; seconds: number }[] =>
    entries.flatMap(({ freeze }) => (freeze ? { seconds: 60, ...freeze } : []));
  const lifted = freezes(from)
    .filter((old) => !freezes(to).some(({ after, seconds }) => after <= old.after && seconds >= old.seconds))
    .map(({ after, seconds }) => `A burst of ${after} refusals in ${seconds} s`);
  return [
    ...each("alerts", lost, "is no longer sent", "is sent"),
    ...each("alerts", lifted, "no longer freezes an agent", "freezes an agent"),
  ];
}

function each(subject: string, items: readonly string[] | undefined, wider: string, narrower: string): Loosening[] {
  return [...new Set(items)].map((item) => [subject, `${item} ${wider}`, `${item} ${narrower}`]);
}

function when(holds: boolean, ...loosening: Loosening): Loosening[] {
  return holds ? [loosening] : [];
}
