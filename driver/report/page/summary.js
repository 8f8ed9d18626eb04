// The first view: whether the graph fits, how fast it would run, why, and what to try.

const {
    data, entities, html, format, addView, mention, choosable, diagnosticList, limits, enclosing,
} = window.report;
const { summary } = data;
const { device } = summary;
const { loads, slowest, nameOf, describeLoad } = limits;

const LISTED_LOADS = 8, LISTED_CORES = 8, LISTED_WAITS = 3, LISTED_MEMBERS = 4;

const all = (test) => Object.entries(entities).filter(([, entity]) => test(entity));
const fits = "ns" in summary;
const phases = summary.phases ?? [];
const failed = data.diagnostics.some((diagnostic) => diagnostic.error);

function table(name, heads, rows) {
    return html("table", { class: name },
        html("thead", {}, html("tr", {}, heads.map((head) => html("th", {}, head)))),
        html("tbody", {}, rows));
}

function verdict() {
    if (!summary.scheduled) return ["Cannot run", "The graph is at fault, whatever the device."];
    if (!fits) return [`Does not fit ${device.name}`, "The errors say which limit is in the way."];
    const nodes = all((entity) => entity.kind === "node" && !entity.isRouter).length;
    const cores = summary.cores.length;
    const used = `${format.counted(nodes, "node")} on `;
    if (phases.length)
        return [`Fits ${device.name}, in ${phases.length} phases`,
            `${used}its ${device.cores} cores, by turns. The array is reconfigured for each `
            + "phase, in every iteration."];
    if (device.boundless)
        return [`Fits ${device.name}`, `${used}${format.counted(cores, "core")}. This device has `
            + "no limits; --device chooses a real part."];
    return [`Fits ${device.name}`, `${used}${cores} of its ${device.cores} cores.`];
}

function figures() {
    const figure = (value, label) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
    const perSecond = 1e9 / summary.ns, dispatch = summary.callNs - summary.latencyNs;
    const traffic = (role) => {
        const bytes = all((entity) => entity.role === role && !entity.isStream)
            .reduce((sum, [, b]) => sum + b.bytes, 0);
        return bytes > 0 && figure(format.rate(bytes * perSecond, "B/s"), `of ${role}`);
    };
    return [
        html("dl", { class: "figures" },
            figure(format.time(summary.ns), "for each iteration"),
            figure(format.time(summary.callNs), "for a single call"),
            traffic("input"), traffic("output")),
        html("p", { class: "note", id: "call" },
            `That is ${format.count(Number(perSecond.toPrecision(3)))} iterations a second, if `
            + "they follow each other without a gap. One alone takes ",
            format.time(summary.latencyNs),
            dispatch > 0 && `, and the host needs ${format.time(dispatch)} more to dispatch it`,
            ".", summary.copyNs > 0
                && ` The CPU spends ${format.time(summary.copyNs)} of each on copies.`),
        html("p", { class: "note" }, `An estimate for ${device.name} at ${device.gigahertz} GHz, `
            + "from a simulation. It says nothing about the app's speed on a CPU.",
        summary.approximate && " It is rougher than usual: some rates depend on the data, or the "
            + "run was too long to simulate to its end."),
    ];
}

function loadRow(load) {
    const share = load.cycles / loads[0].cycles;
    const row = html("tr", { class: slowest.includes(load) && "slowest" },
        html("td", {}, html("code", {}, load.name)),
        html("td", { class: "note" }, load.kind,
            phases.length > 0 && load.kind !== "phases" && ` in phase ${load.phase + 1}`),
        html("td", { class: "bar" }, html("div", { style: `width: ${100 * share}%` })),
        html("td", { class: "number" }, format.time(load.cycles / device.gigahertz)));
    return choosable(row, load.id);
}

function bottleneck() {
    const [first] = loads;
    const next = loads[slowest.length];
    const others = slowest.length - 1;
    return [
        html("h2", {}, "The bottleneck"),
        html("p", { id: "bottleneck" }, nameOf(first), `: ${describeLoad(first)}.`,
            first.guessed && " That is a guess: it is written in C, or a loop's trips vary.",
            others > 0 && !phases.length && ` ${format.counted(others, "other")} `
                + `${others > 1 ? "take" : "takes"} as long, and must get faster with it.`,
            next && [" Next comes ", nameOf(next),
                `, at ${format.percent(next.cycles / first.cycles)} of that time.`]),
        table("loads", ["Name", "Kind", "Busy in each iteration", ""],
            loads.slice(0, LISTED_LOADS).map(loadRow)),
        loads.length > LISTED_LOADS && html("p", { class: "note" },
            `The slowest ${LISTED_LOADS} of ${format.count(loads.length)}.`),
        html("h2", {}, "What to try"),
        html("ol", { id: "advice" }, limits.advice().map(([kind, title, reason]) =>
            html("li", { "data-kind": kind }, html("b", {}, title), html("p", {}, reason)))),
    ];
}

