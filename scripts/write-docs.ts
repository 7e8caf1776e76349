// npm run docs: writes the pages that are generated from the source.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { cliReference, PAGE } from "./cli-reference.ts";

writeFileSync(join(import.meta.dirname, "..", PAGE), await cliReference());
