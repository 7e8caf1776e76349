import { UsageError } from "../../../core/model/errors.ts";
import { suggestion } from "../../../core/model/text.ts";
import { print } from "../../render/terminal.ts";
import { optionsOf, takesValue } from "../arguments.ts";
import { COMMANDS, loadCommand } from "../catalogue.ts";
import { defineCommand } from "../command.ts";

// Each script asks Ambit for the candidates, and falls back on file names where there are none.
const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_ambit() {
  COMPREPLY=($(compgen -W "$(ambit completion --after -- "\${COMP_WORDS[@]:1:COMP_CWORD}")" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _ambit ambit`,
  zsh: `_ambit() {
  compadd -- \${(f)"$(ambit completion --after -- "\${(@)words[2,CURRENT]}")"} || _files
}
compdef _ambit ambit`,
  fish: `complete -c ambit -a '(ambit completion --after -- (commandline -opc)[2..] "$(commandline -ct)")'`,
};

/** What the last of `words`, which is still being typed, may become. */
async function candidates([name, ...words]: readonly string[]): Promise<readonly string[]> {
  if (name === undefined || words.length === 0) return Object.keys(COMMANDS);
  if (!Object.hasOwn(COMMANDS, name)) return [];
  const command = await loadCommand(name);
  const options = optionsOf(command);
  const [, previous] = Object.entries(options).find(([option]) => `--${option}` === words.at(-2)) ?? [];
  if (previous && takesValue(previous)) return previous.choices ?? [];
  if (words.at(-1)?.startsWith("-")) return Object.keys(options).map((option) => `--${option}`);
  const choices = command.operandChoices ?? [];
  return words.slice(0, -1).some((word) => choices.includes(word)) ? [] : choices;
}

export default defineCommand({
  usage: ["bash|zsh|fish"],
  examples: ["source <(ambit completion bash)", "ambit completion fish > ~/.config/fish/completions/ambit.fish"],
  options: { after: { help: "List the candidates for the words after --, as the scripts do" } },
  operandChoices: Object.keys(SCRIPTS),
  async run({ options, operands: [shell = ""], rest }) {
    if (options.after) print((await candidates(rest)).join("\n"));
    else if (Object.hasOwn(SCRIPTS, shell)) print(SCRIPTS[shell]);
    else throw new UsageError(`Name a shell. ${suggestion(shell, Object.keys(SCRIPTS))}`);
    return 0;
  },
});
