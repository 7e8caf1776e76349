import { existsSync, readdirSync } from "node:fs";

const VERSIONS = "/usr/lib/postgresql";

/** The folder of Postgres's server programs, which Debian keeps off the PATH. */
export const POSTGRES = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => `${VERSIONS}/${version}/bin`)
  .find((folder) => existsSync(`${folder}/initdb`));
