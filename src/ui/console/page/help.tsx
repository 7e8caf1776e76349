import type { VNode } from "preact";
import { Dialog } from "./parts/dialog.tsx";

const KEYS = {
  "1 … 6": "Go to a view",
  "j k": "Choose the next or the previous item",
  a: "Approve the chosen request once",
  r: "Reject it",
  m: "Show the rule that would remember a yes",
  u: "Undo the call that is chosen under Undo",
  "/": "Go to the text field; Esc leaves it",
  p: "Pause or resume the timeline",
  t: "Switch between light and dark",
  "?": "Show this list",
};

export function Help({ isOn, onToggle, onClose }: { isOn: boolean; onToggle: () => void; onClose: () => void }): VNode {
  return (
    <Dialog title="Keyboard" onClose={onClose}>
      <Keys />
      <label>
        <input type="checkbox" checked={isOn} onChange={onToggle} /> Use single-key shortcuts
      </label>
    </Dialog>
  );
}

function Keys(): VNode {
  return (
    <dl class="facts">
      {Object.entries(KEYS).map(([keys, meaning]) => (
        <div key={keys} class="fact">
          <dt>{keys.split(" ").map((key) => (key === "…" ? key : <kbd key={key}>{key}</kbd>))}</dt>
          <dd>{meaning}</dd>
        </div>
      ))}
    </dl>
  );
}
