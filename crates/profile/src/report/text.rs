//! A report as text.

use std::{fmt, time::Duration};

use ipusim_core::text::{bytes, grouped};

use super::{
    Breakdown, Report, Stopped,
    memory::TileMemory,
    overflow::Cause,
    sums::{Line, Named, total},
};
use crate::{
    CostBasis, Cycles,
    format::Machine,
    place::group,
    rank::ranked,
    table::{BAR, Column::*, Printer, bar, counted, share},
};

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ipus = if self.ipus > 1 { format!("{} IPUs, ", self.ipus) } else { String::new() };
        write!(f, "{} ({ipus}{} at {} GHz)", self.name, counted(self.tiles as u64, "tile"), self.clock_ghz)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let out = &mut Printer::new(f, self.most_rows);
        out.title(&format!("{} on {}", self.program, self.target))?;
        if self.ran {
            stop(out, self.stop.as_ref())?;
            self.totals(out)?;
            self.pod.iter().try_for_each(|pod| pod.print(out, self.most_rows))?;
            lines(out, &self.lines, &self.cycles)?;
            self.loops(out)?;
            self.named(out, "Ops", "op", &self.ops)?;
            // A model's scopes are its nodes, which stand in for its lines.
            if self.scopes.len() > 1 && self.lines.iter().any(|line| line.place.line > 0) {
                self.named(out, "Scopes", "scope", &self.scopes)?;
            }
            self.codelets(out)?;
            out.sections(&self.breakdowns, "more with lines and workers", Breakdown::print)?;
            self.imbalance(out)?;
            self.copies(out)?;
        } else {
            out.sentence("The program did not run, so this profile is of memory alone.")?;
        }
        self.memory(out)?;
        self.plans(out)
    }
}

impl Report {
    fn totals(&self, out: &mut Printer) -> fmt::Result {
        let time = |cycles: u64| Duration::from_nanos((cycles as f64 / self.target.clock_ghz) as u64);
        let all = self.cycles.total;
        let device = self.cycles.device();
        out.sentence(&format!(
            "{} cycles ({:.1?}), of which {} ({:.1?}) on the device",
            grouped(all),
            time(all),
            grouped(device),
            time(device)
        ))?;
        out.sentence(&format!(
            "{}; {} {} run; {} exchanged",
            counted(self.supersteps, "superstep"),
            grouped(self.vertices_run),
            if self.vertices_run == 1 { "vertex" } else { "vertices" },
            bytes(self.exchange_bytes)
        ))?;
        if self.target.ipus > 1 {
            out.sentence(&format!(
                "{} of that crossed IPU-Links, which took {} of the exchange cycles",
                bytes(self.link_bytes),
                grouped(self.cycles.link)
            ))?;
        }
        if self.pod.is_some() {
            out.sentence(
                "IPUs run at once, so cycles by phase, line, op and scope are those of the critical path",
            )?;
        }
        if self.timeline_capped {
            let shown = counted(self.timeline_supersteps, "superstep");
            out.sentence(&format!(
                "The timeline is capped at the first {shown}; totals are of the whole run"
            ))?;
        }
        out.heading("Phases on the device, as means over the tiles")?;
        out.phases(&self.cycles)
    }

    fn loops(&self, out: &mut Printer) -> fmt::Result {
        if self.loops.is_empty() {
            return Ok(());
        }
        out.heading("Loops, with their cycles on the device")?;
        let [entries, iterations, each, cycles, part, host] =
            ["entered", "iterations", "each", "cycles", "share", "host, each"].map(Number);
        let columns = [Place("line"), entries, iterations, each, cycles, part, host, Place("inside")];
        out.top(columns, &self.loops, |row| {
            [
                row.place.clone(),
                grouped(row.entries),
                grouped(row.iterations),
                row.device_per_iteration.map(grouped).unwrap_or_default(),
                grouped(row.device),
                share(row.device, self.cycles.device()),
                row.host_per_iteration.filter(|_| row.host > 0).map(grouped).unwrap_or_default(),
                row.inside.clone().unwrap_or_default(),
            ]
        })
    }

