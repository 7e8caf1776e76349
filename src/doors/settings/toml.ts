import { parse, type TomlTable } from "smol-toml";
import { AmbitError, messageOf } from "../../core/model/errors.ts";

/** Reads a host's TOML settings as people save them. An integer too large for a number is no error. */
export function parseToml(text: string | undefined, ifInvalid: string): TomlTable {
  try {
    return parse((text ?? "").replace(/^\ufeff/, ""), { integersAsBigInt: "asNeeded" });
  } catch (error) {
    throw new AmbitError(`${ifInvalid} ${messageOf(error)}`);
  }
}
