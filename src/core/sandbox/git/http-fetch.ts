import { existsSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { type HttpRemote, httpRemote } from "../../git/remote.ts";
import { messageOf } from "../../model/errors.ts";
import type { AdmittedConnection } from "../../network/admit.ts";
import { upstreamFor } from "../../os/proxy-variables.ts";
import { dial } from "../net/sockets.ts";
import { dialUpstream, tunnelThrough, upstreamLogin } from "../net/upstream.ts";
import { Outside } from "./outside.ts";
import type { UserGit } from "./user-git.ts";

const LIST = "/info/refs?service=git-upload-pack";
const FETCH = "/git-upload-pack";
const SENT = ["accept", "accept-encoding", "content-encoding", "content-type", "git-protocol", "user-agent"];
const RETURNED = ["content-encoding", "content-type"];
const MOST_HOPS = 5;
/** Git trusts what the system does, a company's own authority too. Node has a list of its own. */
const SYSTEM_AUTHORITIES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

/** Serves one admitted repository to confined git. Only the two requests of a fetch go on, and they get the login. */
export class HttpFetch {
  readonly server: Server = createServer({ requestTimeout: 0 }, (asked, response) => void this.#serve(asked, response));
  readonly #remote: HttpRemote;
  readonly #admitted: AdmittedConnection;
  readonly #user: UserGit;
  readonly #signal: AbortSignal;
  readonly #note: (text: string) => void;
  #path: string;
  #login: Promise<string> | undefined;
  #settings: Promise<Map<string, string>> | undefined;

  constructor(
    remote: HttpRemote,
    admitted: AdmittedConnection,
    user: UserGit,
    signal: AbortSignal,
    note: (text: string) => void,
  ) {
    this.#remote = remote;
    this.#admitted = admitted;
    this.#user = user;
    this.#signal = signal;
    this.#note = note;
    this.#path = remote.url.pathname.replace(/\/+$/, "");
  }

  async #serve(asked: IncomingMessage, response: ServerResponse): Promise<void> {
    // The first part of the path is the stand-in's own.
    const wanted = `${asked.method} ${asked.url?.replace(/^\/[^/]*/, "")}`;
    try {
      if (wanted !== `GET ${LIST}` && wanted !== `POST ${FETCH}`) {
        throw new Error(
          "That login is only for fetching. Write `git push` in the command itself, and the user is asked.",
        );
      }
      const answer = asked.method === "GET" ? await this.#list(asked) : await this.#send(asked, FETCH);
      // A page of errors may repeat the request, with its login.
      if (answer.statusCode !== 200) throw new Error(`The server answered ${answer.destroy().statusCode}.`);
      await pipeline(answer, response.writeHead(200, only(RETURNED, answer)));
    } catch (error) {
      this.#note(`Git could not use the user's login for ${this.#remote.shown}. ${messageOf(error)}`);
      if (response.headersSent) response.destroy();
      else response.writeHead(403).end();
    }
  }

  /** As git does: the login is fetched when the server asks, and the first request may be redirected. */
  async #list(asked: IncomingMessage): Promise<IncomingMessage> {
    const { origin } = this.#remote.url;
    for (let hop = 0; ; hop++) {
      const answer = await this.#send(asked, LIST);
      const { statusCode = 0, headers } = answer;
      const next = statusCode >= 300 && headers.location && URL.parse(headers.location, origin + this.#path + LIST);
      if (hop === MOST_HOPS || !(next || (statusCode === 401 && !this.#login))) return answer;
      answer.destroy();
      if (!next) this.#login = this.#fill();
      else {
        const moved = next.href.endsWith(LIST) ? httpRemote(next.href.slice(0, -LIST.length)) : undefined;
        if (moved?.url.origin !== origin)
          throw new Error(`It has moved to ${next.origin}, where the login is not sent.`);
        this.#path = moved.url.pathname;
      }
    }
  }

  async #fill(): Promise<string> {
    const { settings, env } = this.#user;
    for (const { key, value } of settings)
      if (/^credential\..*helper$|^core\.askpass$/.test(key)) this.#user.vetted(value);
    const { stdout } = await Outside.run(["git", "credential", "fill"], env, this.#signal, `url=${this.#remote.url}\n`);
    const [name, password] = ["username", "password"].map(
      (field) => new RegExp(`^${field}=(.*)$`, "m").exec(String(stdout))?.[1],
    );
    if (password === undefined)
      throw new Error("No credential helper has one. The user can fetch once in their own terminal.");
    return `Basic ${Buffer.from(`${name ?? ""}:${password}`).toString("base64")}`;
  }

  async #send(asked: IncomingMessage, suffix: string): Promise<IncomingMessage> {
    const { url } = this.#remote;
    const login = await this.#login;
    const { host, port, addresses } = this.#admitted;
    const isSecure = url.protocol === "https:";
    const upstream = upstreamFor(this.#user.env, host, port, isSecure);
    const tls = isSecure ? await this.#tlsOptions() : undefined;
    let socket: Socket;
    if (!upstream) socket = await dial(addresses, port);
    else socket = isSecure ? await tunnelThrough(upstream, this.#remote.endpoint) : dialUpstream(upstream);
    const servername = /[a-z]$/i.test(url.hostname) ? host : undefined;
    if (tls) socket = process.getBuiltinModule("node:tls").connect({ socket, host, servername, ...tls });

    const isProxied = upstream && !isSecure;
    const [, proxyLogin] = isProxied ? upstreamLogin(upstream).flat() : [];
    const headers = {
      ...only(SENT, asked),
      host: url.host,
      ...(login && { authorization: login }),
      ...(proxyLogin && { "proxy-authorization": proxyLogin }),
    };
    const path = (isProxied ? url.origin : "") + this.#path + suffix;
    return new Promise((done, fail) => {
      const options = { method: asked.method, path, headers, signal: this.#signal, createConnection: () => socket };
      const onward = request(options, done).on("error", fail);
      if (suffix === LIST) onward.end();
      else asked.pipe(onward);
    });
  }

  /** The authorities and the client certificate that the user's git has for this address. */
  async #tlsOptions(): Promise<import("node:tls").ConnectionOptions> {
    const { env } = this.#user;
    this.#settings ??= Outside.run(
      ["git", "config", "-z", "--get-urlmatch", "http", this.#remote.url.href],
      env,
      this.#signal,
    ).then(
      ({ stdout }) =>
        new Map(
          String(stdout)
            .split("\0")
            .map((row) => row.split("\n") as [string, string]),
        ),
    );
    const settings = await this.#settings;
    const read = (name: string | undefined): Buffer | undefined =>
      name ? readFileSync(this.#user.vetted(this.#user.path(name))) : undefined;
    const cert = read(env.GIT_SSL_CERT ?? settings.get("http.sslcert"));
    const verifies =
      env.GIT_SSL_NO_VERIFY === undefined && !/^(?:false|no|off|0)$/i.test(settings.get("http.sslverify") ?? "");
    return {
      ca: read(
        env.GIT_SSL_CAINFO ??
          settings.get("http.sslcainfo") ??
          env.SSL_CERT_FILE ??
          SYSTEM_AUTHORITIES.find(existsSync),
      ),
      cert,
      key: read(env.GIT_SSL_KEY ?? settings.get("http.sslkey")) ?? cert,
      rejectUnauthorized: verifies,
    };
  }
}

function only(names: readonly string[], { headers }: IncomingMessage): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (headers[name] ? [[name, String(headers[name])]] : [])));
}
