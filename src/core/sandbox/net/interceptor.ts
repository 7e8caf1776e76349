import { once } from "node:events";
import { isIP, type Socket } from "node:net";
import type { SecureContext, TLSSocket } from "node:tls";
import { codeOf, messageOf } from "../../model/errors.ts";
import { isLoopbackName } from "../../os/proxy-variables.ts";
import type { Authority } from "./certificates.ts";

const MOST_KEPT = 256;
/** A forwarded port does not show which of these its client meant. */
const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

/** Both ends of the TLS connections that the proxy opens. Nothing is loaded or made before a host needs it. */
export class Interceptor {
  #authority: Promise<Authority> | undefined;
  readonly #identities = new Map<string, Promise<SecureContext>>();
  readonly #trusted = new Map<string, SecureContext>();

  /** The authority's certificate, for the sandbox to trust. */
  async certificate(): Promise<string> {
    return (await this.#own()).certificate;
  }

  /** Answers a client as the host that was decided, whatever name the client asks for. */
  async accept(client: Socket, hostname: string): Promise<TLSSocket> {
    const { TLSSocket, createSecureContext } = process.getBuiltinModule("node:tls");
    const hosts = [...new Set([bare(hostname), ...(isLoopbackName(hostname) ? LOOPBACK_NAMES : [])])];
    const secureContext = await kept(this.#identities, hostname, async () =>
      createSecureContext(await (await this.#own()).issue(hosts)),
    );
    return new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] });
  }

  /** Checks the real server as Node would, with the user's `extra` authorities. */
  async connect(socket: Socket, hostname: string, extra: readonly string[]): Promise<TLSSocket> {
    const tls = process.getBuiltinModule("node:tls");
    const secureContext = kept(this.#trusted, extra.join(), () =>
      tls.createSecureContext({ ca: [...new Set([...tls.rootCertificates, ...extra])].join("\n") }),
    );
    const host = bare(hostname);
    const servername = isIP(host) ? undefined : host;
    const options = { socket, host, servername, secureContext, rejectUnauthorized: true, ALPNProtocols: ["http/1.1"] };
    const secured = tls.connect(options);
    try {
      await once(secured, "secureConnect");
      return secured;
    } catch (error) {
      socket.destroy();
      if (!secured.authorizationError) throw error;
      throw new Error(
        `Its certificate is not trusted (${codeOf(error) ?? messageOf(error)}). ` +
          "For a private authority, the user can set NODE_EXTRA_CA_CERTS where the agent starts.",
      );
    }
  }

  #own(): Promise<Authority> {
    this.#authority ??= import("./certificates.ts").then(({ createAuthority }) => createAuthority());
    return this.#authority;
  }
}

function bare(hostname: string): string {
  return hostname.replace(/^\[|\]$|\.$/g, "");
}

function kept<T>(entries: Map<string, T>, key: string, make: () => T): T {
  const value = entries.get(key) ?? make();
  if (entries.size >= MOST_KEPT) entries.clear();
  entries.set(key, value);
  return value;
}
