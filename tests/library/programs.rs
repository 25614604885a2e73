//! Programs as values: functions, switches, entry points, streams, and what lasts between runs.

use ipusim::{Observer, Program, Recording, RunOptions, Streams, prelude::*};

fn one_tile() -> Graph {
    Graph::new(Target::mk2().with_tiles(1)).unwrap()
}

fn counter(graph: &mut Graph, name: &str) -> Result<Tensor> {
    let counter = graph.variable(name, DType::Int32, &[])?;
    graph.map_to(&counter, 0)?;
    Ok(counter)
}

/// A function that adds `amount` to `total`.
fn adding(graph: &mut Graph, total: &Tensor, amount: i32) -> Result<Program> {
    graph.function(|graph| {
        let sum = ops::add(graph, total, amount)?;
        graph.copy(&sum, total)
    })
}

fn integers(engine: &Engine, name: &str) -> Vec<i32> {
    engine.read(name).unwrap().values().unwrap().to_vec()
}

#[test]
fn a_function_has_its_code_and_temporaries_once() -> Result<()> {
    let run = |calls| -> Result<_> {
        let mut graph = one_tile();
        let x = graph.input("x", DType::Int32, &[10_000])?;
        let step = adding(&mut graph, &x, 3)?;
        (0..calls).try_for_each(|_| graph.call(step))?;
        graph.output("x", &x)?;
        let mut engine = Engine::new(&graph)?;
        engine.write("x", vec![1; 10_000].as_slice())?;
        let summary = engine.run()?;
        assert_eq!(integers(&engine, "x"), vec![1 + 3 * calls; 10_000]);
        Ok((summary.memory.max_tile_bytes, summary.cycles.device()))
    };
    let (bytes, cycles) = run(1)?;
    // Each call is one more instruction, unless it is the only one.
    assert_eq!(run(50)?, (bytes + 50 * 4, 50 * cycles));
    Ok(())
}

#[test]
fn a_function_s_temporaries_are_free_between_its_calls() -> Result<()> {
    // The tile has room for one of these, and not for two.
    let large = [100_000];
    let mut graph = one_tile();
    let echo = graph.function(|graph| {
        let item = graph.read_stream("inner", DType::Int32, &large)?;
        graph.write_stream("firsts", &item.index(0)?)
    })?;
    graph.call(echo)?;
    let outer = graph.input("outer", DType::Int32, &large)?;
    graph.write_stream("firsts", &outer.index(0)?)?;
    graph.call(echo)?;

    let mut engine = Engine::new(&graph)?;
    engine.write("inner", Array::from_fn(DType::Int32, &[2, large[0]], |at| at as f64)?)?;
    engine.write("outer", Array::from_fn(DType::Int32, &large, |_| -1.0)?)?;
    engine.run()?;
    assert_eq!(integers(&engine, "firsts"), [0, -1, 100_000]);
    Ok(())
}

#[test]
fn a_switch_takes_its_default_for_an_index_outside_its_cases() -> Result<()> {
    let mut graph = one_tile();
    let total = counter(&mut graph, "total")?;
    let cases = [adding(&mut graph, &total, 1)?, adding(&mut graph, &total, 10)?];
    let default = adding(&mut graph, &total, 100)?;
    graph.repeat(5, |graph| {
        let index = graph.read_stream("index", DType::Int32, &[])?;
        graph.switch(&index, &cases, Some(default))?;
        graph.write_stream("totals", &total)
    })?;
    let mut engine = Engine::new(&graph)?;
    engine.write("index", [1, 0, 2, -1, 1].as_slice())?;
    engine.run()?;
    assert_eq!(integers(&engine, "totals"), [10, 11, 111, 211, 221]);
    Ok(())
}

#[test]
fn entry_points_share_variables_and_need_only_their_own_inputs() -> Result<()> {
    let mut graph = one_tile();
    let total = counter(&mut graph, "total")?;
    let start = graph.input("start", DType::Int32, &[])?;
    graph.copy(&start, &total)?;
    let step = adding(&mut graph, &total, 2)?;
    graph.entry_point("step", step)?;
    let save = graph.function(|graph| graph.output("total", &total))?;
    graph.entry_point("save", save)?;

    let mut engine = Engine::new(&graph)?;
    engine.run_entry_point("step")?;
    engine.write("start", Array::new(&[], &[40])?)?;
    engine.run()?;
    for expected in [42, 44] {
        engine.run_entry_point("step")?;
        engine.run_entry_point("save")?;
        assert_eq!(integers(&engine, "total"), [expected]);
    }
    Ok(())
}

