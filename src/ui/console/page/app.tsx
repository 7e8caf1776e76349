import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { plural } from "../../../core/model/text.ts";
import { Help } from "./help.tsx";
import { KeysOn } from "./hooks/use-keys.ts";
import { useLoaded } from "./hooks/use-loaded.ts";
import { useSetting } from "./hooks/use-setting.ts";
import { Empty, Failure } from "./parts/messages.tsx";
import { Disconnected, type Session } from "./session.ts";
import { Sidebar, VIEWS } from "./sidebar.tsx";
import { Troubles } from "./views/troubles.tsx";

const REFRESH_MS = 1000;
const NOTHING = { waiting: [], remembered: [], forSessions: [], frozen: [], undelivered: [] };

export function App({ session }: { session: Session }): VNode {
  const { value, error, reload } = useLoaded(() => session.call("overview", {}), REFRESH_MS);
  const [keys, setKeys] = useSetting("keys", "on");
  const [isHelping, setHelping] = useState(false);
  const switchTheme = useTheme();
  const hash = useHash();
  useEscapeFromFields();

  const { name, label, View } = VIEWS.find((view) => `#${view.name}` === hash) ?? VIEWS[0];
  const props = { session, overview: value ?? NOTHING, refresh: reload };
  const waiting = error ? 0 : props.overview.waiting.length;
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${label} · Ambit`;
  }, [waiting, label]);

  if (error instanceof Disconnected) return <Closed isLocked={error.isLocked} />;
  return (
    <KeysOn.Provider value={keys === "on"}>
      <Sidebar current={name} waiting={waiting} onTheme={switchTheme} onHelp={() => setHelping(true)} />
      <main>
        <p class="unseen" aria-live="polite">
          {waiting > 0 && `${plural(waiting, "request")} waiting`}
        </p>
        <Failure message={error?.message} />
        <Troubles {...props} />
        {(value || name !== "approvals") && <View {...props} />}
      </main>
      {isHelping && (
        <Help
          isOn={keys === "on"}
          onToggle={() => setKeys(keys === "on" ? "off" : "on")}
          onClose={() => setHelping(false)}
        />
      )}
    </KeysOn.Provider>
  );
}

function Closed({ isLocked }: { isLocked: boolean }): VNode {
  return (
    <main class="closed">
      <Empty icon={isLocked ? "lock" : "warning"} title={isLocked ? "This page is locked" : "The console has stopped"}>
        {isLocked && "A link works once, and only for a few minutes. "}
        For a new link, run <code>ambit console</code> in your terminal.
      </Empty>
    </main>
  );
}

function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return hash;
}

/** The theme is the system's until a person switches it. */
function useTheme(): () => void {
  const [theme, setTheme] = useSetting("theme", "");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  return () => {
    const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    setTheme(isDark ? "light" : "dark");
  };
}

function useEscapeFromFields(): void {
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const field = document.querySelector<HTMLElement>("main :is(input, select, textarea):focus");
      if (event.key !== "Escape" || !field) return;
      event.preventDefault();
      field.blur();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
