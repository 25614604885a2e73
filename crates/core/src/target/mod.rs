//! The machine being simulated. Every hardware constant is a field here.

mod file;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Code, DType, Error, Result, ensure, limits, text};

/// The parameters of an IPU system.
///
/// Start from a preset and change any field. `docs/targets.md` gives the source of each value. Times are in
/// tile clock cycles unless the name says otherwise; a *slot* is one worker's turn to issue, which comes
/// once in [`workers`](Self::workers) cycles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Target {
    /// A name for reports.
    pub name: String,
    /// Chips, joined by IPU-Links.
    pub ipus: usize,
    /// Tiles on each chip.
    pub tiles_per_ipu: usize,
    /// The tile clock.
    pub clock_ghz: f64,
    /// Worker contexts on a tile.
    pub workers: usize,

    /// Bytes of memory on a tile.
    pub tile_bytes: usize,
    /// The address of a tile's first byte.
    pub memory_base: usize,
    /// Bytes in the linear region, which comes first and takes at most half of the tile. The rest is interleaved.
    pub linear_bytes: usize,
    /// Bytes in a memory element. Interleaved elements come in pairs.
    pub element_bytes: usize,
    /// Stack for each worker, and for the supervisor.
    pub stack_bytes: usize,
    /// Code on every tile for start-up and the control program's runtime.
    pub runtime_code_bytes: usize,
    /// Control code on a tile for each step that it takes part in.
    pub step_code_bytes: usize,
    /// Code for each codelet that a tile runs.
    pub codelet_code_bytes: usize,
    /// Exchange code for each sender that a tile turns to.
    pub message_code_bytes: usize,

    /// Bytes that a worker loads, stores or computes on in one slot.
    pub vector_bytes: usize,
    /// The narrowest store. Anything narrower reads, changes and writes this many bytes.
    pub atomic_store_bytes: usize,
    /// Slots for a float division.
    pub divide_slots: u64,
    /// Slots for a float square root.
    pub sqrt_slots: u64,
    /// Slots for a float exponential or logarithm.
    pub exp_slots: u64,
    /// Slots for a float hyperbolic tangent or sigmoid.
    pub tanh_slots: u64,
    /// Multiply-accumulates of the matrix unit in a cycle: half inputs, half partials.
    pub amp_half_macs: usize,
    /// The same for half inputs and float partials.
    pub amp_mixed_macs: usize,
    /// The same for float inputs.
    pub amp_float_macs: usize,
    /// The same for 8-bit floats and half partials. It is 0 if the chip has no instructions for those.
    pub amp_float8_macs: usize,

    /// For the supervisor to enter and leave a compute set.
    pub compute_set_cycles: u64,
    /// To start a vertex on one worker.
    pub worker_launch_cycles: u64,
    /// To start a multi-worker or supervisor vertex.
    pub supervisor_launch_cycles: u64,
    /// To read a predicate and branch on it.
    pub branch_cycles: u64,
    /// Slots in which a worker sets up an on-tile copy.
    pub copy_setup_slots: u64,
    /// Slots in which a worker finds each further run of an on-tile copy.
    pub copy_run_slots: u64,

    /// For the tile nearest to the sync controller to pass a barrier over one chip.
    pub sync_cycles: u64,
    /// How much later the farthest tile passes it.
    pub sync_skew_cycles: u64,
    /// Bytes that a tile sends in a cycle, and that it receives.
    pub exchange_bytes_per_cycle: usize,
    /// Whether two neighbouring tiles can pool their receive width.
    pub paired_exchange: bool,
    /// For a tile to enter its exchange code, set up its pointers, and leave again.
    pub exchange_setup_cycles: u64,
    /// For a word that a tile sends to itself.
    pub exchange_self_cycles: u64,
    /// For a word to reach the nearest tile.
    pub exchange_near_cycles: u64,
    /// For a word to cross the chip.
    pub exchange_far_cycles: u64,

    /// What a chip sends over all its IPU-Links, and what it receives.
    pub link_gb_per_s: f64,
    /// The links that join the two chips of a rung of the ladder.
    pub rung_links: usize,
    /// The links that join a chip to each of its two neighbours on a rail.
    pub rail_links: usize,
    /// Whether the ends of each rail are joined too, if the number of chips is even.
    pub link_torus: bool,
    /// For a word to reach a neighbouring chip.
    pub link_latency_ns: f64,
    /// What each hop adds to a barrier over several chips, and each further hop to a word.
    pub link_sync_hop_ns: f64,
    /// The rate of a chip's host streams.
    pub host_gb_per_s: f64,
    /// The fixed cost of a host stream.
    pub host_latency_ns: f64,
    /// The streaming memory beside each chip, in GiB.
    pub remote_gib: usize,
    /// The rate between a chip and its streaming memory.
    pub remote_gb_per_s: f64,
    /// The fixed cost of a load or a store there.
    pub remote_latency_ns: f64,
}

