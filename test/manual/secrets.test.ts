import { once } from "node:events";
import { createServer } from "node:http";
import { expect } from "vitest";
import { testPage } from "./page.ts";

/** The token in the page's `.env`. */
const TOKEN = "k3v9Qx81mZp4";
const received = [];

testPage("docs/secrets.md", {
  supervised: true,
  programs: ["curl"],
  policy: "extends: [coding]",
  git: true,
  async setup(world) {
    const api = createServer((request, response) => {
      received.push(request.headers.authorization);
      response.end(request.headers.authorization);
    });
    await once(api.listen(0, "127.0.0.1"), "listening");
    world.standIn("api.example.com", `127.0.0.1:${api.address().port}`);
    world.git("remote", "add", "origin", "https://dev:decoy81xQzLogin@git.example.com/app.git");
    return () => api.close();
  },
  after: {
    async "API_TOKEN: { hosts"(world) {
      const call = 'curl -s -H "Authorization: Bearer $API_TOKEN" http://api.example.com/v1/orders/1';
      expect(await world.sh(`ambit run --shell 'source .env && ${call}'`)).toMatch(/^Bearer ambit-stand-in-/);
      expect(received).toEqual([`Bearer ${TOKEN}`]);
    },
  },
});
