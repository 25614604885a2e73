//! Random programs of vertices, copies, loops and branches, against an interpreter that has no memory to reuse.

use ipusim_core::{Array, DType, Result, Target};
use ipusim_graph::{Graph, Tensor, Vertex};
use ipusim_sim::{
    codelet::{Codelet, Compute, Cost, Input, Output, Worker},
    engine::EngineOptions,
};
use proptest::{collection::vec, prelude::*};

use crate::{allocation, load, seeded};

const VARIABLES: usize = 6;
const TILES: usize = 3;
const LEN: usize = 60;

/// Asks the allocator for everything that a codelet can.
#[derive(Codelet)]
#[codelet(apart(a, b))]
struct Mix<'tile> {
    #[codelet(align = 32)]
    a: Input<'tile, [u32]>,
    #[codelet(interleaved)]
    b: Input<'tile, [u32]>,
    out: Output<'tile, [u32]>,
}

fn mix(a: u32, b: u32) -> u32 {
    a.wrapping_mul(31).wrapping_add(b) ^ (b >> 3)
}

impl Compute for Mix<'_> {
    fn compute(&mut self, _: Worker) -> Result<Cost> {
        assert!(self.a.as_ptr().addr().is_multiple_of(32));
        // Backwards, so that an input which aliased the output would show.
        for at in (0..self.out.len()).rev() {
            self.out[at] = mix(self.a[at], self.b[at]);
        }
        Ok(Cost::slots(self.out.len() as u64))
    }
}

/// A variable, and where a window of it starts.
type Window = (usize, usize);

#[derive(Clone, Debug)]
enum Statement {
    Mix { a: Window, b: Window, out: Window, len: usize, tile: usize },
    Copy { from: usize, to: usize },
    Repeat(u64, Vec<Statement>),
    IfOdd(usize, Vec<Statement>, Vec<Statement>),
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let window = || (0..VARIABLES, 0..20_usize);
    let leaf = prop_oneof![
        (window(), window(), window(), prop_oneof![1..40_usize, Just(LEN)], 0..TILES).prop_map(
            |(a, b, out, len, tile)| {
                let [a, b, out] = [a, b, out].map(|(variable, start)| (variable, start.min(LEN - len)));
                Statement::Mix { a, b, out, len, tile }
            }
        ),
        (0..VARIABLES, 1..VARIABLES)
            .prop_map(|(from, ahead)| Statement::Copy { from, to: (from + ahead) % VARIABLES }),
    ];
    let nested = leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            (0..4_u64, vec(inner.clone(), 0..4)).prop_map(|(times, body)| Statement::Repeat(times, body)),
            (0..VARIABLES, vec(inner.clone(), 0..3), vec(inner, 0..3))
                .prop_map(|(on, yes, no)| Statement::IfOdd(on, yes, no)),
        ]
    });
    vec(nested, 1..8)
}

#[derive(Codelet)]
struct Parity<'tile> {
    of: Input<'tile, u32>,
    odd: Output<'tile, u32>,
}

impl Compute for Parity<'_> {
    fn compute(&mut self, _: Worker) -> Result<Cost> {
        *self.odd = *self.of % 2;
        Ok(Cost::slots(3))
    }
}

fn execute(graph: &mut Graph, tile: usize, vertex: Vertex) -> Result<()> {
    let set = graph.compute_set("set");
    graph.add_vertex(set, tile, vertex)?;
    graph.execute(set)
}

fn build(graph: &mut Graph, variables: &[Tensor], program: &[Statement]) -> Result<()> {
    program.iter().try_for_each(|statement| match statement {
        &Statement::Mix { a, b, out, len, tile } => {
            let [a, b, out] = [a, b, out]
                .map(|(variable, start)| variables[variable].slice(start..start + len, 0).unwrap());
            execute(graph, tile, Vertex::of::<Mix>().connect("a", &a).connect("b", &b).connect("out", &out))
        }
        &Statement::Copy { from, to } => graph.copy(&variables[from], &variables[to]),
        Statement::Repeat(times, body) => graph.repeat(*times, |graph| build(graph, variables, body)),
        Statement::IfOdd(on, yes, no) => {
            let odd = graph.variable("odd", DType::Uint32, &[])?;
            graph.map_to(&odd, 0)?;
            execute(
                graph,
                0,
                Vertex::of::<Parity>().connect("of", &variables[*on].index(0)?).connect("odd", &odd),
            )?;
            graph.if_else(&odd, |graph| build(graph, variables, yes), |graph| build(graph, variables, no))
        }
    })
}

fn interpret(variables: &mut [Vec<u32>], program: &[Statement]) {
    for statement in program {
        match statement {
            &Statement::Mix { a, b, out, len, .. } => {
                let mixed: Vec<_> =
                    (0..len).map(|at| mix(variables[a.0][a.1 + at], variables[b.0][b.1 + at])).collect();
                variables[out.0][out.1..][..len].copy_from_slice(&mixed);
            }
            &Statement::Copy { from, to } => variables[to] = variables[from].clone(),
            Statement::Repeat(times, body) => (0..*times).for_each(|_| interpret(variables, body)),
            Statement::IfOdd(on, yes, no) => {
                interpret(variables, if variables[*on][0] % 2 == 1 { yes } else { no })
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_program_computes_what_the_interpreter_does_run_after_run(
        program in statements(),
        homes in vec((0..TILES, 0..TILES, prop_oneof![Just(0), 0..LEN]), VARIABLES),
        result in 0..VARIABLES,
    ) {
        let mut graph = Graph::new(Target::mk2().with_tiles(TILES)).unwrap();
        let mut variables = vec![graph.input("seed", DType::Uint32, &[LEN]).unwrap()];
        variables.extend((1..VARIABLES).map(|_| graph.variable("v", DType::Uint32, &[LEN]).unwrap()));
        for (variable, (head, tail, cut)) in variables.iter().zip(homes) {
            graph.map_to(&variable.slice(..cut, 0).unwrap(), head).unwrap();
            graph.map_to(&variable.slice(cut.., 0).unwrap(), tail).unwrap();
        }
        build(&mut graph, &variables, &program).unwrap();
        graph.output("result", &variables[result]).unwrap();

        let mut engine = load(&graph, EngineOptions::default().threads(1));
        allocation::verify(engine.executable());
        let mut model = vec![vec![0; LEN]; VARIABLES];
        for run in 1..=2 {
            model[0] = (0..LEN as u32).map(|at| mix(at, run * 977)).collect();
            engine.write("seed", Array::from(&model[0][..])).unwrap();
            engine.run(&mut ()).unwrap();
            interpret(&mut model, &program);
            prop_assert_eq!(engine.read("result").unwrap().values::<u32>().unwrap(), &model[result]);
        }
    }
}
