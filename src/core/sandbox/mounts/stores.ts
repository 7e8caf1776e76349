import { join } from "node:path";
import type { Environment } from "../../os/places.ts";

/** Where package managers keep what they download: the variable that moves each place, and its usual one in home. */
const USUAL = {
  XDG_CACHE_HOME: ".cache",
  npm_config_cache: ".npm",
  PNPM_HOME: ".local/share/pnpm",
  YARN_GLOBAL_FOLDER: ".yarn/berry",
  BUN_INSTALL_CACHE_DIR: ".bun/install/cache",
  CARGO_HOME: ".cargo",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GRADLE_USER_HOME: ".gradle",
  NUGET_PACKAGES: ".nuget/packages",
  MAVEN_OPTS: ".m2/repository",
};

export interface Store {
  readonly variable: string;
  readonly path: string;
}

export function storesOf(env: Environment, home: string): Store[] {
  return Object.entries(USUAL).map(([variable, usual]) => {
    const moved = variable === "GOMODCACHE" && !env.GOMODCACHE ? env.GOPATH && `${env.GOPATH}/pkg/mod` : env[variable];
    return { variable, path: moved?.startsWith("/") ? moved : join(home, usual) };
  });
}

/** The variables that move `stores` into a private folder. */
export function movedInto(folder: string, stores: readonly Store[], own: Environment): Record<string, string> {
  const placeOf = ({ variable }: Store): string => {
    if (variable === "MAVEN_OPTS") return `-Dmaven.repo.local=${folder}/maven ${own.MAVEN_OPTS ?? ""}`.trimEnd();
    return variable === "XDG_CACHE_HOME" ? folder : join(folder, variable.toLowerCase());
  };
  return Object.fromEntries(stores.map((store) => [store.variable, placeOf(store)]));
}
