import { readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { verifiedGitFolders } from "../../git/finder.ts";
import { httpRemote, sshRemote } from "../../git/remote.ts";
import { AmbitDenied, messageOf, unlessThrown } from "../../model/errors.ts";
import { REFUSED } from "../../model/exit-status.ts";
import { admitConnection, lookUpHost } from "../../network/admit.ts";
import { Channel, listenAt } from "../../os/channel.ts";
import { folderHolding } from "../../os/places.ts";
import { upstreamFor } from "../../os/proxy-variables.ts";
import { newRecordId } from "../../state/ids.ts";
import type { Workload } from "../workload.ts";
import { FetchLeave } from "./fetch-leave.ts";
import { HttpFetch } from "./http-fetch.ts";
import type { Finished } from "./outside.ts";
import {
  CONFINED,
  type HttpRequest,
  LOGINS_SOCKET,
  type LoginAnswer,
  type LoginMessage,
  type LoginReply,
  type LoginRequest,
  OTHER_KEY,
  type SshRequest,
} from "./protocol.ts";
import { Signing } from "./signing.ts";
import { startUploadPack } from "./ssh-fetch.ts";
import { UserGit } from "./user-git.ts";

const MOST_NOTES = 5;
const UNLOCK = "Nothing can be typed here: if the key has a passphrase, the user must unlock it in its agent first.";

/** One stand-in's request. */
interface Exchange {
  readonly channel: Channel<LoginMessage, LoginReply>;
  /** Aborts when the stand-in or its command has ended. */
  readonly signal: AbortSignal;
  input?: Socket;
}

/**
 * Lends the user's logins to one command's git, which stays confined: for a signature, or for a fetch. What runs
 * outside is built from the user's own settings. Any confined process can ask, so each use is decided and recorded.
 */
export class GitLogins {
  /** Sentences for the agent. */
  readonly notes = new Set<string>();
  readonly #workload: Workload;
  readonly #folder: string;
  readonly #scratch: string;
  readonly #gitFolder: string | undefined;
  readonly #leave: FetchLeave;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer((socket) => this.#serve(socket)).unref();
  #userGit: UserGit | undefined;

  private constructor(workload: Workload, folder: string, scratch: string) {
    this.#workload = workload;
    this.#folder = folder;
    this.#scratch = scratch;
    const gitFolder = unlessThrown(() => verifiedGitFolders(folderHolding(".git", workload.gate.policy.project))[0]);
    this.#gitFolder = gitFolder;
    this.#leave = new FetchLeave(
      workload,
      gitFolder ? unlessThrown(() => readFileSync(join(gitFolder, "config"))) : undefined,
    );
  }

  /** `folder` is the call's, and `scratch` one that the sandbox does not see. A server gets no logins. */
  static async open(workload: Workload, folder: string, scratch: string): Promise<GitLogins | undefined> {
    const { plan, isApart } = workload;
    if (isApart || !(plan.git.runs || plan.hasUnreadCode)) return undefined;
    const logins = new GitLogins(workload, folder, scratch);
    await listenAt(logins.#server, join(folder, LOGINS_SOCKET));
    return logins;
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  get #user(): UserGit {
    const { gate, plan } = this.#workload;
    this.#userGit ??= new UserGit(gate.policy, gate.env, this.#gitFolder, plan.mode === "supervised");
    return this.#userGit;
  }

  readonly #note = (text: string): void => void (this.notes.size < MOST_NOTES && this.notes.add(text));

  #serve(socket: Socket): void {
    const ended = new AbortController();
    this.#sockets.add(socket.unref());
    socket.on("close", () => {
      this.#sockets.delete(socket);
      ended.abort();
    });
    let exchange: Exchange | undefined;
    const channel: Exchange["channel"] = new Channel(socket, (message) => {
      if ("kind" in message && !exchange) {
        exchange = { channel, signal: ended.signal };
        void this.#answer(message, exchange)
          .catch((error) => {
            if (!ended.signal.aborted)
              this.#note(
                `${error instanceof AmbitDenied ? "" : "Git could not use the user's login. "}${messageOf(error)}`,
              );
            return { status: REFUSED };
          })
          .then((answer) => channel.send(answer));
      } else if ("input" in message && exchange?.input) channel.deliver(message.input, exchange.input);
      else exchange?.input?.end();
    });
  }

  async #answer(request: LoginRequest, exchange: Exchange): Promise<LoginAnswer> {
    if (request.kind === "ssh") return this.#overSsh(request, exchange);
    if (request.kind === "http") return this.#overHttp(request, exchange);
    const signing = new Signing(this.#workload, this.#user, this.#scratch, exchange.signal);
    let finished: Finished | undefined;
    if (request.kind === "sign") {
      finished = await signing.sign(request, this.#gitFolder ?? this.#workload.gate.policy.project);
      // Git does not pass on what gpg says.
      if (!finished && request.format !== "ssh") this.#note(OTHER_KEY);
      if (finished?.status) this.#note(`Signing with the user's key failed. ${UNLOCK}`);
    } else if (request.kind === "verify") finished = await signing.verify(request);
    else {
      const key = await signing.defaultKey();
      finished = key ? { status: 0, stdout: Buffer.from(`${key}\n`), stderr: Buffer.alloc(0) } : undefined;
    }
    if (!finished) return CONFINED;
    exchange.channel.send({ stdout: finished.stdout.toString("base64") });
    exchange.channel.send({ stderr: finished.stderr.toString("base64") });
    return { status: finished.status };
  }

  async #overSsh(request: SshRequest, exchange: Exchange): Promise<LoginAnswer> {
    const [{ gate }, { channel, signal }, user] = [this.#workload, exchange, this.#user];
    const remote = sshRemote(String(request.destination), request.port && String(request.port), String(request.path));
    const hasOwnCommand = request.command !== undefined && request.command !== user.get("core.sshcommand");
    if (!remote || hasOwnCommand || (request.isListening && !this.#leave.reaches(remote))) return CONFINED;
    await this.#leave.admit(remote, user);
    const ssh = await startUploadPack(gate, user, remote, request.isVersion2, signal);
    exchange.input = ssh.stdin;
    channel.send({ started: true });
    channel.relay(ssh.stdout, (stdout) => ({ stdout }));
    channel.relay(ssh.stderr, (stderr) => ({ stderr }));
    const status = await ssh.status;
    if (status === 255)
      this.#note(`The user's ssh could not log in for ${remote.shown}. ${UNLOCK} The host must be a known one.`);
    return { status };
  }

  async #overHttp({ url, isListening, hasFailed }: HttpRequest, { signal }: Exchange): Promise<LoginAnswer> {
    const [{ gate }, user, remote] = [this.#workload, this.#user, httpRemote(String(url))];
    if (!remote || !user.mayHaveLoginFor(remote.url.hostname)) return CONFINED;
    const reaches = this.#leave.reaches(remote);
    if (!reaches && isListening) return CONFINED;
    // A public repository needs no login. Where its host needs a question anyway, that one covers the login too.
    if (reaches && !hasFailed) return { tryWithout: true };
    const { hostname, port, protocol } = remote.url;
    const hasUpstream = upstreamFor(gate.env, hostname, Number(port), protocol === "https:") !== undefined;
    const lookUp = (host: string): Promise<string[]> =>
      hasUpstream ? lookUpHost(host).catch(() => []) : lookUpHost(host);
    const { id, grants } = await this.#leave.admit(remote, user);
    const admitted = await admitConnection(gate, remote.shown, {
      ...this.#workload.admitting,
      grants,
      continues: id,
      lookUp,
    });
    const { server } = new HttpFetch(remote, admitted, user, signal, this.#note);
    const relay = `git-${newRecordId()}`;
    await listenAt(server.unref(), join(this.#folder, relay));
    const close = (): void => server.close().closeAllConnections();
    if (signal.aborted) close();
    else signal.addEventListener("abort", close);
    return { relay };
  }
}
