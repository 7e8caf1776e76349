import type { VNode } from "preact";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  sessions: "M4 5h16v6H4zM4 15h16M4 19h10M7.5 8h.01",
  back: "m14 6-6 6 6 6",
  approvals: "M3 13h5l2 3h4l2-3h5M3 13l3-8h12l3 8v6H3z",
  timeline: "M3 12h4l3-7 4 14 3-7h4",
  undo: "M9 4 4 9l5 5M4 9h10.5a5.5 5.5 0 0 1 0 11H11",
  try: "m5 7 5 5-5 5M13 17h6",
  verify: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6zM9 12l2 2 4-4",
  done: `${RING}M8.5 12l2.5 2.5 4.5-5`,
  warning: `${RING}M12 8v4.5M12 16h.01`,
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  theme: `${RING}v18M12 8h5M12 12h7M12 16h5`,
  keys: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14h8",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
