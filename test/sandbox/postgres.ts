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

/** A server that listens on a socket in its own folder, and with `tcpPort` on loopback too. Postgres does not run as root. */
export async function testDatabase(schema, tcpPort = undefined) {
  const [address, port] = tcpPort ? ["127.0.0.1", tcpPort] : ["", 5432];
  const folder = mkdtempSync(join(tmpdir(), "ambit-pg-"));
  const as = { cwd: folder, stdio: "ignore", ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (as.uid) chownSync(folder, NOBODY, NOBODY);
  execFileSync(
    `${POSTGRES}/initdb`,
    [
      "-D",
      "data",
      "-U",
      "dev",
      "--auth-local=trust",
      "--auth-host=scram-sha-256",
      "-E",
      "UTF8",
      "--no-sync",
      "--wal-segsize=1",
    ],
    as,
  );
  const server = spawn(`${POSTGRES}/postgres`, ["-D", "data", "-h", address, "-p", `${port}`, "-k", folder, "-F"], as);
  const pool = new pg.Pool({ host: folder, port, user: "dev", database: "postgres" });
  onTestFinished(async () => {
    await pool.end();
    server.kill("SIGTERM");
    await once(server, "exit");
    rmSync(folder, { recursive: true });
  });
  await vi.waitFor(() => pool.query(schema), { timeout: 30_000 });
  return { pool, env: { PGHOST: folder, PGPORT: `${port}`, PGUSER: "dev", PGDATABASE: "postgres" } };
}
