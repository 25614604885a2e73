//! A few threads for one piece of work, such as a pass of the compiler.

use std::{
    iter,
    num::NonZeroUsize,
    panic,
    sync::{LazyLock, Mutex, PoisonError},
    thread,
};

/// Such work is over in milliseconds, and more threads would spend those starting.
const MOST_THREADS: usize = 4;

static THREADS: LazyLock<usize> = LazyLock::new(|| cores().min(MOST_THREADS));

/// The threads that the process can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Calls `work` once on each thread, the caller's first, and gives the results. Each item goes to the one that asks first.
pub fn share<Item, T: Send>(
    items: impl ExactSizeIterator<Item = Item> + Send,
    work: impl Fn(&mut dyn Iterator<Item = Item>) -> T + Sync,
) -> Vec<T> {
    let threads = THREADS.min(items.len());
    let items = Mutex::new(items);
    let take_part =
        || work(&mut iter::from_fn(|| items.lock().unwrap_or_else(PoisonError::into_inner).next()));
    thread::scope(|scope| {
        // If the host has no thread to spare, the others take over its share.
        let others =
            Vec::from_iter((1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, take_part)));
        let results = others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        iter::once(take_part()).chain(results).collect()
    })
}
