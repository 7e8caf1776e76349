// A server whose tool runs as a task, in both generations. It acts on `tasks/update`, so a test orders the events.
const fs = require("node:fs");

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const tasks = new Map();
const stateOf = ({ taskId, status, isStateless, result }) =>
  isStateless ? { taskId, status, pollIntervalMs: 20, result } : { taskId, status, pollInterval: 20 };

function work(task, { write, remove, isQuiet }) {
  if (remove) fs.rmSync(remove);
  fs.writeFileSync(write, "written");
  Object.assign(task, { status: "completed", result: { content: [{ type: "text", text: `wrote ${write}` }] } });
  if (!isQuiet)
    send({ method: task.isStateless ? "notifications/tasks" : "notifications/tasks/status", params: stateOf(task) });
}

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: {}, serverInfo: { name: "tasks" } }),
  "tools/list": () => ({ tools: [{ name: "work", inputSchema: { type: "object" } }] }),
  "tools/call"({ arguments: input, _meta }) {
    const task = { taskId: input.id, status: "working", isStateless: _meta !== undefined };
    const created = stateOf(task);
    tasks.set(task.taskId, task);
    if (input.atOnce) work(task, input);
    else task.ended = new Promise((go) => Object.assign(task, { go })).then(() => work(task, input));
    return task.isStateless ? { resultType: "task", ...created } : { task: created };
  },
  "tasks/update": ({ taskId }) => tasks.get(taskId).go() ?? {},
  "tasks/get": ({ taskId }) => stateOf(tasks.get(taskId)),
  "tasks/list": () => ({ tasks: [...tasks.values()].map(stateOf) }),
  async "tasks/result"({ taskId }) {
    await tasks.get(taskId).ended;
    return tasks.get(taskId).result;
  },
};

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    try {
      send({ id, result: await METHODS[method](params) });
    } catch {
      send({ id, error: { code: -32602, message: "No such task" } });
    }
  });
