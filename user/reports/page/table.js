// The table of functions. It counts and names them as `jitsnoop report` does.

const PAGE_OF_ROWS = 200;

// Calls `visit(stack, isOutermost)` for every stack; a function may be in it more than once.
function walkStacks({firstCallee, nextCallee, callerOf, functionOf, functionHashes}, visit) {
  const openCalls = new Int32Array(functionHashes.length);
  for (let stack = firstCallee[0]; stack;) {
    visit(stack, !openCalls[functionOf[stack]]++);
    if (firstCallee[stack]) {
      stack = firstCallee[stack];
      continue;
    }
    for (; stack && !nextCallee[stack]; stack = callerOf[stack]) openCalls[functionOf[stack]]--;
    if (stack) openCalls[functionOf[stack]]--;
    stack = nextCallee[stack];
  }
}

// Adds up a function's parts by a field of their frames, and puts the most sampled first.
function ranked(parts, field) {
  if (parts.length === 1) return parts;
  const sums = new Map();
  for (const {frame, self, total} of parts) {
    const sum = sums.get(frame[field]) || {self: 0, total: 0};
    sums.set(frame[field], {frame, self: sum.self + self, total: sum.total + total});
  }
  return [...sums.values()].sort(
    (a, b) => b.self - a.self || b.total - a.total || (a.frame[field] < b.frame[field] ? -1 : 1));
}

// Rows of {frame, frames, tiers, self, total}; the last two are by side.
function listFunctions({profile, sides}) {
  const rows = profile.functionHashes.map(() => ({frames: [], self: [0, 0], total: [0, 0]}));
  const parts = profile.frames.map((frame, number) => ({frame, number, self: 0, total: 0}));

  walkStacks(profile, (stack, isOutermost) => {
    const row = rows[profile.functionOf[stack]], part = parts[profile.frameOf[stack]];
    for (let i = 0; i < sides.length; i++) {
      row.self[i] += sides[i].self[stack];
      row.total[i] += isOutermost ? sides[i].total[stack] : 0;
      part.self += sides[i].self[stack];
      part.total += sides[i].total[stack];
    }
  });
  for (const part of parts)
    if (part.total && part.frame.tier) rows[part.frame.function].frames.push(part);
  return rows.filter((row) => row.frames.length).map((row) => Object.assign(row, {
    frame: ranked(row.frames, 'name')[0].frame,
    tiers: ranked(row.frames, 'tier').map(({frame}) => frame.tier),
  }));
}

const functionsOf = remembered(listFunctions);
// The address of a function in the flame graph.
const linkTo = (name) => address.with({view: '', zoom: '', search: `"${name}"`});

// A column has a key for the address, a title, a value to sort by, and a cell for that value.
function tableColumns({profile, current, baseline}) {
  const plain = (format) => (value) => element('td', {className: 'quiet'}, format(value));
  const bar = (share) => {
    const cell = element('td', {className: 'share'}, percent(share));
    cell.style.setProperty('--share', percent(share));
    return cell;
  };
  const change = (value) => element(
    'td', {className: {'+': 'grew', '-': 'shrank'}[signedPercent(value)[0]] || ''},
    signedPercent(value));
  const numbers = [['self', 'Self'], ['total', 'Total']].flatMap(([key, title]) => {
    const after = (row) => current.share(row[key][0]);
    const before = (row) => baseline.share(row[key][1]);
    if (baseline) {
      return [
        {key, title, value: (row) => after(row) - before(row), cell: change},
        {key: `${key}-before`, title: 'before', value: before, cell: plain(percent)},
        {key: `${key}-after`, title: 'after', value: after, cell: plain(percent)},
      ];
    }
    const {amount, format} = profile.unit;
    return [
      {key, title, value: after, cell: bar},
      {key: `${key}-weight`, title: amount, value: (row) => row[key][0], cell: plain(format)},
    ];
  });
  return [
    ...numbers,
    {key: 'tier', title: 'Tier', isWords: true, value: (row) => row.tiers[0], cell: tierCell},
    {key: 'name', title: 'Function', isWords: true, value: (row) => row.frame.name, cell: nameCell},
  ];
}

function tierCell(tier, {tiers}) {
  return element(
    'td', {className: 'words quiet', title: tiers.join(', ')},
    ...tiers.map((each) => colours.swatch(colours.ofTier(each))), tier);
}

// The whole name, with its informative part in bold.
function nameCell(name, {frame: {labels}}) {
  const core =
    labels.find((label, i) => (i || labels.length === 1) && name.includes(label)) || name;
  const before = name.slice(0, name.indexOf(core));
  const link = element(
    'a', {href: linkTo(name)}, element('span', {}, before), element('b', {}, core),
    element('span', {}, name.slice(before.length + core.length)));
  return element('td', {className: 'name words quiet', title: name}, link);
}

class Table {
  constructor() {
    $('more').onclick = () => this.addRows();
  }

  // `order` is a column's key, with '-' in front for the opposite of its usual direction.
  show(selection, search, order) {
    this.columns = tableColumns(selection);
    // A comparison begins with the largest changes, in either direction.
    const [self] = this.columns;
    const usual = selection.baseline ? {value: (row) => Math.abs(self.value(row))} : self;
    const sorted = this.columns.find(({key}) => key === order.replace(/^-/, '')) || usual;
    const total = this.columns.find(({key}) => key === 'total');
    const isFlipped = order.startsWith('-'), sign = isFlipped === !sorted.isWords ? 1 : -1;
    const compare = (a, b) => (a > b) - (a < b);
    const isFound = (row) => !search || row.frames.some(({number}) => search.frames[number]);

    this.rows = functionsOf(selection).filter(isFound);
    this.rows.sort((a, b) => {
      return sign * compare(sorted.value(a), sorted.value(b)) || total.value(b) - total.value(a) ||
        compare(a.frame.name, b.frame.name);
    });
    this.showHeadings(sorted, sign, isFlipped);
    document.querySelector('tbody').replaceChildren();
    this.addRows();
    const count = counted(this.rows.length, 'function');
    $('details').textContent = `${count}. A heading sorts, and a name leads to the flame graph.`;
  }

  showHeadings(sorted, sign, isFlipped) {
    const hadFocus = [...document.querySelectorAll('th button')].indexOf(document.activeElement);
    const headings = this.columns.map((column) => {
      const sort = (column === sorted && !isFlipped ? '-' : '') + column.key;
      const button = element('button', {onclick: () => address.set({sort})}, column.title);
      const heading = element('th', {className: column.isWords ? 'words' : ''}, button);
      if (column === sorted) heading.ariaSort = sign > 0 ? 'ascending' : 'descending';
      return heading;
    });

    document.querySelector('thead').replaceChildren(element('tr', {}, ...headings));
    if (headings[hadFocus]) headings[hadFocus].firstChild.focus();
  }

  addRows() {
    const body = document.querySelector('tbody');
    for (const row of this.rows.slice(body.rows.length, body.rows.length + PAGE_OF_ROWS))
      body.append(element('tr', {}, ...this.columns.map(({value, cell}) => cell(value(row), row))));
    const left = this.rows.length - body.rows.length;
    $('more').hidden = !left;
    $('more').textContent = `Show more of the other ${grouped(left)}`;
  }
}
