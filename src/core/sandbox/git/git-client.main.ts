// Stands in for a program of git's that needs a login, inside the sandbox. Usage: git-client PROGRAM [ARGUMENT…]

import { spawn, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { dirname, resolve } from "node:path";
import { Writable } from "node:stream";
import { REFUSED } from "../../model/exit-status.ts";
import { Channel, connectTo } from "../../os/channel.ts";
import { isLoopbackName } from "../../os/proxy-variables.ts";
import { listeningPorts } from "../net/listeners.ts";
import { splice } from "../net/sockets.ts";
import {
  CONFINED,
  LOGINS_SOCKET,
  type LoginAnswer,
  type LoginMessage,
  type LoginReply,
  type LoginRequest,
  OTHER_KEY,
} from "./protocol.ts";

const [self = "", program = "", ...args] = process.argv.slice(1);
const { AMBIT_NODE_OPTIONS: NODE_OPTIONS, ...inherited } = process.env;
const env: NodeJS.ProcessEnv = { ...inherited, NODE_OPTIONS };

const after = (option: string): string | undefined =>
  args.includes(option) ? args[args.indexOf(option) + 1] : undefined;
const base64 = (file: string | number): string => readFileSync(file).toString("base64");

/** What git's settings would say without the stand-ins. */
function configured(keys: string): string | undefined {
  const { stdout } = spawnSync("git", ["config", "-z", "--get-regexp", `^(${keys})$`], { env, encoding: "utf8" });
  const values = (stdout ?? "").split("\0").map((row) => row.slice(row.indexOf("\n") + 1));
  return values.findLast((value) => value !== "" && !value.includes(dirname(self)));
}

function runConfined(file: string, words: readonly string[], input?: Buffer, hint?: string): number {
  const { status, error } = spawnSync(file, words, {
    env,
    input,
    stdio: [input ? "pipe" : "inherit", "inherit", "inherit"],
  });
  if (error && status === null) process.stderr.write(`${file}: ${error.message}\n`);
  if (status !== 0 && hint) process.stderr.write(`ambit: ${hint}\n`);
  return status ?? 127;
}

/** The connection stays open until this process ends, and Ambit then ends whatever it started for it. */
async function ask(request: LoginRequest, output: NodeJS.WritableStream = process.stdout): Promise<LoginAnswer> {
  const socket = await connectTo(`${env.AMBIT_CALL}/${LOGINS_SOCKET}`).catch(() => undefined);
  if (!socket) return CONFINED;
  return new Promise((done) => {
    socket.on("close", () => done({ status: REFUSED }));
    const channel: Channel<LoginReply, LoginMessage> = new Channel(socket, (reply) => {
      if ("stdout" in reply) channel.deliver(reply.stdout, output);
      else if ("stderr" in reply) channel.deliver(reply.stderr, process.stderr);
      else if (!("started" in reply)) done(reply);
      else
        channel.relay(
          process.stdin.on("end", () => channel.send({ inputEnded: true })),
          (input) => ({ input }),
        );
    });
    channel.send(request);
  });
}

async function isListening(host: string, port: number): Promise<boolean> {
  if (!isLoopbackName(host)) return false;
  // Under a supervisor a trial connection would leave the sandbox, and raise a question of its own.
  if (process.platform === "linux") return listeningPorts().has(port);
  return new Promise((done) => {
    const socket = connect(port, host.replace(/[[\]]/g, ""), () => done(Boolean(socket.destroy())));
    socket.on("error", () => done(false));
  });
}

async function gpg(): Promise<number> {
  const [key, signature, input] = [after("-bsau"), after("--verify"), readFileSync(0)];
  const common = { format: "openpgp", object: input.toString("base64") } as const;
  // A keyring of the command's own is not the user's.
  const answer = env.GNUPGHOME
    ? CONFINED
    : await ask(
        signature
          ? { kind: "verify", signature: base64(signature), ...common }
          : { kind: "sign", key: key ?? "", ...common },
      );
  if ("status" in answer) return answer.status;
  return runConfined(configured("gpg\\.(openpgp\\.)?program") ?? "gpg", args, input);
}

async function sshKeygen(): Promise<number> {
  const [action, file = "", last = ""] = [after("-Y"), after("-f"), args.at(-1)];
  const input = action === "verify" ? readFileSync(0) : undefined;
  let answer = CONFINED;
  if (action === "sign") {
    // Git puts a key that the settings spell out into a file of this name.
    const key = file.includes("/.git_signing_key_tmp") ? readFileSync(file, "utf8") : resolve(file);
    const signature = new Writable({
      write: (bytes, _encoding, done) => done(void writeFileSync(`${last}.sig`, bytes)),
    });
    answer = await ask({ kind: "sign", format: "ssh", key, object: base64(last) }, signature);
  } else if (action === "verify" || action === "find-principals") {
    answer = await ask({
      ...{ kind: "verify", format: "ssh", signers: resolve(file), principal: after("-I") },
      signature: base64(after("-s") ?? ""),
      object: input?.toString("base64") ?? "",
      time: args.find((word) => word.startsWith("-Overify-time="))?.split("=")[1],
    });
  }
  if ("status" in answer) return answer.status;
  return runConfined(
    configured("gpg\\.ssh\\.program") ?? "ssh-keygen",
    args,
    input,
    action === "sign" ? OTHER_KEY : undefined,
  );
}

async function defaultKey(): Promise<number> {
  const answer = await ask({ kind: "default-key" });
  if ("status" in answer) return answer.status;
  const missing = "echo Set user.signingkey or gpg.ssh.defaultKeyCommand. >&2; exit 1";
  return runConfined("sh", ["-c", configured("gpg\\.ssh\\.defaultkeycommand") ?? missing]);
}

async function ssh(): Promise<number> {
  const [destination = "", wanted = ""] = args.slice(-2);
  const [, path] = /^git-upload-pack '(.*)'$/.exec(wanted) ?? [];
  const [port, command] = [after("-p"), configured("core\\.sshcommand")];
  if (path && !env.GIT_SSH) {
    const answer = await ask({
      ...{ kind: "ssh", destination, port, path, command },
      isVersion2: env.GIT_PROTOCOL === "version=2",
      isListening: await isListening(destination.replace(/^.*@/, ""), Number(port ?? 22)),
    });
    if ("status" in answer) return answer.status;
  }
  const hint =
    "The user's SSH login is only for fetching. Write `git push` in the command itself, and the user is asked.";
  return runConfined(
    "sh",
    ["-c", `${command ?? '"${GIT_SSH:-ssh}"'} "$@"`, "ssh", ...args],
    undefined,
    path ? undefined : hint,
  );
}

async function remoteHttp(): Promise<number> {
  const [name = "", address = name] = args;
  const url = URL.parse(address);
  if (!url || url.password) return runConfined(program, args);
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const request = { kind: "http", url: address, isListening: await isListening(url.hostname, port) } as const;
  let answer = await ask({ ...request, hasFailed: false });
  if ("tryWithout" in answer) {
    const { stdout } = spawnSync(program, args, {
      env,
      input: "stateless-connect git-upload-pack\n",
      maxBuffer: 1 << 16,
    });
    answer = stdout?.length ? CONFINED : await ask({ ...request, hasFailed: true });
  }
  if ("status" in answer) return answer.status;
  return "relay" in answer ? throughRelay(name, `${env.AMBIT_CALL}/${answer.relay}`) : runConfined(program, args);
}

/** Git speaks HTTP only over TCP. Other commands of the session can reach the port, but do not know the path. */
async function throughRelay(name: string, relay: string): Promise<number> {
  const secret = crypto.randomUUID();
  const server = createServer((client) => {
    client.on("error", () => {});
    client.once("data", (head: Buffer) => {
      client.pause().unshift(head);
      if (!head.includes(` /${secret}/`)) client.destroy();
      else
        connectTo(relay).then(
          (socket) => splice(client, socket),
          () => client.destroy(),
        );
    });
  });
  await new Promise<void>((done) => server.listen(0, "127.0.0.1", done));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret}`;
  const helper = spawn(program, [name, url], { stdio: "inherit", env: { ...env, no_proxy: "*", NO_PROXY: "*" } });
  return new Promise((done, fail) => helper.on("exit", (code) => done(code ?? 1)).on("error", fail));
}

const STAND_INS: Record<string, () => Promise<number>> = {
  gpg,
  "ssh-keygen": sshKeygen,
  "default-key": defaultKey,
  ssh,
};

process.stdout.on("error", () => process.exit(141));
(STAND_INS[program] ?? remoteHttp)().then(
  (status) => process.stdout.write("", () => process.stderr.write("", () => process.exit(status))),
  (error) => process.stderr.write(`ambit: ${error.message}\n`, () => process.exit(REFUSED)),
);
