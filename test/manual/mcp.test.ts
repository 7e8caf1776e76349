import { expect } from "vitest";
import { connect, FILESYSTEM_SERVER } from "../support/mcp.ts";
import { AMBIT, SECRET } from "../support/world.ts";
import { testPage } from "./page.ts";

testPage("docs/mcp.md", {
  policy: "version: 1\nextends: [coding]\n",
  files: { "notes.txt": "Open.", ".env": `TOKEN=${SECRET}\n` },
  instead: {
    // The installed copy of the server stands in for the one that npx would download.
    async mcpServers(world, text) {
      const { command, args } = JSON.parse(text).mcpServers.files;
      const served = args.toSpliced(args.indexOf("npx"), 3, ...FILESYSTEM_SERVER);
      expect(command).toBe("ambit");
      const client = await connect(world, [process.execPath, AMBIT, ...served]);
      const read = (path) => client.use("read_text_file", { path: world.path(path) });
      expect([await read("notes.txt"), await read(".env")]).toEqual([
        { text: "Open.", failed: false },
        { text: expect.stringContaining("Refused by deny.read"), failed: true },
      ]);
    },
  },
});
