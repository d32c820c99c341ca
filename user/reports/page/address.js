// The page's state is the fragment of its address. Controls change it, and render() follows it.

const address = {
  onChange: null,

  // An absent key is ''.
  get(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key) || '';
  },

  with(changes) {
    const state = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) {
      if (value)
        state.set(key, value);
      else
        state.delete(key);
    }
    return `#${state}`;
  },

  // `amends` replaces the last step of the history, as each further letter of a search does.
  set(changes, amends = false) {
    const fragment = this.with(changes);
    if (fragment !== (location.hash || '#'))
      history[amends ? 'replaceState' : 'pushState'](null, '', fragment);
    this.onChange();
  },

  // A span of time is FROM-TO in the address, in milliseconds since the epoch. Absent, it is null.
  getSpan(key) {
    const match = /^(\d{1,14})-(\d{1,14})$/.exec(this.get(key));
    return match && +match[1] < +match[2] ? [+match[1], +match[2]] : null;
  },
};
