import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { onTestFinished, vi } from "vitest";

const NOBODY = 65534;
const VERSIONS = "/usr/lib/postgresql";

/** The folder of Postgres's server programs, which Debian keeps off the PATH. */
export const POSTGRES = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => `${VERSIONS}/${version}/bin`)
  .find((folder) => existsSync(`${folder}/initdb`));

/** A server that listens only on a socket in its own folder. Postgres does not run as root. */
export async function testDatabase(schema) {
  const folder = mkdtempSync(join(tmpdir(), "ambit-pg-"));
  const as = { cwd: folder, stdio: "ignore", ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (as.uid) chownSync(folder, NOBODY, NOBODY);
  execFileSync(
    `${POSTGRES}/initdb`,
    ["-D", "data", "-U", "dev", "-A", "trust", "-E", "UTF8", "--no-sync", "--wal-segsize=1"],
    as,
  );
  const server = spawn(`${POSTGRES}/postgres`, ["-D", "data", "-h", "", "-p", "5432", "-k", folder, "-F"], as);
  const pool = new pg.Pool({ host: folder, port: 5432, user: "dev", database: "postgres" });
  onTestFinished(async () => {
    await pool.end();
    server.kill("SIGTERM");
    await once(server, "exit");
    rmSync(folder, { recursive: true });
  });
  await vi.waitFor(() => pool.query(schema), { timeout: 30_000 });
  return { pool, env: { PGHOST: folder, PGPORT: "5432", PGUSER: "dev", PGDATABASE: "postgres" } };
}