#[test]
fn a_stream_that_is_never_written_has_no_items() -> Result<()> {
    let mut graph = one_tile();
    let pair = graph.constant([1, 2].as_slice())?;
    graph.repeat(0, |graph| graph.write_stream("pairs", &pair))?;
    let mut engine = Engine::new(&graph)?;
    engine.run()?;
    assert_eq!(engine.read("pairs")?.shape(), [0, 2]);
    Ok(())
}

/// Writes each item of a stream back out, doubled.
fn doubling(times: u64) -> Result<Engine> {
    let mut graph = one_tile();
    graph.repeat(times, |graph| {
        let item = graph.read_stream("items", DType::Int32, &[])?;
        let doubled = ops::add(graph, &item, &item)?;
        graph.write_stream("doubled", &doubled)
    })?;
    Engine::new(&graph)
}

#[test]
fn a_run_that_outlasts_its_stream_keeps_what_it_did() -> Result<()> {
    let mut engine = doubling(5)?;
    engine.write("items", [1, 2, 3].as_slice())?;
    let error = engine.run().unwrap_err();
    assert_eq!(
        (error.code(), error.message()),
        (Code::EndOfStream, "stream `items` has no more than 3 items")
    );
    assert_eq!(integers(&engine, "doubled"), [2, 4, 6]);
    assert_eq!(engine.summary().supersteps, 3);
    Ok(())
}

/// Serves as the next item whatever was written last.
struct Feedback(Array);

impl Streams for Feedback {
    fn read(&mut self, _: &str) -> Result<Option<Array>> {
        Ok(Some(self.0.clone()))
    }

    fn write(&mut self, _: &str, item: Array) -> Result<()> {
        self.0 = item;
        Ok(())
    }
}

#[test]
fn the_host_serves_each_item_when_the_run_comes_to_it() -> Result<()> {
    let mut host = Feedback(Array::new(&[], &[1])?);
    doubling(10)?.run_with_options(RunOptions::default().streams(&mut host))?;
    assert_eq!(host.0.values::<i32>()?, [1024]);

    let mut wrong = Feedback(Array::new(&[], &[1.0_f32])?);
    let error = doubling(1)?.run_with_options(RunOptions::default().streams(&mut wrong)).unwrap_err();
    assert_eq!(error.code(), Code::TypeMismatch);
    Ok(())
}

#[test]
fn an_observer_can_stop_a_run() -> Result<()> {
    struct Impatient(u64);
    impl Observer for Impatient {
        fn progress(&mut self, supersteps: u64, _: Option<u64>) {
            self.0 = supersteps;
        }

        fn should_stop(&mut self) -> bool {
            self.0 == 2
        }
    }
    let mut engine = doubling(4)?;
    engine.write("items", [1, 2, 3, 4].as_slice())?;
    assert_eq!(engine.run_with(&mut Impatient(0)).unwrap_err().code(), Code::Interrupted);
    assert_eq!(engine.summary().supersteps, 2);
    assert_eq!(engine.run()?.supersteps, 4);
    Ok(())
}

/// Writes one element of its output, and leaves the rest.
#[derive(Codelet)]
struct Mark<'tile> {
    at: Input<'tile, u32>,
    marks: Output<'tile, [i32]>,
}

impl Compute for Mark<'_> {
    fn compute(&mut self, _: Worker) -> Result<Cost> {
        self.marks[*self.at as usize] = 1;
        Ok(Cost::slots(2))
    }
}

#[test]
fn a_persistent_variable_lends_its_memory_to_no_other() -> Result<()> {
    let mut graph = one_tile();
    let noise = graph.input("noise", DType::Int32, &[16])?;
    graph.output("noise", &noise)?;
    let at = graph.input("at", DType::Uint32, &[])?;
    let marks = graph.variable("marks", DType::Int32, &[4])?;
    graph.map_to(&marks, 0)?;
    graph.persist(&marks)?;
    let set = graph.compute_set("mark");
    graph.add_vertex(set, 0, Vertex::of::<Mark>().connect("at", &at).connect("marks", &marks))?;
    graph.execute(set)?;
    graph.output("marks", &marks)?;

    let mut engine = Engine::new(&graph)?;
    engine.write("noise", [7; 16].as_slice())?;
    for at in [3_u32, 1] {
        engine.write("at", Array::new(&[], &[at])?)?;
        engine.run()?;
    }
    assert_eq!(integers(&engine, "marks"), [0, 1, 0, 1]);
    Ok(())
}

