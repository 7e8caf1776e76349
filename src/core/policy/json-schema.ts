import { toJsonSchema } from "@valibot/to-json-schema";
import { documentSchema } from "./document.ts";

/** The policy's schema for editors. Checks that JSON Schema cannot state are left to Ambit. */
export function jsonSchema(): object {
  return { title: "Ambit policy", ...toJsonSchema(documentSchema, { typeMode: "input", errorMode: "ignore" }) };
}
