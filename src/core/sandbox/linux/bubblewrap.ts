import { join } from "node:path";
import { isWithin, isWithinAny } from "../../model/paths.ts";
import { shellQuote } from "../../model/text.ts";
import { removeTree } from "../../os/entries.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { type Environment, INSTALL_FOLDER } from "../../os/places.ts";
import { Broker } from "../broker.ts";
import type { Aftermath, Confinement, Job, Oversight, Sandbox } from "../job.ts";
import { type Launch, OPTIONS_DESCRIPTOR, STATUS_DESCRIPTOR } from "../launch.ts";
import { clearMountPoints } from "../mounts/clear-way.ts";
import { type Survey, survey } from "../mounts/command-view.ts";
import { type Fixture, mountsOf, viewOptions } from "../mounts/mounts.ts";
import type { Plan } from "../mounts/plan.ts";
import { PrivateFolders } from "../mounts/private-folders.ts";
import type { View } from "../mounts/trees.ts";
import { Egress } from "../net/egress.ts";
import { namedHostPorts } from "../net/host-ports.ts";
import { SessionNetwork } from "../net/network.ts";
import { bashRunning } from "../script.ts";
import type { Workplace } from "../session-folders.ts";
import { writeStartScript } from "../start-script.ts";
import { Namespaces, sandboxFailure } from "./namespaces.ts";
import { Occupants } from "./session-processes.ts";

const CALL = "/run/ambit/call";
const PRELOAD = "/run/ambit/proxy-fetch.cjs";
const BROKER_CLIENT = ["/run/ambit/node", "/run/ambit/broker-client.cjs"] as const;
const ISOLATION = ["--unshare-user", "--unshare-ipc", "--cap-drop", "ALL", "--new-session"];

/** A session's sandbox on Linux. */
export class BubblewrapSandbox implements Sandbox {
  readonly #workplace: Workplace;
  readonly #namespaces: Namespaces;
  readonly #network: SessionNetwork;
  readonly #occupants: Occupants;
  readonly #privateFolders: PrivateFolders;

  private constructor(workplace: Workplace, namespaces: Namespaces) {
    this.#workplace = workplace;
    this.#namespaces = namespaces;
    this.#network = new SessionNetwork(namespaces);
    this.#occupants = new Occupants(namespaces, this.#network, workplace.stateFolder, workplace.folder);
    this.#privateFolders = new PrivateFolders(workplace.tempRoot);
  }

  static async open(workplace: Workplace, env: Environment): Promise<BubblewrapSandbox> {
    return new BubblewrapSandbox(workplace, await Namespaces.open(env));
  }

  get isOpen(): boolean {
    return this.#namespaces.isOpen;
  }

  get isBusy(): boolean {
    return !this.#occupants.isEmpty;
  }

  survey(job: Job): Survey {
    // The listener starts while the trees are looked at. A failure shows when the command joins.
    if (job.plan.network) this.#network.open().catch(() => {});
    return survey(job, this.#privateFolders.shared, [this.#namespaces.tools.bash, process.execPath]);
  }

  async confine(job: Job, view: View, oversight: Oversight): Promise<Confinement> {
    const folder = this.#workplace.newCallFolder();
    const held: (() => unknown)[] = [() => removeTree(folder)];
    const release = (): void => {
      for (const each of held.splice(0).reverse()) each();
    };
    try {
      return await this.#confine(job, view, oversight, folder, held, release);
    } catch (error) {
      release();
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.#namespaces.close();
    this.#occupants.close();
    this.#network.close();
  }

  async #confine(
    job: Job,
    view: View,
    oversight: Oversight,
    folder: string,
    held: (() => unknown)[],
    release: () => void,
  ): Promise<Confinement> {
    const { policy, env } = job.gate;
    const { bash, bwrap } = this.#namespaces.tools;
    if (isWithin(bwrap, policy.project))
      throw sandboxFailure(`${bwrap} lies in the project, where an agent can replace it.`);
    const egress = new Egress(job.gate, env, job.admitting);
    const way = job.plan.network
      ? await this.#network.join(egress, await namedHostPorts(policy, job.permit))
      : undefined;
    held.push(() => way?.leave());
    const broker = await Broker.open(job, oversight, { folder, seenAs: CALL, client: BROKER_CLIENT });
    held.push(() => broker?.close());

    const cache = { real: this.#workplace.cacheFor(job), seenAs: cachePlace(policy.home, view) };
    const temp = env.TMPDIR && policy.temp.find((each) => each === HOST_DISK.realPath(env.TMPDIR as string));
    const call = { real: folder, seenAs: CALL };
    const script = writeStartScript(job, view, {
      call,
      cache,
      temp,
      proxy: shellQuote(way?.proxyUrl ?? ""),
      preload: PRELOAD,
      firstStep: oversight.supervision?.firstStep,
      steps: broker?.steps ?? [],
    });
    const fixtures = [
      ...this.#privateFolders.open(job, view, this.#occupants.isEmpty),
      ...[call, cache].map(({ real, seenAs }) => ({ source: real, at: seenAs, writable: true })),
      ...ownCode(broker !== undefined),
    ];
    const whole = { bound: view.bound, fixtures, links: view.links, home: policy.home, cwd: job.cwd };
    const mounts = mountsOf(whole);
    clearMountPoints(mounts, fixtures);

    const options = viewOptions(whole, mounts, process.getuid?.() === 0);
    const launch = {
      ...this.#launch(job, options, bashRunning(bash, script)),
      launcher: oversight.supervision?.launcher,
    };
    this.#occupants.enter(folder, policy.project);
    const end = async (mayLinger: boolean): Promise<Aftermath> => {
      const { gone } = await this.#occupants.leave(folder, mayLinger);
      const publish = (): Promise<string[]> => this.#privateFolders.publish(job, view, this.#occupants.isEmpty);
      try {
        const notes = [...egress.refusals, ...(broker?.notes ?? []), ...(await publish())];
        return { notes, gone: gone?.then(async () => void (await publish().catch(() => {}))) };
      } finally {
        // Tidying up need not delay the answer.
        void (gone ?? new Promise(setImmediate)).then(release).catch(() => {});
      }
    };
    return { launch, folder, end, stopJobs: async () => void (await this.#occupants.leave(folder, false)) };
  }

  /**
   * A command shares the session's processes only if it may leave some, or there are some to see. Otherwise it
   * gets a process namespace of its own, and the kernel itself ends all that it starts.
   */
  #launch({ plan: { lingers }, isApart }: Job, view: readonly string[], argv: readonly string[]): Launch {
    const hasOwnPids = isApart || (!lingers && !this.#namespaces.isOccupied);
    const options = [
      ...ISOLATION,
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

/** `~/.cache`, which programs use without asking, unless the policy shows the real one. */
function cachePlace(home: string, { trees, byName }: Plan): string {
  const usual = join(home, ".cache");
  const shown = [...trees.map(({ root }) => root), ...byName.map(({ path }) => path)];
  return isWithinAny(usual, shown) ? "/run/ambit/cache" : usual;
}

function ownCode(withBroker: boolean): Fixture[] {
  const [node, client] = BROKER_CLIENT;
  const files = {
    [PRELOAD]: join(INSTALL_FOLDER, "dist/proxy-fetch.cjs"),
    ...(withBroker && { [node]: process.execPath, [client]: join(INSTALL_FOLDER, "dist/broker-client.cjs") }),
  };
  return Object.entries(files).map(([at, source]) => ({ source, at, writable: false }));
}
