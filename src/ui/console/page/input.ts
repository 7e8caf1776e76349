// How the pointer and the focus behave in every view, so that no view has to see to it.
const DOUBLE_CLICK = { milliseconds: 500, pixels: 4 };

/** The first click of two may change the page, so the second would press whatever has moved under the pointer. */
export function ignoreSecondClicks(): void {
  let last: MouseEvent | undefined;
  function onClick(event: MouseEvent): void {
    // A click by a key has no place.
    if (event.detail === 0 || !(event.target instanceof Element)) return;
    const isSecond = event.detail > 1 || (last !== undefined && isClose(last, event));
    last = event;
    if (!isSecond || !event.target.closest("button, a")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", onClick, { capture: true });
}

function isClose(first: MouseEvent, second: MouseEvent): boolean {
  const pixels = Math.hypot(second.clientX - first.clientX, second.clientY - first.clientY);
  return second.timeStamp - first.timeStamp < DOUBLE_CLICK.milliseconds && pixels <= DOUBLE_CLICK.pixels;
}

/** When the element with the focus goes, or a field is left by Esc, the focus stays in that part of the page. */
export function keepFocus(): void {
  let around: readonly EventTarget[] = [];
  function moveOut(): void {
    const part = around.slice(1).find((each) => each instanceof HTMLElement && each.isConnected);
    if (!(part instanceof HTMLElement)) return;
    part.tabIndex = -1;
    part.focus({ preventScroll: true });
  }

  addEventListener("focusin", (event) => {
    around = event.composedPath();
  });
  new MutationObserver(() => {
    const [focused] = around;
    if (focused instanceof Node && !focused.isConnected && document.activeElement === document.body) moveOut();
  }).observe(document.body, { childList: true, subtree: true });
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !document.querySelector("main :is(input, select, textarea):focus")) return;
    if (document.querySelector("dialog[open]")) return;
    event.preventDefault();
    moveOut();
  });
}
