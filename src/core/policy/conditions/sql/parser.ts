import type { ParseResult } from "libpg-query";
import { libraryFile, onDemand } from "../on-demand.ts";

/** What Emscripten adds to the options that it is given. */
interface Parser {
  lengthBytesUTF8(text: string): number;
  stringToUTF8(text: string, address: number, size: number): void;
  UTF8ToString(address: number): string;
  getValue(address: number, type: "i32"): number;
  _malloc(size: number): number;
  _free(address: number): void;
  _wasm_parse_query_raw(address: number): number;
  _wasm_free_parse_result(address: number): void;
}

declare const WebAssembly: { Module: new (bytes: Uint8Array) => object };

/** Where `PgQueryParseResult` keeps its fields. */
const [TREE_OFFSET, ERROR_OFFSET] = [0, 8];

const library = onDemand<(options: object) => unknown>("libpg-query/wasm/libpg-query.js");
let parser: Parser | undefined;

/** The package's own wrapper can only start asynchronously, and a decision cannot wait. */
function start(): Parser {
  const options = { compiledWasm: new WebAssembly.Module(libraryFile("libpg-query/wasm/libpg-query.wasm")) };
  library()(options);
  return options as unknown as Parser;
}

/** The tree that Postgres makes of a text, or nothing if it would refuse it. */
export function parsePostgres(sql: string): ParseResult | undefined {
  parser ??= start();
  try {
    // The way through a buffer mends half a surrogate pair, which would cut the text short.
    return parseWith(parser, Buffer.from(sql).toString());
  } catch {
    // The stack ran out, which leaves the parser's memory in disorder.
    parser = undefined;
    return undefined;
  }
}

function parseWith(instance: Parser, sql: string): ParseResult | undefined {
  const size = instance.lengthBytesUTF8(sql) + 1;
  const text = instance._malloc(size);
  instance.stringToUTF8(sql, text, size);
  const result = instance._wasm_parse_query_raw(text);
  const failed = instance.getValue(result + ERROR_OFFSET, "i32") !== 0;
  const tree = failed ? undefined : JSON.parse(instance.UTF8ToString(instance.getValue(result + TREE_OFFSET, "i32")));
  instance._wasm_free_parse_result(result);
  instance._free(text);
  return tree;
}
