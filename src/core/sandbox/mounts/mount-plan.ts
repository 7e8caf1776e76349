import { PathFilter } from "../../decide/path-filter.ts";
import { isPathOperation } from "../../model/operation.ts";
import { isWithin, outermost } from "../../model/paths.ts";
import { DiskMemo } from "../../os/disk-memo.ts";
import { rememberingDisk } from "../../os/host-disk.ts";
import type { Policy } from "../../policy/policy.ts";
import { CERTIFICATE_VARIABLES } from "../environment.ts";
import { certificatesIn } from "../net/trust.ts";
import type { Workload } from "../workload.ts";
import { type HomePlan, planHome, settingsFor } from "./home.ts";
import { isTemp, planView, type TreePlan } from "./plan.ts";

/** Paths that any program needs to start. They are mounted whatever the policy grants, unless a rule bans them. */
export const SYSTEM_PATHS: readonly string[] = [
  ..."usr bin sbin lib lib32 lib64 nix/store .dockerenv".split(" ").map((name) => `/${name}`),
  ..."alternatives ld.so.cache localtime nsswitch.conf hosts ssl/certs ssl/openssl.cnf pki/tls/certs pki/ca-trust"
    .split(" ")
    .map((name) => `/etc/${name}`),
];

/** Longer than any list that a person would write, and short enough to mount. */
const MOST_NAMED = 200;

const treePlans = new WeakMap<Policy, DiskMemo<TreePlan>>();

export interface MountPlan extends TreePlan {
  readonly reading: PathFilter;
  readonly writing: PathFilter;
  readonly tempFolders: readonly string[];
  readonly home: HomePlan;
  /** The temp paths that are shared with the host. */
  readonly named: readonly string[];
}

/** Plans a command's mounts. `shared` are temp folders that earlier commands of its session named. */
export function planMounts(workload: Workload, shared: readonly string[], programs: readonly string[]): MountPlan {
  const { gate, permit, plan } = workload;
  const { policy, env } = gate;
  const disk = rememberingDisk();
  const effects = permit.decision.effects.filter(({ op }) => isPathOperation(op));
  // Remembered approvals are not among a permit's grants, but show as effects that the rules alone would ask about.
  const approved = (...ops: string[]): string[] =>
    [...permit.grants, ...effects, ...(workload.answered ?? [])]
      .filter(
        ({ op, target }) =>
          ops.includes(op) && isPathOperation(op) && policy.path(op, target, undefined).verdict === "ask",
      )
      .filter(({ op, target }) => permit.covers(op as "read", target, disk.kindOf(target) === "folder"))
      .map(({ target }) => target);
  const writable = approved("write", "delete");
  const settings = settingsFor(workload);
  const certificates = CERTIFICATE_VARIABLES.flatMap((name) => (env[name]?.startsWith("/") ? env[name] : []))
    .concat(settings.flatMap(({ authorities, named }) => [...authorities, ...named]))
    // A path in the project could be swapped for a symlink to any file.
    .filter((path) => !isWithin(path, policy.project));
  const needed = [...SYSTEM_PATHS, ...programs, ...certificates, ...(workload.needed ?? [])].filter(disk.exists);
  // A file that a person allowed changing must be there to be changed.
  const reading = new PathFilter(policy, {
    op: "read",
    approved: approved("read"),
    needed: [...new Set([...needed, ...needed.map(disk.realPath), ...writable])],
  });

  const tempFolders = policy.temp.filter((folder) => disk.kindOf(folder) === "folder");
  const spelled = (workload.text.match(/\/[^\s"'`;|&<>(),:=$*?]+/g) ?? []).filter((path) =>
    tempFolders.some((temp) => isWithin(path, temp)),
  );
  const named = [
    workload.cwd,
    ...effects.map(({ target }) => target),
    ...spelled.slice(0, MOST_NAMED).map(disk.realPath),
    ...shared,
  ]
    .filter(
      (path) => isTemp(path, policy, tempFolders) && !tempFolders.includes(path) && !isWithin(path, gate.stateFolder),
    )
    .filter((path) => !isWithin(policy.project, path) && !isWithin(policy.home, path))
    .slice(0, MOST_NAMED);
  const removed = [...plan.deletes, ...plan.moves.flatMap(({ from, to }) => [from, to])];
  const needs = { isSupervised: plan.mode === "supervised", writable, named, removed, tempFolders };
  const plans = treePlans.get(policy) ?? new DiskMemo();
  treePlans.set(policy, plans);
  const trees = plans.get(JSON.stringify([reading.data, needs]), disk, (seen) =>
    planView(policy, reading, needs, seen),
  );
  // A `.netrc` without a registry stays hidden, so that the agent learns why a login is missing.
  const unreadable = settings.filter(
    ({ path, text }) => (text !== "" || !path.endsWith("/.netrc")) && !reading.allows(disk.realPath(path), false),
  );
  // A ban on `*.pem` is meant for keys, so a file of authorities shows its certificates and nothing else.
  const authorities = [...new Set(certificates)]
    .filter((path) => policy.path("read", disk.realPath(path), false).rule?.presumed)
    .map((path) => ({ path, text: certificatesIn(path).join("\n").concat("\n"), authorities: [] }))
    .filter(({ text }) => text !== "\n");
  return {
    ...trees,
    home: planHome(workload, trees.trees, [...unreadable, ...authorities]),
    reading,
    writing: new PathFilter(policy, { op: "write", approved: writable, needed: [] }),
    // The private home would hide a temp folder inside it, even if both lie in another.
    tempFolders: [true, false].flatMap((isInHome) =>
      outermost(tempFolders.filter((folder) => isWithin(folder, policy.home) === isInHome)),
    ),
    named,
  };
}
