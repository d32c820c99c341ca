// The page over `jitsnoop serve`: it fetches the profile of the times that the address has.

const RANGE_KEYS = ['since', 'until', 'baseline-since', 'baseline-until'];
// The server applies these. They have no controls, and are for links to the page.
const SERVER_FILTERS = ['pid', 'comm', 'cgroup', 'grep'];
const DEFAULT_SECONDS = 600;
// A recording with no sample for this long is taken to have ended.
const ENDED_SECONDS = 60;

const epochTime = (ms) => `@${ms / 1000}`;

// The seconds since the epoch of a time such as `10m` or `@SECONDS`. NaN for the other forms.
function secondsOf(time, now) {
  const [, count, unit] = /^([\d.]+)([smhd])$/.exec(time) || [];
  if (unit) return now - count * {s: 1, m: 60, h: 3600, d: 86400}[unit];
  return time.startsWith('@') ? +time.slice(1) : NaN;
}

async function fetchJson(url, signal) {
  const response = await fetch(url, {signal, cache: 'no-store'}).catch(() => {
    throw new Error('The server does not answer.');
  });
  if (!response.ok)
    throw new Error((await response.text()).trim() || `The server answers ${response.status}.`);
  return response.json();
}

class Live {
  // `onLoad` gets a profile, or else the message of an error.
  constructor(onLoad) {
    this.onLoad = onLoad;
    this.fetched = null; // the query of the last request
    this.request = new AbortController();
    this.range = {}; // what the fields showed when they were last filled

    $('live').hidden = false;
    $('live').onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    $('preset').onchange = () =>
      address.set({since: $('preset').value, until: '', window: '', baseline: ''});
    $('compare').onchange = () => this.setBaseline($('compare').checked && this.spanBefore());
  }

  get query() {
    const pairs = [...RANGE_KEYS, ...SERVER_FILTERS].map((key) => [key, address.get(key)]);
    return new URLSearchParams(pairs.filter(([, value]) => value));
  }

  // Fetches, unless the address still asks for what it did.
  follow() {
    if (String(this.query) !== this.fetched) this.load();
  }

  async load() {
    const query = this.query;
    this.fetched = String(query);
    this.request.abort();
    const {signal} = (this.request = new AbortController());
    let profile = null, failure = '';

    document.body.classList.add('loading');
    try {
      const coverage = await fetchJson('coverage.json', signal);
      this.complete(query, coverage);
      this.showRange(query, coverage);
      profile = new Profile(await fetchJson(`profile.json?${query}`, signal));
    } catch (error) {
      failure = error.message;
    }
    if (signal.aborted) return;
    document.body.classList.remove('loading');
    this.onLoad(profile, failure);
  }

  // Gives the query its default times.
  complete(query, {now, covered}) {
    const last = covered.length ? covered[covered.length - 1][1] : now;
    const recent = now - last < ENDED_SECONDS ? '10m' : `@${Math.floor(last) - DEFAULT_SECONDS}`;
    if (!query.has('since') && !query.has('until')) query.set('since', recent);
    if (query.get('since') === 'all') query.delete('since');
  }

  showRange(query, {now, covered}) {
    const [first, last] =
      covered.length ? [covered[0][0], covered[covered.length - 1][1]] : [now, now];
    const preset = address.get('since') === 'all' ? 'all' : query.get('since');

    for (const key of RANGE_KEYS) {
      const isEnd = key.endsWith('until');
      const time = query.has(key) ? secondsOf(query.get(key), now) : isEnd ? last + 0.01 : first;
      const ms = 1000 * (isEnd ? Math.ceil(time) : Math.floor(time));
      // The server knows more forms of times than the page does. Such a field stays empty.
      $(key).value = ms >= 0 && ms < 1e14 ? localTime(ms).slice(0, 19) : '';
      this.range[key] = {ms, text: $(key).value};
    }
    const isOffered = [...$('preset').options].some(({value}) => value === preset);
    $('preset').value = isOffered && !query.has('until') ? preset : '';
    $('compare').checked = query.has('baseline-since') || query.has('baseline-until');
    $('baseline-range').hidden = !$('compare').checked;
    $('coverage').textContent = covered.length
      ? `Recorded ${timeSpan(1000 * Math.floor(first), 1000 * Math.ceil(last))}`
      : '';
  }

  // A range keeps its form, such as the last five minutes, unless one of its fields was edited.
  submit() {
    const changes = {};
    for (const keys of [RANGE_KEYS.slice(0, 2), RANGE_KEYS.slice(2)]) {
      if (keys.every((key) => $(key).value === (this.range[key] || {text: ''}).text)) continue;
      for (const key of keys)
        changes[key] = $(key).value && epochTime(new Date($(key).value).getTime());
      changes.window = changes.baseline = '';
    }
    this.fetched = null;
    address.set(changes);
  }

  // As long as the range that is shown, and just before it.
  spanBefore() {
    const {since, until} = this.range;
    const isKnown = since && since.ms < until.ms;
    const endMs = isKnown ? since.ms : Date.now() - 1000 * DEFAULT_SECONDS;
    const lengthMs = isKnown ? until.ms - since.ms : 1000 * DEFAULT_SECONDS;
    return [Math.max(endMs - lengthMs, 1000), endMs];
  }

  setBaseline(span) {
    const [since, until] = span ? span.map(epochTime) : [];
    address.set({'baseline-since': since, 'baseline-until': until, baseline: '', window: ''});
  }

  // A baseline that was dragged goes along, as the finer profile would not hold its times.
  zoomIn(span, baselineSpan) {
    const [since, until] = span.map(epochTime);
    const changes = {since, until, window: '', baseline: ''};
    if (baselineSpan)
      [changes['baseline-since'], changes['baseline-until']] = baselineSpan.map(epochTime);
    address.set(changes);
  }
}
