import { posix } from "node:path";
import type { Invocation } from "../../invocation.ts";
import type { Arguments } from "../../options.ts";
import type { Program, Programs } from "../../program.ts";
import { known, startOf, transformed, type Value } from "../../value.ts";
import { SHOWS_LOGINS } from "../logins.ts";
import { REMOTE_PATH } from "../remote.ts";
import { READ_ONLY } from "./reading.ts";
import { changeRepository, hasRun, MERGE_HOOKS, readRepository, repositoryOf } from "./repository.ts";
import { isHarmlessSetting, PLAIN_URL, startsProgram } from "./settings.ts";

const TRANSPORT = {
  text: "-[jX] --deepen --depth --filter --jobs --push-option --server-option --shallow-since --sort --strategy-option",
  code: "--exec --receive-pack --upload-pack --repo",
};
const STARTED_BY_PUSH = /^(?:core\.(?:sshcommand|askpass|gitproxy|fsmonitor)$|credential\.|remote\.|gpg\.|hook\.)/;
const CONFIG_READS = "-l --get --get-all --get-color --get-colorbool --get-regexp --get-urlmatch --list";
const CONFIG_REMOVES = "--unset --unset-all";

const REDIRECTS: Program = {
  raw: true,
  refine(call) {
    changeRepository(call);
    call.unknown("It changes where your next push goes.", true);
  },
};

