// Part of the script that each Node process in the sandbox loads. Every client of Node's ends in `Socket#connect`.
import { readFileSync, readSync, writeSync } from "node:fs";
import { Socket, type TcpSocketConnectOpts } from "node:net";
import { codeOf, unlessThrown } from "../../model/errors.ts";
import { isLoopbackName } from "../../os/proxy-variables.ts";

const LONGEST_PAUSE_MS = 16;

/** Whether a name leads to the loopback, where the sandbox's own servers are. */
function isLocal(host: string): boolean {
  if (isLoopbackName(host) || /^(::(ffff:127\..*)?|[0:]+1?|.*\.localhost\.?)$/.test(host)) return true;
  const lines = (unlessThrown(() => readFileSync("/etc/hosts", "latin1")) ?? "").toLowerCase().split("\n");
  const entries = lines.map((line) => line.replace(/#.*/, "").trim().split(/\s+/));
  return entries.some(([address = "", ...names]) => isLoopbackName(address) && names.includes(host));
}

/** The arguments of `connect` in any of their forms. `net.connect` passes them as one list. */
function optionsOf(args: unknown[]): [TcpSocketConnectOpts & { path?: string }, (() => void) | undefined] {
  const given = Array.isArray(args[0]) ? args[0] : args;
  const [first, host] = given;
  const options =
    typeof first === "object" ? first : { port: first, host: typeof host === "string" ? host : undefined };
  return [options ?? {}, given.find((each) => typeof each === "function")];
}

/**
 * Asks the proxy for a tunnel before the socket's owner hears that it is connected. It works on the descriptor, below
 * any TLS, and takes one byte at a time so as to leave what the server says first.
 */
function tunnelOnConnect(socket: Socket, proxy: URL, host: string, port: number): void {
  const authority = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  const state = socket as unknown as { connecting: boolean; _handle: { fd: number } };
  const [byte, { emit }] = [Buffer.alloc(1), socket];
  let answer = "";
  const isOpen = (): boolean => answer.startsWith("HTTP/1.1 200") && answer.endsWith("\r\n\r\n");
  const read = (pause: number): void => {
    if (socket.destroyed) return;
    try {
      while (!isOpen() && readSync(state._handle.fd, byte) > 0) answer += byte.toString("latin1");
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return void setTimeout(read, pause, Math.min(2 * pause, LONGEST_PAUSE_MS));
    }
    socket.emit = emit;
    if (!isOpen()) {
      const [code = "ECONNREFUSED"] = /\bE(NOTFOUND|AI_AGAIN|TIMEDOUT|(HOST|NET)UNREACH)\b/.exec(answer) ?? [];
      const message = `connect ${code} ${authority} (Ambit's proxy answered ${answer.slice(9, 12) || "nothing"})`;
      return void socket.destroy(Object.assign(new Error(message), { code, syscall: "connect", address: host, port }));
    }
    state.connecting = false;
    socket.emit("connect");
    socket.emit("ready");
  };
  socket.emit = (event: string, ...args: unknown[]): boolean => {
    if (event === "ready") return false;
    if (event !== "connect") return Reflect.apply(emit, socket, [event, ...args]);
    // While this is set, Node holds back reads and writes.
    state.connecting = true;
    const request = `CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\nProxy-Authorization: Basic ${login}\r\n\r\n`;
    unlessThrown(() => writeSync(state._handle.fd, request));
    read(1);
    return true;
  };
}

/** Sends each connection to another machine through the proxy. A program that resolves names itself is left alone. */
export function proxySockets(named: string): void {
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const [{ host, port, path, lookup, ...others }, onConnect] = optionsOf(args);
    const isRemote = typeof host === "string" && /^[\w.:-]+$/.test(host) && !isLocal(host.toLowerCase());
    const proxy = isRemote && !path && !lookup && Number(port) > 0 && unlessThrown(() => new URL(named));
    if (!proxy || !isLoopbackName(proxy.hostname)) return Reflect.apply(connect, this, args);
    tunnelOnConnect(this, proxy, host, Number(port));
    const options = { ...others, host: "127.0.0.1", port: Number(proxy.port), family: 4, localAddress: undefined };
    Reflect.apply(connect, this, [options, ...(onConnect ? [onConnect] : [])]);
    return this;
  };
}