function coreRow(core) {
    const { ns } = phases[core.phase] ?? summary;
    const share = (cycles) => format.percent(cycles / device.gigahertz / ns);
    const waits = core.waits.toSorted((a, b) => b.cycles - a.cycles).slice(0, LISTED_WAITS);
    return html("tr", {},
        html("td", {}, core.nodes.map((id, i) => [i > 0 && ", ", mention(id)])),
        html("td", { class: "number" }, share(core.busy)),
        html("td", {}, waits.map((wait, i) => [i > 0 && "; ",
            `${share(wait.cycles)} for ${wait.forRoom ? "room" : "data"} at `, mention(wait.id)])));
}

function cores() {
    const rows = summary.cores.toSorted((a, b) => b.busy - a.busy).map(coreRow);
    const heads = ["Nodes", "Busy", "Waits"], rest = rows.slice(LISTED_CORES);
    return rows.length > 0 && [html("h2", {}, "Each core's time"),
        table("cores", heads, rows.slice(0, LISTED_CORES)),
        rest.length > 0 && html("details", {},
            html("summary", {}, `${format.count(rest.length)} more`), table("cores", heads, rest))];
}

// The inner graphs and nodes of the top graph that a phase has a part of.
function members(cores) {
    const outermost = (id) => enclosing(id).at(-1) ?? id;
    const ids = [...new Set(cores.flatMap(({ nodes }) => nodes).map(outermost))];
    return [ids.slice(0, LISTED_MEMBERS).map((id, i) => [i > 0 && ", ", mention(id)]),
        ids.length > LISTED_MEMBERS && ` and ${format.count(ids.length - LISTED_MEMBERS)} more`];
}

function phaseTable() {
    const coresOf = Map.groupBy(summary.cores, (core) => core.phase);
    const limitOf = Map.groupBy(loads, ({ kind, phase }) => kind !== "phases" && phase);
    const row = (phase, i) => html("tr", {},
        html("td", {}, i + 1),
        html("td", {}, members(coresOf.get(i) ?? [])),
        html("td", {}, coresOf.get(i)?.length ?? 0),
        html("td", {}, format.time(phase.loadNs)),
        html("td", {}, format.time(phase.ns)),
        html("td", {}, limitOf.get(i)?.map(nameOf)));
    return phases.length > 0 && [html("h2", {}, "Phases"),
        table("phases", ["", "Has", "Cores", "Loading", "Running", "Limited by"], phases.map(row))];
}

function parts() {
    const row = (part) => html("tr", {},
        html("td", { title: part.description }, html("code", {}, part.name)),
        html("td", {}, part.phases > 1 ? `in ${part.phases} phases` : part.phases ? "yes" : "no"),
        "ns" in part ? html("td", {}, `${format.time(part.ns)} for each iteration, `
            + `${format.time(part.callNs)} for a call`)
            : html("td", { class: "note" }, part.refusal ?? "See above."));
    return [html("h2", {}, "On each part"),
        table("parts", ["--device", "Fits", "Estimate, or what is in the way"],
            summary.parts.map(row))];
}

function ports() {
    const words = { input: "in", output: "out", exposed: "param" };
    const rows = all((entity) => entity.role in words).map(([id, port]) => html("tr", {},
        html("td", { class: "note" }, words[port.role]),
        html("td", {}, mention(id)),
        html("td", {}, html("code", {}, port.type)),
        html("td", { class: "doc" }, port.doc)));
    return rows.length > 0
        && [html("h2", {}, "Ports and parameters"), html("table", { class: "ports" }, rows)];
}

function draw(panel) {
    const [headline, detail] = verdict();
    panel.append(html("div", {},
        html("h2", { id: "verdict", class: failed ? "bad" : "good" }, headline,
            fits && failed && ", but has errors"),
        html("p", { class: "note" }, detail),
        summary.doc && html("p", { class: "doc" }, summary.doc),
        diagnosticList(),
        summary.ns > 0 && [figures(), bottleneck(), phaseTable(), cores()],
        summary.parts.length > 0 && parts(),
        ports()));
}

const file = data.sources[0].path.split("/").at(-1);
document.title = `${file}: aiec report`;
document.getElementById("title").append(file,
    html("small", {}, `${summary.name} on ${device.name}`));
addView({ name: "summary", title: "Summary", draw });
