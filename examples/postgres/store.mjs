export const SCHEMA = `
  create table if not exists ambit_approvals (
    id text primary key,
    revision integer not null,
    is_waiting boolean not null,
    expires timestamptz not null,
    entry jsonb not null
  );
  create index if not exists ambit_approvals_waiting on ambit_approvals (id) where is_waiting`;

/**
 * Keeps paused calls in Postgres: `createGuard({ approvals: postgresStore(pool) })`, with a pool of the `pg` package.
 * Now and then, run: delete from ambit_approvals where expires < now()
 */
export function postgresStore(pool) {
  return {
    async get(id) {
      const { rows } = await pool.query("select entry from ambit_approvals where id = $1", [id]);
      return rows[0]?.entry;
    },
    async save(entry) {
      const { rowCount } = await pool.query(
        `insert into ambit_approvals values ($1, $2, $3, $4, $5)
         on conflict (id) do update set revision = $2, is_waiting = $3, expires = $4, entry = $5
         where ambit_approvals.revision < $2`,
        [entry.id, entry.revision, entry.isWaiting, new Date(entry.expires), entry],
      );
      return rowCount === 1;
    },
    async waiting() {
      const { rows } = await pool.query("select entry from ambit_approvals where is_waiting and expires > now()");
      return rows.map(({ entry }) => entry);
    },
  };
}
