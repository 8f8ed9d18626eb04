// What limits the rate, and what to try, from the estimate's loads.
// docs/array/report.md has the rules.

const { data, entities, html, format, mention, enclosing } = window.report;
const { summary } = data;
const { device } = summary;

const NEARLY = 0.98; // loads this close to the greatest are the bottleneck together
const MUCH_OVERHEAD = 0.2;
const MANY_TASKS = 4;

const loads = (summary.loads ?? []).toSorted((a, b) => b.cycles - a.cycles);
// Waits are blamed for the whole period, and for that alone.
const isWait = (load) => ["slots", "feedback"].includes(load.kind);
const slowest = loads.filter((load) =>
    isWait(loads[0]) ? load === loads[0] : load.cycles >= NEARLY * loads[0].cycles);

const code = (text) => html("code", {}, text);
const time = (cycles) => format.time(cycles / device.gigahertz);
const nameOf = (load) => load.id ? mention(load.id, load.name) : code(load.name);
const slowestBut = (kind) => loads.find((load) => load.kind !== kind);
const joined = (parts) => parts.map((part, i) =>
    [i > 0 && (i + 1 < parts.length ? ", " : " and "), part]);

function describeLoad(load) {
    const entity = entities[load.id];
    switch (load.kind) {
    case "core":
        return load.nodes.length > 1
            ? `one core runs ${load.nodes.length} nodes in turn`
            : `its core runs ${format.counted(entity.firings ?? 1, "firing")} of `
                + `${format.counted(load.firing, "cycle")}, with their locks`;
    case "stream":
        return load.packets ? "its packets take turns with others on one link"
            : `one stream carries ${format.bytes(load.bytes)}, at `
                + `${Number((load.bytes / load.cycles).toPrecision(2))} bytes a cycle`;
    case "memory": return `all the streams to and from it carry ${format.bytes(load.bytes)}`;
    case "host":
        return copiesMost(load) ? "the CPU copies data, which no DMA can"
            : mostlyWaits(load) ? "it waits for one transfer to end before it queues the next"
                : "the DMAs wait while it queues their tasks";
    case "slots":
        return load.slots === 1 ? "with one slot, it is filled and emptied in turn"
            : `its writer waits, since its readers hold all ${load.slots} slots`;
    case "phases": return `the array is loaded ${summary.phases.length} times in each iteration`;
    default: return `only ${format.counted(entity.delay, "element")} can be on the way `
        + "round this cycle at once";
    }
}

const copiesMost = (load) => summary.copyNs * device.gigahertz > load.cycles / 2;
const mostlyWaits = (load) => load.busy < load.cycles / 2;

function* coreAdvice(load) {
    const node = entities[load.id];
    if (load.nodes.length > 1) {
        yield ["core", ["Give ", nameOf(load), " a core of its own"],
            ["It shares one with ", format.counted(load.nodes.length - 1, "other node"),
                `, and alone would take ${time(load.firing * node.firings)}. Raise its `,
                code("@ratio"), " or change its ", code("@at"), "."]];
        return;
    }
    if (load.emulated.length)
        yield ["type", [`Avoid ${load.emulated.join(" and ")} in `, nameOf(load)],
            [`The cores of ${device.name} build that arithmetic from other instructions. `,
                "Integers of 8 or 16 bits are the fastest, if their precision is enough."]];
    if (load.overhead >= MUCH_OVERHEAD * load.firing && node.firings > 1)
        yield ["windows", ["Give ", nameOf(load), " larger windows"],
            `Of the ${format.count(load.firing)} cycles of a firing, ${load.overhead} `
            + "go to the call, the locks and the margins. Windows twice as large would save "
            + `about ${time(load.overhead * node.firings / 2)} in each iteration.`];
    const spare = device.cores - summary.cores.filter(({ phase }) => phase === load.phase).length;
    const alike = slowest.filter((other) => other.kind === "core").length;
    const room = device.boundless ? Infinity : 1 + Math.floor(spare / alike);
    const wanted = Math.ceil(load.cycles / (slowestBut("core")?.cycles ?? load.cycles));
    const ways = Math.min(Math.max(wanted, 2), room);
    if (ways < 2)
        yield ["less", ["Make ", nameOf(load), " do less"],
            "Too few cores are free to share its work."];
    else if (load.ordered)
        yield ["chain", ["Split ", nameOf(load), " into a chain of kernels"],
            "It has state or prints, so its firings keep their order, but each stage of a chain "
            + `gets a core. Two equal stages would take ${time(load.cycles / 2)}.`];
    else
        yield ["spread", ["Spread ", nameOf(load), ` over ${ways} nodes`],
            ["Declare an array of nodes with ", code(`for i in 0..${ways}`), ", and give each a "
                + `part of the data. Each would take about ${time(load.cycles / ways)}`,
            device.boundless ? "." : `, and ${device.name} has ${spare} free cores.`]];
}

function* rereadAdvice(id) {
    const source = entities[entities[id]?.source];
    const buffer = entities[source?.owner];
    const reads = buffer?.bytes ? source.volume * entities[id].elementBytes / buffer.bytes : 0;
    if (reads >= 1.5)
        yield ["reread", ["Read ", mention(source.owner), " less often"],
            [mention(id), ` carries ${Number(reads.toPrecision(3))} times as much as the buffer `
                + "holds. Keep a window for several firings with ", code("@every"),
            ", or do more with each one."]];
}

