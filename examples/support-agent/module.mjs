// The same tools for `ambit verify --policy ambit.yaml --module module.mjs`, which watches what `happened`.
import { fileURLToPath } from "node:url";
import { createGuard } from "ambit-guard";
import { supportTools } from "./tools.mjs";

export default async ({ happened, confirm, context }) => {
  const policy = fileURLToPath(new URL("ambit.yaml", import.meta.url));
  const guard = await createGuard({ policy, confirm, context });
  const tools = Object.entries(supportTools(happened));
  return Object.fromEntries(tools.map(([name, { execute }]) => [name, guard.tool({ name, execute }).execute]));
};
