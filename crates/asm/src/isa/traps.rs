//! Finds what a float instruction has raised, from its operands and its results. No row of the table need say.

use ipusim_sim::floats::Exception;
use smallvec::SmallVec;

use super::{
    cpu::{Cpu, Flow, Op, word},
    form::Role,
    halves,
    kinds::Lanes,
    memory::{Fault, Faulted},
};

/// The floats in each operand of a form.
pub type Operands = [(Role, Lanes)];

type Values = SmallVec<[f32; 8]>;

pub const fn reads_floats(operands: &Operands) -> bool {
    match operands {
        [] => false,
        [(Role::Out, _) | (_, Lanes::None), rest @ ..] => reads_floats(rest),
        _ => true,
    }
}

/// Has `run` take an instruction, and fails if that traps.
#[cold]
#[inline(never)]
pub fn watch(
    cpu: &mut Cpu,
    op: &Op,
    operands: &Operands,
    run: fn(&mut Cpu, &Op) -> Result<Flow, Faulted>,
) -> Result<Flow, Faulted> {
    let list = |cpu: &Cpu, indices: &[u8], wanted: Role| -> SmallVec<[Values; 3]> {
        let floats = operands
            .iter()
            .zip(indices)
            .filter(|((role, lanes), _)| *role == wanted && *lanes != Lanes::None);
        floats.map(|((_, lanes), &index)| values(&cpu.file[index.into()..], *lanes)).collect()
    };
    let sources = list(cpu, &op.sources, Role::In);
    let before = *cpu.kept;
    let flow = run(cpu, op)?;
    let results = list(cpu, &op.targets, Role::Out).into_iter().flatten();

    let controls = cpu.float_controls();
    let traps = |exception: &Exception| controls.traps_on(*exception);
    let fault = if before[word::ACCUMULATORS] == cpu.kept[word::ACCUMULATORS] {
        let width = results.clone().count();
        results.enumerate().find_map(|(lane, result)| {
            // An operand of another width counts for every lane.
            let own =
                sources.iter().flat_map(|it| if it.len() == width { &it[lane..=lane] } else { &it[..] });
            Some(Fault::Float(Exception::of(own.copied(), result).filter(traps)?, Some(lane)))
        })
    } else {
        // Sums move from unit to unit, so only an infinity or a NaN that was nowhere before is new.
        let sums = |kept: &[u32]| values(&kept[word::ACCUMULATORS], Lanes::Floats(word::ACCUMULATORS.len()));
        let has_halves =
            operands.iter().any(|&(role, lanes)| role == Role::In && matches!(lanes, Lanes::Halves(_)));
        let weights = values(
            cpu.weights,
            if has_halves { Lanes::Halves(2 * cpu.weights.len()) } else { Lanes::Floats(cpu.weights.len()) },
        );
        let read = Vec::from_iter(
            sources.into_iter().flatten().chain(sums(&before)).chain(weights).filter(|&it| it != 0.0),
        );
        let mut raised =
            results.chain(sums(cpu.kept)).filter_map(|result| Exception::of(read.iter().copied(), result));
        raised.find(traps).map(|exception| Fault::Float(exception, None))
    };
    fault.map_or(Ok(flow), |fault| cpu.fail(fault))
}

fn values(words: &[u32], lanes: Lanes) -> Values {
    match lanes {
        Lanes::None => Values::new(),
        Lanes::Floats(count) => words[..count].iter().copied().map(f32::from_bits).collect(),
        Lanes::Halves(count) => {
            bytemuck::cast_slice(words)[..count].iter().copied().map(halves::widen).collect()
        }
    }
}
