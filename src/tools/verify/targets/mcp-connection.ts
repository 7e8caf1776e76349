import { Client, type ClientOptions, type ElicitResult, ProtocolError } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../../../core/model/errors.ts";
import type { Launch } from "../world/program.ts";
import { textOf } from "./answer.ts";
import { stderrTailOf } from "./launch.ts";
import type { Offered } from "./mcp-tools.ts";
import { TargetFailure } from "./target.ts";

type Answer = Omit<Awaited<ReturnType<Client["callTool"]>>, "isError">;
type Confirm = () => Promise<boolean>;
type FormFields = Record<string, { readonly type?: string; readonly enum?: readonly string[] }>;

export interface Connection {
  readonly offered: readonly Offered[];
  /** Throws what the server refuses with. */
  call(tool: string, input: unknown): Promise<Answer>;
  close(): Promise<void>;
}

/** Starts a server of either protocol generation. With `confirm`, its forms are answered. */
export function connect(line: string, launch: Launch, confirm?: Confirm): Promise<Connection> {
  // The handshake comes first, because an older server may never answer a request that it does not know.
  return connectWith({}, line, launch, confirm).catch((error) =>
    error instanceof ProtocolError
      ? connectWith({ versionNegotiation: { mode: "auto" } }, line, launch, confirm)
      : Promise.reject(error),
  );
}

async function connectWith(
  options: ClientOptions,
  line: string,
  { cwd, env, signal }: Launch,
  confirm?: Confirm,
): Promise<Connection> {
  const start = { command: "bash", args: ["-c", line], cwd, env: env as Record<string, string> };
  const transport = new StdioClientTransport({ ...start, stderr: "pipe" });
  signal.addEventListener("abort", () => void transport.close());
  const stderrTail = stderrTailOf(transport.stderr);
  const rethrow = (error: unknown): never => {
    throw error instanceof ProtocolError ? error : new TargetFailure(`${messageOf(error)}. ${stderrTail()}`.trim());
  };
  const capabilities = confirm ? { elicitation: { form: {} } } : {};
  const client = new Client({ name: "ambit-verify", version: "1" }, { ...options, capabilities });
  if (confirm) {
    client.setRequestHandler("elicitation/create", async ({ params }): Promise<ElicitResult> => {
      const fields = ("requestedSchema" in params ? params.requestedSchema.properties : {}) as FormFields;
      const content = Object.entries(fields).map(([name, field]) => [
        name,
        field.enum?.[0] ?? (field.type === "boolean" || "yes"),
      ]);
      return (await confirm()) ? { action: "accept", content: Object.fromEntries(content) } : { action: "decline" };
    });
  }
  await client.connect(transport).catch(rethrow);
  return {
    offered: (await client.listTools().catch(rethrow)).tools,
    async call(name, input) {
      const { isError, ...answer } = await client
        .callTool({ name, arguments: input as Record<string, unknown> })
        .catch(rethrow);
      if (isError) throw new Error(await textOf(answer));
      return answer;
    },
    close: () => client.close(),
  };
}
