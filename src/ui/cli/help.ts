import { paint } from "../render/terminal.ts";
import { optionsOf } from "./arguments.ts";
import { COMMAND_GROUPS, COMMANDS } from "./catalogue.ts";
import type { Command, OptionSpec, OptionSpecs } from "./command.ts";

function section(title: string, lines: readonly string[]): string {
  return [paint("bold", title), ...lines.map((line) => `  ${line}`)].join("\n");
}

function flagOf(name: string, { short, value, choices }: OptionSpec): string {
  const placeholder = value ?? choices?.join("|");
  return `${short ? `-${short}, ` : ""}--${name}${placeholder ? ` ${placeholder}` : ""}`;
}

export function overview(): string {
  const groups = Object.entries(COMMAND_GROUPS).map(([title, commands]) =>
    section(
      title,
      Object.entries(commands).map(([name, summary]) => `${name.padEnd(12)}${summary}`),
    ),
  );
  return [
    "Ambit bounds what an AI agent may do, and tests that the bounds hold.",
    ...groups,
    section("Examples", ["ambit init", "ambit check shell 'rm -rf src'", "ambit verify --help"]),
  ].join("\n\n");
}

export function optionLines(specs: OptionSpecs): { flag: string; help: string }[] {
  return Object.entries(specs).map(([option, spec]) => ({
    flag: flagOf(option, spec),
    help: spec.value && spec.choices ? `${spec.help} (${spec.choices.join(", ")})` : spec.help,
  }));
}

export function helpFor(name: string, command: Command): string {
  const options = optionLines(optionsOf(command));
  const width = Math.max(...options.map(({ flag }) => flag.length)) + 2;
  return [
    `${COMMANDS[name]}.`,
    section(
      "Usage",
      command.usage.map((form) => `ambit ${name} ${form}`.trimEnd()),
    ),
    ...(command.details ? [command.details] : []),
    section(
      "Options",
      options.map(({ flag, help }) => flag.padEnd(width) + help),
    ),
    section("Examples", command.examples),
  ].join("\n\n");
}
