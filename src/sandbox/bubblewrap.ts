import { join } from "node:path";
import { isWithin } from "../model/paths.ts";
import { shellQuote } from "../model/text.ts";
import { removeTree } from "../system/entries.ts";
import { type Environment, INSTALL_FOLDER } from "../system/places.ts";
import { Broker } from "./broker.ts";
import { writeStartScript } from "./furnishings.ts";
import type { Aftermath, Confinement, Job, Sandbox } from "./job.ts";
import { type Launch, OPTIONS_DESCRIPTOR, STATUS_DESCRIPTOR } from "./launch.ts";
import { Namespaces, sandboxFailure } from "./namespaces.ts";
import { Egress } from "./net/egress.ts";
import { namedHostPorts } from "./net/host-ports.ts";
import { SessionNetwork } from "./net/network.ts";
import { Occupants } from "./occupants.ts";
import { bashRunning } from "./script.ts";
import { Borrowing } from "./view/borrowing.ts";
import { clearMountPoints } from "./view/clear-way.ts";
import { HOST_DISK } from "./view/host-disk.ts";
import { Lender } from "./view/loans.ts";
import { type Fixture, mountsOf, viewOptions } from "./view/mounts.ts";
import { isWithinAny } from "./view/paths.ts";
import type { Plan } from "./view/plan.ts";
import { survey } from "./view/survey.ts";
import type { Workplace } from "./workplace.ts";

const CALL = "/run/ambit/call";
const PRELOAD = "/run/ambit/proxy-fetch.cjs";
const BROKER_CLIENT = ["/run/ambit/node", "/run/ambit/broker-client.cjs"] as const;
const ISOLATION = ["--unshare-user", "--unshare-ipc", "--cap-drop", "ALL", "--new-session"];
const MOST_SHARED = 16;

/** A session's sandbox on Linux. */
export class BubblewrapSandbox implements Sandbox {
  readonly #workplace: Workplace;
  readonly #namespaces: Namespaces;
  readonly #network: SessionNetwork;
  readonly #occupants: Occupants;
  readonly #hasOverlays: boolean;
  readonly #temp: Lender;
  /** The temp folders that commands have named. They stay shared, so that a later script finds them. */
  #shared: readonly string[] = [];

  private constructor(workplace: Workplace, namespaces: Namespaces, hasOverlays: boolean) {
    this.#workplace = workplace;
    this.#namespaces = namespaces;
    this.#network = new SessionNetwork(namespaces);
    this.#occupants = new Occupants(namespaces, this.#network, workplace.stateFolder, workplace.folder);
    this.#hasOverlays = hasOverlays;
    this.#temp = new Lender(workplace.tempRoot);
  }

  static async open(workplace: Workplace, env: Environment, hasOverlays: boolean): Promise<BubblewrapSandbox> {
    return new BubblewrapSandbox(workplace, await Namespaces.open(env), hasOverlays);
  }

  get isOpen(): boolean {
    return this.#namespaces.isOpen;
  }

  get isBusy(): boolean {
    return !this.#occupants.isEmpty;
  }

  async confine(job: Job): Promise<Confinement> {
    const folder = this.#workplace.newCallFolder();
    const held: (() => unknown)[] = [() => removeTree(folder), () => removeTree(`${folder}.loans`)];
    const release = (): void => {
      for (const each of held.splice(0).reverse()) each();
    };
    try {
      return await this.#confine(job, folder, held, release);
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

  async #confine(job: Job, folder: string, held: (() => unknown)[], release: () => void): Promise<Confinement> {
    const { policy, env } = job.gate;
    const { bash, bwrap } = this.#namespaces.tools;
    if (isWithin(bwrap, policy.project))
      throw sandboxFailure(`${bwrap} lies in the project, where an agent can replace it.`);
    const isOnline = mayConnect(job);
    // The listener starts while the trees are looked at. A failure shows when the command joins.
    if (isOnline) this.#network.open().catch(() => {});
    const view = survey(job, this.#shared, [bash, process.execPath]);
    const trees = await this.#workplace.trees.open(job, view, this.#hasOverlays);
    held.push(trees.close);
    const borrowing = new Borrowing(job, view, this.#temp, `${folder}.loans`);

    const egress = new Egress(job.gate, env, job.admitting);
    const way = isOnline ? await this.#network.join(egress, await namedHostPorts(policy, job.permit)) : undefined;
    held.push(() => way?.leave());
    const broker = await Broker.open(job, { folder, seenAs: CALL, client: BROKER_CLIENT });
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
      steps: broker?.steps ?? [],
    });
    const fixtures = [
      ...borrowing.fixtures,
      ...[call, cache].map(({ real, seenAs }) => ({ source: real, at: seenAs, writable: true })),
      ...ownCode(broker !== undefined),
    ];
    const { emptyFolder } = this.#workplace;
    const whole = { ...trees, fixtures, links: view.links, emptyFolder, home: policy.home, cwd: job.cwd };
    const mounts = mountsOf(whole);
    clearMountPoints(mounts, fixtures);

    const launch = this.#launch(job, viewOptions(whole, mounts, process.getuid?.() === 0), bashRunning(bash, script));
    this.#occupants.enter(folder, policy.project);
    const end = async (mayLinger: boolean): Promise<Aftermath> => {
      const { gone } = await this.#occupants.leave(folder, mayLinger);
      try {
        trees.close();
        const notes = [...egress.refusals, ...(broker?.notes ?? []), ...(await borrowing.settle())];
        return { notes, gone };
      } finally {
        this.#shared = [...new Set(view.named)]
          .filter((path) => HOST_DISK.kindOf(path) === "folder")
          .slice(0, MOST_SHARED);
        // Tidying up need not delay the answer.
        void (gone ?? new Promise(setImmediate)).then(release).catch(() => {});
      }
    };
    const { hidden, masked, newlyProtected, showsSecret } = trees;
    return { launch, hidden, masked, newlyProtected, showsSecret, folder, end };
  }

  /**
   * A command shares the session's processes only if it may leave some, or there are some to see. Otherwise it
   * gets a process namespace of its own, and the kernel itself ends all that it starts.
   */
  #launch({ lingers, isApart, remountable }: Job, view: readonly string[], argv: readonly string[]): Launch {
    const hasOwnPids = isApart || (!lingers && !this.#namespaces.isOccupied);
    const options = [
      ...ISOLATION,
      ...(hasOwnPids ? ["--unshare-pid", "--die-with-parent"] : []),
      ...(remountable ? ["--uid", "0", "--gid", "0"] : []),
      ...["--json-status-fd", String(STATUS_DESCRIPTOR)],
      ...view,
    ];
    const { nsenter, bwrap } = this.#namespaces.tools;
    const entering = this.#namespaces.entering(hasOwnPids ? "network" : "network and processes");
    const args = [...entering, bwrap, "--args", String(OPTIONS_DESCRIPTOR), "--", ...argv];
    return { file: nsenter, args, cwd: "/", env: {}, confined: true, lingers, bubblewrap: { options, hasOwnPids } };
  }
}

/** What was read in full and names no host gets no way out. Git may fetch unasked, in a partial clone. */
function mayConnect({ lingers, permit }: Job): boolean {
  const { effects } = permit.decision;
  return lingers || effects.some(({ op, target }) => op === "unknown" || op === "network" || target.startsWith("git "));
}

/** `~/.cache`, which programs use without asking, unless the policy shows the real one. */
function cachePlace(home: string, { trees, loans }: Plan): string {
  const usual = join(home, ".cache");
  const shown = [...trees.map(({ root }) => root), ...loans.map(({ path }) => path)];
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
