import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { unlessThrown } from "../../model/errors.ts";
import { isWithin } from "../../model/paths.ts";
import { reachableEntry } from "../../os/entries.ts";
import { settledState } from "../../os/identity.ts";
import { stateFolder } from "../../os/places.ts";
import { StateCache } from "../../os/state-cache.ts";
import type { Policy } from "../../policy/policy.ts";
import { isDotenvName } from "../names.ts";
import { isWithoutSecret } from "../plain-files.ts";
import { type Secret, type SecretSources, standInFor } from "../secret.ts";
import { scrubNpmrc } from "../settings/npmrc.ts";
import { smallText } from "../small-files.ts";
import { PlainValues } from "./plain-values.ts";
import { type Assignment, decoded, parseDotenv } from "./syntax.ts";
import { placesLikeTemplate } from "./template.ts";

/** What a confined program finds in a banned dotenv file. */
export interface Shown {
  readonly content: Buffer;
  readonly secrets: readonly Secret[];
  /** The names whose stand-ins nothing will replace. */
  readonly withheld: readonly string[];
}

const byPolicy = new WeakMap<Policy, DotenvFiles>();

/** The secrets in the dotenv files among `banned`, and in those that the policy's commands have seen. */
export function dotenvSecrets({ policy, env, oneCall }: SecretSources, banned: readonly string[]): Secret[] {
  return DotenvFiles.of(policy, stateFolder(env)).secrets(banned, oneCall === true);
}

/** Whether a file holds settings for programs. One in a banned folder stays hidden with it. */
export function isDotenvFile(policy: Policy, path: string): boolean {
  return isDotenvName(path) && policy.path("read", dirname(path), true).verdict === "allow";
}

/** The dotenv files under one policy. Each version of a file is read once. */
export class DotenvFiles {
  readonly #policy: Policy;
  readonly #stateFolder: string;
  readonly #cache = new StateCache<Shown | undefined>();
  /** Those that were asked for. The sandbox's own index finds them at any depth and in any tree. */
  readonly #seen = new Set<string>();

  private constructor(policy: Policy, state: string) {
    this.#policy = policy;
    this.#stateFolder = state;
  }

  static of(policy: Policy, state: string): DotenvFiles {
    const files = byPolicy.get(policy) ?? new DotenvFiles(policy, state);
    byPolicy.set(policy, files);
    return files;
  }

  secrets(banned: readonly string[], oneCall: boolean): Secret[] {
    return [...new Set([...banned.filter(isDotenvName), ...this.#seen])].flatMap((path) => {
      if (!oneCall) return (this.#isHidden(path) && this.shown(path)?.secrets) || [];
      const stats = this.#policy.path("read", path, false).verdict === "allow" ? undefined : reachableEntry(path);
      return (stats && this.#read(path, stats, false)?.secrets) ?? [];
    });
  }

  /** The secrets that are for some host, in the files that were asked for. */
  tokens(): Secret[] {
    return [...this.#seen].flatMap((path) => {
      const tokens = this.shown(path)?.secrets.filter(({ hosts }) => hosts.length > 0) ?? [];
      return tokens.length > 0 && this.#isHidden(path) ? tokens : [];
    });
  }

  /** For a banned file. `undefined` if it is no dotenv file. */
  shown(path: string): Shown | undefined {
    const stats = isDotenvFile(this.#policy, path) ? reachableEntry(path) : undefined;
    if (!stats?.isFile()) {
      this.#seen.delete(path);
      return undefined;
    }
    this.#seen.add(path);
    return this.#cache.get(path, settledState(stats), () => this.#read(path, stats, true));
  }

  #isHidden(path: string): boolean {
    const policy = this.#policy;
    return policy.path("read", path, false).verdict !== "allow" && !isWithoutSecret(policy, path, this.#stateFolder);
  }

  #read(path: string, stats: Stats, usesTemplate: boolean): Shown | undefined {
    const isNpmrc = path.endsWith("/.npmrc");
    const text = smallText(path, stats, isNpmrc ? "utf8" : "latin1");
    if (text === undefined || text.includes("\0")) return undefined;
    if (isNpmrc) {
      const scrubbed = scrubNpmrc(text, path);
      return { content: Buffer.from(scrubbed.text), secrets: scrubbed.secrets, withheld: [] };
    }
    const parts = parseDotenv(text);
    if (parts.every((part) => typeof part === "string")) return { content: Buffer.of(), secrets: [], withheld: [] };
    const likeTemplate = usesTemplate
      ? unlessThrown(() => placesLikeTemplate(path, stats, parts, this.#stateFolder))
      : [];
    // A name in another project's file is another secret.
    const uses = isWithin(path, this.#policy.project) ? this.#policy.settings.secrets : {};
    return shownDotenv(path, parts, new Set(likeTemplate), uses);
  }
}

function shownDotenv(
  path: string,
  parts: readonly (Assignment | string)[],
  likeTemplate: ReadonlySet<number>,
  uses: Policy["settings"]["secrets"],
): Shown {
  const lastPlaces = new Map(parts.flatMap((part, place) => (typeof part === "string" ? [] : [[part.name, place]])));
  const plain = new PlainValues([...lastPlaces.keys()]);
  const secrets: Secret[] = [];
  const withheld = new Set<string>();

  const shownValue = ({ name, value, quote, isClear }: Assignment, place: number): string => {
    const use = Object.hasOwn(uses, name) ? uses[name] : undefined;
    const hosts = typeof use === "object" ? use.hosts : [];
    const hide = (text: string, label: string): string => {
      const standIn = standInFor(`${name} ${label} ${lastPlaces.get(name) === place || place}`, path);
      const written = decoded(text, quote);
      // A client decodes the login in an address before it sends it.
      const sent = /^(?:user|password)$/.test(label) && unlessThrown(() => decodeURIComponent(written));
      secrets.push({ name, value: sent || written, hosts, ...(use !== "plain" && { standIn }) });
      if (sent && sent !== written) secrets.push({ name, value: written, hosts: [] });
      if (!use) withheld.add(name);
      return standIn;
    };
    if (value === "" || (!use && likeTemplate.has(place))) return value;
    const judged = isClear ? plain.shown(name, value, hide) : hide(value, "");
    // The policy calls it a secret, whatever it looks like.
    const shown = use && judged === value ? hide(value, "") : judged;
    return use === "plain" ? value : shown;
  };

  const texts = parts.map((part, place) =>
    typeof part === "string" ? part : part.head + part.quote + shownValue(part, place) + part.quote + part.tail,
  );
  return { content: Buffer.from(texts.join(""), "latin1"), secrets, withheld: [...withheld] };
}
