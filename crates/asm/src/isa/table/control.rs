//! Branches, the supervisor's hold on the workers, and control registers.

use super::random;
use crate::isa::{
    cpu::{Cpu, Flow, Op, word},
    form::{Form, forms},
    kinds::*,
    memory::{Fault, Faulted},
    register::{Register, csr},
};

/// The bits of a register that `rpt` takes for its count.
const REPEAT_COUNT: u32 = 0xffff;
/// The bit of `$FP_CLR` that zeroes the accumulators. The others clear flags that are not kept.
const ZERO_ACCUMULATORS: u32 = 1 << 3;
/// `TEXCH_SYNCZONE_LOCAL` in our headers.
const LOCAL_ZONE: u32 = 1;

fn get(cpu: &mut Cpu, op: &Op, register: u32) -> Result<u32, Faulted> {
    let alias = |register: Register| cpu.file[usize::from(register.index())];
    Ok(match (register, cpu.is_supervisor()) {
        (csr::PC, _) => op.address,
        (csr::COUNT_L, _) => cpu.clock as u32,
        (csr::COUNT_U, _) => (cpu.clock >> 32) as u32,
        (csr::WSR, false) => cpu.context,
        (csr::VERTEX_BASE, false) => alias(Register::VERTEX_BASE),
        (csr::WORKER_BASE, false) => alias(Register::WORKER_BASE),
        // No `get` runs in the body of an `rpt`.
        (csr::REPEAT_COUNT, false) => 0,
        _ => *supervisor_register(cpu, register)?,
    })
}

/// The bit of `$CR` that zeroes the matrix unit's weights.
const CLEAR_WEIGHTS: u32 = 1 << 2;

fn supervisor_register<'a>(cpu: &'a mut Cpu, register: u32) -> Result<&'a mut u32, Faulted> {
    match (register, cpu.is_supervisor()) {
        (csr::FP_ICTL, true) => Ok(&mut cpu.kept[word::FLOAT_CONTROL]),
        (csr::FP_INFMT, true) => Ok(&mut cpu.kept[word::FLOAT8_FORMATS]),
        (csr::FP_ISCL, true) => Ok(&mut cpu.kept[word::FLOAT8_SCALE]),
        (csr::CCCSLOAD, true) => Ok(&mut cpu.kept[word::WEIGHTS_ADDRESS]),
        _ => cpu.fail(Fault::Unknown("control register", register)),
    }
}

/// One of the float pipe's registers that reads as it was written.
fn upper_register<'a>(cpu: &'a mut Cpu, register: u32) -> Result<&'a mut u32, Faulted> {
    match register {
        csr::FP_CTL => Ok(&mut cpu.kept[word::FLOAT_CONTROL]),
        csr::FP_NFMT => Ok(&mut cpu.kept[word::FLOAT8_FORMATS]),
        csr::FP_SCL => Ok(&mut cpu.kept[word::FLOAT8_SCALE]),
        csr::TAS => Ok(&mut cpu.kept[word::AXPY_SCALE]),
        csr::PRNG_0_0..=csr::PRNG_1_1 => {
            Ok(&mut cpu.kept[word::GENERATOR][(register - csr::PRNG_0_0) as usize])
        }
        _ => cpu.fail(Fault::Unknown("float control register", register)),
    }
}

fn launch(cpu: &mut Cpu, flow: Flow, arguments: [u32; 3]) -> Result<Flow, Faulted> {
    if !cpu.is_supervisor() {
        return cpu.fail(Fault::Invalid("only the supervisor can start workers or wait for them"));
    }
    if arguments.iter().any(|address| !address.is_multiple_of(4)) {
        return cpu.fail(Fault::Invalid("a worker's entry and its state must be aligned to 4 bytes"));
    }
    cpu.arguments = arguments;
    Ok(flow)
}

pub const FORMS: &[Form] = forms! { |cpu, op|
    Jump bri(to: Address) {} => cpu.flow(Flow::Jump, to);
    Jump br(to: M) {} => cpu.flow(Flow::Jump, to);
    Jump call(out link: M, to: Address) { link = op.next_address } => cpu.flow(Flow::Jump, to);
    Branch brz(a: M, to: Address) {} => cpu.jump_if(a == 0, to);
    Branch brnz(a: M, to: Address) {} => cpu.jump_if(a != 0, to);
    Branch brneg(a: M, to: Address) {} => cpu.jump_if(a.cast_signed() < 0, to);
    Branch brpos(a: M, to: Address) {} => cpu.jump_if(a.cast_signed() >= 0, to);
    Branch brnzdec(inout count: M, to: Address) {
        cpu.arguments[1] = count;
        count = count.saturating_sub(1);
    } => cpu.jump_if(cpu.arguments[1] != 0, to);
    Repeat rpt(count: Or<M, Unsigned<12>>, size: Size) {} => cpu.flow(Flow::Repeat, count & REPEAT_COUNT);

    // Real kernels end with either status, so it means nothing.
    Exit exitz(status: M) {} => Flow::Exit;
    Exit exitnz(status: M) {} => Flow::Exit;
    Exit exitneg(status: M) {} => Flow::Exit;
    Exit exitpos(status: M) {} => Flow::Exit;

    Supervisor runall(entry: M, state: M, words: Unsigned<16>) {} => launch(cpu, Flow::RunAll, [entry, state, 4 * words])?;
    Supervisor run(entry: M, state: M, words: Unsigned<16>) {} => {
        let base = cpu.memory.target.memory_base as u32;
        launch(cpu, Flow::Run, [entry, base.wrapping_add(state).wrapping_add(4 * words), 0])?
    };
    Supervisor sync(zone: Unsigned<8>) {
        if zone != LOCAL_ZONE { cpu.fail::<()>(Fault::Unknown("sync zone", zone))? }
    } => launch(cpu, Flow::Sync, [0; 3])?;

    System trap(code: Unsigned<4>) {} => cpu.fail(Fault::Trap)?;
    System get(out d: M, register: Unsigned<8>) { d = get(cpu, op, register)? }
    System put(register: Unsigned<8>, value: M) {
        match (register, value) {
            // Only this bit's meaning is known.
            (csr::CR, CLEAR_WEIGHTS) if cpu.is_supervisor() => cpu.weights.fill(0),
            _ => *supervisor_register(cpu, register)? = value,
        }
    }
    Float uget(out d: A, register: Unsigned<8>) {
        d = match register {
            csr::FP_CLR | csr::PRNG_SEED => 0,
            _ => *upper_register(cpu, register)?,
        }
    }
    Float uput(register: Unsigned<8>, value: A) {
        match register {
            csr::FP_CLR if value & ZERO_ACCUMULATORS != 0 => cpu.kept[word::ACCUMULATORS].fill(0),
            csr::FP_CLR => {}
            csr::PRNG_SEED => random::seed(cpu, value),
            _ => *upper_register(cpu, register)? = value,
        }
    }
};
