import { join } from "node:path";
import { isToolsPart, isWithin } from "../../model/paths.ts";
import { shellQuote } from "../../model/text.ts";
import { removeTreeLaterUnchecked } from "../../os/entries.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { type Environment, INSTALL_FOLDER } from "../../os/places.ts";
import { isRoot, umaskOf } from "../../os/processes.ts";
import { Broker } from "../broker.ts";
import { GitLogins } from "../git/logins.ts";
import type { Launch } from "../launch.ts";
import { clearMountPoints } from "../mounts/clear-way.ts";
import { type MountPlan, planMounts } from "../mounts/mount-plan.ts";
import { type BindMount, type Mount, mountsOf, viewOptions } from "../mounts/mounts.ts";
import { PrivateFolders } from "../mounts/private-folders.ts";
import type { View } from "../mounts/trees.ts";
import { Egress } from "../net/egress.ts";
import { namedHostPorts } from "../net/host-ports.ts";
import { SessionNetwork } from "../net/network.ts";
import { networkSettings } from "../net/settings-files.ts";
import { BUNDLE } from "../net/trust.ts";
import { bashRunning } from "../script.ts";
import type { SessionFolders } from "../session-folders.ts";
import { START_SCRIPT, writeStartScript } from "../start-script.ts";
import type { Aftermath, Confinement, Oversight, Sandbox, Workload } from "../workload.ts";
import { type HomeMounts, homeMounts } from "./home-mounts.ts";
import { getsOwnPids, launchLine } from "./launch-line.ts";
import { Layers } from "./layers.ts";
import { Namespaces, sandboxFailure } from "./namespaces.ts";
import { SessionProcesses } from "./session-processes.ts";
import { bashAwaitingCue, Spare } from "./spare.ts";
import { type NextSpare, Spares } from "./spares.ts";

const CALL = "/run/ambit/call";
const PRELOAD = "/run/ambit/proxy-fetch.cjs";
const BROKER_CLIENT = ["/run/ambit/node", "/run/ambit/broker-client.cjs"] as const;
const SCRIPT = `${CALL}/${START_SCRIPT}`;

interface CallParts {
  readonly kind: string | undefined;
  readonly spare: Spare | undefined;
  readonly folder: string;
  /** What `release` gives up, last first. */
  readonly held: (() => unknown)[];
  release(next?: NextSpare): Promise<void>;
}

interface Layout {
  readonly home: HomeMounts;
  readonly mounts: readonly Mount[];
  readonly launch: Launch;
}

/** A session's sandbox on Linux. */
export class BubblewrapSandbox implements Sandbox {
  readonly #folders: SessionFolders;
  readonly #namespaces: Namespaces;
  readonly #network: SessionNetwork;
  readonly #processes: SessionProcesses;
  readonly #privateFolders: PrivateFolders;
  readonly #layers: Layers;
  readonly #spares = new Spares();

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
    const kind = kindOf(workload, view, oversight);
    const spare = await this.#spares.take(kind);
    const held: (() => unknown)[] = [() => spare?.discard()];
    const release: CallParts["release"] = async (next) => {
      const released = held
        .splice(0)
        .reverse()
        .map(async (each) => each());
      this.#spares.restock(next);
      await Promise.allSettled(released);
    };
    try {
      const folder = spare?.folder ?? this.#folders.newCallFolder();
      held.push(() => removeTreeLaterUnchecked(folder));
      return await this.#confine(workload, view, oversight, { kind, spare, folder, held, release });
    } catch (error) {
      await release();
      throw error;
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#spares.close(), this.#namespaces.close()]);
    this.#processes.close();
    this.#network.close();
    this.#layers.close();
  }

