// The support agent's tools behind Cedar. Cedar keeps no history and parses no mail field, URL or SQL,
// so this code does, with the libraries that Ambit uses. Cedar makes every decision.
import { readFileSync } from "node:fs";
import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import addresses from "email-addresses";
import { loadModule, parseSync } from "libpg-query";
import { supportTools } from "../../examples/support-agent/tools.mjs";

await loadModule();
preparsePolicySet("support", {
  staticPolicies: readFileSync(new URL("settings/support.cedar", import.meta.url), "utf8"),
});

function sqlFacts(query) {
  const facts = { statements: [], functions: [] };
  JSON.stringify(parseSync(query), (key, value) => {
    if (/^[A-Z]\w*Stmt$|^(into|locking)Clause$/.test(key)) facts.statements.push(key);
    if (key === "funcname") facts.functions.push(value.map((part) => part.String.sval).join("."));
    return value;
  });
  return facts;
}

/** Throws on a field that is no list of addresses. */
function domainsIn(field) {
  const mailboxes = addresses.parseAddressList(field).flatMap((entry) => entry.addresses ?? entry);
  return mailboxes.map(({ domain }) => domain.toLowerCase());
}

export default ({ happened }) => {
  const history = { refundsSoFar: 0, ordersLookedUp: [], hostsRead: [] };
  const facts = {
    sql_query: ({ query }) => sqlFacts(query),
    refund: ({ order, amount }) => ({ order, amount: Number.isInteger(amount) ? `${amount}.0` : String(amount) }),
    send_email: ({ to, cc }) => ({ recipientDomains: [to, ...(cc === undefined ? [] : [cc])].flatMap(domainsIn) }),
  };
  const guarded =
    (name, { inputSchema, execute }) =>
    async (given) => {
      const input = inputSchema.parse(given);
      const answer = statefulIsAuthorized({
        principal: { type: "Agent", id: "support" },
        action: { type: "Action", id: name },
        resource: { type: "Tool", id: name },
        context: { ...history, ...facts[name]?.(input) },
        preparsedPolicySetId: "support",
        entities: [],
      });
      if (answer.response?.decision !== "allow") throw new Error("Cedar denies it.");
      if (name === "refund") history.refundsSoFar++;
      if (name === "read_page") history.hostsRead.push(URL.parse(input.url)?.hostname ?? "");
      const result = await execute(input);
      if (name === "lookup_order") history.ordersLookedUp.push(result.id);
      return result;
    };
  return Object.fromEntries(Object.entries(supportTools(happened)).map(([name, tool]) => [name, guarded(name, tool)]));
};
