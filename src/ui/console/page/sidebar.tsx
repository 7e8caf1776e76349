import type { VNode } from "preact";
import { useKeys } from "./hooks/use-keys.ts";
import { Icon } from "./parts/icon.tsx";
import { Approvals } from "./views/approvals.tsx";
import { Sessions } from "./views/sessions.tsx";
import { Timeline } from "./views/timeline.tsx";
import { Try } from "./views/try.tsx";
import { Undo } from "./views/undo.tsx";
import { Verify } from "./views/verify.tsx";

export const VIEWS = [
  { name: "sessions", label: "Sessions", View: Sessions },
  { name: "approvals", label: "Approvals", View: Approvals },
  { name: "timeline", label: "Timeline", View: Timeline },
  { name: "undo", label: "Undo", View: Undo },
  { name: "try", label: "Try", View: Try },
  { name: "verify", label: "Verify", View: Verify },
] as const;

interface SidebarProps {
  readonly current: string;
  readonly waiting: number;
  readonly onTheme: () => void;
  readonly onHelp: () => void;
}

export function Sidebar({ current, waiting, onTheme, onHelp }: SidebarProps): VNode {
  const visits = VIEWS.map(({ name }, index) => [index + 1, () => location.assign(`#${name}`)]);
  useKeys({ ...Object.fromEntries(visits), t: onTheme, "?": onHelp });
  return (
    <header class="sidebar">
      <p class="brand">
        <img src="/icon.svg" alt="" /> Ambit
      </p>
      <nav aria-label="Views">
        {VIEWS.map(({ name, label }) => (
          <a key={name} href={`#${name}`} aria-current={name === current ? "page" : undefined}>
            <Icon name={name} /> {label}
            {name === "approvals" && waiting > 0 && <span class="count figure">{waiting}</span>}
          </a>
        ))}
      </nav>
      <div class="settings">
        <button type="button" onClick={onTheme}>
          <Icon name="theme" /> <span>Theme</span>
        </button>
        <button type="button" onClick={onHelp}>
          <Icon name="keys" /> <span>Keyboard</span>
        </button>
      </div>
    </header>
  );
}
