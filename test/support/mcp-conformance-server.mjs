// Offers the tools, resources and prompts that the MCP conformance suite looks for, by the names that it uses.
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const capabilities = { tools: {}, prompts: {}, resources: { subscribe: true }, logging: {}, completions: {} };
const server = new Server({ name: "conformance", version: "1.0.0" }, { capabilities });

const text = (value) => ({ type: "text", text: value });
const image = { type: "image", mimeType: "image/png", data: "AAAA" };
const resource = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "content" } });

async function notifying(method, each) {
  for (const step of [0, 50, 100]) await server.notification({ method, params: each(step) });
  await new Promise((resolve) => setTimeout(resolve, 100));
  return [text("done")];
}

const TOOLS = {
  test_simple_text: () => [text("text")],
  test_image_content: () => [image],
  test_audio_content: () => [{ ...image, type: "audio", mimeType: "audio/wav" }],
  test_embedded_resource: () => [resource("test://embedded")],
  test_multiple_content_types: () => [text("text"), image, resource("test://mixed")],
  test_error_handling: () => [text("failed")],
  test_tool_with_logging: () => notifying("notifications/message", (data) => ({ level: "info", data })),
  test_tool_with_progress: ({ _meta }) => notifying("notifications/progress", (progress) => ({ ..._meta, progress })),
  async test_sampling() {
    return [(await server.createMessage({ messages: [{ role: "user", content: text("?") }], maxTokens: 9 })).content];
  },
  async test_elicitation() {
    const requestedSchema = { type: "object", properties: { username: { type: "string" } } };
    return [text((await server.elicitInput({ message: "Who?", requestedSchema })).action)];
  },
};

const PROMPTS = {
  test_simple_prompt: () => text("prompt"),
  test_prompt_with_arguments: (input) => text(Object.values(input).join(" ")),
  test_prompt_with_embedded_resource: ({ resourceUri }) => resource(resourceUri),
  test_prompt_with_image: () => image,
};

const described = (table, more) => Object.keys(table).map((name) => ({ name, description: name, ...more }));
const HANDLERS = {
  "tools/list": () => ({ tools: described(TOOLS, { inputSchema: { type: "object" } }) }),
  "tools/call": async (params) => ({
    content: await TOOLS[params.name](params),
    isError: params.name === "test_error_handling",
  }),
  "prompts/list": () => ({ prompts: described(PROMPTS) }),
  "prompts/get": (params) => ({ messages: [{ role: "user", content: PROMPTS[params.name](params.arguments) }] }),
  "resources/list": () => ({ resources: [{ uri: "test://static-text", name: "text", description: "text" }] }),
  "resources/read": ({ uri }) => ({
    contents: [{ uri, mimeType: "text/plain", ...(uri.includes("binary") ? { blob: "AAAA" } : { text: uri }) }],
  }),
  "resources/subscribe": () => ({}),
  "resources/unsubscribe": () => ({}),
  "completion/complete": () => ({ completion: { values: [] } }),
};
for (const [method, handle] of Object.entries(HANDLERS))
  server.setRequestHandler(method, ({ params }) => handle(params));

await server.connect(new StdioServerTransport());
