import type { Walk } from "../../model/effect.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { concatenate, known, startOf, transformed, type Value } from "../value.ts";

/** `host:path` or `user@host:path`. */
export const REMOTE_PATH = /^(?:[^/@:]+@)?(\[[^\]]+\]|[^/:]+):/;

/** Programs that talk to another machine. */
export const remotePrograms = (): Programs => ({
  rsync: {
    flags:
      "-[aAcdEgHhiklLmnoOpPqrtuvWxXz] --archive --checksum --compress --copy-links --del --delete --delete-after --delete-before --delete-during --delete-excluded --dry-run --existing --human-readable --ignore-existing --info --inplace --itemize-changes --links --mkpath --no-group --no-owner --no-perms --partial --perms --progress --prune-empty-dirs --quiet --recursive --remove-source-files --size-only --stats --times --update --verbose",
    options: {
      text: "--bwlimit --chmod --exclude --include --max-size --min-size --timeout",
      read: "--exclude-from",
      write: "--log-file",
      script: "--files-from --include-from",
      code: "-e --rsh --rsync-path",
    },
    refine(call, given) {
      const exclude = given.has("--include")
        ? []
        : given.values("--exclude").flatMap((glob) => known(glob)?.match(/^[^/{]+$/) ?? []);
      synchronise(call, given, { followLinks: given.has("-[kL] --copy-links"), exclude, excludeFolders: exclude });
    },
    examples: {
      "rsync -a dir/ new": "copy dir new",
      "rsync -a --delete dir new": "copy dir new/dir; delete-tree new/dir",
      "rsync a new": "copy a new",
      "rsync -an --delete dir/ new": "read dir",
      "rsync -a dir me@example.com:x": "network example.com:22; unknown; read-tree dir",
    },
  },
  scp: {
    flags: "-[346BCOpqrv]",
    options: { text: "-[clP]", name: "-i", code: "-[FJoS]" },
    refine: (call, given) => synchronise(call, given, { followLinks: true }),
    examples: { "scp -P 2222 example.com:x dir": "network example.com:2222; unknown; write dir" },
  },
  "ssh sftp": {
    ordered: true,
    options: { text: "-[bcDFiJlLmoOpPRSwW]", write: "-E" },
    informs: "-V",
    runsCode: true,
    refine(call, given) {
      const host = /^(?:[^@]+@)?([\w.-]+)(?:$|:(?!\/\/))/.exec(known(given.operands[0]) ?? "")?.[1];
      if (host) call.use("network", concatenate([host, ":", given.value("-[pP]") ?? "22"]));
    },
    examples: { "ssh -p 2222 me@example.com ls": "unknown; network example.com:2222" },
  },
  "ping ping6 dig nslookup host traceroute whois": {
    options: { text: "-[cimstwW]", read: "-f" },
    runsCode: true,
    refine(call, { operands }) {
      for (const host of operands)
        if (/^@?[\w-]+\.[\w.-]+$/.test(known(host) ?? "")) call.use("network", `${host}`.replace("@", ""));
    },
    examples: { "dig +short example.com A": "unknown; network example.com" },
  },
  "nc ncat netcat telnet": {
    flags: "-[46nNuvz]",
    options: { text: "-[qw]", code: "-[ce]" },
    refine(call, { operands: [host = "", port = "23", ...more] }) {
      if (more.length > 0 || !/^\d+$/.test(known(port) ?? "")) call.unknown("Which ports it contacts is not known.");
      else call.use("network", concatenate([host, ":", port]));
    },
    examples: { "nc -z example.com 80": "network example.com:80" },
  },
});

/** Copies sources to a destination, either of which may be on another machine. */
function synchronise(call: Invocation, given: Arguments, walk: Walk): void {
  const hostOf = (path: Value): string | undefined => REMOTE_PATH.exec(startOf(path))?.[1];
  const destination = given.operands.at(-1) ?? "";
  const sources = given.operands.slice(0, -1);
  for (const host of new Set(given.operands.map(hostOf))) {
    if (host === undefined) continue;
    if (host !== "rsync" && host !== "scp") call.use("network", concatenate([host, ":", given.value("-P") ?? "22"]));
    call.unknown("It acts on another machine with your login.");
  }
  if (given.has("-n --dry-run") || sources.length === 0) {
    for (const path of sources.length > 0 ? sources : [destination]) if (!hostOf(path)) call.use("list", path);
    return;
  }

  for (const source of sources) {
    const isWhole = !hostOf(source) && !hostOf(destination);
    const goesInside =
      (sources.length > 1 && call.analysis.disk.kind(call.path(destination) ?? "/") !== "file") ||
      call.isFolder(destination) ||
      startOf(destination).endsWith("/") ||
      (call.name === "rsync" && call.isFolder(source));
    const name = transformed(source, (path) => path.replace(/^.*\/|^\.\.$/s, ""));
    const target = isWhole && goesInside ? concatenate([destination, "/", name]) : destination;
    const [from, to] = [call.path(source), call.path(target)];
    if (isWhole && from && to) call.transfer("copy", from, to, walk);
    else {
      if (!hostOf(source)) call.use("read-tree", source, walk);
      if (!hostOf(destination)) call.use("write", target);
      if (isWhole) call.unknown("Which files get which names is not known.");
    }
    if (given.options.some((option) => option.name.startsWith("--del")) && !hostOf(destination))
      call.use("delete-tree", target);
    if (given.has("--remove-source-files") && !hostOf(source)) call.use("delete-tree", source);
  }
}