    fn named(&self, out: &mut Printer, heading: &str, title: &'static str, rows: &[Named]) -> fmt::Result {
        let rows = &rows[..rows.partition_point(|row| row.cycles.device() > 0)];
        if rows.is_empty() {
            return Ok(());
        }
        out.heading(heading)?;
        let [cycles, part, compute, exchange, sync] =
            ["cycles", "share", "compute", "exchange", "sync"].map(Number);
        out.top([Text(title), cycles, part, compute, exchange, sync], rows, |Named { name, cycles }| {
            let name = if name.is_empty() { "(none)".to_owned() } else { name.clone() };
            let [compute, exchange, sync] = cycles.phases().map(|(_, part)| grouped(part));
            [
                name,
                grouped(cycles.device()),
                share(cycles.device(), self.cycles.device()),
                compute,
                exchange,
                sync,
            ]
        })
    }

    fn codelets(&self, out: &mut Printer) -> fmt::Result {
        if self.codelets.is_empty() {
            return Ok(());
        }
        out.heading("Codelets")?;
        let all = total(self.codelets.iter().map(|codelet| codelet.vertex_cycles));
        let [run, cycles, part, each] = ["vertices run", "vertex cycles", "share", "each"].map(Number);
        out.top([Text("codelet"), run, cycles, part, each, Whole("cycles are")], &self.codelets, |codelet| {
            let basis = match codelet.basis {
                CostBasis::Derived => "derived",
                CostBasis::Given => "given by cycles=",
            };
            let run = codelet.vertices_run;
            let cycles = codelet.vertex_cycles;
            let each = grouped(cycles / run.max(1));
            [codelet.name.clone(), grouped(run), grouped(cycles), share(cycles, all), each, basis.to_owned()]
        })
    }

    fn imbalance(&self, out: &mut Printer) -> fmt::Result {
        let imbalance = &self.imbalance;
        out.heading("Imbalance")?;
        out.sentence(&format!(
            "{} waits for slower ones for {} cycles, {} of the time on the device",
            if self.pod.is_some() { "The path's mean tile" } else { "The mean tile" },
            grouped(imbalance.waiting),
            share(imbalance.waiting, self.cycles.device())
        ))?;
        out.sentence(&format!(
            "Over the whole run tile {} is the busiest, for {} cycles against a mean of {}",
            imbalance.slowest_tile,
            grouped(imbalance.slowest_busy),
            grouped(imbalance.mean_busy)
        ))?;
        if self.cycles.link > 0 && self.pod.is_none() {
            let link = grouped(self.cycles.link);
            out.sentence(&format!(
                "Every tile also spends {link} cycles on IPU-Links, neither busy nor waiting"
            ))?;
        }
        let [waiting, tiles, mean, most, tile] =
            ["waiting", "tiles", "mean", "slowest", "on tile"].map(Number);
        out.top([Place("line"), Text("step"), waiting, tiles, mean, most, tile], &imbalance.steps, |step| {
            let [waiting, tiles, mean, most] =
                [step.waiting, step.busy_tiles, step.mean_busy, step.slowest_of_each_run].map(grouped);
            let others = if step.slowest_busy < step.slowest_of_each_run { " and others" } else { "" };
            let tile = format!("{}{others}", step.slowest_tile);
            [step.place.clone(), step.name.clone(), waiting, tiles, mean, most, tile]
        })
    }

    fn copies(&self, out: &mut Printer) -> fmt::Result {
        out.heading("Copies that the compiler inserted")?;
        if self.copies.is_empty() {
            return out.sentence("None: every vertex had its data in place");
        }
        let causes = group(self.copies.iter().map(|copy| (copy.cause, copy.cycles))).into_iter();
        let causes =
            ranked(causes.map(|(cause, cycles)| (cause, total(cycles.into_iter()))), |cause| cause.1);
        let causes: Vec<_> = causes
            .into_iter()
            .map(|(cause, cycles)| format!("{} {}", cause.name(), grouped(cycles)))
            .collect();
        out.sentence(&format!("Cycles by cause: {}", causes.join("; ")))?;
        out.top(
            [
                Place("line"),
                Text("variable"),
                Text("field"),
                Whole("cause"),
                Number("size"),
                Number("cycles"),
            ],
            &self.copies,
            |copy| {
                let [variable, field, cause] =
                    [&copy.variable, &copy.field, copy.cause.name()].map(str::to_owned);
                [copy.place.clone(), variable, field, cause, bytes(copy.bytes), grouped(copy.cycles)]
            },
        )
    }

