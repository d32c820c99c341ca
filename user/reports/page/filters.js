// The menus of namespaces, pods, containers, processes and threads.

const MAX_CHOICES = 500;

// From the widest to the narrowest. `values` are those that take a thread: first the usual one,
// then groups and parts, which are offered only if they take other threads than it does. An
// optional menu is shown only if some thread has the field of its key.
const FILTERS = [
  {
    key: 'namespace',
    isOptional: true,
    all: 'All namespaces',
    values: (thread) => [thread.namespace || '(none)'],
    title: (value) => value,
  },
  {
    key: 'pod',
    isOptional: true,
    all: 'All pods',
    values: (thread) => [thread.pod || '(none)'],
    title: (value) => value,
  },
  {
    key: 'container',
    isOptional: true,
    all: 'All containers',
    values: (thread) => [thread.container || 'host'],
    title: (value) => value.slice(0, 12),
  },
  {
    key: 'process',
    all: 'All processes',
    values: ({pid, comm}) => (comm ? [String(pid), `${comm} *`] : [String(pid)]),
    title: (value, thread) =>
      (value.endsWith('*') ? value : `${thread.comm || thread.name} ${value}`),
  },
  {
    key: 'thread',
    all: 'All threads',
    // The threads of a pool differ only in their numbers.
    values: ({name, tid}) => [...new Set([name, name.replace(/\d+/g, '*'), `${name} ${tid}`])],
    title: (value) => value,
  },
];

// A test of threads, by what the address has for these filters.
function threadTest(filters) {
  const chosen = filters.map(({key}) => address.get(key));
  return (thread) =>
           filters.every(({values}, i) => !chosen[i] || values(thread).includes(chosen[i]));
}

// Each menu offers what the wider ones leave, the heaviest first, with its share in the window.
function showFilters(profile, span) {
  const [first, end] = span ? profile.bucketsOf(span) : [0, Infinity];
  const weights = new Float64Array(profile.threads.length);
  profile.countBuckets.forEach((bucket, i) => {
    if (bucket >= Math.max(first, 0) && bucket < end)
      weights[profile.countThreads[i]] += profile.countWeights[i];
  });

  FILTERS.forEach(({key, isOptional, all, values, title}, place) => {
    const isLeft = threadTest(FILTERS.slice(0, place)), chosen = address.get(key);
    const choices = new Map();
    let whole = 0;

    profile.threads.forEach((thread, i) => {
      if (!isLeft(thread)) return;
      whole += weights[i];
      for (const value of values(thread)) {
        if (!choices.has(value)) choices.set(value, {value, thread, weight: 0, count: 0});
        choices.get(value).weight += weights[i];
        choices.get(value).count++;
      }
    });
    const options =
      [...choices.values()]
        .filter(({value, thread, count}) => {
          const [usual] = values(thread);
          return value === usual || value === chosen || count !== choices.get(usual).count;
        })
        .sort((a, b) => b.weight - a.weight)
        .slice(0, MAX_CHOICES)
        .map(
          ({value, thread, weight}) =>
            new Option(`${title(value, thread)} (${percent(weight / (whole || 1))})`, value));
    if (chosen && !options.some(({value}) => value === chosen))
      options.push(new Option(chosen, chosen));

    const narrower = FILTERS.slice(place + 1).map((filter) => [filter.key, '']);
    $(key).replaceChildren(new Option(all, ''), ...options);
    $(key).value = chosen;
    $(key).hidden = isOptional && !chosen && !profile.threads.some((thread) => thread[key]);
    $(key).onchange = () => address.set({...Object.fromEntries(narrower), [key]: $(key).value});
  });
}
