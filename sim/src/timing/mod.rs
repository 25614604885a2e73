//! The machine's own timing: exchange, on-tile copies, host streams and the launch of vertices. What a
//! vertex costs once it runs is its codelet's business.

mod messages;
mod schedule;
mod traffic;

use ipusim_core::Target;
pub use schedule::Schedule;
pub use traffic::Traffic;

/// The cycles that a host stream of `bytes` takes.
pub fn host_stream_cycles(target: &Target, bytes: usize) -> u64 {
    ((target.host_latency_ns + bytes as f64 / target.host_gb_per_s) * target.clock_ghz).ceil() as u64
}

/// The cycles for a barrier over all chips, and for the busiest chip's `bytes` to cross its links.
fn link_cycles(target: &Target, bytes: u64) -> u64 {
    // The barrier goes out and back, with one more hop for every four chips.
    let hops = 2 * (1 + target.ipus / 4);
    let sync = hops as f64 * target.link_sync_hop_ns;
    ((sync + target.link_latency_ns + bytes as f64 / target.link_gb_per_s) * target.clock_ghz).ceil() as u64
}
