import { unlessThrown } from "../../core/model/errors.ts";
import { isFields } from "../../core/model/fields.ts";

const RENEWED = /^((access|refresh|id)_?token|access|refresh|expires(_?at)?|expiry_date|last_refresh)$/i;

/**
 * A login file with the tokens and times of the agent's copy. All else stays, since it could name a server or a
 * command. `undefined` if none differs.
 */
export function withRenewedTokens(real: Buffer, copy: Buffer): string | undefined {
  const [old, renewed] = [real, copy].map((bytes) => unlessThrown(() => JSON.parse(bytes.toString())));
  const merged = mergedFrom(old, renewed, "");
  return JSON.stringify(merged) === JSON.stringify(old) ? undefined : JSON.stringify(merged, null, 2);
}

function mergedFrom(old: unknown, renewed: unknown, key: string): unknown {
  if (isFields(old) && isFields(renewed))
    return Object.fromEntries(
      Object.entries(old).map(([name, value]) => [name, mergedFrom(value, renewed[name], name)]),
    );
  const isToken = RENEWED.test(key) && typeof old !== "object" && typeof renewed === typeof old;
  return isToken && renewed ? renewed : old;
}
