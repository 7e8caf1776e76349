import type { Redirection } from "unbash";
import { sourceOf } from "./analysis.ts";
import type { Expander } from "./expander.ts";
import { isStream, Site } from "./site.ts";
import { concatenate, sample, shown, someNumber, startOf, type Value } from "./value.ts";

const CUTS_LINES = /^(?:read\b.* -\w*(?:[nN]|d ?\S+ )|(?:head|od|xxd|hexdump|cmp)(?: -\S+| \d+)*$|dd\b(?!.* if=))/;
const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]+)\/(.+)$/;

export interface Streams {
  readonly stdin: Value | undefined;
  /** Standard output no longer holds just what the command prints. */
  readonly divertsOutput: boolean;
  /** A file may not open, and then the command does not run. */
  readonly mayFail: boolean;
}

export function applyRedirects(redirects: readonly Redirection[], expander: Expander): Streams {
  let { stdin } = expander.context;
  let divertsOutput = false;
  let mayFail = false;
  for (const redirect of redirects) {
    const { descriptor, operator } = redirect;
    const source = sourceOf(redirect, expander.context);
    const stream = descriptor?.type === "FileDescriptor" ? descriptor.value : operator.startsWith("<") ? 0 : 1;
    if (descriptor?.type === "FileDescriptorVariable") {
      expander.assign(descriptor.name, { values: [someNumber(source)] }, source);
    }
    divertsOutput ||= stream === 1;

    let input: Value | undefined;
    if (redirect.type === "HereDoc") input = expander.hereDocument(redirect);
    else if (redirect.type === "HereString")
      input = redirect.target && concatenate([expander.value(redirect.target), "\n"]);
    else {
      for (const target of redirect.target ? expander.fields(redirect.target) : []) {
        const duplicates = operator.endsWith("&") && /^(?:\d+-?|-)$/.test(sample(target) ?? "");
        mayFail ||= !/^(?:\/dev\/null|1|2)$/.test(startOf(target));
        divertsOutput ||= duplicates && target === "1";
        // Notes a standard stream that may be opened against its usual direction, such as stdout for reading.
        const writes = duplicates ? /^[12-]$/.test(startOf(target)) : !operator.startsWith("<");
        const isCrossed = stream === 0 ? writes || duplicates : !writes && (stream < 3 || stream === 63);
        expander.context.analysis.hasCrossedStreams ||= isCrossed;
        if (!duplicates) open(operator, target, new Site(expander.context, expander.state.cwd, { source }));
      }
      if (redirect.target?.text.startsWith("<(")) input = expander.lastSubstituted;
    }
    if (stream === 0) stdin = input;
  }
  return { stdin, divertsOutput, mayFail };
}

function open(operator: string, target: Value, site: Site): void {
  const paths = site.paths(target) ?? [];
  const sockets = paths.map((path) => SOCKET.exec(path)).filter((socket) => socket !== null);
  if (sockets.length > 0 && typeof target !== "string") site.unknown("Which host it contacts is not known.");
  else if (sockets[0]) {
    const [, host = "", port] = sockets[0];
    site.use("network", `${host.includes(":") ? `[${host}]` : host}:${port}`);
    return;
  }
  if (/^(?:&?>|>[|&])$/.test(operator)) site.touch("write", target, { truncates: true });
  else site.use(operator === "<>" ? "edit" : operator.startsWith("<") ? "read" : "write", target);
  for (const path of paths) if (!isStream(path)) site.analysis.openFiles.push(path);
}

/** Analysis assumes that commands which share stdin each read whole lines. Notes a command that does not. */
export function checkSharedInput(
  argv: readonly Value[],
  stdin: Value | undefined,
  expander: Expander,
  source: string,
): void {
  const { stdin: shared, sharesInput } = expander.context;
  if (!sharesInput || typeof shared !== "object" || !shared.choices) return;
  const upsets = stdin === shared ? CUTS_LINES.test(argv.map(shown).join(" ")) : argv[0] === "exec";
  if (upsets) expander.unknown(source, "It changes what the other commands that share this input will read.");
}
