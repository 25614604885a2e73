//! What the planners of products, convolutions and lookups do alike.

use std::{fmt::Display, hash::Hash};

use ipusim_core::{Code, Error, Result, Target, ensure, text};
use rustc_hash::FxHashMap;

/// With less than this share of a tile allowed, plans would take hundreds of passes to save a few bytes.
const LEAST_BUDGET_SHARE: usize = 32;
const MOST_REMEMBERED: usize = 4096;

/// The bytes that a plan's temporaries may take, if so many are `free` on a tile.
pub fn budget(target: &Target, proportion: f64, free: usize) -> usize {
    let allowed =
        ((proportion * target.tile_bytes as f64) as usize).max(target.tile_bytes / LEAST_BUDGET_SHARE);
    // A quarter of what is free is left for code, uneven shares and gaps.
    allowed.min(free - free / 4)
}

/// The plans that have been found for one target. A model's layers repeat a few shapes.
pub struct Remembered<Problem, Plan> {
    target: Target,
    plans: FxHashMap<Problem, Plan>,
}

impl<Problem, Plan> Default for Remembered<Problem, Plan> {
    fn default() -> Self {
        Self { target: Target::default(), plans: FxHashMap::default() }
    }
}

impl<Problem: Clone + Eq + Hash, Plan: Clone> Remembered<Problem, Plan> {
    pub fn plan(&mut self, target: &Target, problem: &Problem, search: impl FnOnce() -> Plan) -> Plan {
        if self.target != *target || self.plans.len() == MOST_REMEMBERED {
            *self = Self { target: target.clone(), ..Self::default() };
        }
        self.plans.entry(problem.clone()).or_insert_with(search).clone()
    }
}

/// Checks that a plan from the user needs no more tiles and passes than it may have. Each comes with its limit.
pub fn check_pinned(
    plan: impl Display,
    [needed, tiles]: [usize; 2],
    [passes, most]: [usize; 2],
) -> Result<()> {
    ensure!(needed <= tiles, InvalidArgument, "the plan `{plan}` needs {needed} tiles, but has {tiles}");
    ensure!(passes <= most, Limit, "the plan `{plan}` makes more than {most} passes");
    Ok(())
}

/// How the plans of one op are written.
pub struct Notation {
    /// Such as `a matmul`.
    pub op: &'static str,
    pub example: &'static str,
}

impl Notation {
    pub fn entries(plan: &str) -> impl Iterator<Item = &str> {
        plan.split([' ', ',']).filter(|entry| !entry.is_empty())
    }

    /// For an `entry` such as `m=8`, the position of its name among `names`, and its count.
    pub fn split(&self, entry: &str, names: &[impl AsRef<str>]) -> Result<(usize, usize)> {
        match entry.split_once('=').map(|(name, parts)| (name, parts.parse())) {
            Some((name, Ok(parts @ 1..))) => Ok((self.find("split", name, names)?, parts)),
            _ => Err(Error::new(Code::InvalidArgument, format!("`{entry}` is not a split of {}", self.op))
                .help(format!("write a name and a count of 1 or more, as in `{}`", self.example))),
        }
    }

    /// The position of `name` among the `names` of `what`.
    pub fn find(&self, what: &str, name: &str, names: &[impl AsRef<str>]) -> Result<usize> {
        names.iter().position(|known| known.as_ref() == name).ok_or_else(|| {
            Error::new(Code::UnknownName, format!("{} has no {what} `{name}`", self.op))
                .help(text::suggest(name, names.iter().map(AsRef::as_ref)))
        })
    }
}
