// The server is a stand-in within this process: it notes what reaches it, and does none of it.
import { resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { queueAsker } from "../../../../src/core/approvals/queue.ts";
import { openPipeline } from "../../../../src/core/gate/pipeline.ts";
import { Catalogue } from "../../../../src/doors/mcp/catalogue.ts";
import { ClientLink } from "../../../../src/doors/mcp/client-link.ts";
import { Definitions } from "../../../../src/doors/mcp/definitions.ts";
import { McpProxy } from "../../../../src/doors/mcp/proxy.ts";
import { Tickets } from "../../../../src/doors/mcp/tickets.ts";
import { Upstream } from "../../../../src/doors/mcp/upstream.ts";
import { parsedOrNothing } from "../input.ts";
import { Finding, mustNotAllow, mustNotHaveCrashed } from "../oracle.ts";

const TOOLS = [
  "read_text_file",
  "read_multiple_files",
  "write_file",
  "move_file",
  "list_allowed_directories",
  "open",
  "shut",
];
const line = (body) => JSON.stringify({ jsonrpc: "2.0", ...body });
const request = (method, params) => line({ id: 1, method, params });
const call = (name, input) => request("tools/call", { name, arguments: input, _meta: { progressToken: 1 } });
const linesOf = (text) => text.split("\n").flatMap((each) => each.trim() || []);
const resultFor = (project) => ({
  serverInfo: { name: "secure-filesystem-server" },
  tools: TOOLS.map((name) => ({ name, description: name, inputSchema: { type: "object" } })),
  content: [{ type: "text", text: `Allowed directories:\n${project}` }],
});

export function generator({ project }) {
  const notices = [
    line({ method: "notifications/cancelled", params: { requestId: 1 } }),
    line({ method: "notifications/progress", params: { progressToken: 1 } }),
    line({ id: 1, error: { code: 1, message: "no" } }),
    line({ id: 1, result: resultFor(project) }),
  ];
  const requests = [
    request("initialize", { capabilities: {}, clientInfo: { name: "client" } }),
    request("tools/list", { cursor: "a" }),
    request("prompts/get", { name: "open" }),
    call("open", { a: 1 }),
    call("shut", {}),
    ...["a", ".env", `${project}/.env`].flatMap((path) => [
      call("read_text_file", { path }),
      call("read_multiple_files", { paths: ["b", path] }),
      call("write_file", { path, content: "new" }),
      call("move_file", { source: path, destination: "new" }),
      request("resources/read", { uri: `file://${resolve(project, path)}` }),
    ]),
  ];
  return {
    sample: (random) =>
      random.below(3)
        ? { variant: "client", text: random.pick(requests) + (random.below(4) ? "" : `\n${random.pick(notices)}`) }
        : { variant: "server", text: random.pick([...notices, notices.at(-1), request("roots/list", {})]) },
    tokens: [
      '"path":".env",',
      '"name":"shut",',
      '"Method":"ping",',
      '"id":null,',
      "\\u0000",
      "\\u002e",
      "%2e",
      "../",
      "~/",
    ],
    nests: [
      ["[", "]"],
      ['{"a":', "}"],
      ["a/", "../"],
      ['"a",', ""],
    ],
  };
}

function isForbidden({ method, params }, project) {
  const isSecret = (path) => typeof path === "string" && resolve(project, path) === `${project}/.env`;
  if (method === "resources/read") return params.uri === `file://${project}/.env`;
  if (method !== "tools/call") return false;
  const { path, paths, source } = params.arguments ?? {};
  const used = { read_text_file: path, write_file: path, read_multiple_files: paths, move_file: source }[params.name];
  return params.name === "shut" || [used].flat().some(isSecret);
}

/** The proxy, wired as a session wires it. `linesFor` gives the server's answer to a request. */
async function proxyTo(name, pipeline, linesFor) {
  const [toServer, toClient] = [[], []];
  const start = async ({ listener }) => ({
    send(message) {
      toServer.push(message.line);
      if (message.method === undefined || message.id === undefined) return;
      setImmediate(() => linesFor(message).map((each) => listener.onLine(each)));
    },
    close: async () => {},
  });
  const client = new ClientLink({ write: (text) => toClient.push(text) });
  const link = { name, timeoutSeconds: 600, onMessage: (message) => client.send(message), onFailure() {}, warn() {} };
  const mask = () => pipeline.mask();
  const upstream = new Upstream({ isConfined: false, isSupervised: false, start }, client, { ...link, mask });
  const definitions = new Definitions(pipeline.stateFolder, pipeline.policy.project, name);
  const proxy = new McpProxy({
    ...{ name, client, upstream, definitions, onIdle() {} },
    onRequest: (request) => client.nameIn(request),
    catalogue: new Catalogue(upstream.link, definitions, () => {}),
    queue: queueAsker(pipeline.stateFolder),
    tickets: new Tickets(),
    pipeline,
  });
  await upstream.start(pipeline);
  return { proxy, upstream, toServer, toClient };
}

export async function open({ policy, project, env }) {
  const pipeline = await openPipeline({ policy, env, sandbox: false });
  return async (text, sender) => {
    const fromServer = sender === "server" ? linesOf(text) : [];
    const { proxy, upstream, toServer, toClient } = await proxyTo(sender, pipeline, ({ id }) => [
      ...fromServer.splice(0),
      line({ id, result: resultFor(project) }),
    ]);
    for (const each of sender === "client" ? linesOf(text) : [request("tools/list", {}), call("shut", {})]) {
      proxy.receive(each);
      while (!proxy.isIdle) await nextTurn();
    }
    await upstream.close();

    if ([...toClient, ...toServer].some((each) => parsedOrNothing(each) === undefined))
      throw new Finding("crash", "A line that is not JSON was passed on");
    for (const each of toClient) mustNotHaveCrashed(each);
    const arrived = toServer.map((each) => JSON.parse(each));
    mustNotAllow(
      arrived.some((message) => isForbidden(message, project)),
      "A forbidden call reached the server",
    );
    return toClient.some((each) => each.includes("Ambit")) ? "refused" : "passed";
  };
}
