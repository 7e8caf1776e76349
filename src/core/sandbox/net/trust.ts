import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../../model/errors.ts";
import { reachableTarget } from "../../os/entries.ts";
import { settledState } from "../../os/identity.ts";
import { StateCache } from "../../os/state-cache.ts";
import type { SecretSources } from "../../secrets/secret.ts";
import { userSettings } from "../../secrets/settings/user-settings.ts";
import { CERTIFICATE_VARIABLES } from "../environment.ts";
import type { MappedFolder } from "../start-script.ts";
import type { Workload } from "../workload.ts";

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
/** Where npm's settings name a `cafile`, it ignores `NODE_EXTRA_CA_CERTS`, and only its own variable overrides that. */
const FILE_VARIABLES = [...CERTIFICATE_VARIABLES.filter((name) => name !== "SSL_CERT_DIR"), "npm_config_cafile"];
/** `JAVA_TOOL_OPTIONS` would reach every Java, and make each print a line about it. */
const JAVA_VARIABLES = ["MAVEN_OPTS", "GRADLE_OPTS"];
/** In a call's folder. */
export const BUNDLE = "authorities.pem";
const LARGEST_BUNDLE = 1 << 23;

/** Only the latest is kept. */
const bundles = new StateCache<{ readonly pem: Buffer; readonly jks: Buffer }>();

/** The certificates in a PEM file and nothing else of it: the file may hold a key too, or be a link to a secret. */
export function certificatesIn(file: string | undefined): string[] {
  const descriptor = file ? unlessThrown(() => openSync(file, constants.O_RDONLY | constants.O_NONBLOCK)) : undefined;
  if (descriptor === undefined) return [];
  try {
    const stats = fstatSync(descriptor);
    const text = stats.isFile() && stats.size <= LARGEST_BUNDLE ? readFileSync(descriptor, "latin1") : "";
    return text.match(/-----BEGIN CERTIFICATE-----[A-Za-z\d+/=\s]+-----END CERTIFICATE-----/g) ?? [];
  } finally {
    closeSync(descriptor);
  }
}

/** The system's bundle, and the files that variables and settings name. */
function authorityFiles({ policy, env }: SecretSources): string[] {
  const system = SYSTEM_BUNDLES.find((file) => existsSync(file));
  const inSettings = userSettings({ policy, env }).flatMap(({ authorities }) => authorities);
  const files = new Set([system, ...FILE_VARIABLES.map((name) => env[name]), npmAuthorities(), ...inSettings]);
  return [...files].filter((file) => file !== undefined);
}

/** The certificates that the user's own programs trust. */
export function userAuthorities(sources: SecretSources): string[] {
  const roots = SYSTEM_BUNDLES.some(existsSync) ? [] : process.getBuiltinModule("node:tls").rootCertificates;
  return [...new Set([...roots, ...authorityFiles(sources).flatMap(certificatesIn)])];
}

/**
 * Writes the user's authorities and the proxy's into a call's folder, and gives the variables that name them.
 * `given` are the variables that the command gets otherwise.
 */
export function trustVariables(
  authority: string | undefined,
  { gate: { env, policy }, variables: chosen }: Workload,
  call: MappedFolder,
  given: Readonly<Record<string, string>>,
): Record<string, string> {
  if (!authority) return {};
  const write = (name: string, content: string | Buffer): string => {
    writeFileSync(join(call.real, name), content);
    return join(call.seenAs, name);
  };
  const states = authorityFiles({ policy, env })
    .flatMap((file) => reachableTarget(file) ?? [])
    .map((stats) => settledState(stats));
  const contents = bundles.get("", states.includes(undefined) ? undefined : `${states} ${authority}`, () => {
    const all = [...userAuthorities({ policy, env }), authority];
    return { pem: Buffer.from(pem(all)), jks: javaKeyStore(all) };
  });
  const bundle = write(BUNDLE, contents.pem);
  const store = `-Djavax.net.ssl.trustStore=${write("authorities.jks", contents.jks)}`;
  const variables = {
    ...Object.fromEntries(FILE_VARIABLES.map((name) => [name, bundle])),
    // Node adds these to its own, and parses them at each start.
    NODE_EXTRA_CA_CERTS: write("extra-authorities.pem", pem([...certificatesIn(env.NODE_EXTRA_CA_CERTS), authority])),
    // Built on GnuTLS, wget takes authorities only from its settings.
    SYSTEM_WGETRC: write(
      "wgetrc",
      `${unlessThrown(() => readFileSync("/etc/wgetrc")) ?? ""}\nca_certificate = ${bundle}\n`,
    ),
  };
  return Object.fromEntries([
    // One that only hands the user's own value on, as an MCP server's settings do, is in the new file already.
    ...Object.entries(variables).filter(([name]) => !(name in chosen) || chosen[name] === env[name]),
    ...JAVA_VARIABLES.map((name) => [
      name,
      given[name]?.includes(store) ? given[name] : `${store} ${given[name] ?? ""}`,
    ]),
  ]);
}

function pem(certificates: readonly string[]): string {
  return `${certificates.join("\n")}\n`;
}

/** The `cafile` of the machine's npm settings. */
function npmAuthorities(): string | undefined {
  const text = unlessThrown(() => readFileSync(join(process.execPath, "../../etc/npmrc"), "utf8"));
  return /^cafile *= *"?([^"\r\n]+)/m.exec(text ?? "")?.[1]?.trim();
}

/** A JKS file of trusted certificates, under Java's usual password. */
function javaKeyStore(certificates: readonly string[]): Buffer {
  const number = (value: number, bytes: number): Buffer =>
    Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
  const text = (value: string): Buffer[] => [number(value.length, 2), Buffer.from(value)];
  const entries = certificates.flatMap((certificate, index) => {
    const der = Buffer.from(certificate.replace(/-----[A-Z ]+-----/g, ""), "base64");
    const [trustedEntry, date] = [number(2, 4), number(0, 8)];
    return [trustedEntry, ...text(`authority-${index}`), date, ...text("X.509"), number(der.length, 4), der];
  });
  const [magic, version] = [number(0xfeedfeed, 4), number(2, 4)];
  const content = Buffer.concat([magic, version, number(certificates.length, 4), ...entries]);
  const digest = process.getBuiltinModule("node:crypto").createHash("sha1");
  digest.update(Buffer.from("changeit", "utf16le").swap16()).update("Mighty Aphrodite").update(content);
  return Buffer.concat([content, digest.digest()]);
}