#[test]
fn mistakes_are_explained() {
    type Build = fn(&mut Graph, &Tensor) -> Result<()>;
    let mistakes: [Build; 9] = [
        |graph, _| graph.call(one_tile().function(|_| Ok(()))?),
        |graph, x| graph.switch(&x.index(0)?, &[], None),
        |graph, x| graph.repeat(2, |graph| graph.output("y", x)),
        |graph, x| {
            let save = graph.function(|graph| graph.output("y", x))?;
            graph.call(save).and(graph.call(save))
        },
        |graph, x| graph.write_stream("y", x).and(graph.write_stream("y", &x.index(0)?)),
        |graph, _| graph.read_stream("x", DType::Float32, &[2]).map(drop),
        |graph, _| {
            let nothing = graph.function(|_| Ok(()))?;
            graph.entry_point("step", nothing).and(graph.entry_point("step", nothing))
        },
        |graph, x| {
            let first = graph.function(|graph| graph.write_stream("y", x))?;
            let twice = |graph: &mut Graph, f| graph.function(|graph| graph.call(f).and(graph.call(f)));
            let last = (0..60).try_fold(first, |f, _| twice(graph, f))?;
            graph.call(last)
        },
        |graph, _| {
            let first = graph.function(|_| Ok(()))?;
            let last = (0..300).try_fold(first, |f, _| graph.function(|graph| graph.call(f)))?;
            graph.call(last)
        },
    ];
    let explained = mistakes.map(|build| {
        let mut graph = one_tile();
        let x = graph.input("x", DType::Float32, &[2]).unwrap();
        let error = build(&mut graph, &x).and_then(|()| Engine::new(&graph)).unwrap_err();
        format!("{}: {}", error.code(), error.message())
    });
    insta::assert_snapshot!(explained.join("\n"));
}

#[test]
fn a_stream_into_parts_of_variables_leaves_the_rest() -> Result<()> {
    let mut graph = one_tile();
    let mut pair = |values: [i32; 2]| -> Result<Tensor> {
        let start = graph.constant(Array::new(&[2], &values)?)?;
        let variable = graph.clone_tensor(&start)?;
        graph.copy(&start, &variable).map(|()| variable)
    };
    let [left, right] = [pair([1, 2])?, pair([3, 4])?];
    graph.read_stream_into("items", &concat(&[right.slice(..1, 0)?, left.slice(1.., 0)?], 0)?)?;
    graph.output("both", &concat(&[left.clone(), right], 0)?)?;

    let mut engine = Engine::with_options(&graph, EngineOptions::default().sanitize(true))?;
    engine.write("items", Array::new(&[1, 2], &[30, 20])?)?;
    engine.run()?;
    assert_eq!(integers(&engine, "both"), [1, 20, 30, 4]);
    assert_eq!(graph.read_stream_into("twice", &left.broadcast(2, 0)?).unwrap_err().code(), Code::Race);
    Ok(())
}

#[test]
fn runs_add_up_in_one_profile_if_asked() -> Result<()> {
    let mut graph = one_tile();
    let total = counter(&mut graph, "total")?;
    let add = adding(&mut graph, &total, 1)?;
    graph.repeat(3, |graph| graph.call(add))?;

    // The bound on supersteps is for each run.
    let mut engine = Engine::with_options(&graph, EngineOptions::default().profile(true).max_supersteps(6))?;
    let once = engine.run()?;
    for recording in [Recording::Append, Recording::Skip, Recording::Append] {
        engine.run_with_options(RunOptions::default().recording(recording))?;
    }
    let thrice = engine.summary();
    assert_eq!([thrice.cycles.total, thrice.supersteps], [3 * once.cycles.total, 3 * once.supersteps]);
    assert_eq!(thrice.tiles_used, 1);
    assert_eq!(engine.profile()?.cycles(), thrice.cycles);
    assert_eq!(engine.run()?.cycles, once.cycles);
    Ok(())
}

/// A counter on each of 40 tiles goes down from these numbers, and divides.
fn count_down(start: impl Fn(usize) -> f64, times: u64, options: EngineOptions) -> Result<(Array, u64)> {
    let mut graph = Graph::new(Target::mk2().with_tiles(40))?;
    let counters = graph.input("counters", DType::Int32, &[40, 8])?;
    let sums = graph.input("sums", DType::Int32, &[40, 8])?;
    for tile in 0..40 {
        [&counters, &sums].into_iter().try_for_each(|rows| graph.map_to(&rows.index(tile)?, tile))?;
    }
    graph.repeat(times, |graph| {
        let share = ops::div(graph, 1000, &counters)?;
        let sum = ops::add(graph, &sums, &share)?;
        graph.copy(&sum, &sums)?;
        let less = ops::sub(graph, &counters, 1)?;
        graph.copy(&less, &counters)
    })?;
    graph.output("sums", &sums)?;
    let mut engine = Engine::with_options(&graph, options)?;
    engine.write("counters", Array::from_fn(DType::Int32, &[40, 8], start)?)?;
    engine.write("sums", Array::zeros(DType::Int32, &[40, 8])?)?;
    let cycles = engine.run()?.cycles.device();
    Ok((engine.read("sums")?, cycles))
}

