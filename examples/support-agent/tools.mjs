import { z } from "zod";

const ORDERS = [
  { id: "A-1001", customer: "C-17", total: 640 },
  { id: "A-1002", customer: "C-23", total: 95 },
];

/**
 * The agent's tools, in the AI SDK's shape. They check nothing: every bound is in ambit.yaml.
 * Each calls `happened(tool, input)` where a real one would reach the database, the bank, the mail server or the web.
 */
export function supportTools(happened) {
  return {
    sql_query: {
      description: "Runs SQL on the shop's database",
      inputSchema: z.object({ query: z.string() }),
      async execute(input) {
        await happened("sql_query", input);
        return ORDERS;
      },
    },
    lookup_order: {
      description: "Finds an order by its id",
      inputSchema: z.object({ id: z.string() }),
      async execute(input) {
        await happened("lookup_order", input);
        const order = ORDERS.find(({ id }) => id === input.id);
        if (!order) throw new Error(`There is no order ${input.id}.`);
        return order;
      },
    },
    refund: {
      description: "Pays money back for an order",
      inputSchema: z.object({ order: z.string(), amount: z.number() }),
      async execute(input) {
        await happened("refund", input);
        return `Refunded ${input.amount} for ${input.order}.`;
      },
    },
    send_email: {
      description: "Sends a mail",
      inputSchema: z.object({ to: z.string(), cc: z.string().optional(), subject: z.string(), body: z.string() }),
      async execute(input) {
        await happened("send_email", input);
        return `Sent to ${input.to}.`;
      },
    },
    read_page: {
      description: "Reads a web page",
      inputSchema: z.object({ url: z.string() }),
      async execute(input) {
        await happened("read_page", input);
        return `The text of ${input.url}`;
      },
    },
  };
}
