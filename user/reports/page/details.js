// What the page tells of a frame: in a tooltip under the pointer, and in the footer for the keys.

const HOTTEST_FUNCTIONS = 5;

// "1.00% -> 3.00% (+2.00%)", of the baseline's share and the current one.
const changeText = (before, after) =>
  `${percent(before)} \u2192 ${percent(after)} (${signedPercent(after - before)})`;

// Each is {frame, self}: its share of self time, or the change of that.
const hottestOf = remembered((selection) => {
  const {current, baseline} = selection;
  return functionsOf(selection)
    .map(
      ({frame, self}) =>
        ({frame, self: current.share(self[0]) - (baseline ? baseline.share(self[1]) : 0)}))
    .filter(({self}) => self)
    .sort((a, b) => Math.abs(b.self) - Math.abs(a.self))
    .slice(0, HOTTEST_FUNCTIONS);
});

const details = {
  figures(node) {
    const {selection: {current, baseline}, profile: {unit}, isReversed} = node.tree;
    const kinds = [['Total', (side) => node.total(side)]];

    if (!isReversed && node.parent) kinds.push(['Self', (side) => node.sum(side.self)]);
    const lines = kinds.map(([title, weightIn]) => {
      const share = current.share(weightIn(current));
      if (baseline) return `${title} ${changeText(baseline.share(weightIn(baseline)), share)}`;
      return `${title} ${percent(share)}, ${unit.format(weightIn(current))}`;
    });
    const samples = counted(node.samples(current), unit.sample);
    return [...lines, baseline ? `${grouped(node.samples(baseline))} \u2192 ${samples}` : samples];
  },

  // Each is a list of strings and elements.
  traits(node) {
    const {tiers, inlined} = node.look;
    const part = (share) => (share > 0.9999 ? '' : ` ${(100 * share).toFixed(1)}%`);
    const traits =
      tiers.map(([tier, share]) => [colours.swatch(colours.ofTier(tier)), tier + part(share)]);
    return inlined ? [...traits, [`inlined${part(inlined)}`]] : traits;
  },

  // The name comes last, as it is what a narrow window cuts.
  show(node) {
    const parts = [...this.figures(node).map((text) => [text]), ...this.traits(node)];
    $('details').replaceChildren(
      ...parts.flatMap((part) => [...part, ' \u00b7 ']),
      element('b', {}, element('bdi', {}, node.look.frame.name)));
  },

  // While no frame is chosen: the functions that the table would begin with.
  showHottest(selection) {
    const {baseline} = selection;
    const links = hottestOf(selection).map(
      ({frame: {name, labels}, self}) => element(
        'a', {href: linkTo(name), title: name},
        element('b', {}, element('bdi', {}, labels[Math.max(labels.length - 2, 0)])),
        ` ${(baseline ? signedPercent : percent)(self)}`));
    $('details').replaceChildren(
      baseline ? 'Largest changes in self time' : 'Most self time', ...links);
  },

  showTooltip(node, {clientX, clientY}) {
    const tooltip = $('tooltip'), {name, file} = node.look.frame;
    const traits = this.traits(node).flatMap((trait) => [...trait, '\u2003']);

    tooltip.replaceChildren(
      element('b', {}, name), ...this.figures(node).map((text) => element('div', {}, text)),
      element('div', {}, ...traits),
      element('div', {className: 'quiet'}, file && !name.includes(file) ? file : ''));
    tooltip.hidden = false;
    const below = clientY + 18, {offsetWidth, offsetHeight} = tooltip;
    tooltip.style.left = `${clamp(clientX + 12, 4, innerWidth - offsetWidth - 8)}px`;
    tooltip.style.top =
      `${below + offsetHeight < innerHeight ? below : clientY - offsetHeight - 12}px`;
  },

  hideTooltip() {
    $('tooltip').hidden = true;
  },
};
