import type { Programs } from "../program.ts";
import { known, NUMBER, someNumber, startOf } from "../value.ts";

/** Programs that report on the machine or steer its processes. */
export const machinePrograms = (): Programs => ({
  "uname arch id groups logname tty uptime free vmstat ps pstree top printenv locale getconf lscpu lsblk sw_vers vm_stat lsb_release clear tput w who users df sync whereis uuidgen whatis apropos":
    {
      operands: "text...",
      flags: "*",
      examples: { "uname -a": "", "ps aux": "", "printenv HOME": "" },
    },
  "which whoami": { operands: "text...", flags: "*", prints: "name", examples: { "which -a node": "" } },
  "nproc pidof": { operands: "text...", flags: "*", prints: "number", examples: { "head -n $(nproc) a": "read a" } },
  pgrep: { operands: "text...", flags: "*", options: { read: "-F --pidfile" }, examples: { "pgrep -fl node": "" } },
  man: {
    operands: "name...",
    flags: "-[afkw]",
    examples: { "man ls": "name ls", "man -P sh ls": "unknown; name sh; name ls" },
  },
  lsof: { operands: "text...", flags: "*", options: { code: "-D" }, examples: { "lsof -ti :3000": "" } },
  "ss netstat": {
    operands: "text...",
    flags: "-[46aeilnoprstuwx] --all --listening --numeric --processes --tcp --udp",
    examples: { "ss -ltnp": "", "ss -K": "unknown" },
  },
  "dpkg dpkg-query": {
    operands: "text...",
    flags: "-[lLsS] --list --listfiles --print-architecture --search --status",
    examples: { "dpkg -l git": "", "dpkg -r git": "unknown" },
  },
  sysctl: {
    operands: "text...",
    flags: "-[aehn]",
    refine(call, { operands }) {
      if (operands.some((word) => known(word)?.includes("=") ?? true)) call.unknown("It may change a kernel setting.");
    },
    examples: { "sysctl -n hw.ncpu": "", "sysctl vm.swappiness=1": "unknown" },
  },
  hostname: {
    flags: "-[AdfiIs] --fqdn --short",
    prints: "name",
    examples: { "hostname -f": "", "hostname x": "unknown" },
  },
  date: {
    flags: "-[juR] --iso-8601 --rfc-3339 --rfc-email --universal --utc",
    joined: "-I",
    options: { text: "-[dv] --date", name: "-r --reference", read: "-f --file" },
    refine(call, given) {
      const [format] = given.operands;
      if (!given.has("-j") && given.operands.some((word) => !startOf(word).startsWith("+")))
        call.unknown("It may set the clock.");
      if (/^\+(?:%[CdFHIjmMNsSTuUVwWyY]|[\w.:-])+$/.test(known(format) ?? "") && !given.has("-f --file")) {
        call.output = someNumber(call.cause.source, `${format}`.slice(1).replace(/(?:%.)+/g, NUMBER));
      }
    },
    examples: {
      "touch dir/$(date +%Y%m%d).txt": "write dir/*.txt; write dir/.txt",
      "date -s noon": "unknown; unknown",
    },
  },
  "kill pkill killall fuser": {
    raw: true,
    refine(call, { operands }) {
      const onlyAsks = call.name === "kill" && (operands[0] === "-0" || operands[0] === "-l");
      // The agent may kill the shell's own jobs.
      const isOwn = operands.every((word, index) =>
        typeof word === "string"
          ? word.startsWith("%") || (index === 0 && operands.length > 1 && word.startsWith("-"))
          : word.text === "$!",
      );
      if (!onlyAsks && !(call.name === "kill" && isOwn))
        call.unknown("It can end processes that the agent did not start.");
    },
    examples: { "kill -0 1": "", "sleep 9 & kill $!": "", "kill -9 -1": "unknown", "pkill node": "unknown" },
  },
});
