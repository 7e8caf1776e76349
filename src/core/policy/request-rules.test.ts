import { describe, expect, test } from "vitest";
import { expectVerdicts, testPipeline } from "../../../test/support/pipeline.ts";
import { diffPolicies } from "../../tools/insight/diff/diff.ts";
import { narrowRules } from "../approvals/narrow-rules.ts";
import { grantsOf } from "../model/gate.ts";
import { jsonSchema } from "./json-schema.ts";

const API = "https://api.example.com";
const ORDERS = { match: "api.example.com", methods: ["GET"], paths: ["/v1/orders/**"] };
const granting = (...network) => ({ version: 1, allow: { network, spawn: ["*"], read: ["."], write: ["."] } });
const BANNING = {
  ...granting("api.example.com"),
  deny: {
    network: [
      { match: "api.example.com", paths: ["/admin"] },
      { match: "api.example.com", methods: ["DELETE"] },
    ],
  },
};

/** Decides a path as it stands in a request line, which no URL parser has tidied. */
async function rawVerdicts(policy) {
  const { pipeline } = await testPipeline(policy);
  return (line) => {
    const [method, path, header] = line.split(" ");
    const request = { method, path, headers: header ? [header.split("=")] : [] };
    return pipeline.policy.network(API, { request }).verdict;
  };
}

test("a grant holds only where every reading of the request lies within it", async () => {
  const more = { match: "api.example.com", paths: ["/p/a%2Fb/*", "/wiki/{é,Inc.}", "/users/me"] };
  expectVerdicts(await rawVerdicts(granting(ORDERS, more)), {
    allow: [
      "GET /v1/orders",
      "GET /v1/orders/1/items?next=/admin",
      "GET /v1/orders/a%2Fb",
      "GET /v1/orders/1;v=2",
      "PUT /p/a%2fb/x",
      "GET /wiki/%C3%A9",
      "GET /wiki/Inc.",
    ],
    deny: [
      "POST /v1/orders/1",
      "HEAD /v1/orders/1",
      "GET /v1/orders-private",
      "GET /V1/orders/1",
      "GET /v1/orders/../users",
      "GET /v1/orders/%2e%2e/users",
      "GET /v1/orders/..%2Fusers",
      "GET /v1/orders/%252e%252e%252fusers",
      "GET /v1/orders/..%5Cusers",
      "GET /v1/orders/..\\users",
      "GET /v1/orders/..;/users",
      "GET /v1/orders/..%20/users",
      "GET /v1/orders//../users",
      "GET /v1/orders/..%00/x",
      "GET /v1%2Forders/1",
      "GET //v1/orders/1",
      `GET /v1/orders/%${"25".repeat(80)}2e`,
      "GET /v1/orders/1?_method=DELETE",
      "GET /v1/orders/1 X-HTTP-Method-Override=delete",
      "GET /v1/orders/1 X_HTTP_METHOD=PUT",
      "GET /v1/orders/1 X-Original-URL=/admin",
      "GET /p/a/b/x",
      "GET /p/a%2Fb/x/y",
      "GET /users/me/keys",
    ],
  });
});

test("a ban holds where any reading of the request lies within it", async () => {
  expectVerdicts(await rawVerdicts(BANNING), {
    allow: ["POST /administrators", "GET /docs/admin", "GET /?to=/admin"],
    deny: [
      ...["/admin", "/admin/", "/admin/users", "/ADMIN", "/%61dmin", "/%2561dmin", "//admin", "/./admin", "/admin;x"],
      ...["/admin.", "/x/..%2Fadmin", "/x/..;/admin", "/\\admin", "//host/admin", "/admin%00.png", "/admin%3Fx"],
    ]
      .map((path) => `GET ${path}`)
      .concat("delete /x", "POST /x X-Method-Override=DELETE", "POST /x?a=1&%5Fmethod=delete"),
  });
});

test("a checked URL is a GET unless a method is named, and a bare host may carry anything", async () => {
  const { pipeline, verdict } = await testPipeline(granting(ORDERS));
  expectVerdicts(verdict, {
    allow: [`network ${API}/v1/orders/1`, `network GET ${API}/v1/%6Frders/1`],
    deny: [`network POST ${API}/v1/orders/1`, `network ${API}/`, "network api.example.com"],
  });
  expect(pipeline.check({ op: "network", target: `${API}/v1/orders/1`, input: { method: "PUT" } }).reason).toContain(
    "api.example.com:443 (PUT /v1/orders/1). No rule allows it. This host is open only to GET /v1/orders/**.",
  );
});

