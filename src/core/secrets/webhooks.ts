// Whoever knows a webhook's address may use it, so its path is a secret even if it is made of plain words.

const NAME = /hooks?(?:_?(?:ur[li]|endpoint|address))?(?:_[a-z\d]+)?$|webhook/i;
const ADDRESS = /^https?:\/\/(?:[^/?#]*@)?(?:(?:web)?hooks?\.|[^?#]*\/(?:web)?hooks?\/[^/?#])/i;
const REMOTE = /^https?:\/\/(?!(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$))[^/?#]+[/?]./i;
const USUAL_PART = /^(?:(?:web)?hooks?|api|services|incoming|v\d)$/;

/** Whether a value is the address of a webhook on another machine, by its own words or its variable's name. */
export function isWebhook(name: string, value: string): boolean {
  return REMOTE.test(value) && (NAME.test(name) || ADDRESS.test(value));
}

/** Whether a name in a webhook's path is one that every such address has. */
export function isUsualInWebhook(part: string): boolean {
  return USUAL_PART.test(part);
}
