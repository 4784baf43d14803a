// Fingers on the timeline. They pan, zoom and select, and never edit: a swipe must not become a correction.

const TAP_PIXELS = 8;

export function listenToTouch(canvas, view, onTap) {
  /** By pointer: where the finger is, and the time that it holds. */
  const fingers = new Map();
  let tap = null;
  const place = (event) => event.clientX - canvas.getBoundingClientRect().left;
  const on = (type, handle) => canvas.addEventListener(type, (event) => event.pointerType === "touch" && handle(event));

  function grip() {
    for (const finger of fingers.values()) finger.time = view.time(finger.x);
  }

  on("pointerdown", (event) => {
    tap = fingers.size ? null : event;
    fingers.set(event.pointerId, { x: place(event) });
    grip();
  });
  on("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    fingers.get(event.pointerId).x = place(event);
    if (tap && Math.hypot(event.clientX - tap.clientX, event.clientY - tap.clientY) < TAP_PIXELS) return;
    tap = null;
    const [one, other = one] = fingers.values();
    const [pixels, seconds] = [Math.abs(one.x - other.x), Math.abs(one.time - other.time)];
    const length = pixels && seconds ? view.fitting((view.width * seconds) / pixels) : view.length;
    view.show((one.time + other.time) / 2 - (length * (one.x + other.x)) / 2 / view.width, length);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    on(type, (event) => {
      if (tap && type === "pointerup") onTap(tap);
      tap = null;
      fingers.delete(event.pointerId);
      grip();
    });
  }
}
