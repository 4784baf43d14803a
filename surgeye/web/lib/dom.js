// Builds elements. Strings only ever become text nodes, so nothing that a user or a model wrote can be markup.

const ICONS = {
  alert: "M12 3.5 2.5 20h19zM12 10v4.5M12 17.3v.2",
  back: "M14.5 5.5 8 12l6.5 6.5",
  camera: "M3 7h12.5v10H3zM15.5 10.5 21 7.5v9l-5.5-3",
  check: "m5 12.5 4.5 4.5L19 7.5",
  chevron: "m9.5 6 6 6-6 6",
  clip: "M8.5 8.5 20 19M8.5 15.5 20 5M9 6.5a2.8 2.8 0 1 1-5.6 0 2.8 2.8 0 0 1 5.6 0m0 11a2.8 2.8 0 1 1-5.6 0 2.8 2.8 0 0 1 5.6 0",
  close: "m6 6 12 12M18 6 6 18",
  compare: "M4 6h16M4 12h10M4 18h13",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14",
  edit: "M4.5 19.5h4l11-11-4-4-11 11zM13 7l4 4",
  fit: "M4 6v12M20 6v12M8 12h8M10 9.5 7.5 12l2.5 2.5M14 9.5l2.5 2.5-2.5 2.5",
  fullscreen: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  history: "M4 12a8 8 0 1 0 2.4-5.7L4 8.6M4 4.5v4.1h4.1M12 8v4.3l2.8 1.7",
  keyboard: "M3 6.5h18v11H3zM7 10.5h.1M10.3 10.5h.1M13.6 10.5h.1M17 10.5h.1M8 14h8",
  merge: "M3 12h6.5M7 8.5l3 3.5-3 3.5M21 12h-6.5M17 8.5 14 12l3 3.5",
  microphone: "M9 6.5a3 3 0 0 1 6 0V11a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5v3",
  minus: "M6 12h12",
  note: "M4.5 5h15v11H11l-4 3.5V16H4.5z",
  page: "M6 3.5h8l4 4v13H6zM14 3.5v4h4M9 12.5h6M9 16h6",
  pause: "M8.5 5.5v13M15.5 5.5v13",
  play: "M8 5.5v13l10.5-6.5z",
  plus: "M6 12h12M12 6v12",
  question: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 16.6v.2",
  screen: "M3 5h18v11.5H3zM8.5 20h7M12 16.5V20",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5 20 20",
  send: "M12 19V5M6 11l6-6 6 6",
  split: "M12 4v16M8.5 12H3M6 9l-3 3 3 3M15.5 12H21M18 9l3 3-3 3",
  stop: "M7 7h10v10H7z",
  trace: "M4 6h7M9 12h8M14 18h6",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 12.5h9l1-12.5",
  unavailable: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M5.7 18.3 18.3 5.7",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M5 14.5v5h14v-5",
};

/** `h("a.button", {href}, "Text")`. Attributes are properties, except `style`; false and null children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const { style = {}, ...properties } = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  return fill(Object.assign(element, properties), ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.ariaHidden = "true";
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

export const iconButton = (name, label, onclick) =>
  h("button.quiet.square", { type: "button", title: label, ariaLabel: label, onclick }, icon(name));

export const swatch = (colour, unsure = false) =>
  h(unsure ? "i.swatch.unsure" : "i.swatch", { style: { "--colour": colour } });

export const toggle = (label, properties) =>
  h("label.switch", h("input", { type: "checkbox", role: "switch", ...properties }), label);

export const emptyState = (symbol, title, text, action) =>
  h(".empty", icon(symbol), h("h2", title), h("p", text), action);

export function setTitle(text) {
  document.title = `${text} · SurgEye`;
}

/** A canvas's context in CSS pixels, cleared and sharp on dense screens. */
export function blankCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `550 11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width, height };
}

/** Runs `draw` once before the next paint, however often it is asked for. */
export function eachFrame(draw) {
  let pending = 0;
  return () => {
    pending ||= requestAnimationFrame(() => {
      pending = 0;
      draw();
    });
  };
}

export function onResize(element, callback, signal) {
  const observer = new ResizeObserver(callback);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
