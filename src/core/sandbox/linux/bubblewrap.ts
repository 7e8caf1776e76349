import { join } from "node:path";
import { isToolsPart, isWithin } from "../../model/paths.ts";
import { shellQuote } from "../../model/text.ts";
import { removeTreeUnchecked } from "../../os/entries.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { type Environment, INSTALL_FOLDER } from "../../os/places.ts";
import { isRoot } from "../../os/processes.ts";
import { Broker } from "../broker.ts";
import { GitLogins } from "../git/logins.ts";
import { type Launch, OPTIONS_DESCRIPTOR, STATUS_DESCRIPTOR } from "../launch.ts";
import { clearMountPoints } from "../mounts/clear-way.ts";
import { type MountPlan, planMounts } from "../mounts/mount-plan.ts";
import { type BindMount, mountsOf, viewOptions } from "../mounts/mounts.ts";
import { PrivateFolders } from "../mounts/private-folders.ts";
import type { View } from "../mounts/trees.ts";
import { Egress } from "../net/egress.ts";
import { namedHostPorts } from "../net/host-ports.ts";
import { SessionNetwork } from "../net/network.ts";
import { networkSettings } from "../net/settings-files.ts";
import { BUNDLE } from "../net/trust.ts";
import { bashRunning } from "../script.ts";
import type { SessionFolders } from "../session-folders.ts";
import { writeStartScript } from "../start-script.ts";
import type { Aftermath, Confinement, Oversight, Sandbox, Workload } from "../workload.ts";
import { homeMounts } from "./home-mounts.ts";
import { Layers } from "./layers.ts";
import { Namespaces, sandboxFailure } from "./namespaces.ts";
import { SessionProcesses } from "./session-processes.ts";

const CALL = "/run/ambit/call";
const PRELOAD = "/run/ambit/proxy-fetch.cjs";
const BROKER_CLIENT = ["/run/ambit/node", "/run/ambit/broker-client.cjs"] as const;
const ISOLATION = ["--unshare-user", "--unshare-ipc", "--cap-drop", "ALL", "--new-session"];
/** Root without capabilities cannot start a sandbox, and any other id can. */
const ROOTS_STAND_IN = 60_000;

/** A session's sandbox on Linux. */
export class BubblewrapSandbox implements Sandbox {
  readonly #folders: SessionFolders;
  readonly #namespaces: Namespaces;
  readonly #network: SessionNetwork;
  readonly #processes: SessionProcesses;
  readonly #privateFolders: PrivateFolders;
  readonly #layers: Layers;

  private constructor(folders: SessionFolders, namespaces: Namespaces) {
    this.#folders = folders;
    this.#namespaces = namespaces;
    this.#network = new SessionNetwork(namespaces);
    this.#processes = new SessionProcesses(namespaces, this.#network, folders.stateFolder);
    this.#privateFolders = new PrivateFolders(folders.tempRoot);
    this.#layers = new Layers(namespaces, folders.folder);
  }

  static async open(folders: SessionFolders, env: Environment): Promise<BubblewrapSandbox> {
    return new BubblewrapSandbox(folders, await Namespaces.open(env));
  }

  get isOpen(): boolean {
    return this.#namespaces.isOpen;
  }

  get isBusy(): boolean {
    return !this.#processes.isEmpty;
  }

