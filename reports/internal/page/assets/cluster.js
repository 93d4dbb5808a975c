// One picture of the cluster: its brokers by rack, each with its log of one partition.

const findPartition = (picture, name) => picture?.partitions?.find(p => partitionName(p) === name);
const isCut = fault => fault.requests?.cut || fault.responses?.cut;

function role(p, id) {
  if (p.leader === id) return 'leader';
  if (has(p.isr, id)) return 'isr';
  if (has(p.elr, id)) return 'elr';
  return has(p.replicas, id) ? 'out' : '';
}

const roleNames = {leader: '★ leader', isr: 'in ISR', elr: 'in ELR', out: 'out of ISR'};

function byRack(nodes) {
  const racks = new Map();
  for (const node of (nodes ?? []).filter(n => n.broker)) racks.set(node.rack ?? '', [...racks.get(node.rack ?? '') ?? [], node]);
  return [...racks].sort(([a], [b]) => a.localeCompare(b));
}

function nodeStates(node, {nodes, faults}) {
  const opened = (faults ?? []).filter(f => f.from === node.id), others = nodes.filter(other => other.controller && other.id !== node.id);
  const states = [];
  if (node.process !== 'up') states.push(node.process);
  if (node.fenced) states.push('fenced');
  if (node.failed_disks) states.push(`disk ${node.failed_disks.join(', ')} failed`);
  if (others.length > 0 && others.every(other => opened.some(f => isCut(f) && f.to === other.id && f.traffic === 'controller'))) states.push('cut off');
  else if (opened.some(isCut)) states.push('link cut');
  else if (opened.some(f => f.requests || f.responses)) states.push('slow');
  return states;
}

// faultLines merges the links that one source has with the same fault.
function faultLines(faults) {
  const lines = new Map();
  for (const f of faults ?? []) {
    const effects = [];
    if (f.requests?.cut && f.responses?.cut) effects.push('cut');
    else if (isCut(f)) effects.push(f.requests?.cut ? 'requests cut' : 'responses cut');
    const delay = (f.requests?.latency ?? 0) + (f.responses?.latency ?? 0), bandwidth = f.requests?.bandwidth ?? f.responses?.bandwidth;
    if (delay) effects.push(`${duration(delay)} slower`);
    if (bandwidth) effects.push(`${number(bandwidth)} B/s`);
    if (f.drop_acks) effects.push('acks dropped');
    const what = `${f.traffic} ${effects.join(', ') || 'jitter'}`, key = `${f.from} ${what}`;
    lines.set(key, {from: f.from, what, to: [...lines.get(key)?.to ?? [], f.to]});
  }
  const merged = new Map();
  for (const line of lines.values()) {
    const key = `${line.to.map(nodeName).join(', ')}: ${line.what}`;
    merged.set(key, [...merged.get(key) ?? [], nodeName(line.from)]);
  }
  return [...merged].map(([rest, from]) => `${from.join(', ')} → ${rest}`);
}

// logColumns cuts the offsets wherever any log, high watermark or further offset does, so that both pictures
// share one scale. A short run of records gets a column each, and a long one a single column.
// Beyond the limit, the oldest columns are folded, apart from those that begin at an offset which has come to harm.
function logColumns(partitions, offsets, harmed, limit) {
  const cuts = new Set([0, ...offsets, ...harmed.flatMap(offset => [offset, offset + 1])]);
  for (const p of partitions) {
    if (p?.hw !== undefined) cuts.add(p.hw).add(heldBackAt(p) ?? 0);
    for (const replica of p?.logs ?? []) {
      cuts.add(replica.leo).add(replica.start ?? 0);
      for (const span of replica.log ?? []) cuts.add(span.offset).add(span.offset + span.count);
    }
  }
  const edges = [...cuts].sort((a, b) => a - b), columns = [];
  for (let i = 1; i < edges.length; i++) {
    const from = edges[i - 1], to = edges[i];
    if (edges.at(-1) > limit && to - from > 3) columns.push({from, to});
    else for (let at = from; at < to; at++) columns.push({from: at, to: at + 1});
  }
  if (columns.length <= limit) return columns;
  const wanted = columns.filter(column => harmed.includes(column.from)).slice(0, Math.floor(limit / 2) - 1);
  const kept = new Set([...wanted, ...columns.slice(wanted.length + (wanted.length ? 2 : 1) - limit || -1)]), shown = [];
  for (const column of columns) {
    if (kept.has(column)) shown.push(column);
    else if (shown.at(-1)?.folded) shown.at(-1).to = column.to;
    else shown.push({...column, folded: true});
  }
  return shown;
}