describe("a command", () => {
  const KNOWN = {
    allow: [`curl -fsS ${API}/v1/orders/1`, `curl -G -d a=1 ${API}/v1/orders`, `wget -qO- ${API}/v1/orders`],
    deny: [
      ...["-X POST", "-d a=1", "--json {}", "-T ambit.yaml", "-I", "-H 'X-HTTP-Method: PUT'"].map(
        (option) => `curl ${option} ${API}/v1/orders/1`,
      ),
      `curl ${API}/v1/orders/../users`,
      `curl ${API}/v1/orders/1 ${API}/users`,
      `wget -qO- --post-data a ${API}/v1/orders`,
    ],
  };
  const UNKNOWN = [
    `curl "${API}/v1/orders/$(cat id)"`,
    `curl -X "$(cat verb)" ${API}/v1/orders/1`,
    `curl '${API}/v1/orders/{1,../users}'`,
    `curl --path-as-is ${API}/v1/orders/1`,
    `curl --next ${API}/v1/orders/1`,
    `curl -H @headers ${API}/v1/orders/1`,
    `curl -H 'Host: other' ${API}/v1/orders/1`,
    `git clone ${API}/v1/orders/x`,
  ];

  test.each([true, false])(
    "with sandbox %s passes on an unknown request only if the proxy sees it",
    async (sandbox) => {
      const { verdict } = await testPipeline(granting(ORDERS), { sandbox });
      const side = sandbox ? "allow" : "deny";
      expectVerdicts((line) => verdict(`shell ${line}`), { ...KNOWN, [side]: [...KNOWN[side], ...UNKNOWN] });
    },
  );

  test("that a shell rule trusts is still held to a ban", async () => {
    const policy = { ...BANNING, allow: { shell: ["curl"] } };
    const { verdict } = await testPipeline(policy, { sandbox: true });
    expectVerdicts(verdict, {
      allow: [`shell curl ${API}/x`],
      deny: [`shell curl -X DELETE ${API}/x`, `shell curl -K settings ${API}/x`],
    });
  });
});

test("a yes covers one method and path, and cannot be remembered as the whole host", async () => {
  const ask = { network: [{ match: "api.example.com", methods: ["POST"] }] };
  const { pipeline, verdict } = await testPipeline({ ...granting(ORDERS), ask });
  const check = (path, grants) => pipeline.check({ op: "network", target: `POST ${API}${path}` }, { grants });
  const grants = [...grantsOf(check("/a")), { op: "network", target: "api.example.com:443" }];
  expect([check("/a", grants).verdict, check("/b", grants).verdict]).toEqual(["allow", "ask"]);
  expect(() => narrowRules(check("/a").effects)).toThrow("No narrow rule");
  expect(verdict("network api.example.com")).toBe("deny");
});

test("a stored yes to one method does not fit another on the same URL", async () => {
  const fingerprints = new Set();
  const confirm = ({ fingerprint }) => fingerprints.add(fingerprint) && false;
  const { pipeline } = await testPipeline({ ...granting(ORDERS), otherwise: "ask" }, { confirm });
  for (const method of ["POST", "DELETE", "POST"]) {
    const effects = [{ op: "network", target: API, request: { method, path: "/" } }];
    await expect(pipeline.admit({ op: "network", target: API, effects })).rejects.toThrow("Approval is needed");
  }
  expect(fingerprints.size).toBe(2);
});

test("narrowing can bound a host's requests, and cannot widen them", async () => {
  const { pipeline } = await testPipeline(granting({ ...ORDERS, paths: undefined }));
  const narrowed = pipeline.narrow({ allow: { network: [{ ...ORDERS, methods: ["GET", "POST"] }] } });
  expectVerdicts((target) => narrowed.check({ op: "network", target }).verdict, {
    allow: [`${API}/v1/orders`],
    deny: [`${API}/users`, `POST ${API}/v1/orders`],
  });
});

test.each([
  [{ read: [{ match: ".", methods: ["GET"] }] }, 'Unknown key "methods"'],
  [{ tool: [{ match: "a", paths: ["/"] }] }, 'Unknown key "paths"'],
  [{ network: [{ ...ORDERS, methods: ["DELTE"] }] }, "DELETE"],
  [{ network: [{ ...ORDERS, methods: [] }] }, "An empty list"],
  [{ network: [{ ...ORDERS, paths: ["v1"] }] }, "starts with /"],
  [{ network: [{ ...ORDERS, paths: ["/a?b=1"] }] }, "query"],
])("%j is a mistake", async (deny, message) => {
  await expect(testPipeline({ version: 1, deny })).rejects.toThrow(message);
});

test("the schema for editors has the keys on network rules alone", () => {
  const { network, read } = jsonSchema().properties.allow.properties;
  expect([network, read].map((each) => JSON.stringify(each).includes('"methods"'))).toEqual([true, false]);
});

test.each([
  [{ methods: ["GET", "PATCH"] }, ["wider"]],
  [{ paths: ["/v1/**"] }, ["wider"]],
  [{ paths: ["/v1/orders/*"] }, ["narrower"]],
  [{ paths: ["/v1/orders/**", "/health"] }, ["wider"]],
  [{ methods: undefined, paths: undefined }, ["wider"]],
  [{ paths: ["/v1/orders/**", "/v1/orders/1"] }, []],
])("a change to %j is %j", async (change, directions) => {
  const { policy } = (await testPipeline(granting(ORDERS))).pipeline;
  const of = (rule) => policy.replacedBy({ document: granting(rule), label: "policy", folder: policy.project });
  expect(diffPolicies(of(ORDERS), of({ ...ORDERS, ...change })).map(({ direction }) => direction)).toEqual(directions);
});

test("a refusal says that a secret's host still needs a rule", async () => {
  const { pipeline } = await testPipeline({ version: 1, secrets: { API_TOKEN: { hosts: ["api.example.com"] } } });
  expect(pipeline.check({ op: "network", target: API }).reason).toContain("secrets.API_TOKEN names this host, but");
});