#[test]
fn tiles_that_run_ahead_give_what_they_would_in_step() -> Result<()> {
    let in_step = EngineOptions::default().sanitize(true);
    let start = |at| (101 + at) as f64;
    let expected = count_down(start, 100, in_step.clone())?;
    assert_eq!(expected.0.get(7), (9..=108).map(|counter| f64::from(1000 / counter)).sum::<f64>());
    // Two tiles come to zero first, and a lower one later.
    let failing = |at| match at / 8 {
        3 => 60.0,
        21 | 30 => 50.0,
        _ => 200.0,
    };
    let error = count_down(failing, 100, in_step).unwrap_err().to_string();
    assert!(error.contains("division by zero") && error.contains("tile 21"), "{error}");
    for threads in [1, 3] {
        let options = EngineOptions::default().threads(threads).profile(threads == 3);
        assert_eq!(count_down(start, 100, options.clone())?, expected);
        assert_eq!(count_down(failing, 100, options).unwrap_err().to_string(), error);
    }
    Ok(())
}

/// A recurrent layer whose operands come from other tiles, turned, beside counters that go down from `start`.
fn recur(start: impl Fn(usize) -> f64, options: EngineOptions) -> Result<(Vec<Array>, u64)> {
    let mut graph = Graph::new(Target::mk2().with_tiles(40))?;
    let mut by_rows = |name, dtype| -> Result<Tensor> {
        let tensor = graph.input(name, dtype, &[40, 40])?;
        (0..40).try_for_each(|tile| graph.map_to(&tensor.index(tile)?, tile))?;
        Ok(tensor)
    };
    let [state, weights] = [by_rows("state", DType::Float32)?, by_rows("weights", DType::Float32)?];
    let [counters, sums] = [by_rows("counters", DType::Int32)?, by_rows("sums", DType::Int32)?];
    graph.repeat(20, |graph| {
        let product =
            ops::matmul(graph, &state.transpose(&[1, 0])?, &weights, &ops::MatMulOptions::default())?;
        let next = ops::tanh(graph, &product)?;
        graph.copy(&next, &state)?;
        let raised = ops::add(graph, &sums, 1000)?;
        let share = ops::div(graph, &raised, &counters.transpose(&[1, 0])?)?;
        graph.copy(&share, &sums)?;
        let less = ops::sub(graph, &counters, 1)?;
        graph.copy(&less, &counters)
    })?;
    graph.output("state", &state)?;
    graph.output("sums", &sums)?;
    let mut engine = Engine::with_options(&graph, options)?;
    for name in ["state", "weights"] {
        engine
            .write(name, Array::from_fn(DType::Float32, &[40, 40], |at| ((at * at) as f64).sin() / 3.0)?)?;
    }
    engine.write("counters", Array::from_fn(DType::Int32, &[40, 40], start)?)?;
    engine.write("sums", Array::zeros(DType::Int32, &[40, 40])?)?;
    let cycles = engine.run()?.cycles.device();
    Ok((vec![engine.read("state")?, engine.read("sums")?], cycles))
}

#[test]
fn sets_that_are_replayed_give_what_they_would_at_first() -> Result<()> {
    let at_first = EngineOptions::default().sanitize(true);
    let start = |at| (21 + at) as f64;
    let expected = recur(start, at_first.clone())?;
    // The second sum of the first row is divided by the first counter of the second.
    assert_eq!(
        expected.0[1].get(1),
        f64::from((42..=61).rev().fold(0, |sum, counter| (sum + 1000) / counter))
    );
    let failing = |at| if at % 40 == 21 { 15.0 } else { 200.0 };
    let error = recur(failing, at_first).unwrap_err().to_string();
    assert!(error.contains("division by zero") && error.contains("tile 21"), "{error}");
    for threads in [1, 3] {
        let options = EngineOptions::default().threads(threads).profile(threads == 3);
        assert_eq!(recur(start, options.clone())?, expected);
        assert_eq!(recur(failing, options).unwrap_err().to_string(), error);
    }
    Ok(())
}
