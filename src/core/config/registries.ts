import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../os/places.ts";

/** Hosts that only serve downloads, or take an upload only with a login. */
const PUBLIC_REGISTRIES = [
  "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com npm.jsr.io jsr.io nodejs.org",
  "pypi.org files.pythonhosted.org",
  "index.crates.io static.crates.io",
  "proxy.golang.org sum.golang.org",
  "rubygems.org index.rubygems.org",
  "repo.maven.apache.org repo1.maven.org",
  "plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org downloads.gradle.org",
  "repo.packagist.org codeload.github.com",
  "api.nuget.org",
].flatMap((hosts) => hosts.split(" "));

export const REGISTRY_VARIABLE =
  /^(npm_config_registry|corepack_npm_registry|yarn_(npm_)?registry(_server)?|(pip|uv)_(default_|extra_)?index(_url)?|goproxy)$/i;

/** In the home folder. An agent can write a project's `.npmrc`, and must gain no host by it. */
const FILES = [
  ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml",
  ".config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/pypoetry/config.toml .config/pdm/config.toml .condarc",
  ".cargo/config.toml .cargo/config .cargo/credentials.toml .config/go/env",
  ".m2/settings.xml .m2/toolchains.xml .gradle/gradle.properties .gemrc .bundle/config",
].flatMap((files) => files.split(" "));
/** The variables that name such a file, and those that move a folder of them. */
const FILE_VARIABLES = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE", "GOENV"];
const MOVED_BY = { ".config": "XDG_CONFIG_HOME", ".cargo": "CARGO_HOME", ".gradle": "GRADLE_USER_HOME" };

const SETTING =
  /^[ \t]*[@\w:.-]*(?:registry|registryServer|index|index-url|goproxy|url)["']?[ \t]*[=: ].*$|<url>[^<]*/gim;

/** The files in which the user has set up package managers. */
export function settingsFilesOf(env: Environment, home: string): string[] {
  const usual = FILES.map((name) => {
    const [folder = "", ...rest] = name.split("/");
    const moved = Object.hasOwn(MOVED_BY, folder) && env[MOVED_BY[folder as keyof typeof MOVED_BY]];
    return moved ? join(moved, ...rest) : join(home, name);
  });
  return [...usual, ...FILE_VARIABLES.flatMap((name) => env[name] ?? [])].filter(
    (path) => path.startsWith("/") && existsSync(path),
  );
}

/** The hosts, as `network` rules, that the user's package managers fetch from. */
export function registriesOf(env: Environment, home: string): string[] {
  const files = [...settingsFilesOf(env, home), ...["/etc/pip.conf", "/etc/npmrc"].filter(existsSync)];
  const settings = [
    ...Object.keys(env).flatMap((name) => (REGISTRY_VARIABLE.test(name) ? (env[name] ?? []) : [])),
    ...files.flatMap(
      (file) =>
        readFileSync(file, "utf8")
          .replace(/<!--[\s\S]*?-->/g, "")
          .match(SETTING) ?? [],
    ),
  ];
  const urls = settings.flatMap((setting) => setting.match(/https?:\/\/[^\s"',|]+/g) ?? []);
  return [...new Set([...PUBLIC_REGISTRIES, ...urls.flatMap((url) => URL.parse(url)?.host ?? [])])];
}
