// The colours of frames, and their legend. Compiled code has the cool colours and all else the
// warm ones, as in the SVG.

// Hue, saturation, and lightness on a light page.
const FIXED_COLOURS = new Map([
  ['interpreter', [48, 85, 72]],
  ['native', [5, 70, 79]],
  ['kernel', [28, 88, 68]],
]);
const COOL_COLOURS = [
  [140, 45, 66], [205, 72, 76], [258, 58, 81], [178, 50, 66], [80, 52, 68], [228, 62, 76],
  [300, 38, 78]
];
// Each runtime's best tier is green and its first one blue, whichever others a profile has.
const USUAL_TIERS = new Map([
  ['c2', 0],
  ['turbofan', 0],
  ['wasm-turbofan', 3],
  ['c1', 1],
  ['sparkplug', 1],
  ['maglev', 2],
  ['liftoff', 5],
]);
const NO_TIER = [215, 10, 85];
const MATCH = [310, 80, 74];
const GREW_HUE = 5, SHRANK_HUE = 215;

const colours = {
  isDark: false,
  byTier: new Map(),
  known: new Map(), // what ofTier() has given, as each drawing asks thousands of times

  // A variable of page.css.
  named(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  },

  setTheme(isDark) {
    this.isDark = isDark;
    this.known.clear();
    document.documentElement.classList.toggle('dark', isDark);
  },

  assign(profile) {
    const tiers = [...new Set(profile.frames.map((frame) => frame.tier))].filter(Boolean).sort();
    const spare = COOL_COLOURS.filter((_, i) => !tiers.some((tier) => USUAL_TIERS.get(tier) === i));
    const compiled = tiers.filter((tier) => !FIXED_COLOURS.has(tier));
    let taken = 0;

    this.known.clear();
    this.byTier = new Map([
      ...compiled.map(
        (tier) => [tier, COOL_COLOURS[USUAL_TIERS.get(tier)] || spare[taken++ % spare.length]]),
      ...[...FIXED_COLOURS].filter(([tier]) => tiers.includes(tier)),
    ]);
  },

  // `paleness` goes from 0 to 1, at which the colour is nearly the paper's.
  css([hue, saturation, lightness], paleness = 0) {
    const mix = (own, paper) => own * (1 - paleness) + paper * paleness;
    if (!this.isDark) return `hsl(${hue} ${saturation}% ${mix(lightness, 98)}%)`;
    return `hsl(${hue} ${saturation * 0.55}% ${mix(saturation < 20 ? 27 : lightness * 0.46, 13)}%)`;
  },

  ofTier(tier, paleness = 0) {
    if (!this.known.has(tier)) this.known.set(tier, new Map());
    const shades = this.known.get(tier);
    if (!shades.has(paleness))
      shades.set(paleness, this.css(this.byTier.get(tier) || NO_TIER, paleness));
    return shades.get(paleness);
  },

  // From grey for no change, to full red for what is new and full blue for what is gone.
  ofChange(before, after) {
    const change = (after - before) / (after + before || 1),
          size = Math.round(30 * Math.abs(change)) / 30;
    const hue = change > 0 ? GREW_HUE : SHRANK_HUE;
    if (this.isDark) return `hsl(${hue} ${65 * Math.sqrt(size)}% ${22 + 24 * size}%)`;
    return `hsl(${hue} ${85 * Math.min(1, 3 * size)}% ${90 - 24 * size}%)`;
  },

  swatch(colour) {
    const made = element('span', {className: 'swatch'});
    made.style.background = colour;
    return made;
  },

  legend(selection) {
    const entry = (colour, text) => element('li', {}, this.swatch(colour), text);
    const entries = selection.baseline ? [
      entry(this.ofChange(1, 0), 'gone'),
      entry(this.ofChange(2, 1), 'half the share'),
      entry(this.ofChange(1, 1), 'the same'),
      entry(this.ofChange(1, 2), 'twice the share'),
      entry(this.ofChange(0, 1), 'new'),
      element('li', {className: 'quiet'}, 'A width is the mean of the two shares'),
    ] : [...this.byTier.keys()].map((tier) => entry(this.ofTier(tier), tier));

    if (selection.profile.frames.some((frame) => frame.inlined)) {
      const text = element('i', {}, selection.baseline ? 'inlined' : 'inlined (paler)');
      entries.push(element('li', {}, text));
    }
    return entries;
  },
};
