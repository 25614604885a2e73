//! Work that chips do side by side.

use ipusim_core::{Code, Error, Result, ensure};

use super::{Action, Graph, Program, VariableKind};
use crate::Tensor;

impl Graph {
    /// Passes `n` micro-batches through so many `stages`, each on a chip of its own, all at work at once.
    ///
    /// `build` is called once for each stage, with its number and with what the stage before returned.
    ///
    /// ```
    /// # use ipusim_core::{DType, Target};
    /// # use ipusim_graph::Graph;
    /// let mut graph = Graph::new(Target::mk2().with_ipus(2))?;
    /// graph.pipeline(100, 2, |graph, stage, given| match stage {
    ///     0 => Ok(vec![graph.read_stream("x", DType::Float32, &[64])?]),
    ///     _ => graph.write_stream("y", &given[0]).map(|()| Vec::new()),
    /// })?;
    /// # Ok::<(), ipusim_core::Error>(())
    /// ```
    #[track_caller]
    pub fn pipeline(
        &mut self,
        n: u64,
        stages: usize,
        mut build: impl FnMut(&mut Self, usize, &[Tensor]) -> Result<Vec<Tensor>>,
    ) -> Result<()> {
        let chips = self.target.chips_of(&self.tiles);
        self.attributed("pipeline", |_| {
            ensure!(stages > 0, InvalidArgument, "a pipeline needs a stage");
            let message =
                format!("a pipeline of {stages} stages needs as many IPUs, and has {}", chips.len());
            let lack = Error::new(Code::OutOfBounds, message).help(format!("use `--ipus {stages}`"));
            if stages > chips.len() { Err(lack) } else { Ok(()) }
        })?;
        let origin = self.call_origin("pipeline");

        let mut programs = Vec::new();
        let mut given = Vec::new();
        for (stage, chip) in chips.take(stages).enumerate() {
            let body = |graph: &mut Self| {
                let results = graph.on_ipu(chip, |graph| build(graph, stage, &given))?;
                if stage + 1 < stages {
                    given =
                        graph.as_part_of(origin, |graph| graph.hand_over(&results, stage + 1, chip + 1))?;
                }
                Ok(())
            };
            programs.push(self.function(body)?);
        }
        self.attributed("pipeline", |graph| graph.overlap(n, &programs))
    }

    /// Copies a stage's results to the next one's chip, where their first user lays them out.
    fn hand_over(&mut self, results: &[Tensor], stage: usize, chip: usize) -> Result<Vec<Tensor>> {
        let name = format!("input of stage {stage}");
        let pass = |result: &Tensor| {
            let add = |graph: &mut Self| {
                graph.add_variable(&name, result.dtype(), result.shape(), VariableKind::Input)
            };
            let input = self.on_ipu(chip, add)?.reinterpret_like(result)?;
            self.copy(result, &input).map(|()| input)
        };
        results.iter().map(pass).collect()
    }

    /// In each tick, stage `i` takes the micro-batch that came in `i` ticks before. Later stages go first, so that each
    /// has used its input before that is overwritten. Their chips' clocks do the rest.
    fn overlap(&mut self, n: u64, stages: &[Program]) -> Result<()> {
        let tick =
            |graph: &mut Self, stages: &[Program]| stages.iter().rev().try_for_each(|&it| graph.call(it));
        let depth = stages.len() - 1;
        let few = n.min(stages.len() as u64) as usize;
        for filled in 1..=depth {
            tick(self, &stages[filled.saturating_sub(few)..filled])?;
        }
        self.repeat(n.saturating_sub(depth as u64), |graph| tick(graph, stages))?;
        // With few micro-batches, the first stages were idle before the last was reached.
        (stages.len().saturating_sub(few).max(1)..=depth).try_for_each(|idle| tick(self, &stages[idle..]))
    }

    /// Makes the chips of the current tiles wait for one another. They do so by themselves wherever data passes
    /// between them, so this is only for timing them together.
    #[track_caller]
    pub fn sync(&mut self) -> Result<()> {
        self.attributed("sync", |graph| graph.append(Action::Sync(graph.target.chips_of(&graph.tiles))))
    }
}
