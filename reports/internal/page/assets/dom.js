// Users' text enters the page only as text nodes and attribute values, through these builders.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value || value === 0) element.setAttribute(name, value === true ? '' : value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const classes = (...names) => names.filter(Boolean).join(' ');

function refill(element, ...children) {
  element.replaceChildren();
  fill(element, null, children);
}

// A box that scrolls takes the focus, so that the keyboard can scroll it.
const scroller = (label, ...children) => h('div', {class: 'scroll', tabindex: 0, role: 'group', 'aria-label': label}, children);

function table(head, rows, attributes) {
  return h('table', attributes,
    h('thead', null, h('tr', null, head.map(text => h('th', {scope: 'col'}, text)))),
    h('tbody', null, rows.map(([first, ...rest]) => h('tr', null, h('th', {scope: 'row'}, first), rest.map(cell => h('td', null, cell))))));
}

const definitions = pairs => h('dl', null, pairs.filter(([, value]) => value).map(([label, value]) => [h('dt', null, label), h('dd', null, value)]));

const quotations = evidence => (evidence ?? []).map(e => h('div', {class: 'evidence'},
  h('h4', null, e.heading), e.lines && h('pre', {class: 'log quote', tabindex: 0}, e.lines.join('\n'))));

function command(text) {
  // A word is kept whole, so that a line never ends in the middle of a flag.
  const code = h('pre', {tabindex: 0}, text.split(/(\s+)/).map((part, i) => i % 2 ? part : h('span', null, part)));
  const copy = async ({target}) => {
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = 'Copied';
    } catch {
      getSelection().selectAllChildren(code);
      target.textContent = 'Selected';
    }
  };
  return h('div', {class: 'command'}, code, h('button', {type: 'button', click: copy}, 'Copy'));
}

const number = n => Math.round(n).toLocaleString('en-US');
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
const spaced = name => name.replaceAll('_', ' ');
const tone = mark => ({'✓': 'good', '✗': 'bad', '≠': 'bad', '?': 'unsure', '!': 'unsure', '◐': 'unsure'})[mark] ?? 'faint';

function duration(ns) {
  if (ns === 0) return '0 ms';
  if (ns < 1e7) return `${(ns / 1e6).toFixed(1)} ms`;
  return ns < 1e9 ? `${Math.floor(ns / 1e6)} ms` : `${(ns / 1e9).toFixed(1)} s`;
}

// These ids are scenario.NoLeader, trace.Clients and scenario.FirstControllerID.
const NO_LEADER = -1, CLIENTS = -2, FIRST_CONTROLLER = 9991;

// controllers has the dedicated ones of the run on view. In another run, a broker may have the id of c4 or c5.
let controllers = new Set();

function nodeName(id) {
  if (id === NO_LEADER) return 'none';
  if (id === CLIENTS) return 'clients';
  return controllers.has(id) ? `c${id - FIRST_CONTROLLER + 1}` : `${id}`;
}

const nodeList = ids => `[${(ids ?? []).map(nodeName).join(', ')}]`;
const has = (ids, id) => (ids ?? []).includes(id);
const partitionName = p => `${p.topic}-${p.partition}`;
const shownPicture = step => step?.observed ?? step?.predicted;

// The address holds all that is on view: #run=ID&step=N&partition=NAME&embed&theme=dark
const route = () => new URLSearchParams(location.hash.slice(1));

function address(changes) {
  const next = route();
  next.delete('all');
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) next.delete(name);
    else next.set(name, value);
  }
  return `#${next}`.replace(/=(&|$)/g, '$1');
}

async function unpack(template) {
  const bytes = Uint8Array.from(atob(template.content.textContent), c => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}
