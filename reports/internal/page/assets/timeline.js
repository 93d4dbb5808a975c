// The run on the real clock: one lane for each node, replica, kind of write and load.

// stretches turns changes, each of which holds until the next, into intervals of one value.
function stretches(changes, end, value) {
  const found = [];
  changes.forEach((change, i) => {
    const to = changes[i + 1]?.at ?? end, v = value(change);
    if (found.at(-1)?.value === v) found.at(-1).to = to;
    else found.push({from: change.at, to, value: v});
  });
  return found.filter(stretch => stretch.value);
}

function createChart(line, width) {
  const left = width < 560 ? 74 : 120, right = width - 12, length = Math.max(line.to - line.from, 1);
  const chart = {
    left, right, length, y: 0, parts: [],
    x: at => left + (right - left) * Math.max(0, Math.min(1, (at - line.from) / length)),
    group(title) {
      chart.y += 26;
      chart.parts.push(svg('text', {class: 'group', x: 0, y: chart.y - 6}, title));
    },
    lane(label, height, draw) {
      const room = Math.floor(left / 6.6);
      chart.parts.push(svg('text', {class: 'label', x: 0, y: chart.y + 13}, label.length > room ? `${label.slice(0, room - 1)}…` : label), draw(chart.y, height));
      chart.y += height + 3;
    },
    bars(label, list, style, text = value => value) {
      chart.lane(label, 18, (y, height) => list.filter(s => s.to > line.from).map(s => {
        const x = chart.x(s.from), w = Math.max(chart.x(s.to) - x, 1.5), words = text(s.value), room = Math.floor((w - 6) / 6.2);
        return svg('g', {class: `bar ${style(s.value)}`},
          svg('title', null, `${words}: from ${duration(Math.max(0, s.from - line.from))} for ${duration(s.to - Math.max(s.from, line.from))}`),
          svg('rect', {x, y, width: w, height, rx: 2}),
          room >= Math.min(words.length, 8) && svg('text', {x: x + 4, y: y + 13}, words.length > room ? `${words.slice(0, room - 1)}…` : words));
      }));
    },
    // plot calls draw with the height of a value, under a scale that reaches top.
    plot(label, top, topText, draw) {
      chart.lane(label, 56, (y, height) => [
        svg('line', {class: 'rule', x1: left, x2: right, y1: y + height, y2: y + height}),
        svg('text', {class: 'label scale', x: 0, y: y + 28}, `0 to ${topText}`),
        draw(value => y + height - (height - 6) * value / (top || 1)),
      ]);
    },
  };
  return chart;
}

function partitionLanes(chart, line, name) {
  const history = line.partitions[name];
  if (!history) return;
  chart.group(`Partition ${name}`);
  const ids = [...new Set(history.changes.flatMap(change => change.replicas ?? []))].sort((a, b) => a - b);
  for (const id of ids) chart.bars(`replica ${id}`, stretches(history.changes, line.to, change => role(change, id)), part => part, part => roleNames[part]);
  const writes = (line.writes ?? []).filter(write => write.partition === name);
  if (writes.length > 0) {
    chart.lane('writes', 20, y => writes.map(write => {
      const accepted = ['ok', 'sent'].includes(write.result), x = chart.x(write.to);
      return svg('g', {class: accepted ? 'write accepted' : 'write refused'},
        svg('title', null, `Step ${write.step}: ${write.result} after ${duration(write.to - write.from)}`),
        svg('line', {x1: chart.x(write.from), x2: x, y1: y + 11, y2: y + 11}),
        svg('text', {x, y: y + 16}, accepted ? '✓' : '✗'));
    }));
  }
  const probes = history.offsets ?? [], top = Math.max(0, ...probes.map(probe => probe.leo));
  if (top === 0) return;
  const series = probes.some(probe => probe.lso < probe.hw) ? ['leo', 'lso', 'hw'] : ['leo', 'hw'];
  chart.plot('offsets', top, compact(top), y => series.map(key => svg('g', {class: `series ${key}`},
    svg('path', {d: probes.map((probe, i) => i ? `H${chart.x(probe.at)}V${y(probe[key])}` : `M${chart.x(probe.at)} ${y(probe[key])}`).join('')}),
    probes.map(probe => svg('circle', {cx: chart.x(probe.at), cy: y(probe[key]), r: key === 'leo' ? 4.5 : 2.5},
      svg('title', null, `High watermark ${number(probe.hw)}, log end ${number(probe.leo)}${probe.lso < probe.hw ? `, last stable offset ${number(probe.lso)}` : ''}`))))));
}

