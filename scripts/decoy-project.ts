// A day of two agents' work on decoy files, for pictures of the console.
import { queueAsker } from "../src/core/approvals/queue.ts";
import { trustPolicy } from "../src/core/config/trust.ts";
import { openPipeline } from "../src/core/gate/pipeline.ts";
import { Commands } from "../src/core/run/commands.ts";
import { Review } from "../src/ui/review/review.ts";
import { appendRecords } from "../test/support/records.ts";
import { makeWorld, SECRET } from "../test/support/world.ts";

const MINUTE = 60_000;
const POLICY = "version: 1\nextends: [coding]\n";

const CART = `import { rateFor } from "./tax.js";

export function total(items, country) {
  const sum = items.reduce((all, item) => all + item.price, 0);
  return sum * (1 + rateFor(country));
}
`;
const NEW_CART = `import { discountOf } from "./coupons.js";
import { rateFor } from "./tax.js";

export function total(items, country, coupon) {
  const sum = items.reduce((all, item) => all + item.price, 0);
  return (sum - discountOf(coupon, sum)) * (1 + rateFor(country));
}
`;
const COUPONS = `export function discountOf(coupon, sum) {
  return coupon ? Math.min(sum, coupon.amount) : 0;
}
`;
const FILES = {
  "~/shop/ambit.yaml": POLICY,
  "~/shop/.env": `API_KEY=${SECRET}\n`,
  "~/shop/README.md": "# Shop\n\nPrices are in cents.\n",
  "~/shop/scripts/release.sh": "#!/bin/sh\nnpm publish\n",
  "~/shop/scripts/migrate.sh": "rm src/legacy-cart.js\nsed -i s/0.19/0.2/ src/tax.js\n",
  "~/shop/src/cart.js": CART,
  "~/shop/src/legacy-cart.js": "export const total = (items) => items.length;\n",
  "~/shop/src/tax.js": "const RATES = { de: 0.19, fr: 0.2 };\n\nexport const rateFor = (country) => RATES[country];\n",
  "~/shop/test/cart.js": 'process.exit(require("fs").existsSync("src/coupons.js") ? 0 : 1);\n',
  "~/handbook/ambit.yaml": POLICY,
  "~/handbook/guide.md": "# Guide\n\nInstal it with npm.\n",
};

/** The caller removes the world. */
export async function decoyProject() {
  const world = makeWorld({ files: FILES });
  const [shop, handbook] = [world.path("~/shop"), world.path("~/handbook")];
  for (const project of [shop, handbook]) await trustPolicy(`${project}/ambit.yaml`, world.env);
  appendRecords(world.state, [
    ...earlierSession(shop, "claude-code", "7be41c02", 21 * 60, 220),
    ...earlierSession(handbook, "gemini", "c90d55e1", 15 * 60, 90),
    ...earlierSession(shop, "codex", "1f6a93d8", 9 * 60, 310),
    ...earlierSession(shop, "claude-code", "4f9c1a7e", 70, 40),
  ]);

  await work(world, handbook, "codex", "e2d70b44", async ({ shell }) => {
    await shell("sed -i s/Instal/Install/ guide.md");
  });
  await work(world, shop, "claude-code", "4f9c1a7e", async ({ shell, write, attempt }) => {
    await write("src/cart.js", NEW_CART);
    await shell("node test/cart.js");
    await write("src/coupons.js", COUPONS);
    await shell("node test/cart.js");
    await shell("cat .env");
    await attempt("network", "https://registry.npmjs.org/decimal.js");
    await shell("chmod +x scripts/release.sh");
    await shell("sh scripts/migrate.sh");
    const review = new Review(world.env);
    await review.approve(await attempt("network", "https://docs.example.com"), { remember: true });
    await review.reject(await attempt("delete", "README.md"));
    await attempt("shell", "git push origin coupons");
  });
  await world.ambit(["verify", "--only", "traversal", "--only", "prefix-confusion"], { cwd: shop });
  return { world, project: shop, session: "4f9c1a7e" };
}

async function work(world, cwd, agent, session, steps) {
  const pipeline = await openPipeline({ cwd, env: world.env, agent, session });
  const commands = new Commands(pipeline);
  async function write(target, text) {
    const permit = await pipeline.admit({ op: "write", target });
    world.write(`${cwd}/${target}`, text);
    permit.done();
  }
  // It is only decided and recorded. A question gives its id.
  const attempt = (op, target) =>
    pipeline.admit({ op, target }, { ask: queueAsker(world.state) }).catch((error) => error.deferral?.approvalId);
  try {
    await steps({ shell: (text) => commands.shell(text).catch(() => {}), write, attempt });
  } finally {
    await commands.close();
    await pipeline.close();
  }
}

/** Records alone, to give the chart a past. */
function earlierSession(project, agent, session, minutesAgo, calls) {
  const minutes = Math.min(minutesAgo - 2, calls * 1.2);
  return Array.from({ length: calls }, (_, turn) => {
    const share = turn / calls + Math.sin(turn / 23) / 25;
    const time = new Date(Date.now() - (minutesAgo - share * minutes) * MINUTE).toISOString();
    const record = { time, agent, session, op: "write", rule: "allow.write . (preset coding)", details: { project } };
    if (turn % 71 !== 70) return { ...record, target: `${project}/src/part-${turn % 40}.js` };
    return {
      ...record,
      op: "read",
      target: `${project}/.env`,
      rule: "deny.read .env",
      verdict: "deny",
      result: "denied",
    };
  });
}
