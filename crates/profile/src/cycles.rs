//! Time, split by phase.

use std::{
    iter::Sum,
    ops::{Add, AddAssign},
};

use serde::{Deserialize, Serialize};

/// Cycles by phase. The four phases add up to `total`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cycles {
    /// All of them.
    pub total: u64,
    /// Running vertices, and copying within a tile.
    pub compute: u64,
    /// Sending to and receiving from other tiles.
    pub exchange: u64,
    /// At barriers, and waiting there for slower tiles.
    pub sync: u64,
    /// Streaming to and from the host.
    pub host: u64,
}

impl Cycles {
    /// Time on the device, where whatever is neither compute nor exchange is sync.
    pub(crate) fn on_device(total: u64, compute: u64, exchange: u64) -> Self {
        let compute = compute.min(total);
        let exchange = exchange.min(total - compute);
        Self { total, compute, exchange, sync: total - compute - exchange, host: 0 }
    }

    pub(crate) fn on_host(total: u64) -> Self {
        Self { total, host: total, ..Self::default() }
    }

    pub(crate) fn device(&self) -> u64 {
        self.total - self.host
    }

    pub(crate) fn phases(&self) -> [(&'static str, u64); 4] {
        [("compute", self.compute), ("exchange", self.exchange), ("sync", self.sync), ("host", self.host)]
    }
}

impl Add for Cycles {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            total: self.total + other.total,
            compute: self.compute + other.compute,
            exchange: self.exchange + other.exchange,
            sync: self.sync + other.sync,
            host: self.host + other.host,
        }
    }
}

impl AddAssign for Cycles {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Cycles {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