    fn memory(&self, out: &mut Printer) -> fmt::Result {
        let memory = &self.memory;
        out.heading("Memory")?;
        if let Some(overflow) = &memory.overflow {
            let tiles = counted(memory.tiles_over, "tile");
            let excess = bytes(overflow.excess_bytes);
            out.warning(&format!("Out of memory on {tiles}: tile {} is {excess} over", memory.fullest.tile))?;
            overflow.note.iter().try_for_each(|note| out.sentence(note))?;
            for Cause { place, name, kind, bytes: size, remedy } in &overflow.causes {
                out.sentence(&format!("{}: {kind} `{name}` takes {} there", place.label, bytes(*size)))?;
                out.sentence(&format!("  {remedy}"))?;
            }
        }
        let mean = memory.mean_tile_bytes;
        let room = self.target.tile_bytes;
        out.sentence(&format!("The mean tile holds up to {} ({})", bytes(mean), share(mean, room)))?;
        tile_memory(
            out,
            &format!("Tile {}, the fullest,", memory.fullest.tile),
            &memory.fullest,
            &self.target,
        )
    }

    fn plans(&self, out: &mut Printer) -> fmt::Result {
        if self.plans.is_empty() {
            return Ok(());
        }
        out.heading("Plans")?;
        out.top([Place("line"), Text("op"), Wrapped("plan")], &self.plans, |plan| {
            [plan.place.clone(), plan.op.clone(), plan.text.replace('\n', "; ")]
        })
    }
}

pub(super) fn stop(out: &mut Printer, stop: Option<&Stopped>) -> fmt::Result {
    let Some(stop) = stop else { return Ok(()) };
    out.warning(&format!("The run {stop}"))?;
    out.sentence("These figures go up to there")
}

/// Host streams have a table of their own, since they are slow enough to dwarf every other line.
pub(super) fn lines(out: &mut Printer, lines: &[Line], all: &Cycles) -> fmt::Result {
    let columns = [Place("line"), Number("cycles"), Number("share"), BAR, Text("code")];
    let row = |line: &Line, cycles: u64, all: u64, bar: String| {
        let code = if line.place.code.is_empty() { line.ops.join(", ") } else { line.place.code.clone() };
        [line.place.label.clone(), grouped(cycles), share(cycles, all), bar, code]
    };
    let on_device = &lines[..lines.partition_point(|line| line.cycles.device() > 0)];
    if let Some(costliest) = on_device.first() {
        out.heading("Source lines on the device")?;
        out.top(columns, on_device, |line| {
            row(line, line.cycles.device(), all.device(), bar(&line.cycles, costliest.cycles.device()))
        })?;
    }
    let streams = ranked(lines.iter().filter(|line| line.cycles.host > 0), |line| line.cycles.host);
    if !streams.is_empty() {
        out.heading("Host streams")?;
    }
    out.top(columns, &streams, |line| row(line, line.cycles.host, all.host, String::new()))
}

pub(super) fn tile_memory(
    out: &mut Printer,
    subject: &str,
    memory: &TileMemory,
    target: &Machine,
) -> fmt::Result {
    out.sentence(&format!(
        "{subject} holds up to {} of {} ({}); with gaps, it needs {}",
        bytes(memory.bytes),
        bytes(target.tile_bytes),
        share(memory.bytes, target.tile_bytes),
        bytes(memory.needed_bytes)
    ))?;
    if let Some(peak) = &memory.peak {
        out.sentence(&format!("It holds most in {peak}"))?;
    }
    let columns =
        [Text("name"), Text("kind"), Place("line"), Number("address"), Number("bytes"), Number("share")];
    out.top(columns, &memory.contents, |item| {
        let line = item.place.clone().unwrap_or_default();
        let address = item.address.map(|address| format!("{address:#x}")).unwrap_or_default();
        [
            item.name.clone(),
            item.kind.clone(),
            line,
            address,
            grouped(item.bytes),
            share(item.bytes, memory.bytes),
        ]
    })
}
