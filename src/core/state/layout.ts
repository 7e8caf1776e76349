// What lies in the state folder, and the version of each stored format. The scripts in `bin/` cannot import this,
// so they name `run/hook.bell`, `run/hook.listener`, `sessions/prefixed` and `cache/code-*` themselves.

export const AUDIT_LOG = { path: "audit", version: 1 };
/** No agent can read what is in here. */
export const KEYS = { path: "keys" };
export const AUDIT_KEY = { path: "keys/audit.key" };
export const AUDIT_HEAD = { path: "keys/audit.head", version: 1 };
export const AUDIT_ROTATIONS = { path: "keys/audit.rotations", version: 1 };
export const WEBHOOK_KEY = { path: "keys/webhook.key" };
export const CONSOLE_TICKETS = { path: "keys/console", version: 1 };
export const EXPORT_PROGRESS = { path: "export", version: 1 };

export const FOLDER_ID = { path: "sessions/folder-id.json", version: 1 };
export const TRUST = { path: "trust", version: 1 };
export const NAMED_POLICIES = { path: "named-policies", version: 1 };
export const RELEASED = { path: "released", version: 1 };
export const SETUP_JOURNAL = { path: "setup.json", version: 1 };
export const MCP_DEFINITIONS = { path: "mcp/definitions", version: 1 };
export const LATEST_REPORT = { path: "verify/latest.json" };

export const QUEUE = { path: "approvals/queue", version: 1 };
export const REMEMBERED = { path: "approvals/remembered", version: 1 };
export const SESSION_ANSWERS = { path: "approvals/sessions", version: 1 };
export const PROMPTED = { path: "approvals/prompted", version: 1 };
export const STOPS = { path: "approvals/stops", version: 1 };
export const HELD = { path: "held", version: 2 };
export const PAUSES = { path: "approvals/paused", version: 2 };
export const FORMER_PAUSES = { path: "paused", version: 1 };
export const TICKETS = { path: "tickets", version: 1 };
export const FREEZES = { path: "alerts", version: 1 };
export const NOTIFIED = { path: "alerts/notified", version: 1 };
export const OUTBOX = { path: "alerts/outbox", version: 1 };

/** Holds the clock, and a store for each project. The next three paths are relative to such a store. */
export const UNDO = { path: "undo", clockVersion: 1, usageVersion: 1 };
export const UNDO_CALLS = { path: "calls", version: 1 };
export const UNDO_OBJECTS = { path: "objects" };
export const UNDO_KNOWN = { path: "known.json", version: 1 };

export const SESSIONS = {
  path: "sessions",
  startVersion: 1,
  shellVersion: 1,
  createdVersion: 1,
  callsVersion: 1,
  keptMs: 30 * 24 * 60 * 60 * 1000,
};
export const PREFIXED_SESSIONS = { path: "sessions/prefixed", version: 1 };
/** The shell prefixes of applications on the Agent SDK. They are no cache: a running one cannot do without. */
export const PREFIX_SCRIPTS = { path: "prefix-scripts" };
export const SECRET_FILES = { path: "secret-files", version: 1 };
export const SANDBOX_SESSIONS = { path: "sandbox/sessions" };
export const SANDBOX_CACHES = { path: "sandbox/caches" };
/** The private homes of launched agents, with their conversations. */
export const AGENT_HOMES = { path: "agents" };
export const CACHE = { path: "cache" };
export const POLICY_CACHE = { path: "cache/policies", version: 2 };
export const SESSION_INDEX = { path: "cache/sessions", version: 1 };
export const BANNED_FILES = { path: "cache/banned-files", version: 3 };
export const TREE_LISTINGS = { path: "cache/trees", version: 1 };
export const SANDBOX_LEVEL = { path: "cache/sandbox-level.json", version: 2 };

export const RUN = { path: "run" };
export const RESIDENT_SOCKET = { path: "run/resident.sock" };
export const CONSOLE_PORT = { path: "run/console.json", version: 1 };
export const SERVED_PORTS = { path: "run/serving", version: 1 };
export const MCP_PROXIES = { path: "mcp/running", version: 1 };