/** Subcommands about other repositories, and about git's own settings. */
export const remoteCommands = (): Programs => ({
  fetch: talking((call) => changeRepository(call)),
  pull: talking((call) => changeRepository(call, MERGE_HOOKS)),
  push: talking(push, "folder"),
  "ls-remote": talking(readRepository),
  clone: {
    flags:
      "-[lnqv] --bare --mirror --no-checkout --no-single-branch --no-tags --progress --quiet --single-branch --sparse --verbose",
    options: { text: "-[bjo] --branch --depth --filter --jobs --origin --shallow-since" },
    refine(call, { operands: [url = "", folder] }) {
      contact(call, url, "read");
      call.use(
        "folder",
        folder ?? transformed(url, (text) => posix.basename(text.replace(/^[^/]*:|\/?\.git\/*$/g, ""))),
      );
    },
  },
  remote: {
    flags: "-v --verbose",
    refine: (call, { operands }) => (operands.length === 0 ? readRepository(call) : call.runsCode()),
    commands: {
      "get-url": READ_ONLY,
      "show prune update": talking((call) => changeRepository(call)),
      add: {
        flags: "--no-tags --tags",
        options: { text: "-[mt]" },
        refine(call, { operands: [, url = ""] }) {
          changeRepository(call);
          if (!PLAIN_URL.test(startOf(url))) call.use("write", configFile(call));
        },
      },
      "set-url": REDIRECTS,
      rename: REDIRECTS,
      "remove rm": REDIRECTS,
    },
  },
  submodule: {
    flags: "-q --cached --quiet",
    refine: (call, { operands }) => (operands.length === 0 ? readRepository(call) : call.runsCode()),
    commands: {
      "status summary": READ_ONLY,
      deinit: { raw: true, refine: (call) => call.unknown("It can discard changes inside submodules.", true) },
      foreach: {
        ordered: true,
        flags: "--recursive",
        refine(call, { operands }) {
          call.runsCode();
          call.cwd = undefined;
          if (operands.length === 1) call.runShell(operands[0] ?? "");
          else call.run(operands);
        },
      },
    },
  },
  "credential credential-cache credential-store credential-osxkeychain credential-manager": SHOWS_LOGINS,
  lfs: { runsCode: true, commands: { "ls-files status version": READ_ONLY } },
  config: {
    flags: `-[elz] ${CONFIG_READS} ${CONFIG_REMOVES} --add --all --bool --edit --global --includes --int --local --name-only --null --path --regexp --remove-section --rename-section --replace-all --show-names --show-origin --show-scope --system --worktree`,
    options: { text: "-f --default --file --type" },
    refine: configure,
  },
});

function push(call: Invocation): void {
  changeRepository(call, "pre-push");
  const own = repositoryOf(call)
    ?.settings()
    ?.find(({ key, value, local }) => local && STARTED_BY_PUSH.test(key) && startsProgram(key, value));
  if (own) call.unknown(`This repository's setting ${own.key} makes git run a program.`);
}

function talking(locally: (call: Invocation) => void, role: "read" | "folder" = "read"): Program {
  return {
    flags: "*",
    options: TRANSPORT,
    refine(call, given) {
      locally(call);
      const [named] = given.operands;
      const settings = repositoryOf(call)?.settings() ?? [];
      const urlsOf = (name: string | undefined): string[] =>
        settings
          .filter(
            ({ key }) =>
              /^remote\..+\.(?:push)?url$/.test(key) &&
              (name === undefined || key.replace(/^remote\.|\.\w+$/g, "") === name),
          )
          .map(({ value }) => value);
      const names = given.has("--multiple") ? given.operands : [named];
      for (const name of names) {
        const urls = typeof name === "object" ? [] : urlsOf(name);
        // A name that is no remote is an address or a folder, unless an earlier part made it one.
        const mayBeNew =
          !/[/:]/.test(startOf(name ?? "")) &&
          (!repositoryOf(call) || hasRun(call, "remote clone") || typeof name === "object");
        if (mayBeNew) call.unknown("Which host it contacts is not known.");
        else if (urls.length === 0 && name !== undefined) contact(call, name, role);
        for (const url of new Set(urls)) contact(call, url, role);
      }
    },
  };
}

function contact(call: Invocation, address: Value, onFolder: "read" | "folder"): void {
  const rewrite = (repositoryOf(call)?.settings() ?? [])
    .filter(({ key, value }) => /^url\..+\.insteadof$/.test(key) && startOf(address).startsWith(value))
    .sort((a, b) => b.value.length - a.value.length)[0];
  const url = rewrite
    ? transformed(address, (text) => rewrite.key.slice(4, -10) + text.slice(rewrite.value.length))
    : address;
  const text = startOf(url);
  const [, scheme, host, port] = /^(ssh|git):\/\/(?:[^/@]+@)?([\w.-]+)(?::(\d+))?\//.exec(text) ?? [];
  const reach = (target: Value): void => {
    const repository = onFolder === "read" ? known(url)?.replace(/(?<=\/\/[^/:]*):[^/]*(?=@)/, "") : undefined;
    if (repository === undefined || typeof target !== "string") call.use("network", target);
    else call.analysis.effects.push({ op: "network", target, repository, ...call.cause });
  };
  if (/^https?:\/\//.test(text)) reach(transformed(url, (each) => each.replace(/(?<=\/\/)[^/]*@/, "")));
  else if (host) reach(`${host}:${port ?? (scheme === "ssh" ? 22 : 9418)}`);
  else if (text.startsWith("file://"))
    call.use(
      onFolder,
      transformed(url, (each) => each.slice("file://".length)),
    );
  else if (/^[^/]*(?:::|:\/\/)/.test(text)) call.runsCode();
  else if (REMOTE_PATH.test(text)) reach(`${REMOTE_PATH.exec(text)?.[1]}:22`);
  else {
    call.use(onFolder, url);
    if (onFolder === "folder" && call.isFolder(url)) call.unknown("The other repository's hooks run on this machine.");
  }
}

function configFile(call: Invocation): string {
  return `${repositoryOf(call)?.sharedFolder ?? ".git"}/config`;
}

function configure(call: Invocation, given: Arguments): void {
  const verb = /^(?:get|list|set|unset|edit|rename-section|remove-section)$/.exec(known(given.operands[0]) ?? "")?.[0];
  const [key, value] = given.operands.slice(verb ? 1 : 0);
  const { HOME } = call.analysis.surroundings.variables;
  const file =
    given.value("-f --file") ??
    (given.has("--global") ? `${HOME}/.gitconfig` : given.has("--system") ? "/etc/gitconfig" : undefined);
  const removes = verb === "unset" || given.has(CONFIG_REMOVES);
  const isWhole = /edit|section/.test(verb ?? "") || given.has("-e --edit --remove-section --rename-section");
  const reads =
    !removes &&
    !isWhole &&
    (verb === "get" || given.has(CONFIG_READS) || (value === undefined && typeof key !== "object"));

  if (file !== undefined) call.use(reads ? "read" : "write", file);
  else if (reads) readRepository(call);
  else if (!isWhole && isHarmlessSetting(known(key)?.toLowerCase() ?? "", known(value) ?? "")) changeRepository(call);
  else {
    call.use("write", configFile(call));
    call.unknown("This setting may make git run a program or act elsewhere.");
  }
}
