/** The part of the address after `#`, such as `timeline?agent=build`. It alone says what is shown. */
export interface Address {
  readonly view: string;
  readonly params: Params;
}

export type Params = Readonly<Record<string, string | undefined>>;
type NewParams = Readonly<Record<string, string | number | undefined>>;

export function currentAddress(): Address {
  const [, view = "", query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(view: string, params: NewParams = {}): string {
  const given = Object.entries(params).flatMap(([name, value = ""]) => (value === "" ? [] : [[name, `${value}`]]));
  return given.length > 0 ? `#${view}?${new URLSearchParams(given)}` : `#${view}`;
}

/** Changes some parameters of the view. With `isSameStep`, as for one more letter of a search, Back passes it over. */
export function changeParams(changed: NewParams, isSameStep = false): void {
  const { view, params } = currentAddress();
  history[isSameStep ? "replaceState" : "pushState"](null, "", linkTo(view, { ...params, ...changed }));
  // At once, or a field that shows a parameter would be drawn with its old text.
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function oneOf<Value extends string>(values: readonly Value[], param: string | undefined): Value | undefined {
  return values.find((value) => value === param);
}

export function numberIn(param: string | undefined): number | undefined {
  return param && /^\d{1,15}$/.test(param) ? Number(param) : undefined;
}
