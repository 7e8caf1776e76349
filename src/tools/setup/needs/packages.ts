import { hostNeed, type Need } from "./need.ts";
import { type ProjectFiles, valuesAt } from "./project-files.ts";

const URLS = /\b(?:https?|ssh):\/\/[^\s"'<>,|]+/gi;
const LOCKFILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" };

/** Files, the part of each in which an address is one to download from, and what that address is. */
const SOURCES: readonly { files: RegExp; folders?: string[]; part: RegExp; what: string }[] = [
  { files: /^\.(npmrc|yarnrc(\.yml)?)$/, part: /^[^=\n]*?registry(server)?["']?[ \t]*[=: ].*/gim, what: "registry" },
  {
    files: /^(pnpm-workspace\.yaml|bunfig\.toml)$/,
    part: /^[ \t]*(registry|default|["']?@?[\w-]+["']?(?=[ \t]*=)|["']@[\w-]+["'])[ \t]*[=:].*/gm,
    what: "registry",
  },
  {
    files: /^(requirements.*\.txt|pip\.conf|uv\.toml|pyproject\.toml)$/,
    part: /(^[ \t]*-i|index[-_]url|find-links)\b.*/gm,
    what: "package index",
  },
  {
    files: /^(pyproject\.toml|uv\.toml|Pipfile)$/,
    part: /^\[\[([\w.]*\.)?(index|source)\]\].*(\n(?!\[).*)*/gm,
    what: "package index",
  },
  { files: /^config(\.toml)?$/, folders: [".cargo"], part: /^[ \t]*(index|registry)[ \t]*=.*/gm, what: "registry" },
  { files: /^Gemfile$/, part: /^[ \t]*source\b.*/gm, what: "gem source" },
  { files: /^pom\.xml$/, part: /<(repositories|pluginRepositories)>(?:(?!<\/?\1>)[\s\S])*/g, what: "repository" },
  { files: /^(build|settings)\.gradle(\.kts)?$/, part: /\bmaven\s*[({][^{})]*/g, what: "repository" },
  {
    files: /-wrapper\.properties$/,
    folders: ["gradle/wrapper", ".mvn/wrapper"],
    part: /^distributionUrl.*/gm,
    what: "build tool",
  },
  {
    files: /^(package-lock\.json|yarn\.lock|pnpm-lock\.yaml|Cargo\.lock)$/,
    part: /(^[ \t]*"?(resolved|source)"?|\btarball)[ :=].*/gm,
    what: "packages",
  },
];

/** The manager that a Node.js project states, or whose lockfile it has. */
export function nodeManagerOf(files: ProjectFiles): string {
  const [manager] = valuesAt(files.data("package.json"), "packageManager");
  const stated = typeof manager === "string" ? /^(npm|pnpm|yarn|bun)@/.exec(manager)?.[1] : undefined;
  return stated ?? Object.entries(LOCKFILES).find(([lockfile]) => files.has(lockfile))?.[1] ?? "npm";
}

/** The hosts that the project's own settings have its package manager download from. */
export function packageNeeds(files: ProjectFiles): Need[] {
  return SOURCES.flatMap(({ files: pattern, folders, part, what }) =>
    files.named(pattern, folders).flatMap((name) => {
      const parts = files.lines(name).join("\n").replaceAll("\\:", ":").match(part) ?? [];
      const urls = parts.flatMap((text) => text.replace(/\s#.*/g, "").match(URLS) ?? []);
      return urls.flatMap((url) => hostNeed(url, `${what} in ${name}`));
    }),
  );
}
