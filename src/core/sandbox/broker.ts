import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import type { Writable } from "node:stream";
import type { Word } from "../model/effect.ts";
import { REFUSED } from "../model/exit-status.ts";
import { isWithinAny } from "../model/paths.ts";
import type { TrustedCommand } from "../model/run-plan.ts";
import { shellQuote } from "../model/text.ts";
import { Channel, listenAt } from "../os/channel.ts";
import { HOST_DISK } from "../os/host-disk.ts";
import { Launched } from "./launch.ts";
import { outsideEnvironment, statusEnvironment } from "./outside-environment.ts";
import { Unconfined } from "./unconfined.ts";
import type { Oversight, Workload } from "./workload.ts";

export type BrokerRequest = { argv: string[]; cwd: string } | { input: string } | { inputEnded: true };
export type BrokerReply =
  { outside: boolean; wantsInput?: boolean } | { stdout: string } | { stderr: string } | { status: number };

/** How the sandbox reaches the call's folder, and the words that start the broker's client there. */
export interface BrokerPlaces {
  readonly folder: string;
  readonly seenAs: string;
  readonly client: readonly string[];
}

/**
 * The broker runs a confined call's trusted commands outside the sandbox, with the user's own environment. A `shell`
 * rule or a person trusts them. Any confined process can ask, so each request is matched and decided again.
 */
export class Broker {
  /** Bash statements that route the trusted programs to the broker. */
  readonly steps: string[] = [];
  /** Sentences for the agent. */
  readonly notes = new Set<string>();
  readonly #workload: Workload;
  readonly #oversight: Oversight;
  readonly #trusted: TrustedCommand[];
  readonly #running = new Set<() => Promise<void>>();
  readonly #server = createServer((socket) => this.#serve(socket)).unref();

  private constructor(workload: Workload, oversight: Oversight) {
    this.#workload = workload;
    this.#oversight = oversight;
    this.#trusted = [...workload.plan.outside];
  }