// shortPartitions counts, at each change, the partitions that lack a leader or an in-sync replica.
function shortPartitions(line) {
  const changes = Object.entries(line.partitions).flatMap(([name, p]) => p.changes.map(change => ({name, ...change}))).sort((a, b) => a.at - b.at);
  const short = new Set();
  return changes.map(change => {
    if (change.leader === NO_LEADER || (change.isr ?? []).length < change.replicas.length) short.add(change.name);
    else short.delete(change.name);
    return {at: change.at, n: short.size};
  });
}

// writerLanes draws the outcomes of a load or a client over time.
function writerLanes(chart, title, load) {
  const slices = load.series ?? [];
  if (slices.length === 0) return;
  chart.group(title);
  const gaps = slices.slice(1).map((slice, i) => slice.at - slices[i].at);
  const span = Math.max(1, gaps.length ? Math.min(...gaps) : load.to - load.from);
  // Slices are merged until each is wide enough to see.
  const bin = span * Math.max(1, Math.ceil(4 * chart.length / (chart.right - chart.left) / span)), bins = new Map();
  for (const slice of slices) {
    const at = slices[0].at + Math.floor((slice.at - slices[0].at + span / 2) / bin) * bin;
    const sum = bins.get(at) ?? {at, acknowledged: 0, failed: 0, latency: 0};
    sum.acknowledged += slice.acknowledged ?? 0;
    sum.failed += (slice.refused ?? 0) + (slice.unknown ?? 0);
    sum.latency = Math.max(sum.latency, slice.max_latency ?? 0);
    bins.set(at, sum);
  }
  const columns = (label, key, style, spell) => {
    const top = Math.max(...[...bins.values()].map(sum => sum[key]));
    if (top === 0) return;
    chart.plot(label, top, spell(top), y => [...bins.values()].filter(sum => sum[key] > 0).map(sum => svg('rect', {
      class: style, x: chart.x(sum.at), width: Math.max(1, chart.x(sum.at + bin) - chart.x(sum.at) - 0.5),
      y: Math.min(y(sum[key]), y(0) - 1), height: Math.max(1, y(0) - y(sum[key])),
    }, svg('title', null, `${label}: ${spell(sum[key])}`))));
  };
  const rate = n => `${compact(n * 1e9 / bin)}/s`;
  columns(load.results?.sent ? 'sent' : 'acked', 'acknowledged', 'acknowledged', rate);
  columns('failed', 'failed', 'refused', rate);
  columns('latency', 'latency', 'latency', duration);
}

const CLIENT_LANES = 20;

function clientLanes(chart, client) {
  const title = `Client ${client.name || '(no id)'}`;
  if (client.series?.length) writerLanes(chart, title, client);
  else chart.group(title);
  chart.bars('connected', [{from: client.from, to: client.to, value: client.library || 'active'}], () => 'up');
  if (client.runs) chart.bars('findings', client.runs.map(run => ({from: run.from, to: run.to, value: `${number(run.records)} ${run.kind}`})), () => 'down');
}

function timeAxis(chart, line) {
  const rough = chart.length / Math.max(2, (chart.right - chart.left) / 90), unit = 10 ** Math.floor(Math.log10(rough));
  const every = [1, 2, 5, 10].map(n => n * unit).find(n => n >= rough), ticks = [];
  for (let at = 0; at <= chart.length; at += every) {
    ticks.push(svg('text', {class: 'mark tick', x: Math.min(chart.x(line.from + at), chart.right - 8), y: chart.y + 16},
      every < 1e8 ? `${+(at / 1e6).toFixed(3)} ms` : `${+(at / 1e9).toFixed(1)} s`));
  }
  return ticks;
}