const compact = n => n.toLocaleString('en-US', {notation: 'compact', maximumSignificantDigits: 3});

const spanAt = (replica, offset) => replica?.log?.find(s => s.offset <= offset && offset < s.offset + s.count);

const goneRecord = (sign, title, differs) => h('span', {class: classes('record gone', differs && 'differs'), title}, h('b', null, sign));

function record(run, p, replica, column, cuts) {
  const to = Math.min(column.to, replica.leo), cut = cuts.find(c => c.node === replica.node && c.kept <= column.from && column.from < c.end);
  if (to <= column.from) return cut && goneRecord('⚡', `${offsetRange(column.from, column.to)}: taken by the power cut`);
  const range = offsetRange(column.from, to), span = spanAt(replica, column.from);
  if (column.folded) return h('span', {class: 'record', title: range}, h('b', null, '…'));
  if (column.from < replica.start) return goneRecord('del', `${range}: deleted, below the log's start`);
  if (!span) {
    const keptBy = p.logs.filter(other => spanAt(other, column.from) && column.from >= (other.start ?? 0)).map(other => other.node);
    return goneRecord('∅', `${range}: removed by compaction or retention${keptBy.length ? `, but still on broker ${keptBy.join(', ')}` : ''}`, keptBy.length > 0);
  }
  // A merged span holds the writes of several steps, so the first step's values do not say what is where.
  const values = span.through ? [] : run.steps[span.step]?.values ?? [];
  const outcome = outcomeOf(p, replica, span);
  const value = span.marker ? {commit: 'C', abort: 'A'}[span.marker] : to - column.from > 1 ? `×${compact(to - column.from)}` : values[column.from - span.offset] ?? '•';
  const writers = span.through ? `, written in steps ${span.step} to ${span.through}` : '';
  const leaders = spanAt(p.logs.find(log => log.node === p.leader), column.from);
  const doomed = leaders && leaders.epoch !== span.epoch, above = p.hw !== undefined && column.from >= p.hw;
  return h('span', {
    class: classes('record', `epoch${span.epoch % 6}`, (above || doomed) && 'above', span.marker && 'marker', outcome),
    title: `${span.marker ? `${span.marker} marker` : value}: ${range}, epoch ${span.epoch}${outcome ? `, ${outcome}` : ''}${writers}${doomed ? ', not what the leader has there, so it will be cut' : above ? ', above the high watermark' : ''}`,
  }, h('b', null, value), h('small', null, `e${span.epoch}${outcomeSigns[outcome] ?? ''}`));
}

// strip lays one cell in each column, and draws the high watermark and a lower LSO on the edges where they are.
function strip(columns, p, cell) {
  const edge = offset => classes(offset === p.hw && 'hw', offset === heldBackAt(p) && 'lso');
  return h('div', {class: classes('strip', edge(0))}, columns.map(column => h('span', {class: classes('slot', edge(column.to))}, cell(column))));
}

// ownVersion is a node's version in a run where not all nodes always have the same.
const ownVersion = (run, node) => run.mixed && node.kafka;

// quorumPart is what a controller is in the quorum, which a prediction does not say.
function quorumPart(node, picture) {
  if (!picture.observed) return 'controller';
  if (node.active) return 'active controller';
  if (node.stale) return 'still acts as the active one';
  return node.observer ? 'observer' : picture.nodes.filter(other => other.controller).length > 1 ? 'voter' : 'controller';
}

function controllerRow(run, node, picture) {
  const states = nodeStates(node, picture);
  return h('li', {class: 'controller'}, h('b', null, `Controller ${nodeName(node.id)} `),
    h('span', {class: classes('state', states.length && 'off')}, states.join(', ') || 'up'),
    h('span', {class: classes('role', node.active ? 'leader' : node.observer || node.stale ? 'out' : 'isr')}, quorumPart(node, picture)),
    ownVersion(run, node) && h('span', {class: 'state'}, node.kafka));
}

