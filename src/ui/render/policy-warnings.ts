import { printable } from "../../core/model/text.ts";
import { printError } from "./terminal.ts";

const MOST_SHOWN = 30;

/** On standard error, so that a command's answer stays as programs read it. */
export function printWarnings(warnings: readonly string[]): void {
  for (const warning of warnings.slice(0, MOST_SHOWN)) printError(`warning: ${printable(warning)}`);
  if (warnings.length > MOST_SHOWN) printError(`warning: and ${warnings.length - MOST_SHOWN} more like these.`);
}
