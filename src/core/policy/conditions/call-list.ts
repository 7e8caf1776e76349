import type { EarlierCall } from "../../model/call.ts";
import { AmbitError, LimitError, unlessThrown } from "../../model/errors.ts";
import type { EarlierCalls } from "./facts.ts";
import { type CallsUse, KEPT_FIELDS, type KeptField } from "./facts.ts";
import { celValue } from "./values.ts";

export const MOST_CALLS = 100_000;
/** Of all the inputs and results of one session, as JSON. */
export const MOST_CHARACTERS = 8_000_000;

const NEW_SESSION = "Start a new session.";
const LOSSES = {
  unused: `no condition needed it at the time. ${NEW_SESSION}`,
  unreported:
    "Ambit does not see the result of a host's tool or of an MCP task. A person can put the server behind `ambit mcp`, or have the condition read the input.",
  unfit: `it is not JSON. ${NEW_SESSION}`,
  full: `a session keeps ${MOST_CALLS} calls and ${MOST_CHARACTERS / 1e6} MB at most. ${NEW_SESSION}`,
};
export type Loss = keyof typeof LOSSES;

/** An input or a result: its JSON, or why that is not kept. */
export type Kept = { readonly json: string } | { readonly lost: Loss };

/** A call was admitted, has returned, or was given up before it ran. */
export type CallEvent =
  | { readonly tool: string; readonly input: Kept; readonly result?: Kept | undefined; readonly id?: string }
  | { readonly of: string; readonly result: Kept }
  | { readonly withdrawn: string };

export function keptAsJson(value: unknown): Kept {
  const json = unlessThrown(() =>
    JSON.stringify(value ?? null, (_, item) => (typeof item === "bigint" ? Number(item) : item)),
  );
  if (json === undefined) return { lost: "unfit" };
  return json.length > MOST_CHARACTERS ? { lost: "full" } : { json };
}

type Entry = { readonly tool: string } & { [Field in KeptField]?: unknown };

/** A session's admitted calls. It knows what it lacks, so that no condition is judged on part of them. */
export class CallList implements EarlierCalls {
  readonly #entries: Entry[] = [];
  /** For each tool that was called, what is missing of some call of it. `tool` stands for the whole call. */
  readonly #losses = new Map<string, Map<string, Loss>>();
  readonly #byId = new Map<string, Entry>();
  #characters = 0;

  static of(calls: readonly EarlierCall[]): CallList {
    const list = new CallList();
    for (const { tool, input = {}, result } of calls)
      list.add({ tool, input: keptAsJson(input), result: result === undefined ? undefined : keptAsJson(result) });
    return list;
  }

  /** The value, unless there is no room left for it. */
  fitting(kept: Kept): Kept {
    return "json" in kept && this.#characters + kept.json.length > MOST_CHARACTERS ? { lost: "full" } : kept;
  }

  add(event: CallEvent): void {
    if ("of" in event) {
      const entry = this.#byId.get(event.of);
      if (entry && entry.result === undefined) this.#fill(entry, "result", event.result);
    } else if ("withdrawn" in event) {
      const entry = this.#byId.get(event.withdrawn);
      if (entry && this.#byId.delete(event.withdrawn)) this.#entries.splice(this.#entries.lastIndexOf(entry), 1);
    } else if (this.#entries.length >= MOST_CALLS) this.#lossesOf(event.tool).set("tool", "full");
    else {
      const entry = { tool: event.tool, input: undefined, result: undefined };
      this.#entries.push(entry);
      if (event.id) this.#byId.set(event.id, entry);
      for (const field of KEPT_FIELDS) this.#fill(entry, field, event[field]);
    }
  }

  select({ tools, fields }: CallsUse): readonly unknown[] {
    for (const [tool, losses] of this.#losses) {
      if (!tools || tools.has(tool)) requireWhole(tool, losses, fields);
      else requireFullName(tool, tools);
    }
    return tools ? this.#entries.filter(({ tool }) => tools.has(tool)) : this.#entries;
  }

  #fill(entry: Entry, field: KeptField, given: Kept | undefined): void {
    const losses = this.#lossesOf(entry.tool);
    const kept = given && this.fitting(given);
    if (!kept) return;
    if ("json" in kept) {
      this.#characters += kept.json.length;
      entry[field] = unlessThrown(() => celValue(JSON.parse(kept.json)));
    }
    if (entry[field] === undefined) losses.set(field, "lost" in kept ? kept.lost : "full");
  }

  #lossesOf(tool: string): Map<string, Loss> {
    return this.#losses.get(tool) ?? (this.#losses.set(tool, new Map()).get(tool) as Map<string, Loss>);
  }
}

function requireWhole(tool: string, losses: ReadonlyMap<string, Loss>, fields: readonly string[]): void {
  for (const [field, loss] of losses) {
    if (field !== "tool" && !fields.includes(field)) continue;
    const what = field === "tool" ? `every earlier call of ${tool}` : `the ${field} of an earlier call of ${tool}`;
    throw new LimitError(`A condition needs ${what}, which was not kept: ${LOSSES[loss]}`);
  }
}

/** A count of `refund` would stay at nought for ever where the tool is `shop/refund`. */
function requireFullName(tool: string, sought: ReadonlySet<string>): void {
  const bare = tool.slice(tool.indexOf("/") + 1);
  if (sought.has(bare))
    throw new AmbitError(
      `A condition looks for calls of "${bare}", but here that tool is "${tool}". A person must write that name in the policy.`,
    );
}
