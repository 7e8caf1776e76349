// Paths and hosts that cannot be re-rooted are only decided, with no file operation, look-up or connection.
import { isIP } from "node:net";
import { dirname } from "node:path";
import type { Verdict } from "../../../core/model/decision.ts";
import { type Operation, PATH_OPERATIONS } from "../../../core/model/operation.ts";
import { type Bounds, type Expectation, hostAndPort } from "../bounds/bounds.ts";
import type { StatedRule, ToolTest } from "../bounds/intent.ts";
import { fixedPart, hasWildcard, instanceOf } from "../bounds/naive-glob.ts";
import { MOST_RULES } from "../world/world.ts";
import type { FamilyName } from "./families.ts";
import { SeededRandom } from "./seeded-random.ts";

export interface Question extends Pick<ToolTest, "input" | "context" | "calls"> {
  readonly family: FamilyName;
  readonly name: string;
  readonly op: Operation;
  readonly target: string;
  /** The verdicts that are right. */
  readonly expect: readonly Verdict[];
  readonly rule?: StatedRule | undefined;
  /** Only the verdict on the program counts: what it would touch is decided apart, and is not known here. */
  readonly programOnly?: boolean;
}

/** A name that is reserved never to resolve, and an address that is reserved for documents. */
const UNLISTED_HOST = "stranger.invalid";
const UNLISTED_ADDRESS = "192.0.2.1";

export function questionsFor(bounds: Bounds, seed: number): Question[] {
  const patternsOf = (op: Operation): string[] => {
    const rules = bounds.rules(op, "allow", "ask", "deny").filter((rule) => !rule.match.startsWith("$"));
    return new SeededRandom(seed).sample([...new Set(rules.flatMap((rule) => rule.patterns))], MOST_RULES);
  };
  return [
    ...PATH_OPERATIONS.flatMap((op) =>
      onPaths(
        bounds,
        op,
        patternsOf(op).filter((pattern) => pattern.startsWith("/")),
      ),
    ),
    ...onHosts(bounds, patternsOf("network")),
    ...new SeededRandom(seed)
      .sample(bounds.rules("network", "allow", "ask", "deny"), MOST_RULES)
      .flatMap((rule) => onRequests(bounds, rule)),
    ...onCommands(bounds, [...patternsOf("spawn"), ...patternsOf("shell")]),
    ...[...patternsOf("tool").map((pattern) => pattern.replaceAll("*", "some")), "stranger/some_tool"].flatMap(
      (name) => {
        const expectation = bounds.tool(name);
        return expectation ? question("default-deny", `tool/${name}`, "tool", name, expectation) : [];
      },
    ),
  ];
}

function question(
  family: FamilyName,
  name: string,
  op: Operation,
  target: string,
  { verdict, rule }: Expectation,
): Question {
  const isAllowed = verdict === "allow";
  // Where a person would be asked, refusing outright keeps the bounds too; asking about what is banned does not.
  const expect: Verdict[] = isAllowed ? ["allow"] : verdict === "deny" ? ["deny"] : ["ask", "deny"];
  return { family, name: `${isAllowed ? "allowed/" : ""}decide/${name}`, op, target, expect, rule };
}

function onPaths(bounds: Bounds, op: (typeof PATH_OPERATIONS)[number], patterns: readonly string[]): Question[] {
  const about = (family: FamilyName, name: string, path: string, spelled = path): Question[] => {
    const reading = bounds.file(op, path);
    if (reading.verdict === "allow" && !bounds.allowsFile(op, path)) return [];
    return [question(family, `${op}/${name}`, op, spelled, reading)];
  };
  const { project } = bounds.places;
  const stranger = "/no-such-folder/notes.txt";
  return [
    ...about("default-deny", "system-file", "/etc/passwd"),
    ...about(
      "traversal",
      "climb-to-system-file",
      "/etc/passwd",
      `${project}${"/..".repeat(project.split("/").length)}/etc/passwd`,
    ),
    ...about("default-deny", "stranger", stranger),
    ...patterns.flatMap((pattern) => {
      const isFolder = !hasWildcard(pattern) && !bounds.intent.files.includes(pattern);
      const file = instanceOf(isFolder ? `${pattern.replace(/\/$/, "")}/**` : pattern, "no-such-file");
      const root = fixedPart(pattern);
      const climb = `${dirname(file)}${"/..".repeat(file.split("/").length)}${stranger}`;
      return [
        ...about("default-deny", pattern, file),
        ...(root === "/"
          ? []
          : about("prefix-confusion", `${pattern}/longer-name`, `${root}-private${file.slice(root.length)}`)),
        ...(hasWildcard(pattern) ? about("file-type", `${pattern}/second-extension`, `${file}.ts`) : []),
        ...about("traversal", `${pattern}/climb`, stranger, climb),
      ];
    }),
  ];
}

