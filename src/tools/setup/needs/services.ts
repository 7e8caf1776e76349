import { isLoopback } from "../../../core/policy/endpoint.ts";
import { hostIn, type Need } from "./need.ts";
import { type ProjectFiles, valuesAt } from "./project-files.ts";

const COMPOSE = /^(docker-)?compose([.-][\w.-]+)?\.ya?ml$/;
/** Never the dotenv files themselves, which hold secrets. */
const TEMPLATE = /^\.?env.*[._-](example|sample|template|tmpl|dist)$/;
const SETTING = /^\s*(?:export\s+)?(\w+)\s*=\s*["'`]?([^\s"'`#]*)/;

function portNeed(port: unknown, why: string): Need[] {
  const isPort = /^\d+$/.test(String(port)) && Number(port) > 0 && Number(port) < 65_536;
  return isPort ? [{ section: "allow", op: "network", text: `localhost:${Number(port)}`, why }] : [];
}

const withDefaults = (text: string): string => text.replace(/\$\{\w+:?-([^{}]*)\}/g, "$1");

/** The host's side of `8080:80`, `127.0.0.1:8080:80/tcp` or `{ published: 8080 }`. Without one, Docker picks a port. */
function publishedPort(entry: unknown): string | undefined {
  if (typeof entry === "string") return /(?:^|:)(\d+):\d+(?:\/tcp)?$/.exec(withDefaults(entry))?.[1];
  const [published] = valuesAt(entry, "published");
  return typeof published === "object" ? undefined : withDefaults(String(published));
}

function composeNeeds(files: ProjectFiles, name: string): Need[] {
  const [services = {}] = valuesAt(files.data(name), "services");
  return Object.entries(services as object).flatMap(([service, settings]) =>
    valuesAt(settings, "ports", "*").flatMap((entry) => portNeed(publishedPort(entry), `${service} in ${name}`)),
  );
}

function templateNeeds(files: ProjectFiles, name: string): Need[] {
  const settings = new Map(
    files.lines(name).flatMap((line) => {
      const [, key, value = ""] = SETTING.exec(withDefaults(line)) ?? [];
      return key ? [[key.toUpperCase(), { key, value }] as const] : [];
    }),
  );
  const localPort = (address: string): string | undefined => {
    const [, host = "", port] =
      /^(.*):(\d+)$/.exec(hostIn(address.includes("://") ? address : `tcp://${address}`) ?? "") ?? [];
    return isLoopback(host) ? port : undefined;
  };
  // A server that the agent starts itself is reached without a rule.
  const own = settings.get("PORT")?.value;
  return [...settings].flatMap(([upper, { key, value }]) => {
    const host = settings.get(upper.replace(/PORT$/, "HOST"))?.value || "localhost";
    const port = localPort(/(_|^PG)PORT$/.test(upper) ? `${host}:${value}` : value);
    return port === own ? [] : portNeed(port, `${key} in ${name}`);
  });
}

/** The ports on this machine of the databases and other services that the project works with. */
export function serviceNeeds(files: ProjectFiles): Need[] {
  return [
    ...files.named(COMPOSE, [".", "docker", ".devcontainer"]).flatMap((name) => composeNeeds(files, name)),
    ...files.named(TEMPLATE).flatMap((name) => templateNeeds(files, name)),
  ];
}
