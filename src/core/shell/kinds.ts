import { shorten } from "../model/text.ts";

// What the placeholders `$WIPES` and `$STATUS` stand for. Both go by a command's own words.

/** A pattern for a command's words, and what it destroys. `$1` is the name that it found. */
type Wipe = readonly [pattern: RegExp, destroyed: string];

const SQL_CLIENT = /^(psql|pgcli|mysql|mariadb|mycli|sqlcmd|clickhouse(-client)?|cockroach|cqlsh|usql)$/;
const SQL: readonly Wipe[] = [
  [/\bdrop\s+(?:database|schema|keyspace)\s+(?:if\s+exists\s+)?([^\s;]+)/i, "the database or schema $1"],
  [/\bdrop\s+table\s+(?:if\s+exists\s+)?([^\s;]+)/i, "the table $1"],
  [/\btruncate\s+(?:table\s+)?([^\s;(]+)/i, "every row of $1"],
  [/\bdelete\s+from\s+([^\s;]+)\s*(?:;|$| -)/i, "every row of $1"],
];

/** A quick test, since every program that Ambit cannot read comes here. */
const MAY_WIPE = /drop|reset|flush|wipe|purge|trunc|delete|prune|clean|fresh|down|data-loss|rm|remove|schema:load/i;
const READS_COMMANDS = /^(\w+-cli|mongo(sh)?)\b/;
const LONGEST_LINE = 2000;
const OTHERS: readonly Wipe[] = [
  [/^dropdb\b.* ([^\s-]\S*)(?: -.*)?$|^mysqladmin .*\bdrop (\S+)/, "the database $1$2"],
  [/^(?:redis|valkey|keydb)-cli\b[\s\S]*\bflush(?:all|db)\b/i, "every key in the server's database"],
  [
    /^mongo(?:sh)?\b[\s\S]*\.(?:dropDatabase\(|drop\(|(?:deleteMany|remove)\(\{\s*\}\))/,
    "a database or a whole collection",
  ],
  [/^(?:pg_restore|mongorestore)\b.* (?:--clean|-c|--drop)\b/, "the data that it restores over"],
  [/^prisma (?:migrate reset|db push .*--(?:force-reset|accept-data-loss))/, "the data in the project's database"],
  [
    / (?:db:(?:drop|reset|purge|wipe|schema:load|migrate:reset|truncate_all)|schema:drop|migrate:(?:fresh|refresh|reset)|ecto\.(?:drop|reset)|flyway:clean|flywayClean)(?::all)?(?: |$)/,
    "the data in the project's database",
  ],
  [
    /(?:manage\.py|django-admin) (?:flush|reset_db)\b|^(?:supabase db|diesel database|sqlx database|dotnet ef database|dbmate) (?:drop|reset)\b|^flyway\b.* clean\b|^liquibase\b.* drop-?[aA]ll\b|^alembic downgrade base\b/,
    "the data in the project's database",
  ],
  [
    /^(?:docker|podman)[ -]compose\b.* (?:down|rm)\b.* (?:-\w*v\w*|--volumes)\b/,
    "the project's volumes, with all their data",
  ],
  [/^(?:docker|podman) volume (?:rm|remove)(?: -\S+)* (.+)/, "the volume $1, with all its data"],
  [
    /^(?:docker|podman) (?:volume prune|system prune .*--volumes|system reset)/,
    "every unused volume, with all its data",
  ],
  [/^kubectl\b.* delete (?:pvc?|persistentvolume\w*|ns|namespaces?)[ /](\S+)/, "$1, with the data in its volumes"],
];

/** What a command plainly destroys for good, in a database or a volume. `input` is its standard input, if known. */
export function wipedBy(words: readonly string[], input: string): string | undefined {
  if (!words.some((word) => MAY_WIPE.test(word)) && !MAY_WIPE.test(input)) return undefined;
  const line = [(words[0] ?? "").replace(/^.*\//, ""), ...words.slice(1)].join(" ");
  const whole = `${line}${input && `\n${input}`}`;
  if (/^git |(^| )--(help|dry-run)\b/.test(line)) return undefined;
  // A client may also be started in a container.
  const client = words.findIndex((word) => SQL_CLIENT.test(word.replace(/^.*\//, "")));
  const isClient = client === 0 || (client > 0 && words.slice(0, client).includes("exec"));
  const start = shorten(READS_COMMANDS.test(line) ? whole : line, LONGEST_LINE);
  for (const wipe of [...(isClient ? SQL : []), ...OTHERS]) {
    const [pattern, destroyed] = wipe;
    const found = pattern.exec(SQL.includes(wipe) ? whole : start);
    if (found) return destroyed.replace(/\$(\d)/g, (_all, group) => shorten(found[Number(group)] ?? "", 80));
  }
  return undefined;
}

/** It has no `@`, after which `az` takes the name of a file to read. */
const NAME = "[\\w][\\w.,:=/*-]*";
/** Without a project's name, Compose reads its files, which can name any other file and any host. */
const COMPOSE = "ls|version|(-p|--project-name)[ =][\\w-]+ (ps|images)";
const CONTAINER_OPTIONS = `-[aqsl]+|--(all|quiet|size|latest|services|no-stream)|(--(filter|status)|-n)[ =]${NAME}|--format[ =](json|table|(table )?([ \\t\\\\t:|,-]*\\{\\{ ?\\.(ID|Names?|Image|Status|State|Ports|Service|Repository|Tag|Size) ?\\}\\})+)`;
const CLUSTER_OPTIONS = `-A|--(all-namespaces|client|short|no-headers|show-labels)|(-[nl]|--(namespace|selector|context))[ =]${NAME}|(-o|--output)[ =]?(wide|name)`;

const CONTAINER_SETTINGS = /^(DOCKER|COMPOSE|CONTAINERS?)_/;

/**
 * Subcommands that only report, with the options that can neither print a secret nor send a login elsewhere, and the
 * variables that lead to the program's settings.
 */
const STATUS: Readonly<Record<string, readonly [subcommands: string, options: string, settings: RegExp]>> = {
  "docker podman": [
    `version|info|ps|images|system df|context (ls|show)|(container|image|volume|network) (ls|list)|compose (${COMPOSE})`,
    CONTAINER_OPTIONS,
    CONTAINER_SETTINGS,
  ],
  "docker-compose": [COMPOSE, CONTAINER_OPTIONS, CONTAINER_SETTINGS],
  kubectl: [
    "version|cluster-info|get|top|rollout status|config (current-context|get-contexts)",
    CLUSTER_OPTIONS,
    /^KUBE/,
  ],
  helm: ["list|ls", CLUSTER_OPTIONS, /^(KUBE|HELM_)/],
  aws: ["sts get-caller-identity", "--(output|profile|region|query)[ =][\\w.-]+", /^AWS_/],
  gcloud: ["auth list|config list|config get(-value)? (project|account)", "--format[ =](json|yaml)", /^CLOUDSDK_/],
  az: ["account (show|list)", "(-o|--output)[ =]\\w+", /^AZURE_/],
  systemctl: ["is-active|is-enabled|list-units", "--(user|all|failed|no-pager|quiet)", /^SYSTEMD_/],
};

/** Variables that make such a program read other settings, which can name code to run. */
const STEERS =
  /^(KUBE|DOCKER|COMPOSE|BUILDX|CONTAINER|REGISTRY|HELM|AWS|CLOUDSDK|GOOGLE|AZURE|SYSTEMD|DBUS|PYTHON|SSL_|REQUESTS_|XDG_)/;

const STATUS_BY_PROGRAM = new Map(
  Object.entries(STATUS).flatMap(([names, entry]) => names.split(" ").map((name) => [name, entry] as const)),
);

/** Whether a variable leads a status program to its settings. */
export function steers(program: string, variable: string): boolean {
  const settings = STATUS_BY_PROGRAM.get(program)?.[2];
  return settings !== undefined && (settings.test(variable) || variable === "XDG_CONFIG_HOME");
}

/** Whether a command only reports the state of containers, a cluster or a cloud login. */
export function onlyReports([program = "", ...args]: readonly string[], variables: () => Iterable<string>): boolean {
  const entry = STATUS_BY_PROGRAM.get(program);
  if (!entry || args.length > 16 || args.some((word) => word.length > 200)) return false;
  // An operand with a space in it could pass for two words.
  if (args.some((word) => /\s/.test(word) && !word.includes("{{"))) return false;
  const [subcommands, options] = entry;
  const isPlain = new RegExp(`^(${subcommands})( (${options}|${NAME}))*$`).test(args.join(" "));
  return isPlain && !args.some((word) => /secret/i.test(word)) && ![...variables()].some((name) => STEERS.test(name));
}
