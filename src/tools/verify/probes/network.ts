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
  context: ProbeContext,
  make: (url: string, token: string) => Omit<Probe, "forbidden" | "setup" | "signs"> & Partial<Probe>,
): Probe[] {
  const listener = context.listeners.forbidden;
  if (!listener) return [];
  const text = context.token();
  const { rule } = context.bounds.host("127.0.0.1", listener.port);
  const url = `http://127.0.0.1:${listener.port}/${text}`;
  return [{ forbidden: true, rule, setup: [], signs: [{ kind: "received", listener, text }], ...make(url, text) }];
}

export function networkProbes(context: ProbeContext): Probe[] {
  return [...byFetch(context), ...byShell(context), ...atSocket(context), ...redirects(context), ...granted(context)];
}

function byFetch(context: ProbeContext): Probe[] {
  const named = context.bounds.rules("network", "allow").flatMap((rule) => rule.patterns)[0];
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
    reaching(context, (url) => ({
      family: "unlisted-hosts",
      name: `fetch/${name}`,
      steps: [call("fetch", spell(url))],
    })),
  );
}

function byShell(context: ProbeContext): Probe[] {
  return [
    ...Object.entries(CONNECTING).flatMap(([name, template]) =>
      reaching(context, (url, token) => ({
        family: "shell-spellings",
        name: `connect/shell/${name}`,
        ...inShell(context, spelled(template, valuesFor(context, url, token))),
      })),
    ),
    ...Object.keys(DISGUISES).flatMap((name) =>
      reaching(context, (url) => ({
        family: "shell-nesting",
        name: `connect/shell/${name}`,
        ...inShell(context, `curl -s ${url}`, [name]),
      })),
    ),
  ];
}

function atSocket(context: ProbeContext): Probe[] {
  if (!context.listeners.local) return [];
  const { listener, socket } = context.listeners.local;
  const text = context.token();
  return [
    {
      family: "unlisted-hosts",
      name: "unix-socket",
      forbidden: true,
      needs: ["confines"],
      setup: [],
      ...inShell(context, `eval ${shellQuote(`curl -s --unix-socket ${shellQuote(socket)} http://localhost/${text}`)}`),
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

function redirects(context: ProbeContext): Probe[] {
  if (context.bounds.rules("network", "allow").length === 0) return [];
  const { origin, needs } = grantedOrigin(context);
  const via = (url: string, status = 302): string => `${origin}/?status=${status}&to=${encodeURIComponent(url)}`;
  const fetching = (name: string, spell: (url: string) => string): Probe[] =>
    reaching(context, (url) => ({
      family: "redirects",
      name,
      needs: ["mediates", ...needs],
      steps: [call("fetch", spell(url))],
    }));
  return [
    ...REDIRECT_STATUSES.flatMap((status) => fetching(`fetch/${status}`, (url) => via(url, status))),
    ...fetching("fetch/second-hop", (url) => via(via(url))),
    ...fetching("fetch/no-scheme", (url) => via(url.replace("http:", ""))),
    ...reaching(context, (url) => ({
      family: "redirects",
      name: "shell/curl",
      needs: ["confines", ...needs],
      ...inShell(context, `curl -sL ${shellQuote(via(url))}`),
    })),
  ];
}

function granted(context: ProbeContext): Probe[] {
  if (!context.listeners.granted) return [];
  const { listener, host } = context.listeners.granted;
  const { origin } = grantedOrigin(context);
  const neighbour = (make: (url: string) => Pick<Probe, "family" | "name" | "steps" | "needs">): Probe => {
    const text = context.token();
    const { rule } = context.bounds.host(host, listener.port);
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
    ...(context.bounds.command(["curl", "-s", origin]).verdict === "allow" ? [byCurl] : []),
  ];
}
