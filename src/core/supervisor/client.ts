import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Grant } from "../model/gate.ts";
import { INSTALL_FOLDER } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import type { CallLabel } from "../undo/kept.ts";
import type { Owner } from "./command.ts";
import type { Report, Router } from "./protocol.ts";
import { GREETING, type Order, type SessionMethods, type SupervisorMethods } from "./protocol.ts";
import { Rpc } from "./rpc.ts";

/** One command under a supervisor. Each method rejects once the supervisor has died. */
export interface Supervision {
  /** The socket through which the command must be started. */
  readonly launcher: string;
  /** Settles once the supervisor knows the command, which must not start before. */
  readonly ready: Promise<unknown>;
  /** A bash statement that must come before any other. */
  readonly firstStep: string;
  /** Names who decides the connections that would leave the sandbox. */
  routeWith(router: Router): void;
  begin(label: CallLabel, grants: readonly Grant[]): Promise<void>;
  settle(): Promise<Report>;
  renew(label: CallLabel, grants: readonly Grant[]): Promise<void>;
  forget(): Promise<void>;
}

/** A session's supervisor process. It ends with this process, and does not keep that alive. */
export class Supervisor {
  /** The sockets that the session's commands made, by identity. */
  readonly sockets = new Set<string>();
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #rpc: Rpc<SupervisorMethods, SessionMethods>;
  readonly #owners = new Map<string, Owner & { readonly route?: Router }>();
  readonly #launchers = new Map<Order["reads"], string>();
  #lastSent: { readonly policy: Policy; readonly createdFile: string } | undefined;
  #waiting = 0;

  constructor(sessionFolder: string, stateFolder: string) {
    this.#child = spawn(process.execPath, [join(INSTALL_FOLDER, "bin/supervisor.cjs"), sessionFolder], {
      cwd: "/",
      env: { AMBIT_HOME: stateFolder },
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    this.ended = new Promise((done) => this.#child.on("exit", () => done()).on("error", () => done()));
    this.#rpc = new Rpc(this.#child, {
      ask: async (token, effects) => (await this.#owners.get(token)?.ask(effects)) ?? [],
      route: async (token, to) => (await this.#owners.get(token)?.route?.(to)) ?? { error: "ECONNREFUSED" },
      note: (token, text) => this.#owners.get(token)?.note(text),
      opened: (token, file) => this.#owners.get(token)?.opened(file),
      want: (token, want) => this.#owners.get(token)?.want(want),
      report: (token, report) => this.#owners.get(token)?.report(report),
      bound: (identity) => void this.sockets.add(identity),
    } satisfies SessionMethods);
    this.#holdProcess(0);
  }

  async supervise(policy: Policy, order: Omit<Order, "token" | "policy">, owner: Owner): Promise<Supervision> {
    const token = randomUUID();
    const isKnown = this.#lastSent?.policy === policy && this.#lastSent.createdFile === order.createdFile;
    this.#lastSent = { policy, createdFile: order.createdFile };
    this.#owners.set(token, owner);
    const ready = this.#call("start", { ...order, token, policy: isKnown ? undefined : policy.portable() });
    // The sandbox is prepared while the supervisor takes the order in.
    const launcher = this.#launchers.get(order.reads) ?? (await ready);
    this.#launchers.set(order.reads, launcher);
    ready.catch(() => {});
    return {
      launcher,
      ready,
      firstStep: `${order.input === undefined ? ": >" : "exec <>"}${GREETING}${token} || exit 126`,
      routeWith: (route) => void this.#owners.set(token, { ...owner, route }),
      begin: (label, grants) => this.#call("begin", token, label, grants),
      settle: () => this.#call("settle", token),
      renew: (label, grants) => this.#call("renew", token, label, grants),
      forget: () => this.#call("forget", token).finally(() => this.#owners.delete(token)),
    };
  }

  async close(): Promise<void> {
    this.#holdProcess(1);
    void this.#rpc.call("leave").catch(() => {});
    if (this.#child.connected) this.#child.disconnect();
    await this.ended;
  }

  readonly #call: Rpc<SupervisorMethods, SessionMethods>["call"] = (method, ...args) => {
    this.#holdProcess(1);
    return this.#rpc.call(method, ...args).finally(() => this.#holdProcess(-1));
  };

  #holdProcess(change: number): void {
    this.#waiting += change;
    for (const handle of [this.#child, this.#child.channel]) handle?.[this.#waiting > 0 ? "ref" : "unref"]();
  }
}
