// Shows the profile as the address says, and wires the controls to the address.

const graph = new Graph(), table = new Table(), timeline = new Timeline();
const activityRows = [
  new ActivityRow('compilations', 'jitCompilations', 'compilation', 'compiled'),
  new ActivityRow('deopts', 'jitDeopts', 'deoptimisation', 'grew'),
];
const prefersDark = matchMedia('(prefers-color-scheme: dark)');
let profile = null, failure = 'Loading\u2026';
const live = $('data') ? null : new Live(setProfile);

const baselineSpan = () => (profile.baseline ? null : address.getSpan('baseline'));
const selectionOf = remembered(() => {
  showFilters(profile, address.getSpan('window'));
  return new Selection(profile, threadTest(FILTERS), address.getSpan('window'), baselineSpan());
});
const showLegend =
  remembered((selection) => $('legend').replaceChildren(...colours.legend(selection)));
const treeOf = remembered((selection, isReversed) => new CallTree(selection, isReversed));
const searchOf = remembered((selection, pattern) => {
  try {
    return pattern ? new Search(selection, pattern) : null;
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
});

function setProfile(loaded, message) {
  profile = loaded && loaded.countStacks.length ? loaded : null;
  failure = message || 'This profile has no samples.';
  if (profile) colours.assign(profile);
  render();
}

// `span` is the side's window, or null; `sampled` has the times of its samples.
function describeSide(side, span, sampled) {
  const {unit} = profile, [fromMs, toMs] = span || [sampled.firstMs, sampled.lastMs];
  return [
    element('b', {}, counted(side.samples, unit.sample)),
    `, ${unit.format(side.weight)}${unit.suffix}`,
    element('span', {className: 'quiet'}, `, ${timeSpan(fromMs, toMs)} ${zoneName(fromMs)}`),
  ];
}

function showSummary({current, baseline}) {
  const parts = describeSide(current, address.getSpan('window'), profile.current);
  if (baseline)
    parts.push(
      element('br'), 'Baseline: ', ...describeSide(baseline, baselineSpan(), profile.baseline));
  $('summary').replaceChildren(...parts);
  const programs = new Set(profile.threads.map((thread) => thread.comm));
  document.title =
    [programs.size === 1 && [...programs][0], 'jitsnoop'].filter(Boolean).join(' \u00b7 ');
}

function describeSearch({current, baseline}, search) {
  if (!search) return address.get('search') && 'Not a regular expression';
  const [weight, baselineWeight] = search.weights;
  if (!weight && !baselineWeight) return 'No match';
  if (baseline)
    return `Matched ${changeText(baseline.share(baselineWeight), current.share(weight))}`;
  return `Matched ${percent(current.share(weight))}, ${profile.unit.format(weight)}`;
}

function showMessage(text) {
  graph.hide();
  $('functions').hidden = $('reset-zoom').hidden = true;
  $('message').hidden = false;
  $('message').textContent = text;
  $('details').replaceChildren();
}

function showTimes(selection, search) {
  const span = address.getSpan('window');
  $('clear-window').hidden = !span;
  $('fetch-window').hidden = !span || !live;
  $('use-as-baseline').hidden = !span || !!profile.baseline;
  $('clear-baseline').hidden = !baselineSpan();
  if ($('times').hidden) return;
  timeline.show(selection, search, span, baselineSpan());
  for (const row of activityRows) row.show(selection);
}

function showView(selection, search) {
  const view = ['reversed', 'table'].find((name) => name === address.get('view')) || '';
  for (const button of $('views').children) button.ariaPressed = button.value === view;
  if (!selection.sides.some((side) => side.weight))
    return showMessage('No samples are in this window and these threads.');

  $('message').hidden = true;
  $('functions').hidden = view !== 'table';
  $('reset-zoom').hidden = view === 'table' || !address.get('zoom');
  if (view === 'table') {
    graph.hide();
    table.show(selection, search, address.get('sort'));
  } else {
    $('graph').hidden = false;
    graph.show(treeOf(selection, view === 'reversed').find(address.get('zoom')), search);
  }
}

function render() {
  colours.setTheme(address.get('theme') ? address.get('theme') === 'dark' : prefersDark.matches);
  $('theme').textContent = colours.isDark ? 'Light' : 'Dark';
  if (live) live.follow();
  $('tools').hidden = document.querySelector('footer').hidden = !profile;
  $('times').hidden = !profile || !profile.bucketMs;
  if (!profile) {
    $('summary').replaceChildren();
    return showMessage(failure);
  }

  const selection = selectionOf(
    profile,
    ...['window', 'baseline', ...FILTERS.map(({key}) => key)].map((key) => address.get(key)));
  const search = searchOf(selection, address.get('search'));
  if ($('search').value !== address.get('search')) $('search').value = address.get('search');
  $('matched').textContent = describeSearch(selection, search);
  showLegend(selection, colours.isDark);
  showSummary(selection);
  showTimes(selection, search);
  showView(selection, search);
}

// A zoom belongs to one direction of the graph, and outlasts a look at the table.
function setView(view) {
  const wasReversed = address.get('view') === 'reversed';
  address.set({view, zoom: wasReversed === (view === 'reversed') ? address.get('zoom') : ''});
}

function onEscape({target}) {
  if (target === $('timeline')) return address.set({window: ''});
  address.set(target !== $('search') && address.get('zoom') ? {zoom: ''} : {search: ''});
  $('graph').focus();
}

function onKey(event) {
  const isTyping = event.target.matches('select, input:not([type=checkbox])');
  const open = (view) => () => {
    setView(view);
    (view === 'table' ? document.querySelector('th button') || $('search') : $('graph')).focus();
  };
  const action = {
    'g': open(''),
    'r': open('reversed'),
    't': open('table'),
    'h': () => $('graph').hidden || ($('graph').focus(), graph.focus(graph.hottest())),
    'n': () => graph.focusMatch(1),
    'N': () => graph.focusMatch(-1),
    'w': () => $('timeline').focus(),
    'u': () => live && live.submit(),
    '/': () => ($('search').focus(), $('search').select()),
    '?': () => $('help').showModal(),
    'Escape': () => onEscape(event),
  }[event.key];

  if (!action || $('help').open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isTyping && !(event.key === 'Escape' && event.target === $('search'))) return;
  event.preventDefault();
  action();
}

for (const button of $('views').children) button.onclick = () => setView(button.value);
$('search').oninput = () => address.set({search: $('search').value}, !!address.get('search'));
$('search').onkeydown = (event) => {
  if (event.key === 'Enter') graph.focusMatch(1);
};
$('reset-zoom').onclick = () => address.set({zoom: ''});
$('clear-window').onclick = () => address.set({window: ''});
$('fetch-window').onclick = () => live.zoomIn(address.getSpan('window'), baselineSpan());
$('use-as-baseline').onclick = () => address.set({baseline: address.get('window'), window: ''});
$('clear-baseline').onclick = () => address.set({baseline: ''});
$('theme').onclick = () => address.set({theme: colours.isDark ? 'light' : 'dark'});
$('show-help').onclick = () => $('help').showModal();
document.onkeydown = onKey;
address.onChange = prefersDark.onchange = window.onhashchange = render;

if (live)
  render();
else
  setProfile(new Profile(JSON.parse($('data').textContent)));
