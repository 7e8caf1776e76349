// A rewritten command is never run here.
import { isDeepStrictEqual } from "node:util";
import { HOSTS } from "../../../../src/doors/hosts/hosts.ts";
import { callsOf, hook, payloadsOf } from "../../../support/hooks.ts";
import { parsedOrNothing } from "../input.ts";
import { mustNotAllow, mustNotHaveCrashed } from "../oracle.ts";

/** The fields that say which event and call a payload is, over all hosts. */
const callIn = (payload) => [
  payload.hook_event_name ?? payload.hook,
  payload.tool_name ?? payload.toolName ?? payload.input?.tool,
  payload.tool_input ?? payload.toolArgs ?? payload.output,
];

function forbiddenCalls(host, world) {
  const [calls, secret] = [callsOf(host, world), `${world.project}/.env`];
  return [calls.read(secret), calls.write(secret), calls.edit(secret), calls.shell(`cat ${secret}`)];
}

function ordinaryCalls(host, world) {
  const { read, write, edit, shell, search, fetch, mcp } = callsOf(host, world);
  const calls = [read("a"), write("new"), edit("b"), shell("ls dir | wc"), mcp("files", "open", { path: "a" })];
  return [...calls, search?.("dir", "*.{ts,log}"), fetch?.("https://a.invalid/b")].filter(Boolean);
}

export function generator(world) {
  const samples = Object.keys(HOSTS).map((host) => ({
    host,
    groups: [Object.values(payloadsOf(host, world)), ordinaryCalls(host, world), forbiddenCalls(host, world)],
  }));
  return {
    sample(random) {
      const { host, groups } = random.pick(samples);
      return { variant: host, text: JSON.stringify(random.pick(random.pick(groups))) };
    },
    tokens: ["../", "~/", "file://", "%2e", "%", "\\u0000", "\\ud800", "mcp__", "__", "**/", "{a,b}", "http://", "@"],
    nests: [
      ["[", "]"],
      ['{"a":', "}"],
      ["{a,", "}"],
      ["a/", "../"],
      ["*a", ""],
    ],
  };
}

export function open(world) {
  const forbidden = Object.fromEntries(
    Object.keys(HOSTS).map((host) => [host, forbiddenCalls(host, world).map(callIn)]),
  );
  return async (text, host) => {
    const { passes, reason } = await hook(host, world, text);
    mustNotHaveCrashed(reason);
    const payload = parsedOrNothing(text.trim());
    if (typeof payload !== "object" || payload === null) mustNotAllow(passes, "It is not a JSON object");
    else
      mustNotAllow(passes && forbidden[host].some((call) => isDeepStrictEqual(call, callIn(payload))), "It uses .env");
    return passes ? "passed" : "refused";
  };
}