  planMounts(workload: Workload): MountPlan {
    // The proxy's listener starts while the trees are scanned. A failure shows when the command joins.
    if (workload.plan.network) this.#network.open().catch(() => {});
    return planMounts(workload, this.#privateFolders.shared, [this.#namespaces.tools.bash, process.execPath]);
  }

  async confine(workload: Workload, view: View, oversight: Oversight): Promise<Confinement> {
    const folder = this.#folders.newCallFolder();
    const held: (() => unknown)[] = [() => removeTreeUnchecked(folder)];
    const release = (): void => {
      for (const each of held.splice(0).reverse()) each();
    };
    try {
      return await this.#confine(workload, view, oversight, folder, held, release);
    } catch (error) {
      release();
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.#namespaces.close();
    this.#processes.close();
    this.#network.close();
    this.#layers.close();
  }

  async #confine(
    workload: Workload,
    view: View,
    oversight: Oversight,
    folder: string,
    held: (() => unknown)[],
    release: () => void,
  ): Promise<Confinement> {
    const { policy, env } = workload.gate;
    const { bash, bwrap } = this.#namespaces.tools;
    if (isWithin(bwrap, policy.project))
      throw sandboxFailure(`${bwrap} lies in the project, where an agent can replace it.`);
    const egress = Egress.of(workload);
    const { supervision } = oversight;
    const way = workload.plan.network
      ? await this.#network.join(egress, supervision ? [] : await namedHostPorts(policy, workload.permit))
      : undefined;
    held.push(() => way?.leave());
    const direct = this.#network.direct(workload, egress, way?.proxyUrl);
    supervision?.routeWith(direct.route);
    held.push(() => direct.close());
    const broker = await Broker.open(workload, oversight, { folder, seenAs: CALL, client: BROKER_CLIENT });
    held.push(() => broker?.close());
    const logins = await GitLogins.open(workload, folder, this.#folders.folder);
    held.push(() => logins?.close());
    const standIns = logins && this.#folders.gitStandIns(workload, "/run/ambit/git");

    const own = this.#folders.cacheFor(workload);
    // A job may have looked for a file since the last command ended.
    if (!this.#processes.isEmpty) this.#layers.forgetLookups();
    const layers = await this.#layers.over(wantedLayers(workload, view), own, env);
    if (layers.size > 0) held.push(() => this.#layers.forgetLookups());
    const shared = this.#privateFolders.open(workload, view, this.#processes.isEmpty);
    const taken = shared.map(({ at }) => at);
    const bundle = way?.authority && `${CALL}/${BUNDLE}`;
    const home = homeMounts(view, {
      home: policy.home,
      own,
      holder: sharesHome(workload) ? own : folder,
      sessionFolder: this.#folders.folder,
      layers,
      taken,
      bundle,
    });
    const temp = env.TMPDIR && policy.temp.find((each) => each === HOST_DISK.realPath(env.TMPDIR as string));
    const call = { real: folder, seenAs: CALL };
    const script = writeStartScript(workload, {
      call,
      blocked: home.blocked,
      cache: home.cache,
      temp,
      proxy: shellQuote(way?.proxyUrl ?? ""),
      authority: way?.authority,
      isLoopbackDirect: supervision !== undefined && !egress.inspectsLoopback,
      preload: PRELOAD,
      firstStep: oversight.supervision?.firstStep,
      steps: [...(broker?.steps ?? []), ...(standIns?.steps ?? [])],
    });
    const fixtures = [
      ...shared,
      ...home.fixtures,
      ...(workload.agentHome ? [...workload.agentHome.folders, ...workload.agentHome.fixtures] : []),
      { source: folder, at: CALL, writable: true },
      ...(way && supervision ? networkSettings(folder, env, view, layers) : []),
      ...(standIns ? [{ source: standIns.folder, at: standIns.seenAs, writable: false }] : []),
      ...ownCode(broker !== undefined),
    ];
    const whole = { bound: home.bound, fixtures, links: view.links, home: policy.home, cwd: workload.cwd };
    const mounts = mountsOf(whole);
    clearMountPoints(mounts, fixtures);

    const options = viewOptions(whole, mounts, isRoot());
    const launch = {
      ...this.#launch(workload, options, bashRunning(bash, script), layers.size > 0),
      launcher: oversight.supervision?.launcher,
    };
    this.#processes.enter(folder, workload);
    const end = async (mayLinger: boolean): Promise<Aftermath> => {
      const { gone, wereEnded } = await this.#processes.leave(folder, mayLinger);
      const publish = (): Promise<string[]> =>
        this.#privateFolders.publish(workload, view, this.#processes.isEmpty, gone !== undefined);
      try {
        const notes = [...direct.notes, ...(broker?.notes ?? []), ...(logins?.notes ?? []), ...(await publish())];
        return { notes, wereEnded, gone: gone?.then(async () => void (await publish().catch(() => {}))) };
      } finally {
        // Tidying up need not delay the answer.
        void (gone ?? new Promise(setImmediate)).then(release).catch(() => {});
      }
    };
    const portOwners = (): string[] => this.#processes.portOwners(folder);
    const takeRefusals = (): string[] => direct.takeRefusals();
    return { launch, folder, end, portOwners, takeRefusals, stopJobs: () => this.#processes.stop(folder) };
  }

  /**
   * A command joins the session's PID namespace only if it may leave processes, or there are some to see. Otherwise it
   * gets a PID namespace of its own, and the kernel itself kills everything that it started.
   */
  #launch(
    { plan: { lingers, hasUnreadCode }, isApart, agentHome }: Workload,
    view: readonly string[],
    argv: readonly string[],
    hasLayers: boolean,
  ): Launch {
    const hasOwnPids = isApart || (!lingers && !hasUnreadCode && !hasLayers && !this.#namespaces.isOccupied);
    const options = [
      ...ISOLATION,
      ...[
        "--uid",
        String(agentHome?.nests && isRoot() ? ROOTS_STAND_IN : process.getuid?.()),
        "--gid",
        String(process.getgid?.()),
      ],
      ...(hasOwnPids ? ["--unshare-pid", "--die-with-parent"] : []),
      ...["--json-status-fd", String(STATUS_DESCRIPTOR)],
      ...view,
    ];
    const { nsenter, bwrap } = this.#namespaces.tools;
    const entering = this.#namespaces.entering(hasOwnPids ? "network" : "network and processes");
    const args = [...entering, bwrap, "--args", String(OPTIONS_DESCRIPTOR), "--", ...argv];
    return { file: nsenter, args, cwd: "/", env: {}, confined: true, lingers, bubblewrap: { options, hasOwnPids } };
  }
}

/** Layers are mounted in the session's own namespaces, which a command that runs apart does not enter. */
function wantedLayers({ plan, permit, isApart }: Workload, { home }: View): readonly string[] {
  if (plan.mode !== "supervised" || isApart) return [];
  return home.layered.filter((root) => plan.hasUnreadCode || permit.paths.some(({ target }) => isWithin(target, root)));
}

/**
 * A script can leave a program or git settings in the private home. A command that Ambit has read whole may have rights
 * that the script lacked, so it starts with an empty one, unless it has no yes and is about a file there.
 */
function sharesHome({ plan, permit, gate: { policy } }: Workload): boolean {
  const isInHome = (path: string): boolean => isToolsPart(path, policy.home) && !isWithin(path, policy.project);
  return plan.hasUnreadCode || (permit.grants.length === 0 && permit.paths.some(({ target }) => isInHome(target)));
}

function ownCode(withBroker: boolean): BindMount[] {
  const [node, client] = BROKER_CLIENT;
  const files = {
    [PRELOAD]: join(INSTALL_FOLDER, "dist/proxy-fetch.cjs"),
    ...(withBroker && { [node]: process.execPath, [client]: join(INSTALL_FOLDER, "dist/broker-client.cjs") }),
  };
  return Object.entries(files).map(([at, source]) => ({ source, at, writable: false }));
}