function* narrowAdvice(id) {
    if (entities[id]?.elementBytes >= 4)
        yield ["narrow", ["Send narrower elements on ", mention(id)],
            `A type half as wide as ${entities[id].element} would halve its bytes, if its `
            + "precision is enough."];
}

function* streamAdvice(load) {
    yield* rereadAdvice(load.id);
    const ways = Math.ceil(load.cycles / (slowestBut("stream")?.cycles ?? load.cycles));
    const count = Math.min(Math.max(ways, 2), 4);
    if (load.packets)
        yield ["split", ["Send less with ", nameOf(load)],
            "Packets share one link, so only fewer bytes on it help. Move the busiest of its "
            + "connections to a stream of its own, or join ports so that each has a channel."];
    else
        yield ["split", ["Split ", nameOf(load), ` over ${count} streams`],
            "Each connection has a stream of its own. With a part of the data on each, to ports or "
            + `nodes of their own, they would take ${time(load.cycles / count)}.`];
    yield* narrowAdvice(load.id);
}

function* memoryAdvice(load) {
    yield* rereadAdvice(load.heaviest);
    yield* narrowAdvice(load.heaviest);
    yield ["inside", "Keep data in the array",
        ["More streams or cores can't help. Connect stages to each other, or through a ",
            code("shared"), " buffer, and not through an ", code("external"), " one."]];
}

function* hostAdvice(load) {
    if (copiesMost(load))
        yield ["margin", ["Keep the history of ", load.copied ? mention(load.copied) : "frames",
            " in the array"],
        [`Copying it takes the CPU ${format.time(summary.copyNs)} of each iteration. Shorten the `,
            code("@margin"), ", or put it on the port of the kernel that reads it."]];
    else if (mostlyWaits(load))
        yield ["inside", "Keep data in the array",
            ["What passes through external memory must be all there before the host has it read "
                + "back. Connect stages to each other, or through a ", code("shared"),
            " buffer that fits a memory tile."]];
    else if (load.tasks > MANY_TASKS)
        yield ["tasks", ["Move ", mention(entities[load.busiest].connection), " in longer runs"],
            [`Its pattern takes ${format.counted(load.tasks, "task")} of the host in each `
                + "iteration. Move whole rows or blocks in order, and take the pattern from a ",
            code("shared"), " buffer."]];
    else
        yield ["frames", "Use larger frames",
            "The host queues a task for each frame, and that takes longer than the array needs for "
            + "it. With several frames' data in one, it would do so less often."];
}

function* slotsAdvice(load) {
    const all = [load, ...load.others];
    const names = joined(all.map(({ id }) => id ? mention(id) : code(load.name)));
    const depth = code(`@depth(${2 * load.slots})`);
    const bytes = format.bytes(all.reduce((sum, each) => sum + each.bytes, 0));
    const gain = `Filling and emptying then overlap, for ${bytes} more`;
    if (load.hasRoom)
        yield ["depth", ["Give ", names, " ", depth],
            `${gain}${load.external ? " of external memory" : ""}.`];
    else
        yield ["room", ["Make room for more slots of ", names],
            ["Its tile can't hold as many again. Halve its size, and give it ", depth,
                ". Filling and emptying then overlap, in the same memory."]];
}

function* feedbackAdvice(load) {
    const { delay } = entities[load.id];
    const times = Math.ceil(load.cycles / (slowestBut("feedback")?.cycles ?? load.cycles));
    yield ["delay", ["Lengthen the delay at ", nameOf(load)],
        ["With ", code(`@delay(${delay * Math.max(times, 2)})`), " the nodes of the cycle could "
            + "work at the same time. That changes the results, so the algorithm must allow it."]];
    yield ["cycle", "Shorten the cycle", "Each node and stream in it adds to the round trip. "
        + "Kernels that are joined into one can keep what is fed back as state."];
}

function* phasesAdvice(load) {
    if (load.cause)
        yield ["align", "Move whole words", `Here ${load.cause}.`];
    yield ["batch", "Use larger frames",
        "Loading takes the same time whatever a phase then does. With several frames' data in one, "
        + "each would bear a part of it."];
}

// The user can't edit the library, so only the graph through which it is used can change.
function* libraryAdvice(load, use) {
    if (load.emulated?.length)
        yield ["type", [`Avoid ${load.emulated.join(" and ")} in `, mention(use)],
            `The cores of ${device.name} build that arithmetic from other instructions. Choose `
            + "narrower types in its generics, if their precision is enough."];
    yield ["library", ["Share the work of ", mention(use), " among several like it"],
        [nameOf(load), " is inside it, in the standard library. Declare an array of such nodes, "
            + "and give each a part of the data."]];
}

function libraryUse(id) {
    const inLibrary = (each) => data.sources[entities[each].at?.file]?.library;
    return id && inLibrary(id) && enclosing(id).find((each) => !inLibrary(each));
}

// Each piece is its kind, a title and a reason. One load speaks for all of its kind.
function advice() {
    const advisers = {
        core: coreAdvice, stream: streamAdvice, memory: memoryAdvice, host: hostAdvice,
        slots: slotsAdvice, feedback: feedbackAdvice, phases: phasesAdvice,
    };
    const pieces = [...Map.groupBy(slowest, (load) => load.kind)].flatMap(([kind, [first]]) => {
        const use = libraryUse(first.id);
        return [...use ? libraryAdvice(first, use) : advisers[kind](first)];
    });
    return pieces.filter(([kind], i) => pieces.findIndex(([other]) => other === kind) === i);
}

window.report.limits = { loads, slowest, nameOf, describeLoad, advice };
