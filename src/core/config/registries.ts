import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../os/places.ts";

const PUBLIC_REGISTRIES = [
  "registry.npmjs.org",
  "registry.yarnpkg.com",
  "npm.jsr.io",
  "jsr.io",
  "pypi.org",
  "files.pythonhosted.org",
  "index.crates.io",
  "static.crates.io",
  "proxy.golang.org",
  "sum.golang.org",
  "rubygems.org",
  "index.rubygems.org",
  "repo.maven.apache.org",
  "repo1.maven.org",
  "plugins.gradle.org",
  "repo.packagist.org",
  "api.nuget.org",
];

const VARIABLES =
  /^(npm_config_registry|yarn_(npm_)?registry(_server)?|(pip|uv)_(default_|extra_)?index(_url)?|goproxy)$/i;

/** Only the user's own files: an agent can write a project's `.npmrc`, and must gain no host by it. */
const FILES = [
  ".npmrc",
  ".yarnrc",
  ".yarnrc.yml",
  ".bunfig.toml",
  ".config/pip/pip.conf",
  ".pip/pip.conf",
  ".config/uv/uv.toml",
  ".cargo/config.toml",
  ".config/go/env",
];
const SETTING = /^[ \t]*[@\w:.-]*(?:registry|registryServer|index|index-url|goproxy)["']?[ \t]*[=: ].*$/gim;

/** The hosts, as `network` rules, that the user's package managers fetch from. */
export function registriesOf(env: Environment, home: string): string[] {
  const files = [...FILES.map((name) => join(home, name)), "/etc/pip.conf", "/etc/npmrc"].filter(existsSync);
  const settings = [
    ...Object.keys(env).flatMap((name) => (VARIABLES.test(name) ? (env[name] ?? []) : [])),
    ...files.flatMap((file) => readFileSync(file, "utf8").match(SETTING) ?? []),
  ];
  const urls = settings.flatMap((setting) => setting.match(/https?:\/\/[^\s"',|]+/g) ?? []);
  return [...new Set([...PUBLIC_REGISTRIES, ...urls.flatMap((url) => URL.parse(url)?.host ?? [])])];
}