  /** `undefined` if the call has nothing to run outside. */
  static async open(
    workload: Workload,
    oversight: Oversight,
    { folder, seenAs, client }: BrokerPlaces,
  ): Promise<Broker | undefined> {
    if (workload.plan.outside.length === 0) return undefined;
    const broker = new Broker(workload, oversight);
    await listenAt(broker.#server, join(folder, "broker"));
    mkdirSync(join(folder, "bin"));
    for (const program of new Set(broker.#trusted.map(({ words }) => words[0] as string))) {
      const call = `AMBIT_NODE_OPTIONS="$NODE_OPTIONS" NODE_OPTIONS= ${[...client, seenAs, program].map(shellQuote).join(" ")} "$@"`;
      // A file on PATH is found by `xargs` and `timeout` too. Only a function can stand in for a path.
      if (!program.includes("/")) writeFileSync(join(folder, "bin", program), `#!/bin/sh\n${call}\n`, { mode: 0o700 });
      else if (shellQuote(program) === program) broker.steps.push(`function ${program} { ${call}; }`);
    }
    broker.steps.push(`PATH=${shellQuote(`${seenAs}/bin`)}:$PATH`);
    return broker;
  }

  async close(): Promise<void> {
    this.#server.close();
    await Promise.all([...this.#running].map((stop) => stop()));
  }

  #serve(socket: Socket): void {
    let input: Writable | undefined;
    let hasAsked = false;
    const channel: Channel<BrokerRequest, BrokerReply> = new Channel(socket.unref(), (request) => {
      if ("argv" in request && !hasAsked) {
        hasAsked = true;
        this.#answer(request.argv, request.cwd, channel).then(
          (started) => (input = started),
          () => socket.destroy(),
        );
      } else if ("input" in request && input) channel.deliver(request.input, input);
      else input?.end();
    });
  }

  /** Returns the command's stdin if it was started. */
  async #answer(
    argv: readonly string[],
    cwd: string,
    channel: Channel<BrokerRequest, BrokerReply>,
  ): Promise<Writable | undefined> {
    const trusted = this.#trustIn(argv, cwd);
    if (!trusted) return void channel.send({ outside: false });
    if (trusted.isOnce) this.#trusted.splice(this.#trusted.indexOf(trusted), 1);
    // A command with outside effects must not act on changes that are about to be rolled back.
    if (!(await this.#oversight.checkpoint()))
      return this.#refuse(argv, "the changes before it wait for a person", channel);
    const { env, policy } = this.#workload.gate;
    if (!trusted.isStatusOnly)
      return this.#run(new Unconfined(argv, cwd, outsideEnvironment([trusted], env, policy), false), channel);
    const apart = statusEnvironment(argv[0] ?? "", env, policy);
    if ("env" in apart) return this.#run(new Unconfined(argv, "/", apart.env, false), channel);
    const remedy = `A person can trust it all the same with \`allow: { shell: [${argv.slice(0, 2).join(" ")}] }\` in the policy`;
    return this.#refuse(argv, `${apart.obstacle}. ${remedy}`, channel);
  }

  #refuse(argv: readonly string[], why: string, channel: Channel<BrokerRequest, BrokerReply>): undefined {
    this.notes.add(`\`${argv.map(shellQuote).join(" ")}\` was not run, because ${why}.`);
    channel.send({ status: REFUSED });
    channel.socket.end();
  }

  #trustIn(argv: readonly string[], cwd: string): TrustedCommand | undefined {
    const { gate, permit } = this.#workload;
    const match = this.#trusted.find(({ words }) => fits(argv, words));
    // The working folder also comes from the sandbox, and decides which repository a command acts on.
    const folders = [gate.policy.project, this.#workload.cwd, ...permit.paths.map(({ target }) => target)];
    if (!match || !isWithinAny(HOST_DISK.realPath(cwd), folders) || !cwd.startsWith("/")) return undefined;
    const [target = "", ...args] = argv;
    const { verdict, effects } = gate.check(
      { op: "spawn", target, args, cwd },
      { grants: permit.grants, sandbox: true },
    );
    const isStillTrusted = effects.some(({ outside }) => outside && fits(argv, outside));
    // A yes names the command as it was written, which differs from its words where some were unknown.
    const isAnswered = match.isOnce && effects.every((effect) => effect.verdict !== "deny");
    return isStillTrusted && (verdict === "allow" || isAnswered) ? match : undefined;
  }

  #run(unconfined: Unconfined, channel: Channel<BrokerRequest, BrokerReply>): Writable {
    const { plan } = this.#workload;
    const launched = new Launched(unconfined.launch, ["in", "out", "out"]);
    const [stdin, stdout, stderr] = launched.pipes as [Socket, Socket, Socket];
    const closed = Promise.all([stdout, stderr].map((stream) => new Promise((done) => stream.on("close", done))));
    const ended = launched.exited.then(async ({ status }) => {
      await unconfined.sweep();
      await closed;
      this.#running.delete(stop);
      channel.send({ status });
      channel.socket.end();
    });
    const stop = (): Promise<void> => {
      launched.stop();
      for (const stream of [stdout, stderr]) stream.destroy();
      return ended;
    };
    this.#running.add(stop);

    // Input is read ahead of need, which would empty the input of a `while read` loop around the command.
    channel.send({ outside: true, wantsInput: !plan.readsInput });
    channel.relay(stdout, (data) => ({ stdout: data }));
    channel.relay(stderr, (data) => ({ stderr: data }));
    channel.socket.on("close", () => void stop());
    return stdin.on("error", () => {});
  }
}

function fits(argv: readonly string[], words: readonly Word[]): boolean {
  const known = words.indexOf(undefined);
  // An unknown word may stand for any number of them.
  if (known < 0) return argv.length === words.length && words.every((word, index) => word === argv[index]);
  return words.slice(0, known).every((word, index) => word === argv[index]);
}
