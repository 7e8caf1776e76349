import { isDeepStrictEqual } from "node:util";
import { AmbitError, messageOf } from "../../core/model/errors.ts";
import { type Fields, isFields } from "../../core/model/fields.ts";
import { textsIn, valueAt } from "../../doors/hosts/fields.ts";
import { HOOK_SCRIPT_NAME, hookFile } from "../../doors/hosts/folders.ts";
import type { HostName } from "../../doors/hosts/host.ts";
import { editJsonc, readJsonc } from "../../doors/settings/jsonc.ts";
import { readText } from "../../doors/settings/settings-file.ts";
import { hookCommand, turnEndCommand } from "./hook-command.ts";
import type { HostSetup } from "./setup.ts";

type KeyPath = (string | number)[];

export interface HookFormat {
  /** The entry for each event, beginning with one that comes before a tool. */
  entries(command: string, atTurnEnd: string): Readonly<Record<string, Fields>>;
  /** Entries stand in groups, `{ "hooks": [entry] }`. */
  readonly isGrouped: boolean;
  /** Keys that the file must have. */
  readonly required?: Fields;
}

function ownCommand(entry: unknown): string | undefined {
  return textsIn(valueAt(entry, "command") ?? valueAt(entry, "bash")).find((text) => text.includes(HOOK_SCRIPT_NAME));
}

/** Where Ambit's entries stand below `path`, however a person has regrouped them. */
export function ownEntries(settings: Fields, path: KeyPath = ["hooks"]): KeyPath[] {
  const value = valueAt(settings, ...path);
  if (ownCommand(value)) return [path];
  const keys = Array.isArray(value) ? [...value.keys()] : isFields(value) ? Object.keys(value) : [];
  return keys.flatMap((key) => ownEntries(settings, [...path, key]));
}

/** Installs into, and removes from, a JSON file that lists hooks by event. */
export function jsonHooks(
  host: HostName,
  format: HookFormat,
): Pick<HostSetup, "install" | "remove" | "installedCommand"> {
  return {
    install(plan, site) {
      const file = hookFile(host, site.env);
      let text = plan.read(file);
      const settings = readJsonc(text, file);
      const set = (path: KeyPath, value: unknown): void => {
        try {
          if (!isDeepStrictEqual(plain(valueAt(settings, ...path)), value)) text = editJsonc(text, path, value);
        } catch (error) {
          throw new AmbitError(`${file}: ${messageOf(error)}`);
        }
      };
      for (const [key, value] of Object.entries(format.required ?? {})) set([key], settings[key] ?? value);
      for (const [event, entry] of Object.entries(
        format.entries(hookCommand(host, site), turnEndCommand(host, site)),
      )) {
        const [present] = ownEntries(settings, ["hooks", event]);
        if (present) set(present, entry);
        else set(["hooks", event, Number.MAX_SAFE_INTEGER], format.isGrouped ? { hooks: [entry] } : entry);
      }
      plan.write(host, file, text);
    },

    remove(plan, { env }) {
      const file = hookFile(host, env);
      let text = plan.read(file);
      for (const path of ownEntries(readJsonc(text, file)).reverse()) {
        text = editJsonc(text, widestHolding(readJsonc(text, file), path), undefined);
      }
      plan.write(host, file, text);
    },

    installedCommand(env) {
      const file = hookFile(host, env);
      const settings = readJsonc(readText(file), file);
      const [event = ""] = Object.keys(format.entries("", ""));
      const [path] = ownEntries(settings, ["hooks", event]);
      return path && ownCommand(valueAt(settings, ...path));
    },
  };
}

/** The largest part of the settings that holds nothing but what is at `path`. */
export function widestHolding(settings: Fields, path: KeyPath): KeyPath {
  const parent = path.slice(0, -1);
  const isGroup = path.length > 1 && path.at(-1) === "hooks";
  const isAlone = parent.length > 0 && Object.keys(valueAt(settings, ...parent) as object).length === 1;
  return isGroup || isAlone ? widestHolding(settings, parent) : path;
}

/** The parser's objects have no prototype, which would make them differ from any other. */
function plain(value: unknown): unknown {
  return value === undefined ? undefined : JSON.parse(JSON.stringify(value));
}
