import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server } from "node:net";
import { basename, join } from "node:path";
import { shellQuote } from "../../model/text.ts";
import { removeTreeUnchecked } from "../../os/entries.ts";
import { INSTALL_FOLDER, privateFolder } from "../../os/places.ts";
import { bashFor } from "../../os/programs.ts";
import { Broker } from "../broker.ts";
import { GitLogins } from "../git/logins.ts";
import { sandboxFailure } from "../linux/namespaces.ts";
import { type MountPlan, planMounts } from "../mounts/mount-plan.ts";
import type { View } from "../mounts/trees.ts";
import { Egress } from "../net/egress.ts";
import { EgressProxy } from "../net/proxy.ts";
import { bashRunning, exportStep } from "../script.ts";
import type { SessionFolders } from "../session-folders.ts";
import { writeStartScript } from "../start-script.ts";
import { runtimeScript } from "../trial.ts";
import { Unconfined } from "../unconfined.ts";
import type { Aftermath, Confinement, Oversight, Sandbox, Workload } from "../workload.ts";
import { MAC_TOOLCHAINS, RUNTIME_PATH, runtimeSettings, underRuntime } from "./runtime-settings.ts";

const PRELOAD = join(INSTALL_FOLDER, "dist/proxy-fetch.cjs");
const BROKER_CLIENT = [process.execPath, join(INSTALL_FOLDER, "dist/broker-client.cjs")];

/** macOS has no mounts, so only the settings files that a variable can move are passed on. */
const SETTINGS_VARIABLES: Readonly<Record<string, string>> = {
  ".npmrc": "npm_config_userconfig",
  ".netrc": "NETRC",
  "pip.conf": "PIP_CONFIG_FILE",
  "uv.toml": "UV_CONFIG_FILE",
  env: "GOENV",
};

function settingsSteps({ home }: View, folder: string): string[] {
  return home.settings.flatMap(({ path, text }) => {
    const [variable, copy] = [SETTINGS_VARIABLES[basename(path)], join(folder, `settings-${basename(path)}`)];
    if (!variable) return [];
    writeFileSync(copy, text, { mode: 0o600 });
    return exportStep({ [variable]: copy });
  });
}

/** A session's sandbox on macOS, through `@anthropic-ai/sandbox-runtime`. No command is supervised. */
export class RuntimeSandbox implements Sandbox {
  readonly isOpen = true;
  readonly #folders: SessionFolders;
  readonly #proxy = new EgressProxy();
  readonly #listener: Server = createServer({ allowHalfOpen: true }, (socket) => this.#proxy.accept(socket)).unref();
  readonly #closed = new Promise<void>((done) => this.#listener.on("close", done));
  readonly #commands = new Map<Unconfined, () => Promise<void>>();

  private constructor(folders: SessionFolders) {
    this.#folders = folders;
  }

  static async open(folders: SessionFolders): Promise<RuntimeSandbox> {
    const sandbox = new RuntimeSandbox(folders);
    await new Promise<void>((done, fail) => sandbox.#listener.on("error", fail).listen(0, "127.0.0.1", done));
    return sandbox;
  }

  get isBusy(): boolean {
    return [...this.#commands.keys()].some((command) => command.isRunning);
  }

  planMounts(workload: Workload): MountPlan {
    const own = [
      bashFor(workload.gate.policy, workload.gate.env) ?? [],
      join(runtimeScript() ?? "/", "../../vendor"),
    ].flat();
    return planMounts(workload, [], [...own, ...BROKER_CLIENT, PRELOAD, ...MAC_TOOLCHAINS]);
  }

  async confine(workload: Workload, view: View, oversight: Oversight): Promise<Confinement> {
    const { env, policy } = workload.gate;
    const [runtime, bash] = [runtimeScript(), bashFor(policy, env)];
    if (!runtime || !bash) throw sandboxFailure("It needs bash and @anthropic-ai/sandbox-runtime.");
    const folder = this.#folders.newCallFolder();
    const [cache, temp] = [
      privateFolder(this.#folders.cacheFor(workload), "cache"),
      join(this.#folders.tempRoot, "tmp"),
    ];
    mkdirSync(temp, { recursive: true });
    // The runtime's own sockets go here. Their paths must be short, and visible in the sandbox.
    const sockets = mkdtempSync("/tmp/ambit-");
    const egress = Egress.of(workload);
    const { login, release } = this.#proxy.register(egress);
    const broker = await Broker.open(workload, oversight, { folder, seenAs: folder, client: BROKER_CLIENT });
    const logins = await GitLogins.open(workload, folder, this.#folders.folder);
    const standIns = logins && this.#folders.gitStandIns(workload);
    const script = writeStartScript(workload, {
      call: { real: folder, seenAs: folder },
      blocked: view.home.stores,
      cache: { real: cache, seenAs: cache },
      temp,
      proxy: `${shellQuote(`http://${login}@`)}"\${AMBIT_PROXY##*/}"`,
      authority: await this.#proxy.authorityFor(egress),
      preload: PRELOAD,
      steps: [
        "unset AMBIT_PROXY",
        ...settingsSteps(view, folder),
        ...(broker?.steps ?? []),
        ...(standIns?.steps ?? []),
      ],
    });
    const settings = `${folder}.json`;
    const proxyPort = (this.#listener.address() as AddressInfo).port;
    const links = view.links.map(({ path }) => path);
    const hasNetwork = policy.grants("network").length > 0 || workload.permit.grants.some(({ op }) => op === "network");
    const whole = {
      trees: [...view.bound, ...(standIns ? [{ root: standIns.folder, writable: false, hidden: [], frozen: [] }] : [])],
      links,
      own: [folder, cache, temp, ...view.byName.map(({ path }) => path)],
      sockets,
      proxyPort,
      hasNetwork,
    };
    writeFileSync(settings, JSON.stringify(runtimeSettings(whole)));

    // The runtime starts outside the sandbox, so it gets nothing that an agent chose: no variable, and no folder.
    const inner = `cd ${shellQuote(workload.cwd)} && exec /usr/bin/env -i AMBIT_COMMAND="$AMBIT_COMMAND" AMBIT_PROXY="$HTTP_PROXY" ${bashRunning(bash, script).map(shellQuote).join(" ")}`;
    const command = new Unconfined(
      underRuntime(runtime, settings, bash, inner),
      this.#folders.emptyFolder,
      { PATH: RUNTIME_PATH, HOME: policy.home, TMPDIR: sockets },
      workload.plan.lingers,
    );
    const tidy = async (): Promise<void> => {
      if (!this.#commands.delete(command)) return;
      await Promise.all([command.sweep(), broker?.close(), logins?.close()]);
      release();
      for (const own of [folder, settings, sockets]) removeTreeUnchecked(own);
    };
    this.#commands.set(command, tidy);

    const end = async (mayLinger: boolean): Promise<Aftermath> => {
      const gone = mayLinger ? this.#closed : undefined;
      if (!mayLinger) await tidy();
      return { notes: [...egress.refusals, ...(broker?.notes ?? []), ...(logins?.notes ?? [])], gone };
    };
    const takeRefusals = (): string[] => egress.takeRefusals();
    return { launch: { ...command.launch, confined: true }, folder, end, takeRefusals, stopJobs: tidy };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#commands.values()].map((tidy) => tidy()));
    this.#listener.close();
  }
}