function brokerRow(run, node, picture, p, columns, twin, cuts) {
  const replica = p?.logs?.find(log => log.node === node.id), other = twin?.logs?.find(log => log.node === node.id);
  const part = p ? role(p, node.id) : '', states = nodeStates(node, picture);
  const differs = twin && p && (role(twin, node.id) !== part || replica && other && replica.leo !== other.leo);
  const badge = state => h('span', {class: classes('state', state !== 'up' && 'off')}, state);
  return h('div', {class: classes('broker', node.process, differs && 'differs', p && !part && 'bystander')},
    h('div', {class: 'who'},
      h('span', {class: 'name'}, h('b', null, differs && h('span', {class: 'bad'}, '≠ '), `Broker ${node.id}`), ' ', badge(states[0] ?? 'up')),
      part && h('span', {class: `role ${part}`}, roleNames[part]),
      states.slice(1).map(badge),
      [has(p?.adding, node.id) && 'adding', has(p?.removing, node.id) && 'removing', replica?.stale_leader && 'still acts as leader',
        node.controller && quorumPart(node, picture), ownVersion(run, node)].filter(Boolean).map(text => h('span', {class: 'state'}, text))),
    p?.logs && strip(columns, p, column => replica && record(run, p, replica, column, cuts)),
    replica && h('span', {class: 'leo', title: 'Log end offset'}, number(replica.leo)));
}

function partitionLine(p, twin) {
  const item = (label, value) => {
    const differs = twin && value(p) !== undefined && value(twin) !== undefined && value(p) !== value(twin);
    return h('span', {class: classes(differs && 'differs')}, h('small', null, differs && '≠ ', label), h('b', null, value(p) ?? '?'));
  };
  return h('div', {class: 'figures'},
    item('leader', q => nodeName(q.leader)), item('epoch', q => q.epoch), item('ISR', q => nodeList(q.isr)),
    (p.elr || twin?.elr) && item('ELR', q => nodeList(q.elr)),
    item('min ISR', q => q.min_isr), item('high watermark', q => q.hw === undefined ? undefined : number(q.hw)),
    (heldBackAt(p) ?? heldBackAt(twin)) !== undefined && item('LSO', q => q.lso === undefined ? undefined : number(q.lso)));
}

const stateLine = p => [`leader ${nodeName(p.leader)}`, `epoch ${p.epoch}`, `ISR ${nodeList(p.isr)}`, p.elr && `ELR ${nodeList(p.elr)}`,
  `replicas ${nodeList(p.replicas)}`, p.result && `result ${p.result}`].filter(Boolean).join(', ');

const resultChip = result => ['ok', 'sent'].includes(result) ? h('span', {class: 'chip good'}, result) : h('span', {class: 'chip unsure'}, result);

// clusterPicture marks what differs from twin, which is the other side's partition in a step that diverges.
function clusterPicture(run, {title, picture, name, columns, twin, absent, losses = {rows: [], cuts: []}}) {
  if (!picture) return h('div', {class: 'picture'}, h('h4', null, title), h('p', {class: 'faint'}, absent));
  const p = findPartition(picture, name), results = p?.result ? [p.result] : picture.results ?? [];
  const hwLabel = h('i', null, `HW ${number(p?.hw ?? 0)}`);
  return h('div', {class: 'picture', style: `--columns: ${Math.max(columns.length, 1)}`},
    h('h4', null, title, results.map(resultChip)),
    p && partitionLine(p, twin),
    p?.logs && h('div', {class: 'broker ruler', 'aria-hidden': 'true'}, h('span'),
      fill(strip(columns, p, column => column.to === p.hw && hwLabel), null, [p.hw === 0 && hwLabel]), h('span', {class: 'leo'}, 'end')),
    byRack(picture.nodes).map(([rack, nodes]) => h('div', {class: 'rack'},
      rack && h('div', {class: 'broker'}, h('small', {class: 'faint'}, `Rack ${rack}`), p?.logs && strip(columns, p, () => null)),
      nodes.map(node => brokerRow(run, node, picture, p, columns, twin, losses.cuts)))),
    p?.logs && losses.rows.map(row => lossRow(row, p, columns)),
    p?.logs && pointers(picture, p, columns),
    coordinatorList(picture),
    h('ul', {class: 'plain remarks'},
      (picture.outages ?? []).map(line => h('li', {class: 'bad'}, line)),
      (picture.nodes ?? []).filter(node => !node.broker).map(node => controllerRow(run, node, picture)),
      faultLines(picture.faults).map(line => h('li', {class: 'unsure'}, `✂ ${line}`)),
      p && !p.logs && h('li', {class: 'faint'}, 'The logs are not known at this step.'),
      p?.choices > 1 && h('li', {class: 'faint'}, `One of ${number(p.choices)} states that the model allows.`),
      (p?.alternatives ?? []).map(other => h('li', {class: 'unsure alternative'}, `Or: ${stateLine(other)}`))));
}