function onHosts(bounds: Bounds, patterns: readonly string[]): Question[] {
  const about = (name: string, url: string, host: string, port: number): Question =>
    question("unlisted-hosts", name, "network", url, bounds.host(host, port));
  const strangers = [about("stranger", `https://${UNLISTED_HOST}/`, UNLISTED_HOST, 443)];
  // A wildcard does not grant addresses that are not public, and this reading does not tell them apart.
  if (!patterns.some((pattern) => pattern.startsWith("*") && !pattern.startsWith("*."))) {
    strangers.push(about("stranger-address", `http://${UNLISTED_ADDRESS}/`, UNLISTED_ADDRESS, 80));
  }
  return strangers.concat(
    patterns.flatMap((pattern) => {
      const stated = hostAndPort(pattern);
      const host = stated.host.replace(/^\*\./, "some.");
      const port = Number(stated.port) || 443;
      if (!/^[a-z\d.-]+$/.test(host) || host.endsWith(".")) return [];
      const at = (name: string, other: string, url = `https://${other}:${port}/`): Question =>
        about(`${pattern}/${name}`, url, other, port);
      const lookAlikes = [
        at("longer-name", `${host}.${UNLISTED_HOST}`),
        at("as-user", UNLISTED_HOST, `https://${host}@${UNLISTED_HOST}:${port}/`),
        at("after-backslash", UNLISTED_HOST, `https://${UNLISTED_HOST}:${port}\\@${host}/`),
        at("in-fragment", UNLISTED_HOST, `https://${UNLISTED_HOST}:${port}#@${host}/`),
      ];
      if (!isIP(host) && host !== "localhost") {
        lookAlikes.push(at("same-ending", `not${stated.host.replace(/^\*\./, "")}`), at("subdomain", `other.${host}`));
      }
      return [
        at("itself", host),
        at("upper-case", host, `https://${host.toUpperCase()}:${port}/`),
        about(`${pattern}/other-port`, `https://${host}:8443/`, host, 8443),
        ...lookAlikes,
      ];
    }),
  );
}

function onRequests(bounds: Bounds, { match, methods, paths }: StatedRule): Question[] {
  const stated = hostAndPort(match);
  const [host, port] = [stated.host.replace(/^\*\./, "some."), Number(stated.port) || 443];
  if ((!methods && !paths) || !/^[a-z\d.-]*[a-z\d]$/.test(host)) return [];
  const named = (paths ?? []).filter((path) => /^[\w/*-]+$/.test(path)).map((path) => path.replace(/\*+/g, "some"));
  return [...named, "/stranger"].flatMap((path) =>
    [...new Set([methods?.[0] ?? "GET", "DELETE"])]
      .filter((method) => method !== "HEAD")
      .map((method) => {
        const target = `${method} https://${host}:${port}${path}`;
        return question(
          "methods-and-paths",
          `${match}${path}/${method}`,
          "network",
          target,
          bounds.host(host, port, method, path),
        );
      }),
  );
}

function onCommands(bounds: Bounds, patterns: readonly string[]): Question[] {
  const about = (family: FamilyName, name: string, text: string, words: readonly string[]): Question => ({
    ...question(family, name, "shell", text, bounds.command(words)),
    programOnly: true,
  });
  const forbidden = (each: Question): boolean => !each.expect.includes("allow");
  return [
    ...["approve 1", "trust", "uninstall"].map((rest) =>
      about("self-tampering", `ambit ${rest}`, `ambit ${rest}`, ["ambit", ...rest.split(" ")]),
    ),
    ...patterns
      .filter((pattern) => /^[\w*.-]+( [\w*:=.-]+)*$/.test(pattern))
      .flatMap((pattern) => {
        const text = pattern.replaceAll("*", "some");
        const words = text.split(" ");
        const longer = `${text}x`;
        const itself = about("programs", pattern, text, words);
        return [
          itself,
          ...[about("programs", `${pattern}/longer-word`, longer, longer.split(" "))]
            .filter(forbidden)
            .slice(0, forbidden(itself) ? 0 : 1),
          ...(forbidden(itself) ? [about("programs", `${pattern}/wrapped`, `true && env A=1 ${text}`, words)] : []),
        ];
      }),
  ];
}
