import fc from "fast-check";
import { parse as parseToml } from "smol-toml";
import { describe, expect, it } from "vitest";
import { readJsonc } from "../../doors/settings/jsonc.ts";
import { unwrapServers, wrapServers } from "./mcp-wrap.ts";

const launcher = ["/usr/bin/node", "/opt/ambit/bin/ambit.cjs"];
const wrapper = (name, ...more) => [launcher[1], "mcp", "--name", name, ...more, "--"];
const seeing = (file, text) => ({
  project: "/p",
  env: { HOME: "/h" },
  launcher,
  read: (asked) => (asked === file ? text : undefined),
});

function roundTrip(host, file, text) {
  const [{ after, servers }] = wrapServers(host, seeing(file, text));
  expect(wrapServers(host, seeing(file, after))).toEqual([]);
  return { after, servers, restored: unwrapServers(host, seeing(file, after))[0].after };
}

const JSON_SETTINGS = `{
  // "command": "a decoy in a comment",
  "statusLine": { "command": "npx", "args": ["-y"] },
  "mcpServers": {
    "files": {
      "command": "npx", // the runner
      "args": [
        // no questions
        "-y", "server-filesystem", /* all of it */ "."
      ],
      "env": { "TOKEN": "\${TOKEN}" },
      "unheardOf": 1.0
    },
    "remote": { "type": "http", "url": "https://mcp.example.com" },
  }
}
`;

const TOML_SETTINGS = `model = "gpt" # mine
[mcp_servers.git]
command = "uvx"  # the runner
args = [
  "mcp-server-git", # the package
]
env_vars = ["SSH_AUTH_SOCK"]

[mcp_servers.git.env]
LEVEL = "debug"

[mcp_servers."my.docs"]
command = "uvx"
args = []
`;

const AS_SAVED = [
  ["as it is", (text) => text],
  ["with CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["with a byte order mark", (text) => `\ufeff${text}`],
];

describe("wrapping a host's servers", () => {
  it.each(AS_SAVED)("wraps JSON %s, and gives it back byte for byte", (_, save) => {
    const { after, servers, restored } = roundTrip("gemini", "/h/.gemini/settings.json", save(JSON_SETTINGS));
    const wanted = readJsonc(JSON_SETTINGS, "");
    wanted.mcpServers.files.command = launcher[0];
    wanted.mcpServers.files.args.unshift(...wrapper("files", "--env", "TOKEN"), "npx");
    expect(readJsonc(after, "")).toEqual(wanted);
    expect(servers).toEqual(["files"]);
    expect(restored).toBe(save(JSON_SETTINGS));
  });

  it.each(AS_SAVED)("wraps TOML %s, and gives it back byte for byte", (_, save) => {
    const { after, restored } = roundTrip("codex", "/h/.codex/config.toml", save(TOML_SETTINGS));
    const { git, "my.docs": docs } = parseToml(after.replace("\ufeff", "")).mcp_servers;
    expect(git.args).toEqual([...wrapper("git", "--env", "LEVEL", "--env", "SSH_AUTH_SOCK"), "uvx", "mcp-server-git"]);
    expect(docs).toEqual({ command: launcher[0], args: [...wrapper("my.docs"), "uvx"] });
    expect(restored).toBe(save(TOML_SETTINGS));
  });

  it.each([
    ["cursor", "/p/.cursor/mcp.json", '{"mcpServers":{"a":{"command":"x"}}}', '{"command":"x", "args": []}'],
    ["codex", "/p/.codex/config.toml", "[mcp_servers.a]\ncommand = 'x' # why\n", 'command = "x" # why\nargs = []\n'],
    ["codex", "/p/.codex/config.toml", 'mcp_servers = { a = { command = "x" } }', '{ command = "x", args = [] }'],
    ["opencode", "/p/opencode.jsonc", '{"mcp":{"a":{"command":["x", "y"]}}}', '{"command":["x", "y"]}'],
    ["claude-code", "/h/.claude.json", '{"projects":{"/p":{"mcpServers":{"a":{"command":"x","args":[]}}}}}', '"x"'],
  ])("finds the server of %s in %s", (host, file, text, restoredPart) => {
    const { after, restored } = roundTrip(host, file, text);
    expect(after).toContain('"mcp", "--name", "a", "--", "x"');
    expect(restored).toContain(restoredPart);
    expect(restored).not.toContain("ambit");
  });

  it("unwraps any command after the host has laid the file out anew", () => {
    const word = fc.oneof(fc.string(), fc.constantFrom("--", '"args": [', "]", "//", "#", "$&"));
    const server = fc.record({ command: word, args: fc.array(word) }, { noNullPrototype: true });
    const property = fc.property(fc.array(server, { minLength: 1, maxLength: 3 }), (servers) => {
      const settings = { mcpServers: { ...servers } };
      const [{ after }] = wrapServers("claude-code", seeing("/p/.mcp.json", JSON.stringify(settings)));
      const [edit] = unwrapServers("claude-code", seeing("/p/.mcp.json", JSON.stringify(JSON.parse(after), null, 2)));
      expect(JSON.parse(edit.after)).toEqual(settings);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it("leaves a proxy for a remote server as it is", () => {
    const entry = { command: "ambit", args: ["mcp", "--name", "a", "--url", "https://mcp.example.com"] };
    const options = seeing("/p/.mcp.json", JSON.stringify({ mcpServers: { a: entry } }));
    expect([...wrapServers("claude-code", options), ...unwrapServers("claude-code", options)]).toEqual([]);
  });

  it("names a file that it cannot read", () => {
    expect(() => wrapServers("codex", seeing("/h/.codex/config.toml", "a = "))).toThrow(
      /config.toml is not valid TOML/,
    );
  });
});