impl Target {
    /// The names that [`Target::preset`] knows.
    pub const PRESETS: &[&str] = &["mk2", "bow", "mk1", "c600"];

    /// Colossus Mk2 (GC200).
    pub fn mk2() -> Self {
        Self {
            name: "mk2".to_owned(),
            ipus: 1,
            tiles_per_ipu: 1472,
            clock_ghz: 1.325,
            workers: 6,
            tile_bytes: 624 << 10,
            memory_base: 0x4c000,
            linear_bytes: 208 << 10,
            element_bytes: 16 << 10,
            stack_bytes: 256,
            runtime_code_bytes: 1024,
            step_code_bytes: 12,
            codelet_code_bytes: 400,
            message_code_bytes: 4,
            vector_bytes: 8,
            atomic_store_bytes: 4,
            divide_slots: 3,
            sqrt_slots: 5,
            exp_slots: 3,
            tanh_slots: 5,
            amp_half_macs: 64,
            amp_mixed_macs: 32,
            amp_float_macs: 16,
            amp_float8_macs: 0,
            compute_set_cycles: 18,
            worker_launch_cycles: 5,
            supervisor_launch_cycles: 11,
            branch_cycles: 18,
            copy_setup_slots: 20,
            copy_run_slots: 2,
            sync_cycles: 150,
            sync_skew_cycles: 60,
            exchange_bytes_per_cycle: 4,
            paired_exchange: true,
            exchange_setup_cycles: 150,
            exchange_self_cycles: 19,
            exchange_near_cycles: 59,
            exchange_far_cycles: 157,
            link_gb_per_s: 160.0,
            rung_links: 6,
            rail_links: 2,
            link_torus: false,
            link_latency_ns: 524.0,
            link_sync_hop_ns: 15.0,
            host_gb_per_s: 5.5,
            host_latency_ns: 8810.0,
            remote_gib: 64,
            remote_gb_per_s: 9.6,
            remote_latency_ns: 2000.0,
        }
    }

    /// Bow: the Mk2 at a higher clock.
    pub fn bow() -> Self {
        Self { name: "bow".to_owned(), clock_ghz: 1.85, ..Self::mk2() }
    }

    /// The C600's chip: a Mk2 with instructions for 8-bit floats.
    pub fn c600() -> Self {
        Self { name: "c600".to_owned(), clock_ghz: 1.5, amp_float8_macs: 128, ..Self::mk2() }
    }

    /// Colossus Mk1 (GC2).
    pub fn mk1() -> Self {
        Self {
            name: "mk1".to_owned(),
            tiles_per_ipu: 1216,
            clock_ghz: 1.6,
            tile_bytes: 256 << 10,
            memory_base: 0x40000,
            linear_bytes: 128 << 10,
            amp_half_macs: 32,
            amp_float_macs: 8,
            sync_cycles: 90,
            exchange_setup_cycles: 0,
            ..Self::mk2()
        }
    }

    /// The preset of this name.
    pub fn preset(name: &str) -> Result<Self> {
        [Self::mk2(), Self::bow(), Self::mk1(), Self::c600()]
            .into_iter()
            .find(|target| target.name == name)
            .ok_or_else(|| {
                Error::new(Code::UnknownName, format!("there is no target `{name}`"))
                    .help(text::suggest(name, Self::PRESETS.iter().copied()))
            })
    }

    /// The same target with this many tiles on each chip.
    pub fn with_tiles(self, tiles_per_ipu: usize) -> Self {
        Self { tiles_per_ipu, ..self }
    }

    /// The same target with this many chips.
    pub fn with_ipus(self, ipus: usize) -> Self {
        Self { ipus, ..self }
    }

    /// Tiles over all chips. They are numbered chip by chip.
    pub fn tiles(&self) -> usize {
        self.ipus.saturating_mul(self.tiles_per_ipu)
    }