  async #confine(
    workload: Workload,
    view: View,
    oversight: Oversight,
    { kind, spare, folder, held, release }: CallParts,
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
    const hasOwnPids = getsOwnPids(workload, layers.size > 0, this.#namespaces);
    const sessionFolder = this.#folders.folder;
    /** The sandbox that runs `argv` with `callFolder` as its own. */
    const layOut = (callFolder: string, argv: readonly string[]): Layout => {
      const holder = sharesHome(workload) ? own : callFolder;
      const home = homeMounts(view, { home: policy.home, own, holder, sessionFolder, layers, taken, bundle });
      const fixtures = [
        ...shared,
        ...home.fixtures,
        ...(workload.agentHome ? [...workload.agentHome.folders, ...workload.agentHome.fixtures] : []),
        { source: callFolder, at: CALL, writable: true },
        ...(way && supervision ? networkSettings(sessionFolder, env, view, layers) : []),
        ...(standIns ? [{ source: standIns.folder, at: standIns.seenAs, writable: false }] : []),
        ...ownCode(broker !== undefined),
      ];
      const whole = { bound: home.bound, fixtures, links: view.links, home: policy.home, cwd: workload.cwd };
      const mounts = mountsOf(whole);
      clearMountPoints(mounts, fixtures);
      const line = { view: viewOptions(whole, mounts, isRoot()), argv, hasOwnPids };
      return {
        home,
        mounts,
        launch: { ...launchLine(workload, this.#namespaces, line), launcher: supervision?.launcher },
      };
    };
    const { home, mounts, launch } = layOut(folder, bashRunning(bash, SCRIPT));
    const temp = env.TMPDIR && policy.temp.find((each) => each === HOST_DISK.realPath(env.TMPDIR as string));
    writeStartScript(workload, {
      call: { real: folder, seenAs: CALL },
      blocked: home.blocked,
      cache: home.cache,
      temp,
      proxy: shellQuote(way?.proxyUrl ?? ""),
      authority: way?.authority,
      isLoopbackDirect: supervision !== undefined && !egress.inspectsLoopback,
      preload: PRELOAD,
      firstStep: supervision?.firstStep,
      steps: [...(broker?.steps ?? []), ...(standIns?.steps ?? [])],
    });
    const fitting = spare?.fits(launch, mounts, workload.cwd) ? spare : undefined;
    if (!fitting) void spare?.discard();

    this.#processes.enter(folder, workload);
    const end = async (mayLinger: boolean): Promise<Aftermath> => {
      const { gone, wereEnded } = await this.#processes.leave(folder, mayLinger);
      const publish = (): Promise<string[]> =>
        this.#privateFolders.publish(workload, view, this.#processes.isEmpty, gone !== undefined);
      const notes = [...direct.notes, ...(broker?.notes ?? []), ...(logins?.notes ?? []), ...(await publish())];
      return { notes, wereEnded, gone: gone?.then(async () => void (await publish().catch(() => {}))) };
    };
    const portOwners = (): string[] => this.#processes.portOwners(folder);
    const takeRefusals = (): string[] => direct.takeRefusals();
    const makeSpare = (): Spare => {
      const next = this.#folders.newCallFolder();
      return new Spare(next, layOut(next, bashAwaitingCue(bash)).launch, this.#namespaces);
    };
    return {
      ...{ launch, folder, end, portOwners, takeRefusals },
      startSpare: fitting && ((hasInput) => fitting.start(SCRIPT, hasInput)),
      stopJobs: () => this.#processes.stop(folder),
      release: () => release(kind === undefined ? undefined : { kind, make: makeSpare }),
    };
  }
}

/** Commands of one kind are likely to get the same mounts. Only those that run on pipes have one, and so a spare. */
function kindOf(workload: Workload, { bound, links }: View, { supervision }: Oversight): string | undefined {
  const { input, plan, cwd } = workload;
  if (input === undefined || !supervision || plan.lingers || plan.outside.length > 0) return undefined;
  const needs = [plan.network, plan.hasUnreadCode, sharesHome(workload)];
  return JSON.stringify([supervision.launcher, umaskOf(process.pid), cwd, needs, bound, links]);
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
