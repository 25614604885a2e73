//! Host threads that stay up for a whole run, and share out each step's tiles.

use std::{
    ops::Range,
    sync::{
        PoisonError, RwLock, TryLockError,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use crossbeam::{
    sync::{Parker, Unparker},
    utils::{Backoff, CachePadded},
};

/// How often an idle thread polls for work before it sleeps. Waking it takes longer than a small step.
const POLLS_BEFORE_SLEEP: usize = 200;
const SMALLEST_CHUNKS_IN_A_SHARE: usize = 64;

/// What the threads share. Each calls `work` with its own number, the job, and some of the job's items.
struct Shared<'work, J> {
    work: &'work (dyn Fn(usize, &J, Range<usize>) + Sync),
    /// The job and its number of items. A thread holds a read lock for as long as it works on it.
    job: RwLock<Option<(J, usize)>>,
    jobs_posted: CachePadded<AtomicUsize>,
    /// For each thread, how much of its share of the items has been taken.
    taken: Vec<CachePadded<AtomicUsize>>,
    finished: AtomicBool,
}

impl<J> Shared<'_, J> {
    /// Works through the thread's own share, which its cache may still hold, and then helps with the others.
    fn take_part(&self, thread: usize) {
        let Some((job, items)) = &*self.job.read().unwrap_or_else(PoisonError::into_inner) else { return };
        let threads = self.taken.len();
        let share = items.div_ceil(threads);
        let least = share.div_ceil(SMALLEST_CHUNKS_IN_A_SHARE);
        for owner in (thread..threads).chain(0..thread) {
            let end = (*items).min((owner + 1) * share);
            let taken = &self.taken[owner];
            loop {
                // Chunks shrink towards the end of a share, so that the threads finish together.
                let chunk = (share.saturating_sub(taken.load(Ordering::Relaxed)) / 8).max(least);
                let start = owner * share + taken.fetch_add(chunk, Ordering::Relaxed);
                if start >= end {
                    break;
                }
                (self.work)(thread, job, start..end.min(start + chunk));
            }
        }
    }

    fn serve(&self, thread: usize, parker: &Parker) {
        let backoff = Backoff::new();
        let mut seen = 0;
        let mut polls = 0;
        while !self.finished.load(Ordering::Acquire) {
            let posted = self.jobs_posted.load(Ordering::Acquire);
            if posted != seen {
                self.take_part(thread);
                seen = posted;
                polls = 0;
                backoff.reset();
            } else if polls < POLLS_BEFORE_SLEEP {
                polls += 1;
                backoff.snooze();
            } else {
                parker.park();
            }
        }
    }

    /// Waits for the threads that joined the job, spinning because they are nearly done, and replaces it.
    fn replace(&self, job: Option<(J, usize)>) {
        let backoff = Backoff::new();
        let mut slot = loop {
            match self.job.try_write() {
                Ok(slot) => break slot,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => backoff.snooze(),
            }
        };
        self.taken.iter().for_each(|taken| taken.store(0, Ordering::Relaxed));
        *slot = job;
    }
}

/// The calling thread, which is number 0, and the others.
pub struct Threads<'shared, J> {
    shared: &'shared Shared<'shared, J>,
    helpers: Vec<Unparker>,
}

impl<J: Send + Sync> Threads<'_, J> {
    /// Starts `threads - 1` more threads that do `work`, for as long as `leader` runs.
    pub fn scope<T>(
        threads: usize,
        work: &(dyn Fn(usize, &J, Range<usize>) + Sync),
        leader: impl FnOnce(&Threads<'_, J>) -> T,
    ) -> T {
        let shared = &Shared {
            work,
            job: RwLock::new(None),
            jobs_posted: CachePadded::default(),
            taken: (0..threads).map(|_| CachePadded::default()).collect(),
            finished: AtomicBool::new(false),
        };
        let outcome = crossbeam::scope(|scope| {
            let mut pool = Threads { shared, helpers: Vec::new() };
            for thread in 1..threads {
                let parker = Parker::new();
                pool.helpers.push(parker.unparker().clone());
                // If the host has no thread to spare, the others take over its share.
                scope
                    .builder()
                    .name(format!("tiles-{thread}"))
                    .spawn(move |_| shared.serve(thread, &parker))
                    .ok();
            }
            leader(&pool)
        });
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Does all `items` of `job` and returns: on every thread if it is worth `sharing`, or else on this one.
    pub fn run(&self, job: J, items: usize, sharing: bool) {
        if !sharing || items < 2 || self.helpers.is_empty() {
            return (self.shared.work)(0, &job, 0..items);
        }
        self.shared.replace(Some((job, items)));
        self.shared.jobs_posted.fetch_add(1, Ordering::Release);
        self.helpers.iter().for_each(Unparker::unpark);
        self.shared.take_part(0);
        self.shared.replace(None);
    }
}

impl<J> Drop for Threads<'_, J> {
    fn drop(&mut self) {
        self.shared.finished.store(true, Ordering::Release);
        self.helpers.iter().for_each(Unparker::unpark);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_of_every_job_is_done_once_before_run_returns() {
        let done: Vec<_> = (0..100).map(|_| AtomicUsize::new(0)).collect();
        let work = |_, &add: &usize, items: Range<usize>| {
            items.for_each(|item| _ = done[item].fetch_add(add, Ordering::Relaxed));
        };
        Threads::scope(3, &work, |pool| {
            for items in 0..=100 {
                pool.run(items, items, true);
                let expected = (0..100).map(|item| if item < items { items } else { 0 });
                assert!(done.iter().map(|count| count.swap(0, Ordering::Relaxed)).eq(expected));
            }
        });
    }
}
