import type { VNode } from "preact";
import { printable } from "../../../../core/model/text.ts";

/** A path, command or file's content. Marks that would hide or reorder a part of it are spelled out. */
export function Code({ text }: { text: string }): VNode {
  return <code>{printable(text)}</code>;
}

/** The same, where line breaks are meant. */
export function CodeBlock({ text }: { text: string }): VNode {
  return <pre class="block">{withLines(text)}</pre>;
}

export function withLines(text: string): string {
  return text.replace(/[^\n\t]+/g, printable);
}

/** Ambit's own sentence, in which backticks mark code. */
export function Prose({ text }: { text: string }): VNode {
  const parts = printable(text).split("`");
  return <>{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

const TONES: Readonly<Record<string, readonly string[]>> = {
  good: ["allow", "create", "restore"],
  wary: ["ask", "change", "revert", "turn on", "left", "overblocked", "inconclusive"],
  bad: ["deny", "breached", "delete", "remove", "lost"],
};

export function toneOf(word: string): string {
  return Object.keys(TONES).find((tone) => TONES[tone]?.includes(word)) ?? "plain";
}

export function Badge({ word, tone = toneOf(word) }: { word: string; tone?: string }): VNode {
  return <span class={`badge ${tone}`}>{word}</span>;
}

/** Labelled values. Those without a value are left out. */
export function Facts({ facts }: { facts: readonly (readonly [label: string, value: string | undefined])[] }): VNode {
  return (
    <dl class="facts">
      {facts.map(
        ([label, value]) =>
          value && (
            <div key={label + value} class="fact">
              <dt>{label}</dt>
              <dd>{withLines(value)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