function timelineChart(run, current, name, width) {
  const line = run.timeline, chart = createChart(line, width);
  chart.y = 24;
  chart.group('Nodes');
  for (const node of line.nodes ?? []) chart.bars(`node ${nodeName(node.id)}`, stretches(node.changes, line.to, change => change.state), state => state.replace(',', ''));
  if (line.faults) chart.bars('link faults', stretches(line.faults, line.to, change => faultLines(change.faults).join('; ')), () => 'paused');
  if (line.stalls?.some(stall => stall.to > line.from)) chart.bars('stalls', line.stalls.map(stall => ({...stall, value: 'machine stalled'})), () => 'down');
  if (line.quorum?.length > 1) {
    chart.group('Quorum');
    const styles = {leader: 'leader', voter: 'isr', observer: 'out'};
    for (const node of line.quorum) chart.bars(nodeName(node.id), stretches(node.changes, line.to, change => change.state), part => styles[part]);
  }
  if (Object.keys(line.partitions).length > 1) {
    const counts = shortPartitions(line), top = counts.reduce((most, change) => Math.max(most, change.n), 0);
    if (top > 0) {
      chart.group('Partitions not in sync');
      chart.plot('count', top, number(top), y => svg('path', {
        class: 'area', d: `M${chart.left} ${y(0)}${counts.map(change => `H${chart.x(change.at)}V${y(change.n)}`).join('')}H${chart.right}V${y(0)}Z`,
      }));
    }
  }
  partitionLanes(chart, line, name);
  for (const load of run.audit?.loads ?? []) writerLanes(chart, `Load ${load.name}${run.load_setups?.[load.name] ? ` (${run.load_setups[load.name]})` : ''}`, load);
  for (const client of run.audit?.clients?.slice(0, CLIENT_LANES) ?? []) clientLanes(chart, client);

  let free = 0;
  const selected = run.steps[current], numbers = [];
  const bands = run.steps.filter(step => step.number > 0 && step.to > step.from).map(step => {
    const x = chart.x(step.from), w = Math.max(chart.x(step.to) - x, 2);
    // Short steps crowd together, and the current one has the first right to its number.
    const room = 5 + 7 * `${step.number}`.length, crowded = x < free || step.number < current && chart.x(selected.from) - x < room;
    if (step.number === current || !crowded) {
      numbers.push(svg('text', {class: classes('numeral', step.number === current && 'group'), x: Math.min(x + 2, width - room), y: 14}, step.number));
      free = x + room;
    }
    return svg('a', {href: address({step: step.number}), tabindex: -1, class: classes('band', step.number === current && 'chosen', step.number % 2 && 'odd')},
      svg('title', null, `Step ${step.number}: ${step.text}`),
      svg('rect', {x, y: 0, width: w, height: chart.y}));
  });
  const at = run.divergence && chart.x(run.divergence.at), flip = at > width - 110;
  return svg('svg', {width, height: chart.y + 22, role: 'img', 'aria-label': 'Timeline. The step player gives the same states step by step.'},
    svg('text', {class: 'group', x: 0, y: 14}, 'Steps'), bands, numbers, chart.parts, timeAxis(chart, line),
    run.divergence && svg('g', {class: 'diverged'},
      svg('line', {x1: at, x2: at, y1: 20, y2: chart.y}),
      svg('text', {x: at + (flip ? -5 : 5), y: 36, 'text-anchor': flip ? 'end' : 'start'}, '≠ divergence')));
}

function incidentTable(run) {
  const faint = text => h('span', {class: 'faint'}, text);
  const time = (ns, otherwise) => ns === undefined ? faint(otherwise) : duration(ns);
  return run.timeline.incidents && [
    scroller('Reaction times', table(['Fault', 'Detect', 'Elect', 'Recover'], run.timeline.incidents.map(incident => [
      stepLink(run, incident.step, `${incident.step}. ${incident.fault ?? run.steps[incident.step]?.text}`),
      time(incident.detect, 'no reaction'),
      time(incident.elect, incident.led ? 'no new leader' : 'not needed'),
      time(incident.recover, !incident.repaired ? 'not repaired' : incident.dropped ? 'not back in the ISR' : 'not needed'),
    ]), {id: 'incidents'})),
    h('p', {class: 'legend'}, 'Detect: from the fault to the first fence or ISR shrink. Elect: from the fault to the last new leader. ',
      'Recover: from the repair to the last return to an ISR. ',
      run.setup.settings?.['broker.session.timeout.ms'] && h('b', null, 'This run changed Kafka’s timers, so these are not the times of a default cluster.')),
  ];
}
