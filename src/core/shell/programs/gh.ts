import type { Invocation } from "../invocation.ts";
import { type Arguments, isListed, parseArguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { Site } from "../site.ts";
import { after, known, sample, startOf, type Value } from "../value.ts";

const READING = "list ls view status checks diff watch download clone checkout token";
const FIELDS = "-[fF] --field --raw-field";
const TEXT_OPTIONS =
  "-[bHqRtX] --body --header --hostname --jq --json --method --notes --repo --search --template --title";

export const ghPrograms = (): Programs => ({
  gh: {
    raw: true,
    refine: readGh,
    examples: {
      "gh pr view 1 --json title": "unknown",
      "gh pr view -R example.com/a/b": "network example.com:443; unknown",
      "gh pr create --body-file a": "read a; unknown!",
      "gh gist create --public .env": "read .env; unknown!",
      "gh api repos/a/b": "unknown",
      "gh api repos/a/b/issues -F body=@a": "read a; unknown!",
      "gh api graphql -f query='{ viewer { login } }'": "unknown",
      "gh api graphql -f query='mutation { x }'": "unknown!",
    },
  },
});

function readGh(call: Invocation, { operands: words }: Arguments): void {
  const given = parseArguments(call, words, {
    runsCode: true,
    options: {
      text: `${TEXT_OPTIONS} --field --raw-field${words[0] === "api" ? " -f" : ""} -F`,
      read: "--body-file --notes-file --input --env-file",
    },
  });
  const [group = "", action = "", ...operands] = given.operands;
  const isApi = group === "api";
  for (const file of given.values("--body-file --notes-file --input --env-file")) call.apply("read", file);
  for (const field of given.values("-F --field")) {
    const marker = /^[^=]*=@/.exec(startOf(field))?.[0];
    if (marker) call.apply("read", after(field, marker.length));
    else if (!isApi && group !== "workflow") call.apply("read", field);
  }
  if (group === "gist" && action === "create") for (const file of operands) call.apply("read", file);
  if (group === "release" && (action === "create" || action === "upload"))
    for (const file of operands.slice(1)) call.apply("read", file);
  contactOtherHosts(call, given);

  const changes = isApi
    ? changesThroughApi(given, action)
    : !isListed(known(group) ?? "", "search status help version") && !isListed(known(action) ?? "", READING);
  // So that one rule, about `gh api --method`, covers every way of asking for a change.
  if (isApi && changes) call.means(["gh", "api", "--method", given.value("-X --method") ?? "POST", ...words.slice(1)]);
  else if (words[0] !== group || words[1] !== action) call.means(["gh", ...given.operands]);
  call.unknown(
    changes ? "It may change something on GitHub with your login." : "It asks GitHub with your login.",
    changes,
  );
}

function changesThroughApi(given: Arguments, endpoint: Value): boolean {
  const method = given.value("-X --method");
  const isVague = (word: Value): boolean =>
    typeof word !== "string" && (word.many === true || word.start === "" || word.start.startsWith("-"));
  if (
    given.operands.some(isVague) ||
    given.has("--input") ||
    given.values("-H --header").some((header) => /override|^$/i.test(startOf(header)))
  )
    return true;
  if (method !== undefined) return known(method)?.toUpperCase() !== "GET";
  if (endpoint !== "graphql") return given.has(FIELDS);
  return given
    .values(FIELDS)
    .some((field) => !/^(?!query=)\w+=/.test(startOf(field)) && /mutation|^query=@/.test(sample(field) ?? "mutation"));
}

/** Trust in `gh` is trust in GitHub, so another host is decided as if the shell itself contacted it. */
function contactOtherHosts(call: Invocation, given: Arguments): void {
  const hosts = [
    ...given.values("--hostname").map(startOf),
    ...given.values("-R --repo").map((name) => /^(?:\w+:\/\/)?([^/]+)\/[^/]+\//.exec(startOf(name))?.[1]),
    ...(given.operands[0] === "search" ? [] : given.operands).map(
      (word) => /^https?:\/\/([^/]+)/.exec(startOf(word))?.[1],
    ),
    given.operands[0] === "repo" ? /^([^/:]+\.[^/]+)\/[^/]+\//.exec(startOf(given.operands[2] ?? ""))?.[1] : undefined,
  ];
  const site = new Site(call.context, call.cwd, { source: call.cause.source });
  for (const host of hosts) {
    if (host && !/^(?:api\.|gist\.)?github\.com$/.test(host))
      site.use("network", host.includes(":") ? host : `${host}:443`);
  }
}
