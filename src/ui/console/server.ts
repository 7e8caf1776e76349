import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { AmbitError, codeOf } from "../../core/model/errors.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { claimBackground } from "../../core/state/background.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { CONSOLE_PORT } from "../../core/state/layout.ts";
import { Access, issueTicket, type Workdir } from "./access.ts";
import { consoleApp } from "./app.ts";

const LOOPBACK = "127.0.0.1";
const ATTEMPTS = 100;
const RETRY_MS = 50;

export interface OpenConsole {
  readonly port: number;
  /** Opens the page, once. */
  readonly link: string;
  /** Missing where another process serves the page. */
  readonly close?: () => void;
}

const portFile = (state: string): string => join(state, CONSOLE_PORT.path);

/** Serves the console, unless this state folder has one already. Either way it gives a new link. */
export async function openConsole(env: Environment, place: Workdir, wantedPort = 0): Promise<OpenConsole> {
  const state = stateFolder(env);
  // The part after `#` is never sent, so no server, proxy or referrer sees it.
  const linkTo = (port: number): string => `http://${LOOPBACK}:${port}/#ticket=${issueTicket(state, place)}`;

  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const release = claimBackground(state, "console");
    const found = release
      ? await serve(env, wantedPort, release)
      : readStored<{ port: number }>(portFile(state), CONSOLE_PORT.version);
    if (found) return { ...found, link: linkTo(found.port) };
    await sleep(RETRY_MS);
  }
  throw new AmbitError("Another console is running, but has not said where. End it with: ambit stop");
}

async function serve(env: Environment, wantedPort: number, release: () => void): Promise<Omit<OpenConsole, "link">> {
  const state = stateFolder(env);
  const access = new Access(state);
  const server = createServer();
  const forget = (): void => {
    rmSync(portFile(state), { force: true });
    access.voidTickets();
  };
  const close = (): void => {
    server.close().closeAllConnections();
    forget();
    release();
  };

  try {
    // A console that was killed has left its port and its tickets behind.
    forget();
    server.on("request", getRequestListener(consoleApp(env, access).fetch));
    await once(server.listen(wantedPort, LOOPBACK), "listening");
    const { port } = server.address() as AddressInfo;
    writeStored(portFile(state), CONSOLE_PORT.version, { port });
    return { port, close };
  } catch (error) {
    close();
    if (codeOf(error) !== "EADDRINUSE") throw error;
    throw new AmbitError(`Port ${wantedPort} is in use. Name another, or leave out --port for a free one.`);
  }
}
