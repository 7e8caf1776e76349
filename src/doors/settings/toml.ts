import { parse, type TomlTable } from "smol-toml";

/** Reads a host's TOML settings as people save them. An integer too large for a number is no error. */
export function parseToml(text: string): TomlTable {
  return parse(text.replace(/^\ufeff/, ""), { integersAsBigInt: "asNeeded" });
}