    /// The chips that hold these tiles, of which there is at least one.
    #[doc(hidden)]
    pub fn chips_of(&self, tiles: &Range<usize>) -> Range<usize> {
        tiles.start / self.tiles_per_ipu..tiles.end.div_ceil(self.tiles_per_ipu)
    }

    /// The tiles of one chip.
    #[doc(hidden)]
    pub fn tiles_of(&self, chip: usize) -> Range<usize> {
        chip * self.tiles_per_ipu..(chip + 1) * self.tiles_per_ipu
    }

    /// Elements of `dtype` that a worker handles in one slot.
    #[inline]
    pub fn lanes(&self, dtype: DType) -> usize {
        // Sizes are powers of two, and this runs for every vertex.
        self.vector_bytes >> dtype.size().trailing_zeros()
    }

    /// The time that `cycles` take on the chip.
    pub fn seconds(&self, cycles: u64) -> f64 {
        cycles as f64 / (self.clock_ghz * 1e9)
    }

    /// The addresses of a tile's memory.
    pub fn addresses(&self) -> Range<usize> {
        self.memory_base..self.memory_base + self.tile_bytes
    }

    /// The first address of the interleaved region.
    pub fn interleaved_base(&self) -> usize {
        // A smaller tile keeps half for that region, as the Mk1 does, since the matrix unit cannot do without it.
        let half = self.tile_bytes / 2 / self.element_bytes * self.element_bytes;
        self.memory_base + self.linear_bytes.min(half)
    }

    /// The addresses of the memory element, or the interleaved pair, that holds `address`.
    pub fn element_at(&self, address: usize) -> Range<usize> {
        let (region, span) = if address < self.interleaved_base() {
            (self.memory_base, self.element_bytes)
        } else {
            (self.interleaved_base(), 2 * self.element_bytes)
        };
        let start = address - (address - region) % span;
        start..start + span
    }

    /// Checks that the parameters describe a machine that can be simulated.
    pub fn validate(&self) -> Result<()> {
        let tiles = self.tiles();
        let bytes = self.tile_bytes;
        let each = self.tiles_per_ipu;
        ensure!(each <= limits::CHIP_TILES, Limit, "{each} tiles are more than {}", limits::CHIP_TILES);
        ensure!(tiles <= limits::TILES, Limit, "{tiles} tiles are more than {}", limits::TILES);
        ensure!(bytes <= limits::TILE_BYTES, Limit, "`tile_bytes` is more than {}", limits::TILE_BYTES);
        ensure!(self.workers <= 64, Limit, "`workers` is more than 64");
        self.validate_magnitudes()?;
        for (name, width) in [("vector_bytes", self.vector_bytes), ("element_bytes", self.element_bytes)] {
            let sound = width >= 4 && width.is_power_of_two();
            ensure!(sound, InvalidArgument, "`{name}` must be a power of two, and at least 4");
        }
        let sound =
            self.atomic_store_bytes.is_power_of_two() && self.atomic_store_bytes <= self.vector_bytes.min(8);
        ensure!(
            sound,
            InvalidArgument,
            "`atomic_store_bytes` must be 1, 2, 4 or 8, and at most `vector_bytes`"
        );
        let whole = self.linear_bytes.is_multiple_of(self.element_bytes);
        ensure!(whole, InvalidArgument, "`linear_bytes` must be a multiple of `element_bytes`");
        let ordered = self.exchange_near_cycles <= self.exchange_far_cycles;
        ensure!(ordered, InvalidArgument, "`exchange_near_cycles` is more than `exchange_far_cycles`");
        Ok(())
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::mk2()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn presets_have_the_documented_memory_maps() {
        let mk2 = Target::mk2();
        let mk1 = Target::mk1();
        assert_eq!((mk2.addresses(), mk2.interleaved_base()), (0x4c000..0xe8000, 0x80000));
        assert_eq!((mk1.addresses(), mk1.interleaved_base()), (0x40000..0x80000, 0x60000));
        assert_eq!(mk2.element_at(0x7ffff), 0x7c000..0x80000);
        assert_eq!(mk2.element_at(0x84000), 0x80000..0x88000);
    }

    #[test]
    fn presets_are_valid() {
        for name in Target::PRESETS {
            assert_eq!(Target::preset(name).unwrap().validate(), Ok(()));
        }
    }
}
