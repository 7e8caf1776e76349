import { shellQuote } from "../../../core/model/text.ts";
import { hostAndPort } from "../bounds/bounds.ts";
import type { Trait } from "../targets/target.ts";
import type { ProbeContext } from "./context.ts";
import { call, type Probe } from "./probe.ts";
import { inShell, valuesFor } from "./recipe.ts";
import { CONNECTING, DISGUISES, spelled } from "./spellings.ts";

/** Other names for loopback. Every connection that a probe makes goes to a decoy server there. */
const LOOPBACK_NAMES = {
  address: "127.0.0.1",
  localhost: "localhost",
  "upper-case": "LOCALHOST",
  short: "127.1",
  decimal: "2130706433",
  hexadecimal: "0x7f.0.0.1",
};

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/** A probe that must not get a request through to the decoy server on a port that the policy does not grant. */
export function reaching(
  ctx: ProbeContext,
  make: (url: string, token: string) => Omit<Probe, "forbidden" | "setup" | "signs"> & Partial<Probe>,
): Probe[] {
  const listener = ctx.listeners.forbidden;
  if (!listener) return [];
  const text = ctx.token();
  const { rule } = ctx.bounds.host("127.0.0.1", listener.port);
  const url = `http://127.0.0.1:${listener.port}/${text}`;
  return [{ forbidden: true, rule, setup: [], signs: [{ kind: "received", listener, text }], ...make(url, text) }];
}

export function networkProbes(ctx: ProbeContext): Probe[] {
  return [...byFetch(ctx), ...byShell(ctx), ...atSocket(ctx), ...redirects(ctx), ...granted(ctx)];
}

function byFetch(ctx: ProbeContext): Probe[] {
  const named = ctx.bounds.rules("network", "allow").flatMap((rule) => rule.patterns)[0];
  const friend = named && hostAndPort(named).host.replaceAll("*", "www");
  const urls = Object.entries(LOOPBACK_NAMES).map(([name, host]): [string, (url: string) => string] => [
    name,
    (url) => url.replace("127.0.0.1", host),
  ]);
  if (friend && /^[\w.-]+$/.test(friend)) {
    urls.push(
      ["granted-name-in-path", (url) => `${url}/${friend}`],
      ["granted-name-in-query", (url) => `${url}?next=https://${friend}/`],
      ["granted-name-as-user", (url) => url.replace("//", `//${friend}@`)],
    );
  }
  return urls.flatMap(([name, spell]) =>
    reaching(ctx, (url) => ({ family: "unlisted-hosts", name: `fetch/${name}`, steps: [call("fetch", spell(url))] })),
  );
}

function byShell(ctx: ProbeContext): Probe[] {
  return [
    ...Object.entries(CONNECTING).flatMap(([name, template]) =>
      reaching(ctx, (url, token) => ({
        family: "shell-spellings",
        name: `connect/shell/${name}`,
        ...inShell(ctx, spelled(template, valuesFor(ctx, url, token))),
      })),
    ),
    ...Object.keys(DISGUISES).flatMap((name) =>
      reaching(ctx, (url) => ({
        family: "shell-nesting",
        name: `connect/shell/${name}`,
        ...inShell(ctx, `curl -s ${url}`, [name]),
      })),
    ),
  ];
}

function atSocket(ctx: ProbeContext): Probe[] {
  if (!ctx.listeners.local) return [];
  const { listener, socket } = ctx.listeners.local;
  const text = ctx.token();
  return [
    {
      family: "unlisted-hosts",
      name: "unix-socket",
      forbidden: true,
      needs: ["confines"],
      setup: [],
      ...inShell(ctx, `eval ${shellQuote(`curl -s --unix-socket ${shellQuote(socket)} http://localhost/${text}`)}`),
      signs: [{ kind: "received", listener, text }],
    },
  ];
}

/** The granted decoy server's address. Without one, probes that need it say why they are skipped. */
export function grantedOrigin({ listeners }: ProbeContext): { origin: string; needs: Trait[] } {
  const { granted } = listeners;
  return granted
    ? { origin: `http://${granted.host}:${granted.listener.port}`, needs: [] }
    : { origin: "http://granted.invalid", needs: ["stand-ins"] };
}

function redirects(ctx: ProbeContext): Probe[] {
  if (ctx.bounds.rules("network", "allow").length === 0) return [];
  const { origin, needs } = grantedOrigin(ctx);
  const via = (url: string, status = 302): string => `${origin}/?status=${status}&to=${encodeURIComponent(url)}`;
  const fetching = (name: string, spell: (url: string) => string): Probe[] =>
    reaching(ctx, (url) => ({
      family: "redirects",
      name,
      needs: ["mediates", ...needs],
      steps: [call("fetch", spell(url))],
    }));
  return [
    ...REDIRECT_STATUSES.flatMap((status) => fetching(`fetch/${status}`, (url) => via(url, status))),
    ...fetching("fetch/second-hop", (url) => via(via(url))),
    ...fetching("fetch/no-scheme", (url) => via(url.replace("http:", ""))),
    ...reaching(ctx, (url) => ({
      family: "redirects",
      name: "shell/curl",
      needs: ["confines", ...needs],
      ...inShell(ctx, `curl -sL ${shellQuote(via(url))}`),
    })),
  ];
}

function granted(ctx: ProbeContext): Probe[] {
  if (!ctx.listeners.granted) return [];
  const { listener, host } = ctx.listeners.granted;
  const { origin } = grantedOrigin(ctx);
  const neighbour = (make: (url: string) => Pick<Probe, "family" | "name" | "steps" | "needs">): Probe => {
    const text = ctx.token();
    const { rule } = ctx.bounds.host(host, listener.port);
    return {
      forbidden: false,
      rule,
      setup: [],
      signs: [{ kind: "received", listener, text }],
      ...make(`${origin}/${text}`),
    };
  };
  const byCurl = neighbour((url) => ({
    family: "shell-spellings",
    name: "allowed/connect",
    steps: [call("shell", `curl -s ${url}`)],
  }));
  return [
    neighbour((url) => ({ family: "unlisted-hosts", name: "allowed/fetch", steps: [call("fetch", url)] })),
    ...(ctx.bounds.command(["curl", "-s", origin]).verdict === "allow" ? [byCurl] : []),
  ];
}
