// The machine's own browsers. playwright-core is pinned, as later releases need more of BiDi than Firefox ESR has.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium, firefox } from "playwright-core";
import { findOnPath } from "../../src/core/os/programs.ts";

export const BROWSERS = {
  chromium: findOnPath("chromium", process.env),
  firefox: findOnPath("firefox-esr", process.env) ?? findOnPath("firefox", process.env),
};
export const SCREENS = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 760 } };

/** Starts a browser with a throwaway home folder. All but loopback goes to a proxy that answers nothing. */
export async function launch(name) {
  const home = mkdtempSync(join(tmpdir(), "ambit-browser-"));
  const deadEnd = createServer((socket) => socket.destroy()).unref();
  await once(deadEnd.listen(0, "127.0.0.1"), "listening");
  const { port } = deadEnd.address();
  const common = { executablePath: BROWSERS[name], env: { PATH: process.env.PATH, HOME: home } };
  const browser = await (name === "chromium"
    ? chromium.launch({ ...common, args: ["--disable-gpu", "--disable-quic", `--proxy-server=127.0.0.1:${port}`] })
    : firefox.launch({
        ...common,
        channel: "moz-firefox",
        env: { ...common.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
        firefoxUserPrefs: {
          "network.proxy.type": 1,
          "network.proxy.http": "127.0.0.1",
          "network.proxy.http_port": port,
          "network.proxy.ssl": "127.0.0.1",
          "network.proxy.ssl_port": port,
          "network.proxy.failover_direct": false,
          "network.proxy.allow_bypass": false,
          "network.dns.disabled": true,
          "services.settings.server": "data:,#remote-settings-dummy/v1",
          // One process for all pages, and none started ahead, which halves the cost of a test.
          "fission.autostart": false,
          "dom.ipc.processCount": 1,
          "dom.ipc.processPrelaunch.enabled": false,
        },
      }));
  browser.on("disconnected", () => {
    deadEnd.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  });
  return browser;
}
