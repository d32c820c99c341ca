// Small helpers: elements, and numbers and times as text.

const $ = (id) => document.getElementById(id);

// Strings among the children become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Sizes a canvas for the screen's pixels, and gives a blank context that draws in CSS pixels.
function blankContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = 'middle';
  return context;
}

// Gives a function that calls `compute` only when its arguments are not those of the last call.
function remembered(compute) {
  let last = [], result;
  return (...inputs) => {
    if (inputs.some((input, i) => input !== last[i])) result = compute(...inputs);
    last = inputs;
    return result;
  };
}

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const grouped = new Intl.NumberFormat('en-US').format;
const counted = (count, noun, plural = noun + 's') =>
  `${grouped(count)} ${count === 1 ? noun : plural}`;
const percent = (share) => `${(100 * share).toFixed(2)}%`;

// A change of share, in percentage points.
function signedPercent(change) {
  const size = percent(Math.abs(change));
  return size === percent(0) ? size : (change < 0 ? '-' : '+') + size;
}

function duration(seconds) {
  if (seconds >= 7200) return `${(seconds / 3600).toFixed(2)} h`;
  if (seconds >= 1) return `${seconds.toFixed(2)} s`;
  if (seconds >= 1e-3 || !seconds) return `${+ (seconds * 1e3).toFixed(1)} ms`;
  return `${Math.round(seconds * 1e6)} \u00b5s`;
}

// What the weights of a profile are. `rate` describes a weight for each second.
const UNITS = {
  cpu: {
    sample: 'sample',
    amount: 'time',
    suffix: ' of CPU',
    format: (ns) => duration(ns / 1e9),
    rate: (ns) => `${(ns / 1e9).toFixed(2)} CPUs`,
  },
  wait: {
    sample: 'wait',
    amount: 'time',
    suffix: ' of waiting',
    format: (us) => duration(us / 1e6),
    rate: (us) => `${(us / 1e6).toFixed(2)} s of waits a second`,
  },
  events: {
    sample: 'sample',
    amount: 'events',
    suffix: '',
    format: (events) => counted(events, 'event'),
    rate: (events) => `${counted(Math.round(events), 'event')} a second`,
  },
};

const zoneOffsetMs = (ms) => -60000 * new Date(ms).getTimezoneOffset();
// YYYY-MM-DDTHH:MM:SS.mmm, in the browser's time zone.
const localTime = (ms) => new Date(ms + zoneOffsetMs(ms)).toISOString().slice(0, -1);

// The second date is left out if it is the first. Fractions show only in a short span.
function timeSpan(fromMs, toMs) {
  const hasFractions = toMs - fromMs < 10000 && (fromMs % 1000 || toMs % 1000);
  const [from, to] =
    [fromMs, toMs].map((ms) => localTime(ms).slice(0, hasFractions ? 22 : 19).split('T'));
  return `${from.join(' ')} to ${to[0] === from[0] ? to[1] : to.join(' ')}`;
}

function zoneName(ms) {
  const offsetMs = zoneOffsetMs(ms);
  return offsetMs
    ? `UTC${offsetMs < 0 ? '-' : '+'}${new Date(Math.abs(offsetMs)).toISOString().slice(11, 16)}`
    : 'UTC';
}
