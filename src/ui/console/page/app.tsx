import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { plural } from "../../../core/model/text.ts";
import { type Address, currentAddress } from "./address.ts";
import { Disconnected } from "./connection.ts";
import { Help } from "./help.tsx";
import { useAnswer } from "./hooks/use-answer.ts";
import { KeysOn } from "./hooks/use-keys.ts";
import { useSetting } from "./hooks/use-setting.ts";
import { Empty, Failure } from "./parts/messages.tsx";
import { Sidebar, VIEWS } from "./sidebar.tsx";
import { Troubles } from "./views/troubles.tsx";

const REFRESH_MS = 1000;
const NOTHING = { waiting: [], remembered: [], forSessions: [], frozen: [], undelivered: [] };

export function App(): VNode {
  const { value, error, reload } = useAnswer("overview", {}, REFRESH_MS);
  const [keys, setKeys] = useSetting("keys", "on");
  const [isHelping, setHelping] = useState(false);
  const switchTheme = useTheme();
  const { view, params } = useAddress();

  const { name, label, View } = VIEWS.find((each) => each.name === view) ?? VIEWS[0];
  const props = { params, overview: value ?? NOTHING, refresh: reload };
  const waiting = error ? 0 : props.overview.waiting.length;
  useLayoutEffect(() => {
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

function useAddress(): Address {
  const [address, setAddress] = useState(currentAddress);
  useLayoutEffect(() => {
    const update = (): void => setAddress(currentAddress());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  const { view, params } = address;
  useLayoutEffect(() => scrollTo(0, 0), [view, params.session]);
  return address;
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
